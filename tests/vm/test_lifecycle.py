"""From installing to undoing, across restarts and reboots."""

import pytest

from lab import CappedDisk, product
from lab.product import CGROUP, SNAPSHOT, await_cgroup_file, cgroup_file, query

VITAL = ["ssh", "systemd-journald", "dbus", "systemd-udevd", "systemd-logind", "sliced"]


def assert_defaults_in_force(guest):
    ram = int(guest.run("awk '/MemTotal/ { print $2 }' /proc/meminfo").stdout) * 1024
    for slice, weight, percent in ("workload", 500, 75), ("hostcritical", 100, 10), ("system", 50, 0), ("user", 50, 5):
        assert cgroup_file(guest, f"{slice}.slice/io.weight") == f"default {weight}"
        assert int(cgroup_file(guest, f"{slice}.slice/memory.low")) == ram * percent // 100 // 4096 * 4096
        await_cgroup_file(guest, f"{slice}.slice/cgroup.subtree_control", r".*\bio\b.*")
    assert cgroup_file(guest, "init.scope/memory.min") == str(16 << 20)
    assert {"io", "memory"} <= set(cgroup_file(guest, "cgroup.subtree_control").split())
    assert "enable=1 ctrl=user" in cgroup_file(guest, "io.cost.qos")


def cgroups_of(guest, services):
    return guest.run(f"systemctl show --value -p ControlGroup {' '.join(services)}").stdout.split()


def test_install_enable_reboot(boot, build_dir):
    guest = boot(install=False)
    untouched = guest.run(SNAPSHOT).stdout
    guest.install(build_dir)
    assert guest.run(SNAPSHOT).stdout == untouched
    assert "not running" in guest.run("slicectl status", check=False).stderr

    planned = {(change["subject"], change["key"]): change["to"] for change in query(guest, "plan")["Changes"]}
    assert planned["workload.slice", "IOWeight"] == "500"
    assert planned["ssh.service", "Slice"] == "hostcritical.slice"
    assert guest.run(SNAPSHOT).stdout == untouched

    pids = f"systemctl show -p MainPID {' '.join(VITAL[:-1])}"
    before = guest.run(pids).stdout
    product.enable(guest)
    assert_defaults_in_force(guest)
    assert guest.run(pids).stdout == before
    assert query(guest, "plan")["Changes"] == []
    members = query(guest, "slices hostcritical")["Slices"][0]["Members"]
    assert {"ssh.service", "dbus.service"} <= {m["unit"] for m in members if m["reason"] == "restart-needed"}

    guest.run("slicectl set workload CPUWeight=300 && slicectl set --runtime workload MemoryHigh=900M")
    guest.reboot()
    assert_defaults_in_force(guest)
    assert cgroup_file(guest, "workload.slice/cpu.weight") == "300"
    assert cgroup_file(guest, "workload.slice/memory.high") == "max"
    assert cgroups_of(guest, VITAL) == [f"/hostcritical.slice/{service}.service" for service in VITAL]
    assert guest.run("systemctl is-system-running").stdout == "running\n"
    assert guest.run("journalctl -b -q -g 'ordering cycle|Asking systemd'", check=False).stdout == ""

    # A broken config must not cost the next boot its protection, nor its placement.
    guest.write(f"{product.DROP_INS}/50-broken.conf", "[Slice workload]\nIOWeight=lots\n")
    guest.reboot()
    assert_defaults_in_force(guest)
    assert cgroups_of(guest, ["ssh"]) == ["/hostcritical.slice/ssh.service"]
    assert query(guest, "status")["Reasons"] == ["config-invalid"]
    console = guest.console_log()
    assert console.count("Power down") == 2
    assert not any(trouble in console for trouble in ("Failed to", "FAILED", "A stop job", "ordering cycle"))


@pytest.mark.parametrize(
    "event",
    [
        "daemon-reload",
        "daemon-reexec",
        pytest.param("stop sliced", marks=pytest.mark.slow),
        pytest.param("restart sliced", marks=pytest.mark.slow),
    ],
)
def test_protection_survives(host, event):
    host.run(f"systemctl {event}")
    assert_defaults_in_force(host)
    host.run("systemctl daemon-reload")
    assert_defaults_in_force(host)


@pytest.mark.slow
def test_signals_still_arrive_after_reexec(host):
    host.run("systemctl daemon-reexec")
    host.write("/etc/systemd/system/system.slice.d/10-mine.conf", "[Slice]\nIOWeight=70\n")
    host.run("systemctl daemon-reload")
    await_cgroup_file(host, "system.slice/io.weight", "default 70")


@pytest.mark.slow
def test_killed_daemon_comes_back(host):
    host.run("slicectl set --runtime system IOWeight=60; kill -9 $(systemctl show --value -p MainPID sliced)")
    host.wait_for("[ $(systemctl show --value -p NRestarts sliced) = 1 ] && slicectl status")
    assert product.setting(host, "system", "IOWeight")["source"] == "runtime"
    assert cgroup_file(host, "system.slice/io.weight") == "default 60"


def test_unit_is_supervised_and_confined(host):
    properties = host.run("systemctl show -p Type -p WatchdogUSec -p ControlGroup sliced").stdout.split()
    assert set(properties) == {"Type=notify", "WatchdogUSec=4min", "ControlGroup=/hostcritical.slice/sliced.service"}
    status = host.run("cat /proc/$(systemctl show --value -p MainPID sliced)/status").stdout
    dac_override, dac_read_search, sys_ptrace = 1 << 1, 1 << 2, 1 << 19
    assert f"CapEff:\t{dac_override | dac_read_search | sys_ptrace:016x}" in status and "Seccomp:\t2" in status
    assert host.run("systemd-analyze verify --man=no sliced.service workload.slice hostcritical.slice").stderr == ""
    for slice in "workload", "hostcritical":
        assert "refused" in host.run(f"systemctl stop {slice}.slice", check=False).stderr


@pytest.mark.slow
def test_watchdog_ends_a_frozen_daemon_and_spares_a_live_one(host):
    host.write("/run/systemd/system/sliced.service.d/lab.conf", "[Service]\nWatchdogSec=10\nTimeoutAbortSec=1\n")
    restarts = "systemctl show --value -p NRestarts sliced"
    try:
        host.run("systemctl daemon-reload; systemctl restart sliced; sleep 14")
        assert host.run(restarts).stdout == "0\n"
        host.run("systemctl kill --signal=STOP sliced")
        host.wait_for(f"[ $({restarts}) = 1 ] && slicectl status", timeout=60)
    finally:
        host.run("rm -r /run/systemd/system/sliced.service.d; systemctl daemon-reload")


@pytest.mark.parametrize("daemon", ["running", pytest.param("stopped", marks=pytest.mark.slow)])
def test_release_restores_what_was_found(host, daemon):
    host.run("slicectl release")
    volume = CappedDisk("found")
    node = host.plug(volume)
    number = product.device_number(host, node)
    model = "rbps=1000000 rseqiops=1 rrandiops=2 wbps=3000000 wseqiops=4 wrandiops=5"
    host.run(f"echo '{number} {model}' >{CGROUP}/io.cost.model")
    host.write("/etc/systemd/system/user.slice.d/mine.conf", "[Slice]\nMemoryLow=8M\n")
    host.run("systemctl daemon-reload")
    await_cgroup_file(host, "user.slice/memory.low", str(8 << 20))
    host.run(f"({SNAPSHOT}) >/run/found")
    # Newer systemd answers a daemon-reload before it has written to the cgroups.
    as_found = f"({SNAPSHOT}) | diff /run/found -"

    limits = f"[Slice system]\nIOReadIOPSMax={node} 500\nIODeviceWeight={node} 70\nCPUWeight=80\n"
    product.configure(host, product.true_section(volume) + "Scheduler=none\n" + limits)
    assert query(host, "status")["State"] == "active"
    assert host.run(as_found, check=False).returncode == 1

    if daemon == "stopped":
        host.run("systemctl stop sliced")
    host.run("slicectl release")
    host.wait_for(as_found)

    host.run("systemctl restart sliced")
    assert query(host, "status")["State"] == "released"
    host.run(as_found)
    host.run("slicectl reload")
    assert cgroup_file(host, "system.slice/io.weight") == f"default 50\n{number} 70"


@pytest.mark.slow
def test_kernel_argument_turns_everything_off(boot):
    guest = boot()
    untouched = guest.run(SNAPSHOT).stdout
    guest.reboot()
    assert guest.run(SNAPSHOT).stdout == untouched

    product.enable(guest)
    guest.reboot(cmdline="sliced.enable=0")
    assert guest.run(SNAPSHOT).stdout == untouched
    assert guest.run("systemctl is-active sliced", check=False).stdout == "inactive\n"
