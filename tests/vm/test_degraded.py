"""Hosts that were booted without something that sliced needs."""

import pytest

from lab import product
from lab.product import cgroup_file, query

# systemd 256 and later boot cgroup v1 only when forced to.
V1 = "systemd.unified_cgroup_hierarchy=0 SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE=1"


@pytest.mark.parametrize(
    ("mode", "arguments"),
    [
        ("hybrid", V1),
        pytest.param("legacy", f"{V1} systemd.legacy_systemd_cgroup_controller=1", marks=pytest.mark.slow),
    ],
    ids=["hybrid", "legacy"],
)
def test_cgroup_v1(boot, mode, arguments):
    guest = boot(cmdline=arguments)
    product.enable(guest)

    status = query(guest, "status")
    assert (status["State"], status["CgroupMode"], status["IOController"]) == ("degraded", mode, "v1")
    assert "cgroup-v1" in status["Reasons"]
    assert product.setting(guest, "workload", "MemoryLow")["state"] == "unsupported"
    assert product.disk_report(guest, "vda")["Reason"] == "cgroup-v1"
    assert "degraded: cgroup-v1" in guest.run("systemctl status sliced").stdout


@pytest.mark.slow
def test_no_pressure_and_no_memory_controller(boot):
    guest = boot(cmdline="psi=0 cgroup_disable=memory")
    product.enable(guest)

    status = query(guest, "status")
    assert "memory-controller-missing" in status["Reasons"] and not status["PressureAvailable"]
    assert cgroup_file(guest, "workload.slice/io.weight") == "default 500"
    result = guest.run("slicectl pressure", check=False)
    assert (result.returncode, result.stdout) == (1, "") and "psi=1" in result.stderr
