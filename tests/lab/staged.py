"""Incidents that no scene of the scorecard has, each with the record that it should leave, and harmless loads."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from . import fio, leaks, product, runtimes, users
from .disks import MIB, CappedDisk, Disk, NamedDisk
from .guest import Guest
from .loads import ACCOMPLICE, CULPRIT, VICTIM, run_load, run_service
from .users import Volume

_CLEAR = """
systemctl kill --signal=KILL 'test-*.service'; systemctl stop 'test-*.service'; systemctl reset-failed
systemctl -q is-active docker && docker ps -aq | xargs -r docker rm -f
swapoff --all; rm -rf /mnt/data/* /run/served; umount /mnt/data; mdadm --stop --scan
"""


@dataclass(frozen=True)
class Staged:
    name: str
    start: Callable[[Guest], object]
    causes: tuple[str, ...] = ()  # any of them is right; none for a harmless load
    culprits: tuple[str, ...] = (CULPRIT,)
    seconds: int = 16

    def is_told_by(self, incident: dict[str, Any]) -> bool:
        named = {incident["culprit"], *incident["other-culprits"]}
        return incident["victim"] == VICTIM and incident["cause"] in self.causes and named == set(self.culprits)


def _volume(guest: Guest, disk: Disk | None = None, file_system: str | None = None) -> Volume:
    node = guest.plug(disk or CappedDisk("data"))
    product.await_iocost(guest, node)
    return Volume(node, guest.mount(node, file_system=file_system) if file_system else None)


def _reader(guest: Guest, disk: Disk | None = None) -> Volume:
    users.start_victim(guest, "reader", volume := _volume(guest, disk))
    return volume


def _short(guest: Guest) -> None:
    volume = _reader(guest, NamedDisk("data", bus="nvme", iops=1000, bps=40 * MIB))
    fio.start(guest, fio.hog(volume.node, name="backup"), seconds=10)


def _two(guest: Guest) -> None:
    volume = _reader(guest)
    for unit in CULPRIT, ACCOMPLICE:
        users.start_flood(guest, "random", volume, unit)


def _untuned(guest: Guest) -> None:
    volume = _reader(guest)
    guest.run(f"slicectl set-disk --runtime {volume.node} AutoTune=no")
    users.start_flood(guest, "random", volume)


def _container(guest: Guest) -> None:
    runtimes.start_docker(guest)
    runtimes.import_image(guest, "docker")
    users.start_victim(guest, "committer", volume := _volume(guest, file_system="xfs"))
    command = f"{runtimes.IMAGE} dd if=/dev/zero of=/data/file bs=1M count=3000"
    guest.run(f"{runtimes.RUN['docker']} -d --name=importer -v {volume.directory}:/data {command}", timeout=120)


def _thrash(guest: Guest) -> None:
    # A faster disk keeps up, and the service then waits for about the tenth of its time at which an incident begins.
    guest.set_cap(leaks.start_service(guest, 120, "MemoryMax=60M").disk, iops=300)


def _at_cap(guest: Guest) -> None:
    guest.run(f"systemctl set-property --runtime {VICTIM} IOReadIOPSMax='{_reader(guest).node} 20'")


def _raid_check(guest: Guest) -> None:
    nodes = [_volume(guest, CappedDisk(serial, iops=300, bps=15 * MIB)).node for serial in ("one", "two")]
    guest.run(f"mdadm --create -R /dev/md0 --level=1 -n2 --assume-clean {' '.join(nodes)}")
    users.start_victim(guest, "reader", Volume("/dev/md0"))
    guest.run("echo 200000 >/sys/block/md0/md/sync_speed_min; echo check >/sys/block/md0/md/sync_action")


def _other_disk(guest: Guest) -> None:
    _reader(guest)
    users.start_flood(guest, "random", _volume(guest, CappedDisk("other")))


def _background(guest: Guest) -> None:
    volume = _volume(guest)
    users.start_flood(guest, "random", volume)
    command = f"slicectl run -- dd if={volume.node} of=/dev/null bs=4k iflag=direct"
    run_service(guest, ACCOMPLICE, command)


_OWN = (VICTIM,)
INCIDENTS = (
    Staged("a job of 10 s on NVMe", _short, ("disk-time",)),
    Staged("two culprits", _two, ("disk-time",), (CULPRIT, ACCOMPLICE)),
    Staged("a flood with AutoTune=no", _untuned, ("disk-time",)),
    Staged("a service at its cap", _at_cap, ("cap",), _OWN),
    Staged("a RAID check", _raid_check, ("raid-sync",), ("md0",)),
    Staged("thrashing at a limit", _thrash, ("memory-limit",), _OWN),
    Staged("a kill at a limit", lambda g: run_load(g, VICTIM, "leak 40", "MemoryMax=60M"), ("oom-kill",), _OWN, 10),
    Staged("a CPU quota", lambda guest: run_load(guest, VICTIM, "work 90", "CPUQuota=20%"), ("cpu-quota",), _OWN),
    Staged("a container", _container, ("disk-time",), ("container:importer",), 24),
)
HARMLESS = (
    Staged("a flood on another disk", _other_disk),
    Staged("background work that waits", _background),
)


def clear(guest: Guest) -> None:
    guest.run(_CLEAR, check=False, timeout=300)
    for disk in guest.disks:
        guest.unplug(disk)


def play(guest: Guest, staged: Staged) -> list[dict[str, Any]]:
    """Returns the incidents that it has left, once all have ended."""
    known = {incident["id"] for incident in product.query(guest, "incidents")["Incidents"]}
    try:
        staged.start(guest)
        guest.run(f"sleep {staged.seconds}", timeout=staged.seconds + 120)
    finally:
        clear(guest)
    # A restart ends what is open, and makes the next scene begin without this one's history.
    guest.run("rm -f /run/sliced/runtime.conf; systemctl reset-failed; systemctl restart sliced")
    return [incident for incident in product.query(guest, "incidents")["Incidents"] if incident["id"] not in known]
