"""The daemon goes on answering while systemd, a read or a store hangs, and changes wait only as long as they must."""

import contextlib
import errno
import os
import signal
import time

import pytest

from fakehost.bus import BusError
from fakehost.client import DISK, NAME, SECOND, refused
from fakehost.disks import MODEL
from fakehost.host import DROP_IN
from fakehost.waiting import wait_for

ETC, VAR = "/etc/sliced", "/var/lib/sliced"
PERSISTENT = f"{ETC}/persistent.conf"
WRITE_CAP = "IOWriteBandwidthMax"
# The key's file, a limit, a higher one, and what the file says with each of them and with none.
LIMITS = {
    WRITE_CAP: (
        "io.max",
        "/srv 5M",
        "/srv 50M",
        *(f"8:0 rbps=max wbps={n}000000 riops=max wiops=max" for n in (5, 50)),
        "",
    ),
    "MemoryMax": ("memory.max", "1G", "2G", str(1 << 30), str(2 << 30), "max"),
    "CPUQuota": ("cpu.max", "50%", "80%", "50000 100000", "80000 100000", "max 100000"),
}


def assert_reads_are_answered(client):
    """For a second, which gives the daemon time to walk into whatever hangs. A read that waits for it times out."""
    end = time.monotonic() + 1
    while time.monotonic() < end:
        assert client.properties()["State"]
        assert "workload.slice" in client.slices()
        assert client.slice("workload")["Settings"]
        assert "sda" in dict(client.manager("ListDisks"))
        assert client.properties(client.manager("GetDisk", "s", "sda"), DISK)["Name"] == "sda"
        assert client.objects()
        assert "some-total" in client.pressure("workload")
        time.sleep(0.05)


def test_a_change_waits_for_a_stalled_systemd_and_reads_do_not(host, sliced):
    with host.systemd.stalled():
        change = sliced.unawaited.set("workload", {"IOWeight": 800})
        assert_reads_are_answered(sliced)
        assert not change.answered
    assert change()["IOWeight"] == "enforced"
    assert host.weight("workload.slice") == 800


def test_a_reload_and_a_repair_wait_for_a_stalled_systemd_and_reads_do_not(host, sliced):
    host.configure("[Slice system]\nIOWeight=70\n")
    with host.systemd.stalled():
        host.poke(host.kernel.cgroup("workload.slice") / "io.weight", "default 7")
        reload = sliced.unawaited.reload()
        assert_reads_are_answered(sliced)
    reload()
    assert host.weight("system.slice") == 70
    wait_for(lambda: host.weight("workload.slice") == 500)


def test_changes_keep_their_order_while_systemd_stalls(host, sliced):
    with host.systemd.stalled():
        changes = [sliced.unawaited.set("workload", {"IOWeight": weight}) for weight in (900, 600, 700)]
        assert_reads_are_answered(sliced)
    for change in changes:
        change()
    assert host.weight("workload.slice") == 700


def test_reads_are_answered_while_a_config_file_hangs(host, sliced):
    host.configure("[Slice workload]\nIOWeight=800\n")
    with host.hung_reads(DROP_IN) as hang:
        reload = sliced.unawaited.reload()
        hang.await_caller()
        assert_reads_are_answered(sliced)
        assert not reload.answered
    reload()
    assert host.weight("workload.slice") == 800


def test_reads_are_answered_while_the_persistent_file_hangs(host, sliced):
    host.write(PERSISTENT, "[Slice system]\nIOWeight=33\n")
    with host.hung_reads(PERSISTENT) as hang:
        change = sliced.unawaited.set("workload", {"IOWeight": 800}, persistent=True)
        hang.await_caller()
        assert_reads_are_answered(sliced)
    assert change()["IOWeight"] == "enforced"
    assert "IOWeight=33" in host.path(PERSISTENT).read_text()


def test_reads_are_answered_while_a_slices_unit_file_hangs(host, sliced):
    file = "/etc/systemd/system/workload.slice.d/10-admin.conf"
    with host.hung_reads(file) as hang:
        host.write(file, "[Slice]\nCPUWeight=42\n")
        host.systemctl("Reload")
        change = sliced.unawaited.set("workload", {"IOWeight": 800})
        hang.await_caller()
        assert_reads_are_answered(sliced)
    assert change()["IOWeight"] == "enforced"


def test_reads_are_answered_while_a_services_unit_file_hangs(host, sliced):
    file = "/usr/lib/systemd/system/placed.service"
    host.add_service("placed.service", "Slice=own.slice\n")
    with host.hung_reads(file) as hang:
        change = sliced.unawaited.set("workload", {"Units": "placed.service"})
        hang.await_caller()
        assert_reads_are_answered(sliced)
    with refused("Overridden", file):
        change()


def test_reads_and_other_changes_go_on_while_a_queue_hangs(host, disk, sliced):
    with host.hung_queue("sda") as hang:
        change = sliced.unawaited.set_disk("sda", {"CostModel": MODEL, "Scheduler": "none"})
        hang.await_caller()
        assert_reads_are_answered(sliced)
        assert sliced.set("workload", {"IOWeight": 800})["IOWeight"] == "enforced"
    change()
    wait_for(lambda: (disk.model, disk.scheduler) == (MODEL, "none"))


def test_borrowing_a_disk_whose_queue_hangs_stalls_nothing_else(host, sliced):
    with host.hung_queue("sda"):
        loan = sliced.unawaited.manager("AcquireDisk", "st", "sda", 60 * SECOND)
        assert_reads_are_answered(sliced)
    try:
        os.close(loan())
    except BusError as error:
        assert error.name == f"{NAME}.Error.Busy"
    wait_for(lambda: sliced.disk("sda")["State"] == "enforced")


@pytest.fixture
def sata(host, disk):
    """sdb, which udev saw before the rule that gives disks their class was installed."""
    return host.add_disk("sdb", "8:16", {"device/vendor": "ATA"})


def test_the_periodic_rescan_passes_a_queue_that_hangs(host, sata):
    other = host.add_disk("sdc", "8:32")
    sliced = host.start(WATCHDOG_USEC=str(SECOND))
    with host.hung_queue("sdb"):
        other.vanish()
        wait_for(lambda: not sliced.disk("sdc"), "a rescan")
        assert_reads_are_answered(sliced)


def test_an_event_and_a_reload_pass_a_queue_that_hangs(host, sata, sliced):
    with host.hung_queue("sdb"):
        sata.change()
        reload = sliced.unawaited.reload()
        assert_reads_are_answered(sliced)
    reload()


def test_the_daemon_starts_and_restarts_while_a_queue_hangs(host, disk, sata):
    with host.hung_queue("sdb"):
        for start in host.start, host.restart:
            sliced = start()
            assert_reads_are_answered(sliced)
            assert (host.weight("workload.slice"), disk.iocost) == (500, True)
    wait_for(lambda: sliced.disk("sdb").get("State") == "enforced")


@pytest.mark.parametrize("daemon", ["running", "stopped"])
@pytest.mark.parametrize(("command", "last_words"), [("top --batch sdb", "SLICE OR UNIT"), ("doctor", "Errors: ")])
def test_a_diagnosis_ends_while_a_queue_hangs(host, sata, sliced, daemon, command, last_words):
    if daemon == "stopped":
        host.stop()
    with host.hung_queue("sdb"):
        result = host.slicectl(*command.split(), status=None)
    assert result.returncode in (0, 1) and last_words in result.stdout, result.stderr


def test_a_new_disk_has_its_object_as_soon_as_it_has_a_path(host, sliced):
    def path():
        try:
            return sliced.manager("GetDisk", "s", "sdb")
        except BusError as error:
            assert error.name == f"{NAME}.Error.NoSuchDisk"

    with host.hung_queue("sdb") as hang:
        host.add_disk("sdb", "8:16", {"stat": "0 0 0 0 0 0 0 0 32 0 0"})  # with requests in flight
        hang.await_caller()
        if early := path():
            assert sliced.properties(early, DISK)["Name"] == "sdb"
    assert sliced.properties(wait_for(path), DISK)["Name"] == "sdb"


@contextlib.contextmanager
def stuck_in_the_store(host, client, name, settings):
    """Gives the hang, and the persistent change that waits in it."""
    with host.hung_stores(ETC) as hang:
        change = client.unawaited.set(name, settings, persistent=True)
        hang.await_caller()
        yield hang, change


def test_a_persistent_change_is_neither_answered_nor_in_force_until_it_is_stored(host, sliced):
    with stuck_in_the_store(host, sliced, "workload", {"IOWeight": 800}) as (_, change):
        assert_reads_are_answered(sliced)
        assert not change.answered
        assert host.weight("workload.slice") == sliced.slice("workload")["IOWeight"] == 500
    assert change()["IOWeight"] == "enforced"
    assert host.weight("workload.slice") == 800
    assert "IOWeight=800" in host.path(PERSISTENT).read_text()


def test_a_runtime_change_to_another_slice_passes_a_hung_store(host, sliced):
    with stuck_in_the_store(host, sliced, "workload", {"IOWeight": 800}) as (_, change):
        assert sliced.set("system", {"IOWeight": 30})["IOWeight"] == "enforced"
        assert host.weight("system.slice") == 30
    change()
    for _ in range(2):
        assert (host.weight("workload.slice"), host.weight("system.slice")) == (800, 30)
        host.restart()


def test_a_failed_store_takes_back_only_its_own_change(host, sliced):
    sliced.set("workload", {"IOWeight": 600})
    with stuck_in_the_store(host, sliced, "workload", {"IOWeight": 800}) as (hang, change):
        sliced.set("system", {"IOWeight": 30})
        hang.end(errno.EIO)
        with refused("StorageFailed", PERSISTENT):
            change()
    for _ in range(2):
        assert (host.weight("workload.slice"), host.weight("system.slice")) == (600, 30)
        host.restart()


@pytest.mark.parametrize("source", ["runtime", "persistent"])
def test_changes_to_one_slice_keep_their_order_behind_a_hung_store(host, sliced, source):
    with stuck_in_the_store(host, sliced, "workload", {"IOWeight": 800}) as (_, first):
        second = sliced.unawaited.set("workload", {"IOWeight": 700}, persistent=source == "persistent")
        assert_reads_are_answered(sliced)
    first()
    second()
    assert host.weight("workload.slice") == 700
    assert host.restart().setting("workload", "IOWeight")["source"] == source
    assert host.weight("workload.slice") == 700


def test_persistent_changes_that_queue_up_are_all_stored(host, sliced):
    with stuck_in_the_store(host, sliced, "first", {"IOWeight": 11}) as (_, first):
        others = [sliced.unawaited.set(f"other{n}", {"IOWeight": n}, persistent=True) for n in (22, 33)]
        assert_reads_are_answered(sliced)
    assert [change()["IOWeight"] for change in (first, *others)] == ["enforced"] * 3
    assert {"IOWeight=11", "IOWeight=22", "IOWeight=33"} <= set(host.path(PERSISTENT).read_text().split())


def test_a_crash_during_a_store_keeps_the_runtime_value_that_it_was_to_replace(host, sliced):
    sliced.set("workload", {"IOWeight": 600})
    with stuck_in_the_store(host, sliced, "workload", {"IOWeight": 800}) as (hang, _):
        host.stop(signal.SIGKILL)
        hang.end(errno.EIO)
    assert host.start().setting("workload", "IOWeight")["source"] == "runtime"
    assert host.weight("workload.slice") == 600


def test_the_daemon_restarts_while_a_store_hangs(host, sliced):
    with stuck_in_the_store(host, sliced, "workload", {"IOWeight": 800}):
        sliced = host.restart()
        assert_reads_are_answered(sliced)
        assert sliced.set("system", {"IOWeight": 30})["IOWeight"] == "enforced"
    assert sliced.set("workload", {"IOWeight": 700}, persistent=True)["IOWeight"] == "enforced"


def test_the_daemon_starts_and_restarts_while_the_copy_of_its_config_hangs(host, disk):
    host.configure("[Slice workload]\nIOWeight=800\n")
    with host.hung_stores(ETC, VAR) as hang:
        for start, weight in (host.start, 30), (host.restart, 40):
            sliced = start()
            hang.await_caller()
            assert_reads_are_answered(sliced)
            assert host.weight("workload.slice") == 800
            assert sliced.set("system", {"IOWeight": weight})["IOWeight"] == "enforced"
    copy = host.path(f"{VAR}/last-good-files.conf")
    wait_for(lambda: copy.exists() and "IOWeight=800" in copy.read_text())


@pytest.mark.parametrize("outcome", ["stored", "failed"])
@pytest.mark.parametrize("how", ["reset", "raised"])
@pytest.mark.parametrize("key", LIMITS)
def test_a_limit_is_lifted_before_the_store_and_returns_if_that_fails(host, sliced, key, how, outcome):
    file, low, high, when_low, when_high, when_reset = LIMITS[key]
    lifted = when_reset if how == "reset" else when_high
    sliced.set("backup", {key: low, "IOWeight": 10}, persistent=True)
    assert host.value("backup.slice", file) == when_low
    before = host.path(PERSISTENT).read_text()

    with host.hung_stores(ETC) as hang:
        if how == "reset":
            change = sliced.unawaited.reset("backup", key, persistent=True)
        else:
            change = sliced.unawaited.set("backup", {key: high}, persistent=True)
        hang.await_caller()
        wait_for(lambda: host.value("backup.slice", file) == lifted, "the limit to be lifted")
        assert not change.answered

        hang.end(errno.EIO if outcome == "failed" else 0)
        with refused("StorageFailed") if outcome == "failed" else contextlib.nullcontext():
            change()
    wait_for(lambda: host.value("backup.slice", file) == (when_low if outcome == "failed" else lifted))
    assert (host.path(PERSISTENT).read_text() == before) == (outcome == "failed")


def test_only_the_part_of_a_change_that_lifts_a_limit_comes_before_the_store(host, sliced):
    def in_force():
        return [host.value("backup.slice", file) for file in ("memory.max", "cpu.max", "io.max", "cpu.weight")]

    sliced.set("backup", {"MemoryMax": "1G", "CPUQuota": "80%"}, persistent=True)
    settings = {"MemoryMax": "2G", "CPUQuota": "50%", WRITE_CAP: "/srv 5M", "CPUWeight": 200}
    with stuck_in_the_store(host, sliced, "backup", settings) as (_, change):
        wait_for(lambda: host.value("backup.slice", "memory.max") == str(2 << 30), "the limit to be raised")
        assert_reads_are_answered(sliced)
        assert in_force() == [str(2 << 30), "80000 100000", "", "100"]
    change()
    assert in_force() == [str(2 << 30), "50000 100000", LIMITS[WRITE_CAP][3], "200"]


@pytest.mark.parametrize("outcome", ["stored", "failed"])
@pytest.mark.parametrize("earlier", ["workload", "backup"])
def test_a_cap_is_lifted_while_an_earlier_change_is_stuck_in_the_store(host, sliced, earlier, outcome):
    sliced.set("backup", {WRITE_CAP: "/srv 5M", "IOWeight": 10}, persistent=True)
    capped = host.value("backup.slice", "io.max")

    with stuck_in_the_store(host, sliced, earlier, {"CPUWeight": 200}) as (hang, first):
        reset = sliced.unawaited.reset("backup", WRITE_CAP, persistent=True)
        wait_for(lambda: not host.value("backup.slice", "io.max"), "the cap to be lifted")
        assert_reads_are_answered(sliced)
        assert not first.answered and not reset.answered
        assert (host.value("backup.slice", "io.max"), host.value(f"{earlier}.slice", "cpu.weight")) == ("", "100")

        hang.end(errno.EIO if outcome == "failed" else 0)
        for change in first, reset:
            with refused("StorageFailed") if outcome == "failed" else contextlib.nullcontext():
                change()
    expected = (capped, "100") if outcome == "failed" else ("", "200")
    wait_for(lambda: (host.value("backup.slice", "io.max"), host.value(f"{earlier}.slice", "cpu.weight")) == expected)


def test_a_release_passes_stuck_calls_and_none_of_them_ends_it(host, sliced):
    with stuck_in_the_store(host, sliced, "workload", {"IOWeight": 800}) as (_, change):
        reload = sliced.unawaited.reload()
        sliced.manager("Release")
        assert host.weight("workload.slice") == 100
    change()
    with refused("Released"):
        reload()
    assert (sliced.properties()["State"], host.weight("workload.slice")) == ("released", 100)


def test_a_slice_that_waits_for_its_parent_holds_up_no_other(host, disk):
    file = "/etc/systemd/system/a.slice.d/10-admin.conf"
    host.write(file, "[Slice]\nCPUWeight=42\n")
    host.configure("[Slice a]\nIOWeight=7\n[Slice a-b]\nIOWeight=7\n")
    sliced = host.start()
    with host.hung_reads(file) as hang:
        host.systemctl("Reload")
        hang.await_caller()
        sliced.set("system", {"IOWeight": 30}, expire_usec=SECOND)
        wait_for(lambda: host.weight("system.slice") == 50, "the weight to expire")


def test_a_waiting_reset_lifts_a_cap_that_comes_into_force_after_the_call(host, sliced):
    with host.hung_stores(VAR) as copy:
        with stuck_in_the_store(host, sliced, "backup", {WRITE_CAP: "/srv 5M"}) as (_, cap):
            other = sliced.unawaited.set("workload", {"IOWeight": 800}, persistent=True)
            reset = sliced.unawaited.reset("backup", WRITE_CAP, persistent=True)
            assert_reads_are_answered(sliced)
        copy.await_caller()
        cap()
        wait_for(
            lambda: (
                not host.path("/sys/fs/cgroup/backup.slice/io.max").exists() or not host.value("backup.slice", "io.max")
            )
        )
        assert not other.answered and not reset.answered
    other()
    reset()


def test_a_temporary_raise_ends_on_time_while_it_waits_for_its_turn(host, sliced):
    sliced.set("backup", {"MemoryMax": "1G"}, persistent=True)
    with stuck_in_the_store(host, sliced, "backup", {"CPUWeight": 200}):
        sliced.unawaited.set("backup", {"MemoryMax": "2G"}, expire_usec=3 * SECOND)
        for limit in 2 << 30, 1 << 30:
            wait_for(lambda limit=limit: host.value("backup.slice", "memory.max") == str(limit))
