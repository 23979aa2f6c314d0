"""Values that someone has written straight to a cgroup, and that systemd wipes when sliced calls it."""

import pytest

from fakehost import kernel
from fakehost.waiting import wait_for

DIRECT = {"memory.swap.max": "0", "memory.high": "1048576", "cpu.max": "5000 100000", "cpu.weight": "7"}


def start_with_direct_values(host, text=""):
    host.add_service("app.service", text)
    host.systemctl("StartUnit", "ss", "app.service", "replace")
    cgroup = host.kernel.cgroup("system.slice") / "app.service"
    for file, value in DIRECT.items():
        host.poke(cgroup / file, value)
    return cgroup


def values_in(cgroup):
    return {file: kernel.read(cgroup / file) for file in DIRECT}


@pytest.mark.parametrize(
    "command",
    [
        ["protect", "app.service"],
        ["set", "app.service", "IOWriteBandwidthMax=/srv 5M"],
        ["assign", "other.service", "workload"],
        ["release"],
    ],
    ids=lambda command: command[0],
)
def test_they_survive_a_command(host, sliced, command):
    host.enable()
    host.add_service("other.service")
    cgroup = start_with_direct_values(host, "MemoryHigh=1G\n")
    host.slicectl(*command)
    wait_for(lambda: values_in(cgroup) == DIRECT, "the values")


def test_they_survive_a_release_without_the_daemon(host, sliced):
    cgroup = start_with_direct_values(host)
    sliced.set("app.service", {"IOWeight": 7})
    host.stop()
    host.slicectl("release")
    assert values_in(cgroup) == DIRECT


def test_a_limit_that_the_administrator_has_removed_from_a_file_goes(host, sliced):
    cgroup = start_with_direct_values(host, "MemoryMax=1G\n")
    host.add_service("app.service")
    host.slicectl("release")
    assert kernel.read(cgroup / "memory.max") == "max" and values_in(cgroup) == DIRECT


def test_one_that_is_above_systemd_s_own_survives_too(host, sliced):
    cgroup = start_with_direct_values(host, "MemoryMax=1G\nCPUWeight=50\n")
    host.poke(cgroup / "memory.max", str(4 << 30))
    host.slicectl("protect", "app.service")
    assert kernel.read(cgroup / "memory.max") == str(4 << 30) and values_in(cgroup) == DIRECT


@pytest.mark.parametrize("setting", ["MemoryHigh=1G", "IOReadBandwidthMax=/srv 5M"])
def test_a_limit_is_not_replaced(host, sliced, setting):
    cgroup = start_with_direct_values(host)
    host.poke(cgroup / "io.max", "8:0 wbps=1000000")
    assert "overridden" in host.slicectl("set", "app.service", setting, status=1).stderr
    assert values_in(cgroup) == DIRECT and "wbps=1000000" in kernel.read(cgroup / "io.max")
