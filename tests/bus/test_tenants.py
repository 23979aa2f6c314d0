"""LXC's containers, which systemd knows nothing of, and virtual machines. tests/vm has the real ones."""

import pytest

from fakehost import kernel
from fakehost.waiting import wait_for

VALUES = {"IOWeight": 300, "MemoryLow": "64M", "CPUQuota": "150%", "IOWriteBandwidthMax": "/srv 5M"}
FILES = "io.weight", "memory.low", "cpu.max", "io.max"


def lxc(host, cgroup):
    host.kernel.make_cgroup(directory := host.kernel.cgroups / cgroup)
    kernel.store(directory / "cgroup.events", "populated 1\nfrozen 0")
    return directory


def values_in(cgroup):
    return [kernel.read(cgroup / name) for name in FILES]


def states(sliced, target):
    return {entry["key"]: (entry["state"], entry["reason"]) for entry in sliced.slice(target)["Settings"]}


@pytest.mark.parametrize(("cgroup", "name"), [("lxc.payload.web", "container:web"), ("lxc/100", "container:100")])
def test_an_lxc_container_takes_settings_by_name_at_each_start(host, sliced, cgroup, name):
    assert sliced.set(name, VALUES)["IOWeight"] == "pending"
    for _ in range(2):
        directory = lxc(host, cgroup)
        wait_for(lambda: sliced.slice(name)["RunningUnits"] == 1 and sliced.slice(name)["State"] == "enforced")
        weight, low, quota, caps = values_in(directory)
        assert (weight, low, quota) == ("default 300", str(64 << 20), "150000 100000") and "wbps=5000000" in caps
        host.kernel.remove_cgroup(directory)
        wait_for(lambda: sliced.slice(name)["State"] == "pending")
    wait_for(lambda: not list(host.path("/run/sliced").rglob("*lxc*")), "its record to go")


@pytest.mark.parametrize("undo", ["reset container:100", "release"])
def test_its_values_are_taken_back_after_a_restart(host, sliced, undo):
    directory = lxc(host, "lxc/100")
    weight, low, _, caps = values_in(directory)
    sliced.set("container:100", VALUES | {"MemoryHigh": "1G"})
    assert sliced.slice("container:100")["State"] == "enforced"
    assert kernel.read(directory / "memory.high") == str(1 << 30)
    kernel.store(directory / "cgroup.events", "populated 1\nfrozen 1")
    host.restart()
    host.slicectl(*undo.split())
    assert values_in(directory) == [weight, low, "max", caps] and kernel.read(directory / "memory.high") == "max"
    wait_for(lambda: kernel.read(directory.parent / "memory.low") == "0")


def test_what_its_runtime_has_written_stays(host, sliced):
    sliced.set("container:web", {"MemoryMax": "2G", "IOWeight": 300, "ManagedOOMSwap": "kill"})
    with host.daemon_paused():
        directory = lxc(host, "lxc.payload.web")
        kernel.store(directory / "memory.max", str(1 << 30))
    wait_for(lambda: states(sliced, "container:web")["IOWeight"] == ("enforced", ""))
    assert states(sliced, "container:web")["MemoryMax"] == ("overridden", "set-by-runtime")
    assert states(sliced, "container:web")["ManagedOOMSwap"] == ("unsupported", "unknown-to-systemd")
    kernel.store(directory / "io.weight", "default 50")
    host.slicectl("reset", "container:web")
    assert (kernel.read(directory / "memory.max"), kernel.read(directory / "io.weight")) == (str(1 << 30), "default 50")


def test_protection_reaches_the_parent_of_proxmox_s_containers(host, sliced):
    directory = lxc(host, "lxc/100")
    kernel.store(directory / "memory.current", str(100 << 20))
    host.slicectl("protect", "container:100")
    wait_for(
        lambda: 0 < int(kernel.read(directory / "memory.low")) <= int(kernel.read(directory.parent / "memory.low"))
    )
    host.slicectl("unprotect", "container:100")
    wait_for(lambda: kernel.read(directory / "memory.low") == kernel.read(directory.parent / "memory.low") == "0")


@pytest.mark.parametrize(
    ("scope", "slice", "name"),
    [(r"machine-qemu\x2d7\x2dmail2.scope", "machine.slice", "mail_2"), ("101.scope", "qemu.slice", "101")],
)
def test_a_virtual_machine_takes_settings_by_name(host, sliced, scope, slice, name):
    for number, guest in (17, "other"), (7, "mail_2"):
        host.write(f"/run/libvirt/qemu/{guest}.xml", f"<domstatus pid='5'>\n  <domain type='kvm' id='{number}'>\n")
    host.configure(f"[VM {name}]\nIOWeight=300\n")
    host.slicectl("reload")
    host.systemd.control("StartScope", "ss", scope, slice)
    wait_for(lambda: sliced.slice(f"vm:{name}")["State"] == "enforced")
    assert kernel.read(host.kernel.cgroup(slice) / scope / "io.weight") == "default 300"
    assert f"write vm:{name}." in host.slicectl("protect", name, status=1).stderr
