"""What an earlier release stored is in force after an upgrade, and can still be undone.

Each folder holds the files of a guest, and under kernel/ what sliced had written to the kernel there. format-1 is from
commit de719a9. release-d266e7d was taken while that release held a flood back, had frozen a service and could not store
its last incidents. Its incidents.json is what it then listed.
"""

import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from lab import CappedDisk, PlainDisk, product
from lab.product import CGROUP, cgroup_file, disk_report, query

WBT = "/sys/block/vda/queue/wbt_lat_usec"
GRUB_EDIT = "/etc/default/grub.d/zz-sliced.cfg"


@dataclass(frozen=True)
class Release:
    folder: str
    lasting: dict[str, str]
    until_reboot: dict[str, str]
    learned: str

    @property
    def files(self):
        return Path(__file__).with_name(self.folder)


IN_BOTH = {
    "workload.slice/io.weight": "default 800",
    "backup.slice/io.weight": "default 10",
    "backup.slice/cpu.idle": "1",
    "backup.slice/memory.max": str(200 << 20),
    "backup.slice/io.max": "254:16 rbps=max wbps=10000000 riops=300 wiops=max",
}
UNTIL_REBOOT = {"system.slice/io.weight": "default 60", "batch.slice/cpu.max": "50000 100000"}
FIRST = Release(
    "format-1",
    IN_BOTH | {"workload.slice/memory.low": str(500 << 20), "hostcritical.slice/memory.max": str(900 << 20)},
    UNTIL_REBOOT,
    "rbps=41668004 rseqiops=1000 ",
)
WEB = "system.slice/docker-b07cd1943fb3da2ac463e14eaafe0d99db205d4129f400f447d7bf4830e8c318.scope"
D266E7D = Release(
    "release-d266e7d",
    IN_BOTH
    | {"workload.slice/memory.low": str(100 << 20), "system.slice/db.service/io.weight": "default 1000"}
    | {"system.slice/report.service/cpu.weight": "20"}
    | {f"{WEB}/io.weight": "default 300", f"{WEB}/memory.high": str(150 << 20)},
    UNTIL_REBOOT | {"system.slice/report.service/memory.max": str(300 << 20), f"{WEB}/cpu.weight": "250"},
    "rbps=41691708 rseqiops=1001 ",
)

REPLAY = f"""set -e
for file in io.cost.model io.cost.qos; do while read -r line; do echo "$line" >{CGROUP}/$file; done </kernel/$file; done
echo none >/sys/block/vdd/queue/scheduler
for record in /run/sliced/record/{{disks,ceilings}}/*; do
    sed -i "s/^Instance=.*/Instance=$(stat -Lc %i /sys/block/${{record##*/}})/" $record
done
systemctl daemon-reload
systemctl start backup.slice batch.slice hostcritical.slice workload.slice
for cgroup in $(cat /run/sliced/record/frozen 2>/dev/null); do echo 1 >{CGROUP}$cgroup/cgroup.freeze; done
"""


def restore(guest, release, *directories):
    archive = subprocess.run(["tar", "-C", release.files, "-c", *directories], check=True, capture_output=True).stdout
    guest.run("tar -C / -x --no-same-owner --no-overwrite-dir --touch", input=archive)


def start_units(guest, release):
    """A container is a scope with the name that Docker's stored file tells."""
    for service in release.files.glob("etc/systemd/system/*.service"):
        guest.write(f"/etc/systemd/system/{service.name}", service.read_text())
        guest.run(f"systemctl start {service.name}")
    for container in release.files.glob("var/lib/docker/containers/*"):
        scope = f"docker-{container.name}.scope"
        guest.run(f"systemd-run -q --scope -p Delegate=yes --unit={scope} sleep infinity &>/dev/null &")
        guest.wait_for(f"systemctl is-active {scope}")


def read_all(guest, names):
    return {name: cgroup_file(guest, name) for name in names}


def assert_costs_are_back(guest, release):
    for name in "io.cost.model", "io.cost.qos":
        stored = (release.files / "kernel" / name).read_text().splitlines()
        calibrated_and_set = {line for line in stored if line.startswith(("254:16 ", "254:48 "))}
        assert calibrated_and_set < set(cgroup_file(guest, name).splitlines())
    learned = disk_report(guest, "vdc")
    assert learned["LastAdjustment"] == "restored" and release.learned in learned["LearnedModel"]
    # The stored ceiling has gone.
    assert re.search(r"^254:32 .* rrandiops=30000 ", cgroup_file(guest, "io.cost.model"), re.MULTILINE)


def assert_incidents_are_whole(guest, release):
    """Each field keeps its value. Only the message is for people, and may change."""
    found = {incident["id"]: incident for incident in query(guest, "incidents")["Incidents"]}
    for listed in json.loads((release.files / "incidents.json").read_text())["Incidents"]:
        incident = found[listed["id"]]
        assert incident | listed | {"message": incident["message"]} == incident
        assert listed["victim"] in incident["message"] and listed["culprit"] in incident["message"]
    assert not guest.run("slicectl incidents").stderr


@pytest.fixture
def old_host(boot):
    guest = boot(disks=[CappedDisk("measured", iops=400), CappedDisk("learned"), PlainDisk("plain")])
    guest.mount("/dev/vdb", "/srv")
    guest.write("/etc/fstab", "/dev/vdb /srv ext4 defaults 0 0\n")
    return guest


@pytest.mark.parametrize("release", [FIRST, D266E7D], ids=lambda release: release.folder)
def test_a_running_host_is_taken_over_and_released(old_host, release):
    queues = "grep -H . /sys/block/vd*/queue/{scheduler,wbt_lat_usec}"
    found, values = old_host.run(queues).stdout, release.lasting | release.until_reboot
    start_units(old_host, release)
    restore(old_host, release, "etc/sliced", "var", "run", "kernel")
    old_host.run(REPLAY)
    assert (old_host.read(WBT) == "0\n") == (old_host.suite != "bookworm")
    if release is D266E7D:
        # It kept write-back throttling wherever it had no fixed model. The kernel takes only a value that differs.
        old_host.run("cd /sys/block; echo 0 | tee vd?/queue/wbt_lat_usec; echo -1 | tee vd[abc]/queue/wbt_lat_usec")
    product.enable(old_host)

    assert query(old_host, "status")["State"] == "active"
    assert read_all(old_host, values) == values
    assert_costs_are_back(old_host, release)
    assert "[none]" in old_host.read("/sys/block/vdd/queue/scheduler")
    assert old_host.read(WBT) != "0\n"
    if release is D266E7D:
        # A freeze ends with the daemon that has made it.
        assert cgroup_file(old_host, "system.slice/report.service/cgroup.freeze") == "0"
        assert int(cgroup_file(old_host, "system.slice/db.service/memory.low")) > 0
        assert_incidents_are_whole(old_host, release)
        old_host.wait_for("test ! -e /run/sliced/incidents")

    old_host.run("slicectl release")
    assert old_host.run(queues).stdout == found
    assert "enable=1" not in cgroup_file(old_host, "io.cost.qos")
    assert not old_host.run("find /run/systemd/system.control /run/sliced/record/*/ -type f").stdout
    if release is D266E7D:
        assert read_all(old_host, [f"{WEB}/memory.high", f"{WEB}/cpu.weight"]) == {
            f"{WEB}/memory.high": "max",
            f"{WEB}/cpu.weight": "100",
        }
        old_host.run("systemctl stop sliced")
        assert_incidents_are_whole(old_host, release)


@pytest.mark.parametrize(
    "release", [FIRST, pytest.param(D266E7D, marks=pytest.mark.slow)], ids=lambda release: release.folder
)
def test_stored_files_apply_at_the_next_boot_and_the_last_good_copies_stand_in(old_host, release):
    start_units(old_host, release)
    restore(old_host, release, "etc/sliced", "var")
    old_host.run("echo nonsense | tee -a /etc/sliced/{sliced,persistent}.conf")
    product.enable(old_host)

    assert read_all(old_host, release.lasting) == release.lasting
    assert_costs_are_back(old_host, release)
    assert old_host.run("systemctl show --value -p Slice systemd-timedated").stdout == "backup.slice\n"


@pytest.mark.slow
def test_a_boot_loader_edit_is_undone(boot):
    guest = boot(cmdline="psi=0")
    guest.install_grub()
    menu = guest.read("/boot/grub/grub.cfg")
    restore(guest, FIRST, "etc/default")
    guest.run("update-grub", timeout=200)
    guest.reboot()
    assert "psi=1" in guest.read("/proc/cmdline")

    guest.run(f"slicectl migrate --undo -y && test ! -e {GRUB_EDIT}", timeout=200)
    assert guest.read("/boot/grub/grub.cfg") == menu
