"""Is a host with the default install ever worse off than without sliced? These are disks that day_one.py lacks."""

from functools import partial
from statistics import median

from lab import Disk, Guest, NamedDisk, PlainDisk, fio, product
from lab.disks import MIB

from . import Rows, judged
from .notebook import kept
from .tools import HERE

DISKS = (
    NamedDisk("sata-hdd", bus="sata", rotational=True, iops=200, bps=40 * MIB),
    PlainDisk("plain"),
)
RUNS = 2
SECONDS = 8
# Two runs without sliced differ by as much: a tenth, or a few requests where hardly any get through.
NOISE_SHARE, NOISE_COUNT = 0.1, 3

_WRITER = "while :; do dd if=/dev/zero of=/mnt/data/backup bs=1M count=2000 conv=notrunc 2>/dev/null; done"


Figures = dict[str, float]


def _alone(guest: Guest, node: str) -> Figures:
    reader = fio.run(guest, [fio.hog(node)], seconds=2, ramp=1)["hog"]
    writer = fio.run(guest, [fio.Job("lone", node, rw="write", block_size="1M", depth=4)], 2, ramp=1)["lone"]
    return {"IOPS": reader.iops, "MiB/s": writer.bps / MIB}


def _beside_a_writer(file_system: str, guest: Guest, node: str) -> Figures:
    guest.mount(node, file_system=file_system)
    guest.run("dd if=/dev/zero of=/mnt/data/table bs=1M count=32 oflag=direct")
    guest.run(f"systemd-run -q --collect --unit=test-writer -p KillSignal=SIGKILL sh -c '{_WRITER}'; sleep 3")
    victim = (HERE / "guest/victim.py").read_text()
    counts = guest.run(f"systemd-run -qP python3 - /mnt/data {SECONDS}", input=victim, timeout=180).stdout
    guest.run("systemctl stop test-writer; rm /mnt/data/backup; umount /mnt/data", timeout=180)
    return dict(zip(("reads", "commits"), map(int, counts.split()), strict=True))


LOADS = {"alone": _alone, "XFS": partial(_beside_a_writer, "xfs"), "ext4": partial(_beside_a_writer, "ext4")}


@kept
def _measure(guest: Guest, disk: Disk, load: str, managed: bool) -> Figures:
    """On a fresh disk, so that nothing is left of the other side's settings."""
    guest.run("slicectl reload" if managed else "slicectl release")
    node = guest.plug(disk)
    if managed:
        product.await_iocost(guest, node)
    figures = LOADS[load](guest, node)
    guest.unplug(disk)
    return figures


def run(guest: Guest) -> Rows:
    product.enable(guest)
    for disk in DISKS:
        for load in LOADS:
            runs = [[_measure(guest, disk, load, managed) for managed in (False, True)] for _ in range(RUNS)]
            pairs = {name: [median(run[side][name] for run in runs) for side in (0, 1)] for name in runs[0][0]}
            met = all(after >= before - max(NOISE_SHARE * before, NOISE_COUNT) for before, after in pairs.values())
            figure = "; ".join(f"{name} {before:.0f} → {after:.0f}" for name, (before, after) in pairs.items())
            yield f"{disk.serial}, {load}", figure, judged("no worse", met)
