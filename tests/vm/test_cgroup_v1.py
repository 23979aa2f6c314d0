"""Hosts with cgroup v1 or without a feature, and the way from there to v2."""

import pytest

from lab import CappedDisk, PlainDisk, docs, fio, product
from lab.product import CGROUP, await_cgroup_file, cgroup_file, query, setting

MIB = 1 << 20
# systemd 256 and later boot cgroup v1 only when forced to.
V1 = "systemd.unified_cgroup_hierarchy=0 SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE=1"


def states(guest, slice):
    settings = query(guest, f"slices {slice}")["Slices"][0]["Settings"]
    return {entry["key"]: (entry["state"], entry["reason"]) for entry in settings}


def seconds_to_write(guest, mebibytes):
    write = f"dd if=/dev/zero of=/mnt/data/file bs=1M count={mebibytes} oflag=direct"
    report = guest.run(f"systemd-run -qP --slice=backup.slice {write}; rm /mnt/data/file", timeout=120).stderr
    return float(report.split("copied, ")[1].split()[0])


def seconds_to_flush(guest, mebibytes):
    """By the kernel's own threads. A writer that calls fsync() does the I/O itself, and is capped even on v1."""
    guest.run(f"sync; systemd-run -qP --slice=backup.slice dd if=/dev/zero of=/mnt/data/file bs=1M count={mebibytes}")
    return float(guest.run("TIMEFORMAT=%R; time sync; rm /mnt/data/file", timeout=120).stderr)


@pytest.mark.parametrize(
    ("mode", "arguments"),
    [
        ("hybrid", V1),
        pytest.param("legacy", f"{V1} systemd.legacy_systemd_cgroup_controller=1", marks=pytest.mark.slow),
    ],
    ids=["hybrid", "legacy"],
)
def test_v1_gets_what_it_can_enforce(boot, mode, arguments):
    guest = boot(cmdline=arguments)
    product.enable(guest)

    status = query(guest, "status")
    assert (status["State"], status["CgroupMode"], status["IOController"]) == ("degraded", mode, "v1")
    assert states(guest, "workload")["IOWeight"] == ("unsupported", "cgroup-v1")
    # Debian's 6.12 has no v1 memory controller, so on a hybrid host memory is on v2.
    assert (states(guest, "workload")["MemoryLow"][0] == "enforced") == (status["MemoryController"] == "v2")
    assert product.disk_report(guest, "vda")["Reason"] == "cgroup-v1"
    assert "degraded: cgroup-v1" in guest.run("systemctl status sliced").stdout

    node = guest.plug(PlainDisk("data"))
    guest.mount(node)
    caps = "IOWriteBandwidthMax='/mnt/data 2MiB' IOReadIOPSMax='/mnt/data 50'"
    guest.run(f"slicectl set backup {caps} CPUWeight=33 CPUQuota=150%")
    enforced = dict.fromkeys(("IOReadIOPSMax", "CPUWeight", "CPUQuota"), ("enforced", ""))
    assert states(guest, "backup") == enforced | {"IOWriteBandwidthMax": ("enforced", "buffered-writes-escape")}
    assert seconds_to_write(guest, 8) > 3
    assert fio.alone(guest, node, "backup.slice", seconds=2, ramp=1).iops < 100
    assert len(query(guest, "explain backup /mnt/data")["Caps"]) == 2

    if status["MemoryController"] == "v1":
        guest.run("slicectl set backup MemoryMax=200M")
        assert cgroup_file(guest, "memory/backup.slice/memory.limit_in_bytes") == str(200 * MIB)

    guest.run(f"echo bfq >/sys/block/{node[5:]}/queue/scheduler; slicectl reload")
    assert states(guest, "workload")["IOWeight"] == ("enforced", "bfq-weight")

    guest.run("systemd-run -q --unit=test-apart --slice=backup.slice -p IOAccounting=yes sleep infinity")
    guest.wait_for("slicectl slices backup | grep 'does not reach'")

    guest.run("slicectl release")
    assert not guest.run(f"cat {CGROUP}/blkio/backup.slice/blkio.throttle.*_device").stdout


@pytest.mark.slow
def test_hybrid_with_io_and_memory_free(boot):
    guest = boot(cmdline=f"{V1} cgroup_no_v1=blkio,memory")
    volume = CappedDisk("volume")
    node = guest.plug(volume)
    product.enable(guest)
    weights = "[Slice high]\nIOWeight=200\n[Slice low]\nIOWeight=100\n[Slice workload-db]\nMemoryLow=64M\n"
    product.configure(guest, product.true_section(volume) + weights)

    status = query(guest, "status")
    assert (status["State"], status["CgroupMode"], status["IOController"]) == ("active", "hybrid", "v2")
    assert "memory_recursiveprot" in guest.run(f"findmnt -no OPTIONS {CGROUP}/unified").stdout
    assert setting(guest, "workload-db", "MemoryLow")["effective"] == 64 * MIB
    high, low = fio.split(guest, node, "high.slice", "low.slice", seconds=4)
    assert high.iops > 1.3 * low.iops

    guest.mount(node)
    guest.run("slicectl set backup IOWriteBandwidthMax='/mnt/data 2MiB'")
    guest.run("systemctl daemon-reload; systemctl daemon-reexec")
    assert seconds_to_flush(guest, 12) > 4

    guest.run(
        f"echo 7 >{CGROUP}/unified/workload.slice/io.weight; systemctl stop high.slice; systemctl start high.slice"
    )
    await_cgroup_file(guest, "unified/workload.slice/io.weight", "default 500")
    await_cgroup_file(guest, "unified/high.slice/io.weight", "default 200")
    guest.run(f"slicectl set-disk --runtime {node} Scheduler=bfq")
    await_cgroup_file(guest, "unified/workload.slice/io.bfq.weight", "default 136")
    guest.run("systemctl set-property --runtime high.slice IOWeight=9")
    await_cgroup_file(guest, "unified/high.slice/io.weight", "default 100")
    guest.wait_for("slicectl slices high | grep 'cannot apply'")
    guest.run("slicectl reset backup")
    assert not cgroup_file(guest, "unified/backup.slice/io.max")

    guest.run("systemctl stop sliced; slicectl release")
    # A controller that is off at the root is off everywhere.
    assert not cgroup_file(guest, "unified/cgroup.subtree_control")
    assert "enable=1" not in cgroup_file(guest, "unified/io.cost.qos")


@pytest.mark.slow
def test_migrate_through_grub_and_back(boot):
    look, migrate, check, undo, stay_hybrid = docs.how_to("leave-cgroup-v1")
    disk = PlainDisk("data")
    guest = boot(cmdline=V1, disks=[disk])
    guest.mount(guest.device(disk))
    guest.write("/etc/fstab", "/dev/disk/by-id/virtio-data /mnt/data ext4 defaults 0 0\n")
    product.enable(guest)
    guest.run("slicectl set backup IOWriteBandwidthMax='/mnt/data 10MiB'")
    guest.install_grub()
    guest.reboot()
    booted_with, menu = guest.read("/proc/cmdline"), guest.read("/boot/grub/grub.cfg")
    assert booted_with.startswith("BOOT_IMAGE=") and query(guest, "status")["CgroupMode"] == "hybrid"
    assert seconds_to_flush(guest, 60) < 4

    assert "systemd.unified_cgroup_hierarchy=1" in docs.follow(guest, look)
    docs.follow(guest, migrate.removesuffix(docs.REBOOT))
    assert "A reboot is pending" in guest.run("slicectl status --full", check=False).stdout
    guest.reboot()
    assert docs.follow(guest, check).startswith("Disks:    Protected on vda")
    assert query(guest, "status")["CgroupMode"] == "unified"
    assert set(booted_with.split()) - set(guest.read("/proc/cmdline").split()) == set(V1.split())
    assert "nothing to change.\n" in guest.run("slicectl migrate").stdout
    assert seconds_to_flush(guest, 60) > 5

    docs.follow(guest, undo)
    assert guest.read("/boot/grub/grub.cfg") == menu
    assert guest.read("/proc/cmdline") == booted_with and query(guest, "status")["IOController"] == "v1"

    docs.follow(guest, stay_hybrid)
    status = query(guest, "status")
    assert (status["State"], status["CgroupMode"], status["IOController"]) == ("active", "hybrid", "v2")
    assert seconds_to_flush(guest, 60) > 5


@pytest.mark.slow
def test_no_pressure_and_no_memory_controller(boot):
    guest = boot(cmdline="psi=0 cgroup_disable=memory")
    product.enable(guest)

    status = query(guest, "status")
    assert "memory-controller-missing" in status["Reasons"] and not status["PressureAvailable"]
    assert cgroup_file(guest, "workload.slice/io.weight") == "default 500"
    result = guest.run("slicectl pressure", check=False)
    assert (result.returncode, result.stdout) == (1, "") and "psi=1" in result.stderr

    assert {"memory-controller-missing", "pressure-unavailable"} <= {
        f["reason"] for f in query(guest, "doctor")["Findings"]
    }
    migration = query(guest, "migrate --dry-run")
    assert (migration["Removed"], migration["Added"][0]) == (["psi=0", "cgroup_disable=memory"], "psi=1")
