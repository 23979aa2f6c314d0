"""Is a host with the default install ever worse off than without sliced?"""

import itertools
from statistics import median

from lab import CachingDisk, CappedDisk, Disk, Guest, NamedDisk, PlainDisk, SeekingDisk, fio, product
from lab.disks import MIB

from . import Rows, judged
from .tools import HERE

DISKS = (
    SeekingDisk("seeking"),
    CachingDisk("caching"),
    CappedDisk("capped"),
    NamedDisk("nvme", bus="nvme", iops=1000, bps=40 * MIB),
    NamedDisk("sata-hdd", bus="sata", rotational=True, iops=200, bps=40 * MIB),
    PlainDisk("plain"),
)
FIGURES = ("reads", "commits", "lone IOPS", "lone MiB/s")
RUNS = 3
SECONDS = 8
# Two runs without sliced differ by as much: a tenth, or a few requests where hardly any get through.
NOISE_SHARE, NOISE_COUNT = 0.1, 3

_WRITER = "while :; do dd if=/dev/zero of=/mnt/data/backup bs=1M count=2000 conv=notrunc 2>/dev/null; done"


def _measure(guest: Guest, disk: Disk, file_system: str, managed: bool) -> tuple[float, ...]:
    """On a fresh disk, so that nothing is left of the other side's settings."""
    guest.run("slicectl reload" if managed else "slicectl release")
    node = guest.plug(disk)
    if managed:
        product.await_iocost(guest, node)
    reader = fio.run(guest, [fio.hog(node)], seconds=2, ramp=1)["hog"].iops
    writer = fio.run(guest, [fio.Job("lone", node, rw="write", block_size="1M", depth=4)], 2, ramp=1)["lone"].bps

    guest.mount(node, file_system=file_system)
    guest.run("dd if=/dev/zero of=/mnt/data/table bs=1M count=32 oflag=direct")
    guest.run(f"systemd-run -q --collect --unit=test-writer -p KillSignal=SIGKILL sh -c '{_WRITER}'; sleep 3")
    victim = (HERE / "guest/victim.py").read_text()
    counts = guest.run(f"systemd-run -qP python3 - /mnt/data {SECONDS}", input=victim, timeout=180).stdout
    guest.run("systemctl stop test-writer; rm /mnt/data/backup; umount /mnt/data", timeout=180)
    guest.unplug(disk)
    return *map(int, counts.split()), reader, writer / MIB


def run(guest: Guest) -> Rows:
    product.enable(guest)
    for disk, file_system in itertools.product(DISKS, ("xfs", "ext4")):
        runs = [[_measure(guest, disk, file_system, managed) for managed in (False, True)] for _ in range(RUNS)]
        without, with_sliced = (
            [median(figure) for figure in zip(*side, strict=True)] for side in zip(*runs, strict=True)
        )
        pairs = list(zip(FIGURES, without, with_sliced, strict=True))
        met = all(after >= before - max(NOISE_SHARE * before, NOISE_COUNT) for _, before, after in pairs)
        figure = "; ".join(f"{name} {before:.0f} → {after:.0f}" for name, before, after in pairs)
        yield f"{disk.serial}, {file_system}", figure, judged("no worse", met)
