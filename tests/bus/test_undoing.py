"""Temporary settings, releases and frozen slices. tests/vm has what needs systemd's jobs and timers."""

import time

from fakehost.client import SECOND, refused
from fakehost.disks import MODEL, OTHER_MODEL
from fakehost.waiting import wait_for

CAP = "IOWriteBandwidthMax"
HOUR = 3600 * SECOND


def cap(host):
    return host.value("backup.slice", "io.max")


def test_a_runtime_value_returns_after_a_temporary_one(host, sliced):
    sliced.set("backup", {CAP: "/srv 10M"})
    sliced.set("backup", {CAP: "/srv 50M"}, expire_usec=HOUR)
    sliced.set("backup", {CAP: "/srv 200M"}, expire_usec=3 * SECOND)
    assert "wbps=200000000 " in cap(host)

    sliced = host.restart()
    wait_for(lambda: "wbps=50000000 " in cap(host), "the longer one to return")
    sliced.reset("backup", temporary=True)
    assert "wbps=10000000 " in cap(host)


def test_a_runtime_assignment_and_model_return_too(host, disk, sliced):
    host.add_service("db.service")
    sliced.set("workload", {"Units": "db"})
    sliced.set_disk("sda", {"CostModel": MODEL})
    sliced.set("other", {"Units": "db"}, expire_usec=HOUR)
    sliced.set_disk("sda", {"CostModel": OTHER_MODEL}, expire_usec=HOUR)
    sliced = host.restart()
    assert (sliced.state(), sliced.slice("workload")["Members"], disk.model) == (("active",), [], OTHER_MODEL)

    sliced.reset("other", temporary=True)
    host.slicectl("reset-disk", "sda", "--temporary")
    assert (len(sliced.slice("workload")["Members"]), disk.model) == (1, MODEL)


def test_ending_a_temporary_setting_leaves_the_standing_one(host, sliced):
    host.slicectl("set", "backup", f"{CAP}=/srv 10M")
    host.slicectl("set", "backup", f"{CAP}=/srv 200M", "--for=2h")
    host.slicectl("reset", "backup", "--temporary")
    assert "wbps=10000000 " in cap(host)
    with refused("InvalidArgs"):
        sliced.reset("backup", temporary=True, persistent=True)


def test_expiry_without_the_daemon_applies_no_half_finished_edit(host, disk, sliced):
    sliced.set("backup", {CAP: "/srv 10M"}, persistent=True)
    sliced.set("backup", {CAP: "/srv 200M"}, expire_usec=2 * SECOND)
    sliced.set_disk("sda", {"CostModel": MODEL}, expire_usec=2 * SECOND)
    host.stop()
    host.configure("[Slice system]\nIOWeight=7\n")
    time.sleep(2)

    assert f"backup.slice: the temporary setting {CAP}=" in host.product.run("sliced", "--expire").stderr
    assert "wbps=10000000 " in cap(host) and disk.model != MODEL and host.weight("system.slice") == 50


def test_enabling_anew_ends_a_release(host, disk, sliced):
    host.stop()
    host.slicectl("release")
    host.enable()
    assert host.start().state() == ("active",) and disk.iocost


def test_a_frozen_slice_waits_for_its_thaw(host, sliced):
    directory = host.kernel.cgroup("paused.slice")
    host.kernel.make_cgroup(directory)
    host.poke(directory / "cgroup.events", "populated 1\nfrozen 1")
    for slice in "paused", "paused-below":
        sliced.set(slice, {"IOWeight": 7})
        assert sliced.verdict(slice, "IOWeight") == ("pending", "slice-frozen")
    assert sliced.state() == ("active",) and "paused" not in str(host.systemd.calls("StartTransientUnit"))

    host.poke(directory / "cgroup.events", "populated 1\nfrozen 0")
    for slice in "paused", "paused-below":
        wait_for(lambda name=slice: sliced.verdict(name, "IOWeight") == ("enforced", ""), "the weight to apply")


def test_a_reset_of_a_frozen_slice_is_finished_after_the_thaw(host, sliced):
    directory = host.kernel.cgroup("paused.slice")
    sliced.set("paused", {"IOWeight": 7})
    host.poke(directory / "cgroup.events", "populated 1\nfrozen 1")
    host.slicectl("reset", "paused")
    assert "paused" not in str(host.systemd.calls("StopUnit"))

    host.poke(directory / "cgroup.events", "populated 1\nfrozen 0")
    wait_for(lambda: "paused" in str(host.systemd.calls("StopUnit")), "the anchor to go")


def test_a_linked_persistent_file_is_written_through(host, sliced):
    host.write("/opt/config/sliced.conf", "[Slice old]\nIOWeight=9\n")
    host.link("/etc/sliced/persistent.conf", "/opt/config/sliced.conf")
    sliced.set("backup", {"IOWeight": 7}, persistent=True)
    assert host.path("/etc/sliced/persistent.conf").is_symlink()
    assert all(name in host.path("/opt/config/sliced.conf").read_text() for name in ("old", "backup"))
