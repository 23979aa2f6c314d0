"""Who may do what."""

import os

import pytest
from gi.repository import Gio

from fakehost.client import MANAGER, NAME, PATH, SECOND, refused, variants
from fakehost.waiting import wait_for

AUTHORITY = "org.freedesktop.PolicyKit1.Authority"
SET_WEIGHT = (NAME, PATH, MANAGER, "SetSlicePolicy", "sa{sv}a{sv}", "workload", variants({"IOWeight": 800}), {})

# Each call, with the actions that it needs.
CHANGES = [
    (lambda client: client.set("workload", {"IOWeight": 800}), ["set-runtime"]),
    (lambda client: client.set("workload", {"IOWeight": 700}, dry_run=True), ["set-runtime"]),
    (lambda client: client.reset("workload"), ["set-runtime"]),
    (lambda client: client.set("workload", {"IOWeight": 600}, persistent=True), ["set-persistent"]),
    (lambda client: client.reset("workload", persistent=True), ["set-persistent"]),
    (lambda client: client.set_disk("sda", {"Scheduler": "none"}), ["manage-disks"]),
    (lambda client: client.reset_disk("sda", persistent=True), ["manage-disks", "set-persistent"]),
    (lambda client: os.close(client.manager("AcquireDisk", "st", "sda", SECOND)), ["manage-disks"]),
    (lambda client: client.manager("Freeze", "st", "workload", SECOND), ["set-runtime"]),
    (lambda client: client.manager("Thaw", "s", "workload"), ["set-runtime"]),
    (lambda client: client.manager("SetMode", "s", "protect"), ["set-persistent"]),
    (lambda client: client.manager("Release"), ["release"]),
    (lambda client: client.reload(), ["reload"]),
]


@pytest.fixture
def polkit(bus):
    with bus.mock("polkitd", "org.freedesktop.PolicyKit1", "/org/freedesktop/PolicyKit1/Authority") as mock:
        yield mock


def allow(polkit, actions):
    polkit.control("SetAllowed", "as", [f"{NAME}.{action}" for action in actions])


def test_without_polkit_others_may_read_but_only_root_may_change(host, sliced, nobody):
    for change, _ in CHANGES:
        with refused("AccessDenied", "Only root"):
            change(nobody)
    assert nobody.state() == ("active",)
    assert nobody.slice("workload")["IOWeight"] == 500
    assert nobody.objects() == sliced.objects()
    assert nobody.pressure("")["some-total"] == 0


def test_each_change_needs_its_own_actions(polkit, sliced, nobody):
    everything = {action for _, actions in CHANGES for action in actions}
    for change, actions in CHANGES:
        for missing in actions:
            allow(polkit, everything - {missing})
            with refused("AccessDenied", missing):
                change(nobody)
        allow(polkit, actions)
        change(nobody)


def test_polkit_is_asked_about_the_caller_and_never_about_root(host, polkit, sliced, nobody):
    allow(polkit, ["set-runtime"])
    sliced.set("workload", {"IOWeight": 700})
    nobody.call(*SET_WEIGHT)
    nobody.call(*SET_WEIGHT, flags=Gio.DBusCallFlags.ALLOW_INTERACTIVE_AUTHORIZATION)

    subject = ("system-bus-name", {"name": nobody.gio.get_unique_name()})
    assert [(call[0], call[3]) for call in polkit.calls("CheckAuthorization")] == [(subject, 0), (subject, 1)]
    assert host.weight("workload.slice") == 800
    assert "user 65534 has set IOWeight=800" in host.product.log()


def test_a_challenge_asks_for_interaction(host, polkit, sliced, nobody):
    signatures = "(sa{sv})sa{ss}us", "(bba{ss})"
    polkit.control("AddMethod", "sssss", AUTHORITY, "CheckAuthorization", *signatures, "ret = (False, True, {})")
    with refused("InteractiveAuthorizationRequired", "set-runtime"):
        nobody.call(*SET_WEIGHT)
    assert host.weight("workload.slice") == 500


def test_waiting_for_polkit_blocks_nothing_and_has_a_quota(host, polkit, sliced, nobody):
    allow(polkit, ["set-runtime"])
    polkit.control("SimulateHang", "b", True)
    waiting = [nobody.begin(*SET_WEIGHT) for _ in range(16)]
    wait_for(lambda: len(polkit.calls("CheckAuthorization")) == 16)

    with refused("QuotaExceeded"):
        nobody.call(*SET_WEIGHT)
    assert sliced.set("system", {"IOWeight": 60})["IOWeight"] == "enforced"
    assert nobody.slice("workload")["IOWeight"] == 500

    polkit.control("ReleaseHangingCalls")
    assert {finish()["IOWeight"] for finish in waiting} == {"enforced"}
    assert host.weight("workload.slice") == 800


def test_the_daemon_stops_cleanly_while_polkit_is_thinking(host, polkit, sliced, nobody):
    polkit.control("SimulateHang", "b", True)
    nobody.begin(*SET_WEIGHT)
    wait_for(lambda: polkit.calls("CheckAuthorization"))
    host.stop()
    assert host.weight("workload.slice") == 500
