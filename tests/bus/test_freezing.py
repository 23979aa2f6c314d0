"""Freezes on request, and all the ways in which one ends."""

import signal

import pytest

from fakehost import kernel
from fakehost.client import SECOND, refused
from fakehost.waiting import wait_for

HOUR = 3600 * SECOND


def start(host, name, text=""):
    host.add_service(name, text)
    host.systemctl("StartUnit", "ss", name, "replace")
    return lambda: kernel.read(host.kernel.cgroup("system.slice") / name / "cgroup.freeze") == "1"


def freeze(sliced, target, usec=HOUR):
    sliced.manager("Freeze", "st", target, usec)


@pytest.fixture
def is_frozen(host, sliced):
    """batch.service is, to begin with."""
    is_frozen = start(host, "batch.service")
    freeze(sliced, "batch.service")
    assert is_frozen()
    return is_frozen


def test_status_shows_it_and_thaw_ends_it(host, is_frozen):
    assert "batch.service is frozen, for at most " in host.slicectl("status", "--full").stdout
    assert [entry["unit"] for entry in host.json("status")["Frozen"]] == ["batch.service"]
    assert host.json("thaw", "batch.service") == {"changed": True, "Frozen": []} and not is_frozen()
    assert not host.json("thaw", "batch.service")["changed"]


def test_a_unit_is_found_though_its_event_waits_behind_the_call(host, sliced):
    with host.daemon_paused():
        # The events of other units come first, and take more than one read.
        for other in range(1000):
            passing = host.kernel.cgroup("system.slice") / f"{other:0200}.scope"
            passing.mkdir()
            passing.rmdir()
        is_frozen = start(host, "batch.service")
        call = sliced.unawaited.manager("Freeze", "st", "batch.service", HOUR)
        sliced.gio.flush_sync(None)
    call()
    assert is_frozen()


@pytest.mark.parametrize("looks", [True, False])
def test_a_thaw_by_someone_else_counts(host, is_frozen, looks):
    kernel.store(host.kernel.cgroup("system.slice") / "batch.service/cgroup.freeze", "0")
    if looks:
        assert host.json("status")["Frozen"] == [] and not host.json("thaw", "batch.service")["changed"]
    host.slicectl("freeze", "batch.service", "--for=1h")
    assert is_frozen()


def test_a_new_freeze_replaces_the_end(host, is_frozen):
    assert host.json("freeze", "batch.service", "--for=1s")["changed"]
    wait_for(lambda: not is_frozen(), "the end")


@pytest.mark.parametrize("unit", ["batch.service", "shutdown.target"])
def test_a_job_of_systemd_ends_it(host, is_frozen, unit):
    host.systemd.control("QueueJob", "s", unit)
    wait_for(lambda: not is_frozen(), "the thaw")


def test_a_unit_that_waits_to_be_stopped_is_refused(host, sliced):
    start(host, "batch.service")
    host.systemd.control("QueueJob", "s", "batch.service")
    with refused("NotFrozen", "stopping"):
        freeze(sliced, "batch.service")


def test_it_outlasts_a_shorter_one_of_its_slice(host, sliced, is_frozen):
    freeze(sliced, "system.slice", SECOND // 10)
    wait_for(lambda: host.value("system.slice", "cgroup.freeze") == "0", "the slice's thaw")
    assert is_frozen()


def test_it_outlasts_a_job_that_thaws_its_slice(host, sliced, is_frozen):
    start(host, "other.service")
    freeze(sliced, "system.slice")
    host.systemd.control("QueueJob", "s", "other.service")
    wait_for(lambda: host.value("system.slice", "cgroup.freeze") == "0", "the slice's thaw")
    assert is_frozen()


def test_it_ends_with_the_daemon(host, is_frozen):
    host.stop()
    assert not is_frozen()


@pytest.mark.parametrize("command", [("sliced", "--lift-ceilings"), ("slicectl", "release"), None])
def test_it_ends_after_a_crash(host, is_frozen, command):
    host.stop(signal.SIGKILL)
    assert is_frozen()
    host.product.run(*command) if command else host.start()
    assert not is_frozen()


def test_a_release_ends_it_and_allows_no_other(sliced, is_frozen):
    sliced.manager("Release")
    assert not is_frozen()
    with refused("NotFrozen", "released"):
        freeze(sliced, "batch.service")


def test_what_would_lock_the_operator_out_is_refused(host, sliced):
    start(host, "ssh.service")
    for target in "ssh.service", "system.slice", "user.slice", "hostcritical", "init.scope", "-.slice":
        with refused("NotFrozen", "does not freeze"):
            freeze(sliced, target)
    assert not sliced.manager("ListFrozen")


def test_what_a_freeze_would_kill_or_another_has_frozen_is_refused(host, sliced):
    start(host, "watched.service", "WatchdogSec=30\n")
    with refused("NotFrozen", "watchdog"):
        freeze(sliced, "watched.service")

    is_frozen = start(host, "paused.service")
    kernel.store(host.kernel.cgroup("system.slice") / "paused.service/cgroup.freeze", "1")
    with refused("NotFrozen", "already"):
        freeze(sliced, "paused.service")
    assert not sliced.manager("Thaw", "s", "paused.service") and is_frozen()


@pytest.mark.parametrize("target", ["once.service", "system.slice"])
@pytest.mark.parametrize("text", ["Type=oneshot\nTimeoutStartSec=7200\n", "RuntimeMaxSec=7200\n"])
def test_a_freeze_leaves_a_unit_half_of_the_time_that_systemd_gives_it(host, sliced, target, text):
    start(host, "once.service", text)
    for usec in 3 * HOUR, HOUR:
        with refused("NotFrozen", "once.service", "Sec=2h could run out"):
            freeze(sliced, target, usec)
    assert not sliced.manager("ListFrozen")
    freeze(sliced, target, HOUR // 2)


def test_the_start_timeout_of_a_service_that_is_up_does_not_count(host, sliced):
    is_frozen = start(host, "up.service", "TimeoutStartSec=90\n")
    freeze(sliced, "up.service")
    assert is_frozen()


def test_a_service_that_starts_in_a_frozen_slice_thaws_it(host, sliced, is_frozen):
    freeze(sliced, "system.slice")
    host.systemd.control("StartScope", "ss", "run-1.scope", "system.slice")
    sliced.set("run-1.scope", {"AutoProtect": False})
    assert host.value("system.slice", "cgroup.freeze") == "1"
    start(host, "late.service")
    wait_for(lambda: host.value("system.slice", "cgroup.freeze") == "0", "the slice's thaw")
    assert is_frozen()


def test_a_freeze_needs_an_end_and_a_target_that_runs(host, sliced):
    is_frozen = start(host, "batch.service")
    for options in [], ["--for=0"], ["--for=soon"], ["--for=infinity"]:
        assert "--for" in host.slicectl("freeze", "batch.service", *options, status=2).stderr
    assert host.json("thaw", "batch", status=1)["Error"]["name"].endswith("InvalidName")
    assert "24 hours" in host.slicectl("freeze", "batch.service", "--for=2d", status=1).stderr
    host.add_service("gone.service")
    assert "not running" in host.slicectl("freeze", "gone.service", "--for=1s", status=1).stderr
    assert not is_frozen()
