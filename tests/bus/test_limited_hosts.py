"""Hosts that cannot enforce everything say so, and get the rest."""

import pytest

from fakehost.client import refused


@pytest.mark.parametrize("mode", [pytest.param(m, marks=pytest.mark.kernel(mode=m)) for m in ("hybrid", "legacy")])
def test_cgroup_v1_is_degraded_and_gets_only_what_it_can_enforce(host, sliced, mode):
    properties = sliced.properties()
    assert [properties[name] for name in ("CgroupMode", "IOController", "MemoryController")] == [mode, "v1", "v1"]
    assert sliced.state() == ("degraded", "cgroup-v1")
    assert sliced.disk("sda")["Reason"] == "cgroup-v1"
    assert sliced.set("workload", {"IOWeight": 800})["IOWeight"] == "unsupported"
    assert host.systemd.calls("SetUnitProperties") == host.server.writes == []
    assert "slicectl migrate" in host.slicectl("status", status=1).stdout

    result = sliced.set("backup", {"MemoryMax": "1G", "MemoryHigh": "1G"})
    assert (result["MemoryMax"], result["MemoryHigh"]) == ("enforced", "unsupported")
    assert "cgroup v1 has no memory.high" in sliced.findings("cgroup-v1")[1]


@pytest.mark.kernel(lacks=["io.cost.model", "io.cost.qos", "io.weight"])
def test_without_iocost_disks_and_memory_are_still_protected(host, sliced):
    assert sliced.state() == ("active",) and sliced.findings("iocost-missing")
    assert (sliced.disk("sda")["Reason"], sliced.disk("sda")["Activity"]) == ("iocost-missing", "watching")
    assert "Protected on sda. A flood is capped" in host.slicectl("status").stdout
    assert sliced.verdict("workload", "IOWeight") == ("unsupported", "kernel-feature-missing")
    assert sliced.verdict("workload", "MemoryLow") == ("enforced", "")


@pytest.mark.parametrize(
    ("key", "value", "option"),
    [
        pytest.param(
            "IODeviceLatencyTargetSec", "/srv 9ms", "IOLATENCY", marks=pytest.mark.kernel(lacks=["io.latency"])
        ),
        pytest.param("IOReadIOPSMax", "/srv 100", "THROTTLING", marks=pytest.mark.kernel(lacks=["io.max"])),
    ],
)
def test_a_missing_kernel_file_fails_only_its_key(sliced, key, value, option):
    assert sliced.set("backup", {key: value}, dry_run=True)[key] == "unsupported"
    result = sliced.set("backup", {key: value, "IOWeight": 10})
    assert (result[key], result["IOWeight"]) == ("unsupported", "enforced")
    assert option in sliced.setting("backup", key)["message"]
    sliced.reset("backup", key)
    assert sliced.state() == ("active",)


def test_a_disabled_memory_controller_leaves_io_working(host, disk):
    host.write("/sys/fs/cgroup/cgroup.controllers", "cpu io\n")
    sliced = host.start()
    assert sliced.state()[:2] == ("degraded", "memory-controller-missing")
    assert sliced.verdict("workload", "MemoryLow") == ("unsupported", "controller-missing")
    assert (host.weight("workload.slice"), disk.iocost) == (500, True)


@pytest.mark.kernel(lacks=["cpu.pressure", "memory.pressure", "io.pressure"])
def test_without_psi_pressure_is_an_error(host, sliced):
    assert not sliced.properties()["PressureAvailable"]
    for ask in (sliced.pressure, sliced.watch):
        for name in ("", "workload"):
            with refused("PressureUnavailable", "psi=1"):
                ask(name)
    assert host.json("pressure", status=1)["Error"]["name"].endswith("PressureUnavailable")


def test_the_kernel_command_line_turns_the_daemon_off(host, disk):
    host.write("/proc/cmdline", "quiet sliced.enable=0\n")
    host.product.run("sliced")
    assert host.systemd.calls("SetUnitProperties") == host.server.writes == []
