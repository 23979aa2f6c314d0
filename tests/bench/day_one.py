"""A light user beside a flood, both in system.slice, with no config and no calibration."""

from dataclasses import dataclass, replace
from itertools import zip_longest
from statistics import median

from lab import CachingDisk, CappedDisk, Disk, Guest, NamedDisk, SeekingDisk, product, scene
from lab.disks import MIB
from lab.scene import Mark, Operation, Volume

from . import Rows
from .notebook import kept

RUNS = 3
RAMP_SECONDS, APART_SECONDS, UNAIDED_SECONDS = 2, 5, 6
# The first run meets a disk that sliced has never seen.
SETTLING_SECONDS = 11, 5, 5
# Longer than the time between two probes, so that the figures include one.
SECONDS = 20
# The largest request under a ceiling.
FLOOD_REQUEST = 256 << 10

DISKS: dict[str, Disk | None] = {
    "virtio 300": CappedDisk("volume", iops=300, bps=15 * MIB),
    "virtio 1000": CappedDisk("volume"),
    "virtio 2500": CappedDisk("volume", iops=2500, bps=80 * MIB),
    "NVMe 1000": NamedDisk("volume", bus="nvme", iops=1000, bps=40 * MIB),
    "seeking": SeekingDisk("volume"),
    "write cache": CachingDisk("volume"),
    "null_blk": None,
}


@dataclass(frozen=True)
class Cell:
    disk: str
    file_system: str | None
    victim: str
    flood: str

    def __str__(self) -> str:
        return f"{self.victim} beside {self.flood}; {', '.join(filter(None, (self.disk, self.file_system)))}"


CELLS = {
    "bookworm": [
        Cell("virtio 1000", "ext4", "committer", "writer"),
        Cell("virtio 1000", "xfs", "postgresql", "writer"),
        Cell("virtio 300", "ext4", "etcd", "fsync"),
        Cell("virtio 2500", None, "reader", "random"),
        Cell("virtio 300", "xfs", "committer", "writer"),
        Cell("NVMe 1000", "ext4", "etcd", "writer"),
        Cell("NVMe 1000", None, "reader", "sequential"),
        Cell("seeking", None, "reader", "random"),
        Cell("write cache", "xfs", "committer", "writer"),
        Cell("null_blk", None, "reader", "random"),
    ],
    "trixie": [
        Cell("virtio 1000", "xfs", "committer", "writer"),
        Cell("virtio 1000", "ext4", "postgresql", "writer"),
        Cell("virtio 300", "xfs", "committer", "fsync"),
        Cell("virtio 2500", "xfs", "etcd", "writer"),
        Cell("virtio 300", None, "reader", "random"),
        Cell("NVMe 1000", "xfs", "committer", "writer"),
        Cell("seeking", "xfs", "committer", "writer"),
        Cell("seeking", "ext4", "committer", "sequential"),
        Cell("write cache", "ext4", "reader", "writer"),
        Cell("null_blk", None, "reader", "random"),
    ],
}

Span = tuple[Mark, Mark]


def _attach(guest: Guest, cell: Cell) -> list[Volume]:
    """The victim's disk, and its twin."""
    disk = DISKS[cell.disk]
    if disk:
        # A serial of its own keeps what was learned in one cell from the next.
        serial = f"cell{CELLS[guest.suite].index(cell)}"
        nodes = [guest.plug(replace(disk, serial=f"{serial}{side}")) for side in "ab"]
    else:
        product.configure(guest, "[Disk parallel]\nMatchPath=/dev/nullb*\n")
        guest.run("modprobe null_blk nr_devices=2 irqmode=2 completion_nsec=20000000 hw_queue_depth=1024")
        nodes = ["/dev/nullb0", "/dev/nullb1"]
    for node in nodes:
        product.await_iocost(guest, node)
    return [
        Volume(node, cell.file_system and guest.mount(node, f"/mnt/{side}", cell.file_system), disk)
        for node, side, disk in zip_longest(nodes, "ab", guest.disks)
    ]


def _detach(guest: Guest, cell: Cell) -> None:
    if cell.file_system:
        guest.run("umount /mnt/a /mnt/b", timeout=180)
    for disk in guest.disks:
        guest.unplug(disk)
    if not DISKS[cell.disk]:
        guest.run("rmmod null_blk")


def _flood(guest: Guest, cell: Cell, volume: Volume, ramp: float, seconds: float) -> tuple[Mark, Span]:
    """Return the flood's start, and the time that counts."""
    start = scene.mark(guest, volume)
    scene.start_flood(guest, cell.flood, volume)
    span = scene.mark(guest, volume, ramp), scene.mark(guest, volume, seconds)
    scene.stop_flood(guest, volume)
    return start, span


def _manage(guest: Guest, volume: Volume, managed: bool) -> None:
    """Off, the disk is as it is without sliced. On again, sliced knows of it what it would after a reboot."""
    guest.run(f"slicectl set-disk --runtime {volume.node} Manage={'yes' if managed else 'no'}", check=False)


def _rate(span: Span, counter: str) -> float:
    return (getattr(span[1], counter) - getattr(span[0], counter)) / (span[1].time - span[0].time)


def share_in_use(disk: Disk, span: Span) -> float:
    if isinstance(disk, CachingDisk):
        return _rate(span, "requests") * disk.base + _rate(span, "bytes") / disk.bps
    if isinstance(disk, SeekingDisk):
        return _rate(span, "busy")
    iops, bps = disk.cap()
    return max(_rate(span, "requests") / iops, _rate(span, "bytes") / bps)


def _time_to_protection(done: list[Operation], start: float, span: Span) -> float:
    """From the first second in which the victim has less than 70% of its later rate, to the end of the last such."""
    later = scene.rate_and_p99(done, span[0].time, span[1].time)[0]
    moments = [start + tenth / 10 for tenth in range(int((span[0].time - start + 2) * 10))]
    early = [operation for operation in done if start <= operation.end <= span[0].time + 3]
    harmed = [at + 0.5 for at in moments if scene.rate_and_p99(early, at, at + 1)[0] < 0.7 * later]
    return harmed[-1] - harmed[0] + 0.4 if harmed else 0


def _allowance(cell: Cell) -> float:
    """A disk that serves one request at a time makes the victim wait for two of the flood's."""
    disk = DISKS[cell.disk]
    size = 4096 if cell.flood in ("random", "fsync") else FLOOD_REQUEST
    return 2 * (disk.base + disk.seek + size / disk.bps) if isinstance(disk, SeekingDisk) else 0


@kept
def measure(guest: Guest, cell: Cell, runs: int = RUNS) -> tuple[str, str, str]:
    own, twin = _attach(guest, cell)
    scene.start_victim(guest, cell.victim, own)
    spans, holds = [], 0
    for settling in SETTLING_SECONDS[:runs]:
        apart = _flood(guest, cell, twin, RAMP_SECONDS, APART_SECONDS)[1]
        spans.append((apart, *_flood(guest, cell, own, settling, SECONDS)))
        holds += product.disk_report(guest, own.node)["Holds"]
        _manage(guest, own, False)
        if len(spans) == 1:
            unaided = _flood(guest, cell, own, 2 * RAMP_SECONDS, UNAIDED_SECONDS)[1]
        _manage(guest, own, True)
    done = scene.operations(guest)
    scene.stop_victim(guest)
    _detach(guest, cell)

    def figures(span: Span) -> tuple[float, float]:
        return scene.rate_and_p99(done, span[0].time, span[1].time)

    def medians(index: int) -> list[float]:
        return [median(column) for column in zip(*(figures(run[index]) for run in spans), strict=True)]

    (apart_rate, apart_p99), (rate, p99), (unaided_rate, unaided_p99) = medians(0), medians(2), figures(unaided)
    disk = DISKS[cell.disk]
    in_use = median(
        share_in_use(disk, span) if disk else _rate(span, "requests") / _rate(apart, "requests")
        for apart, _, span in spans
    )
    first, *later = (_time_to_protection(done, start.time, span) for _, start, span in spans)
    known = max(later, default=0)
    checks = {
        "rate": rate >= 0.9 * apart_rate,
        "p99": p99 <= 2 * apart_p99 + _allowance(cell),
        "in use": in_use >= 0.8 or isinstance(disk, SeekingDisk),
        "first reaction": first <= 10,
        "later reaction": known <= 3,
        "NO WORSE": min(figures(span)[0] for _, _, span in spans) >= 0.95 * unaided_rate,
        "no ceiling": disk is not None or holds == 0,
    }
    missed = ", ".join(name for name, met in checks.items() if not met)
    text = (
        f"apart {apart_rate:.0f}/s, {apart_p99 * 1000:.0f} ms; "
        f"without {unaided_rate:.0f}/s, {unaided_p99 * 1000:.0f} ms; "
        f"with {rate:.0f}/s ({rate / apart_rate:.0%}), {p99 * 1000:.0f} ms; {in_use:.0%} in use; "
        f"protected after {first:.1f} s, then {known:.1f} s; {holds} ceilings"
    )
    return str(cell), text, f"MISSED: {missed}" if missed else "met"


def run(guest: Guest) -> Rows:
    product.enable(guest)
    for cell in CELLS[guest.suite]:
        yield measure(guest, cell)
