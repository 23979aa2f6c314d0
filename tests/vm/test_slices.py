"""Slice values under real systemd, and who wins."""

import pytest

from lab import PlainDisk, product
from lab.product import CGROUP, await_cgroup_file, cgroup_file, configure, query, setting

CONTROL = "/run/systemd/system.control"


def test_reload_applies_an_edit_and_refuses_a_bad_one(host):
    configure(host, "[Slice workload]\nIOWeight=800\nMemoryLow=300M\n")
    assert cgroup_file(host, "workload.slice/io.weight") == "default 800"
    assert cgroup_file(host, "workload.slice/memory.low") == str(300 << 20)

    host.write(f"{product.DROP_INS}/50-lab.conf", "[Slice workload]\nIOWeight=900\nMemoryLwo=1G\n")
    assert host.run("systemctl reload sliced", check=False).returncode != 0
    host.wait_for("journalctl -u sliced | grep '50-lab.conf:3: unknown key .MemoryLwo.; did you mean MemoryLow'")
    assert cgroup_file(host, "workload.slice/io.weight") == "default 800"
    assert "Mend the file" in host.run("journalctl -x -u sliced -n 20").stdout

    host.run("systemctl restart sliced")
    assert cgroup_file(host, "workload.slice/io.weight") == "default 800"


def test_every_key_reaches_the_kernel_and_leaves_it(host):
    node = host.plug(PlainDisk("keys"))
    number = product.device_number(host, node)
    product.await_iocost(host, node)
    expected = {
        "io.weight": f"default 40\n{number} 20",
        "io.max": f"{number} rbps=20000000 wbps=10485760 riops=300 wiops=200",
        "memory.min": str(8 << 20),
        "memory.low": str(16 << 20),
        "memory.high": str(100 << 20),
        "memory.max": str(200 << 20),
        "memory.swap.max": "0",
        "cpu.weight": "30",
        "cpu.max": "150000 100000",
    }
    # The sibling keeps the controllers on, so that the files are still there to be read afterwards.
    sibling = "[Slice workload-other]\nIOWeight=10\nCPUWeight=10\n[Slice workload]\nMemoryMin=8M\n"
    configure(
        host,
        sibling + f"[Slice workload-db]\nIOWeight=40\nIODeviceWeight={node} 20\nIOReadBandwidthMax={node} 20M\n"
        f"IOWriteBandwidthMax={node} 10MiB/s\nIOReadIOPSMax={node} 300\nIOWriteIOPSMax={node} 200\nMemoryMin=8M\n"
        "MemoryLow=16M\nMemoryHigh=100M\nMemoryMax=200M\nMemorySwapMax=0\nCPUWeight=30\nCPUQuota=150%\n"
        "ManagedOOMSwap=kill\nManagedOOMMemoryPressure=kill\nManagedOOMMemoryPressureLimit=33.5%\n"
        "ManagedOOMPreference=avoid\n",
    )

    def kernel():
        return {file: cgroup_file(host, f"workload.slice/workload-db.slice/{file}") for file in expected}

    def states():
        return {
            (entry["state"], entry["reason"]) for entry in query(host, "slices workload-db")["Slices"][0]["Settings"]
        }

    assert kernel() == expected
    assert states() == {("enforced", ""), ("pending", "oomd-not-running")}
    host.run("systemctl daemon-reload; systemctl start systemd-oomd")
    try:
        host.wait_for("! slicectl slices workload-db | grep pending")
        assert kernel() == expected
        assert states() == {("enforced", "")}
        host.wait_for("oomctl | grep -A1 workload-db.slice | grep 'Limit: 33.5'")
    finally:
        host.run("systemctl stop systemd-oomd.socket systemd-oomd")

    host.run("systemctl stop sliced")
    host.write(f"{product.DROP_INS}/50-lab.conf", sibling)
    host.run("systemctl start sliced")
    assert list(kernel().values()) == ["default 100", "", "0", "0", "max", "max", "max", "100", "max 100000"]
    assert host.run("systemctl show --value -p ManagedOOMSwap workload-db.slice").stdout == "auto\n"
    host.run(f"test ! -e {CONTROL}/workload-db.slice.d")


def test_what_the_kernel_lacks_is_reported_and_the_rest_applies(host):
    result = host.run("slicectl set --runtime io IODeviceLatencyTargetSec='/ 25ms' IOWeight=30", check=False)
    assert result.returncode == 1 and "CONFIG_BLK_CGROUP_IOLATENCY" in result.stdout
    assert cgroup_file(host, "_io.slice/io.weight") == "default 30"
    assert setting(host, "io", "IOWeight")["state"] == "enforced"
    assert query(host, "status")["Reasons"] == ["setting-unsupported"]


@pytest.mark.slow
def test_protection_is_limited_by_ancestors(host):
    assert host.run("slicectl set --runtime apps-db MemoryLow=200M", check=False).returncode == 1
    entry = setting(host, "apps-db", "MemoryLow")
    assert (entry["state"], entry["effective"], entry["limited-by"]) == ("pending", 0, "apps.slice")

    host.run("systemctl set-property apps.slice MemoryLow=50M")
    host.wait_for("slicectl slices apps-db | grep 'only 50M counts, the MemoryLow of apps.slice'")


@pytest.mark.parametrize(
    ("command", "file"),
    [
        (
            "systemctl set-property workload.slice IOWeight=300",
            "/etc/systemd/system.control/workload.slice.d/50-IOWeight.conf",
        ),
        pytest.param(
            "systemctl set-property --runtime workload.slice IOWeight=300",
            f"{CONTROL}/workload.slice.d/50-IOWeight.conf",
            marks=pytest.mark.slow,
        ),
        # It sorts before ours, so systemd by itself would let it lose.
        pytest.param(None, "/etc/systemd/system/workload.slice.d/10-early.conf", marks=pytest.mark.slow),
        pytest.param(None, "/etc/systemd/system/workload.slice.d/override.conf", marks=pytest.mark.slow),
    ],
    ids=["set-property", "set-property-runtime", "early-drop-in", "late-drop-in"],
)
def test_the_administrator_wins(host, command, file):
    if not command:
        host.write(file, "[Slice]\nIOWeight=300\n")
    host.run(command or "systemctl daemon-reload")
    try:
        host.wait_for("slicectl slices workload | grep overridden")
        entry = setting(host, "workload", "IOWeight")
        assert (entry["overridden-by"], entry["actual"]) == (file, "300")
        refusal = host.run("slicectl set workload IOWeight=900", check=False)
        assert refusal.returncode == 1 and file in refusal.stderr

        host.run("slicectl release; slicectl reload")
        assert cgroup_file(host, "workload.slice/io.weight") == "default 300"
        assert "IOWeight=300" in host.read(file)
    finally:
        host.run(f"rm {file}; systemctl daemon-reload")
    await_cgroup_file(host, "workload.slice/io.weight", "default 500")


@pytest.mark.slow
def test_caps_of_two_owners_share_a_disk(host):
    number = product.device_number(host, "/dev/vda")
    both = f"{number} rbps=90000000 wbps=50000000 riops=max wiops=max"
    host.run("slicectl set --runtime shared IOWriteBandwidthMax='/dev/vda 50M'")
    host.run("systemctl set-property shared.slice IOReadBandwidthMax='/var 90M'")
    await_cgroup_file(host, "shared.slice/io.max", both)

    host.run("systemctl stop sliced; systemctl daemon-reload")
    assert cgroup_file(host, "shared.slice/io.max") == both
    host.run("systemctl start sliced; slicectl reset shared")
    assert cgroup_file(host, "shared.slice/io.max") == both.replace("50000000", "max")


@pytest.mark.slow
def test_a_container_managers_slice_keeps_its_values(host):
    manager = "org.freedesktop.systemd1 /org/freedesktop/systemd1 org.freedesktop.systemd1.Manager"
    host.run(f"busctl call {manager} StartTransientUnit 'ssa(sv)a(sa(sv))' pods.slice fail 1 CPUWeight t 39 0")
    configure(host, "[Slice pods]\nCPUWeight=500\nIOWeight=300\n")
    assert setting(host, "pods", "CPUWeight")["overridden-by"] == "/run/systemd/transient/pods.slice"
    assert setting(host, "pods", "IOWeight")["state"] == "enforced"

    configure(host, "")
    assert (cgroup_file(host, "pods.slice/cpu.weight"), cgroup_file(host, "pods.slice/io.weight")) == (
        "39",
        "default 100",
    )
    host.run("test ! -e /run/systemd/transient/pods.slice.d; systemctl stop pods.slice")


@pytest.mark.slow
def test_drift_is_repaired_and_a_second_writer_reported(host):
    host.run(f"echo 0 >{CGROUP}/workload.slice/memory.low; echo 7 >{CGROUP}/system.slice/io.weight")
    await_cgroup_file(host, "system.slice/io.weight", "default 50")
    await_cgroup_file(host, "workload.slice/memory.low", "[1-9][0-9]+")

    host.run(
        f"systemd-run --unit=test-writer sh -c 'while sleep 0.2; do echo 7 >{CGROUP}/system.slice/io.weight; done'"
    )
    host.wait_for("slicectl --json slices system | grep second-writer")
    host.run("systemctl stop test-writer")
    await_cgroup_file(host, "system.slice/io.weight", "default 50")


@pytest.mark.slow
def test_a_stopped_slice_stays_stopped_and_returns_with_its_values(host):
    host.run("slicectl set --runtime batch IOWeight=20; systemctl stop batch.slice")
    host.wait_for("slicectl --json slices batch | grep slice-inactive")
    assert host.run("systemctl is-active batch.slice", check=False).stdout == "inactive\n"

    host.run("systemd-run --unit=test-job --slice=batch.slice sleep 1000")
    await_cgroup_file(host, "batch.slice/test-job.service/io.weight", "default 100")
    assert cgroup_file(host, "batch.slice/io.weight") == "default 20"


@pytest.mark.slow
def test_a_temporary_cap_expires_across_a_restart(host):
    host.run("slicectl set backup IOWriteBandwidthMax='/srv 80M'")
    host.run("slicectl set backup IOWriteBandwidthMax='/srv 50M' --for=10s; systemctl restart sliced")
    assert "wbps=50000000" in cgroup_file(host, "backup.slice/io.max")
    await_cgroup_file(host, "backup.slice/io.max", ".* wbps=80000000 .*")


@pytest.mark.slow
def test_dangerous_limits_need_force(host):
    # After a reboot of the shared guest, all of its own services are in hostcritical.slice.
    host.run("systemd-run -q -p Type=exec --unit=test-holder python3 -c 'import time; time.sleep(600)'")
    host.wait_for(f"(($(awk '$1 == \"anon\" {{ print $2 }}' {CGROUP}/system.slice/memory.stat) > {2 << 20}))")
    for change in "hostcritical MemoryMax=800M", "system MemoryMax=2M":
        assert "--force" in host.run(f"slicectl set {change}", check=False).stderr
    assert cgroup_file(host, "system.slice/memory.max") == "max"
    host.run("slicectl set --force hostcritical MemoryMax=800M; systemctl restart sliced; slicectl status")
    assert cgroup_file(host, "hostcritical.slice/memory.max") == str(800 << 20)
