"""A script can tell what has happened."""

import pytest
from gi.repository import GLib

from fakehost.client import SECOND, refused
from fakehost.disks import MODEL
from fakehost.waiting import wait_for


def test_making_a_value_persistent_is_a_change(host, sliced):
    host.slicectl("set", "app", "CPUWeight=50", "--runtime")
    result = host.json("set", "app", "CPUWeight=50")
    (row,) = result["changes"]
    assert result["changed"] and (row["key"], row["from-source"], row["to-source"]) == (
        "CPUWeight",
        "runtime",
        "persistent",
    )


@pytest.mark.parametrize(
    "arguments",
    [
        ("set", "app", "CPUWeight=50", "IOWriteBandwidthMax=/srv 5M"),
        ("set", "workload", "IOWeight=500"),
        ("set-disk", "sda", f"CostModel={MODEL}"),
        ("set-disk", "sda", "AutoTune=no"),
        ("assign", "b", "a", "workload"),
        ("reset", "old"),
    ],
)
def test_a_second_run_changes_nothing(host, sliced, arguments):
    host.enable()
    for name in "ab":
        host.add_service(f"{name}.service")
    sliced.set("old", {"IOWeight": 7}, persistent=True)

    assert host.slicectl(*arguments).stdout.endswith("Changed.\n")
    sliced.set("later", {"IOWeight": 7}, persistent=True)
    stored = host.path("/etc/sliced/persistent.conf").read_text()
    assert host.slicectl(*arguments).stdout.endswith("Nothing has changed.\n")
    result = host.json(*arguments)
    assert (result["changed"], result["changes"]) == (False, [])
    assert host.path("/etc/sliced/persistent.conf").read_text() == stored


def test_moving_a_service_back_is_stored(host, sliced):
    sliced.set("workload", {"Units": "db"}, persistent=True)
    sliced.set("backup", {"Units": "db"})
    assert sliced.set("workload", {"Units": "db"}, persistent=True)["changed"]
    assert "db" not in host.path("/run/sliced/runtime.conf").read_text()


def test_setting_a_value_undoes_an_edit_of_the_persistent_file(host, sliced):
    sliced.set("app", {"IOWeight": 50}, persistent=True)
    host.write("/etc/sliced/persistent.conf", "[Slice app]\nIOWeight=70\n")
    assert sliced.set("app", {"IOWeight": 50}, persistent=True)["changed"]
    assert "IOWeight=50" in host.path("/etc/sliced/persistent.conf").read_text()


def test_reload_and_release_tell_their_changes(host, sliced):
    host.configure("[Slice system]\nIOWeight=7\n")
    assert host.json("reload")["changes"] == [{"subject": "system.slice", "key": "IOWeight", "from": "50", "to": "7"}]
    assert not host.json("reload")["changed"]
    assert [host.json("release")["changed"] for _ in range(2)] == [True, False]
    assert host.json("reload")["changed"]


@pytest.mark.parametrize(
    ("arguments", "status", "name", "words"),
    [
        (("set", "app", "IOWeight=0"), 1, "InvalidSetting", "out of range"),
        (("set", "hostcritical", "MemoryMax=1G"), 1, "NeedsForce", "--force"),
        (("set", "app", "IOWeight"), 2, "InvalidArgs", "KEY=VALUE"),
        (("set", "--bogus"), 2, "InvalidArgs", "--bogus"),
        (("disks", "sd\x1b"), 1, "Failed", "sd\\x1b"),
    ],
)
def test_a_refusal_is_json(host, sliced, arguments, status, name, words):
    error = host.json(*arguments, status=status)["Error"]
    assert error["name"].endswith(f".Error.{name}") and words in error["message"]


def test_the_journal_tells_how_long_a_setting_lasts_and_which_has_ended(host, sliced):
    host.slicectl("set", "app", "IOWeight=7", "--for=1s")
    assert "has set IOWeight=7 (for 1s)." in host.product.log()
    wait_for(lambda: "app.slice: the temporary setting IOWeight=7 has expired." in host.product.log(), "the end")


def test_the_expiry_takes_any_integer_type(sliced):
    result = sliced.set("app", {"IOWeight": 7}, expire_usec=GLib.Variant("i", 60 * SECOND))
    assert "expires-boottime-usec" in result["settings"][0]
    with refused("InvalidArgs", "above 0"):
        sliced.set("app", {"IOWeight": 7}, expire_usec=GLib.Variant("i", -1))
