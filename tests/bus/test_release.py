"""Stopping undoes nothing, and a release undoes everything."""

import signal

import pytest

from fakehost.client import refused
from fakehost.disks import MODEL, OTHER_MODEL

CONFIG = f"""
[Slice system]
MemoryHigh=4G
CPUQuota=200%
IODeviceWeight=/srv 70
IOWriteBandwidthMax=/srv 50M
IODeviceLatencyTargetSec=/srv 25ms

[Disk acme]
MatchModel=Acme*
CostModel={MODEL}
Scheduler=none
"""


def snapshot(host, disk):
    directories = [disk.sysfs / "queue", *map(host.kernel.cgroup, ("system.slice", "user.slice", "init.scope"))]
    files = [file for directory in directories for file in directory.iterdir() if file.is_file()]
    files += [*host.kernel.cgroups.glob("io.cost.*"), *host.path("/run/systemd").rglob("*.conf")]
    return {file: file.read_text() for file in files}


@pytest.fixture
def as_found(host, disk):
    """A host with settings of its own, before the daemon starts."""
    host.poke(host.kernel.cgroups / "io.cost.model", f"8:0 {OTHER_MODEL}")
    host.set_property("user.slice", True, CPUWeight=33)
    host.configure(CONFIG)
    host.enable()
    return snapshot(host, disk)


@pytest.mark.parametrize("daemon", ["running", "stopped", "killed"])
def test_a_release_restores_everything_until_a_reload(host, disk, as_found, daemon):
    assert host.start().state() == ("active",)
    managed = snapshot(host, disk)
    assert managed != as_found
    if daemon != "running":
        host.stop(signal.SIGKILL if daemon == "killed" else signal.SIGTERM)
    assert host.json("release", "--dry-run")["Changes"]
    assert snapshot(host, disk) == managed

    assert host.json("release") == {"Released": True, "changed": True}
    assert snapshot(host, disk) == as_found

    sliced = host.restart() if daemon == "running" else host.start()
    assert sliced.state() == ("released",)
    with refused("Released"):
        sliced.set("workload", {"IOWeight": 800})
    assert snapshot(host, disk) == as_found

    sliced.reload()
    assert snapshot(host, disk) == managed


def test_a_release_that_fails_says_so_and_can_be_repeated(host, disk, sliced):
    host.systemd.control("RefuseProperties", "s", "Not today.")
    assert "Not today." in host.slicectl("release", status=1).stderr
    host.stop()
    assert "Not today." in host.slicectl("release", status=1).stderr

    host.systemd.control("RefuseProperties", "s", "")
    host.slicectl("release")
    assert (host.weight("workload.slice"), disk.iocost, host.control_files()) == (100, False, [])


def test_a_slow_release_lists_what_is_left(host, sliced):
    with host.systemd.stalled():
        complaint = host.product.run("slicectl", "release", status=1, timeout=60).stderr
    assert "workload.slice" in complaint and "sda" not in complaint and "systemd has yet to forget" in complaint
    host.slicectl("release")
    assert host.control_files() == []


def test_damaged_records_are_made_anew(host, disk, sliced):
    sliced.set("backup", {"IOWriteBandwidthMax": "/srv 5M", "CPUWeight": "20"})
    host.stop()
    host.set_property("system.slice", True, IOWeight=70)
    records = list(host.path("/run/sliced/record").glob("*/*"))
    assert len(records) > 5
    for record in records:
        record.write_bytes(b"\xff\x00[garbage")

    sliced = host.start()
    assert (
        sliced.verdict("backup", "IOWriteBandwidthMax") == sliced.verdict("workload", "MemoryLow") == ("enforced", "")
    )
    host.slicectl("release")
    assert [file.parent.name for file in host.control_files()] == ["system.slice.d"]
    assert host.weight("system.slice") == 70 and not disk.iocost
