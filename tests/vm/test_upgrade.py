"""What an earlier release stored is in force after an upgrade, and can still be undone.

format-1 holds the files of a guest that ran commit de719a9, and under kernel/ what that had written to the kernel.
"""

import subprocess
from pathlib import Path

import pytest

from lab import CappedDisk, PlainDisk, product
from lab.product import CGROUP, cgroup_file, disk_report, query

STORED = Path(__file__).with_name("format-1")
WBT = "/sys/block/vda/queue/wbt_lat_usec"
GRUB_EDIT = "/etc/default/grub.d/zz-sliced.cfg"

LASTING = {
    "workload.slice/io.weight": "default 800",
    "workload.slice/memory.low": str(500 << 20),
    "hostcritical.slice/memory.max": str(900 << 20),
    "backup.slice/io.weight": "default 10",
    "backup.slice/cpu.idle": "1",
    "backup.slice/memory.max": str(200 << 20),
    "backup.slice/io.max": "254:16 rbps=max wbps=10000000 riops=300 wiops=max",
}
UNTIL_REBOOT = {"system.slice/io.weight": "default 60", "batch.slice/cpu.max": "50000 100000"}

REPLAY = f"""set -e
for file in io.cost.model io.cost.qos; do while read -r line; do echo "$line" >{CGROUP}/$file; done </kernel/$file; done
echo none >/sys/block/vdd/queue/scheduler
for record in /run/sliced/record/{{disks,ceilings}}/*; do
    sed -i "s/^Instance=.*/Instance=$(stat -Lc %i /sys/block/${{record##*/}})/" $record
done
systemctl daemon-reload
systemctl start backup.slice batch.slice hostcritical.slice workload.slice
"""


def restore(guest, *directories):
    archive = subprocess.run(["tar", "-C", STORED, "-c", *directories], check=True, capture_output=True).stdout
    guest.run("tar -C / -x --no-same-owner --no-overwrite-dir --touch", input=archive)


def read_all(guest, names):
    return {name: cgroup_file(guest, name) for name in names}


def assert_costs_are_back(guest):
    for name in "io.cost.model", "io.cost.qos":
        stored = (STORED / "kernel" / name).read_text().splitlines()
        calibrated_and_set = {line for line in stored if line.startswith(("254:16 ", "254:48 "))}
        assert calibrated_and_set < set(cgroup_file(guest, name).splitlines())
    learned = disk_report(guest, "vdc")
    assert learned["LastAdjustment"] == "restored" and "rbps=41668004 rseqiops=1000 " in learned["LearnedModel"]
    assert "rrandiops=950 " not in cgroup_file(guest, "io.cost.model")


@pytest.fixture
def old_host(boot):
    guest = boot(disks=[CappedDisk("measured", iops=400), CappedDisk("learned"), PlainDisk("plain")])
    guest.mount("/dev/vdb", "/srv")
    guest.write("/etc/fstab", "/dev/vdb /srv ext4 defaults 0 0\n")
    return guest


def test_a_running_host_is_taken_over_and_released(old_host):
    queues = "grep -H . /sys/block/vd*/queue/{scheduler,wbt_lat_usec}"
    found = old_host.run(queues).stdout
    restore(old_host, "etc/sliced", "var", "run", "kernel")
    old_host.run(REPLAY)
    assert (old_host.read(WBT) == "0\n") == (old_host.suite != "bookworm")
    product.enable(old_host)

    assert query(old_host, "status")["State"] == "active"
    assert read_all(old_host, LASTING | UNTIL_REBOOT) == LASTING | UNTIL_REBOOT
    assert_costs_are_back(old_host)
    assert "[none]" in old_host.read("/sys/block/vdd/queue/scheduler")
    assert old_host.read(WBT) != "0\n"

    old_host.run("slicectl release")
    assert old_host.run(queues).stdout == found
    assert "enable=1" not in cgroup_file(old_host, "io.cost.qos")
    assert not old_host.run("find /run/systemd/system.control /run/sliced/record/*/ -type f").stdout


def test_stored_files_apply_at_the_next_boot_and_the_last_good_copies_stand_in(old_host):
    restore(old_host, "etc/sliced", "var")
    old_host.run("echo nonsense | tee -a /etc/sliced/{sliced,persistent}.conf")
    product.enable(old_host)

    assert read_all(old_host, LASTING) == LASTING
    assert_costs_are_back(old_host)
    assert old_host.run("systemctl show --value -p Slice systemd-timedated").stdout == "backup.slice\n"


@pytest.mark.slow
def test_a_boot_loader_edit_is_undone(boot):
    guest = boot(cmdline="psi=0")
    guest.install_grub()
    menu = guest.read("/boot/grub/grub.cfg")
    restore(guest, "etc/default")
    guest.run("update-grub", timeout=200)
    guest.reboot()
    assert "psi=1" in guest.read("/proc/cmdline")

    guest.run(f"slicectl migrate --undo -y && test ! -e {GRUB_EDIT}", timeout=200)
    assert guest.read("/boot/grub/grub.cfg") == menu
