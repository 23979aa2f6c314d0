"""Whether a guest with a slowed clock is sound: its disks keep to their models, and a database's rate repeats."""

from dataclasses import replace

from lab import CappedDisk, Guest, NamedDisk, SeekingDisk, fio, users
from lab.disks import MIB
from lab.guest import Checkpoint
from lab.users import Volume

from . import Rows, judged

SLOWDOWN = 10
_VOLUME = CappedDisk("volume", iops=3000, bps=125 * MIB)
_PAUSES = {"think for 20 ms": 0.02, "never pause": 0}


def _row(what: str, measured: float, model: float) -> tuple[str, str, str]:
    share = measured / model
    return what, f"{share:.1%} of {model:,.0f}", judged("within 5%", abs(share - 1) <= 0.05)


def _disks(guest: Guest) -> Rows:
    nvme = NamedDisk("nvme", bus="nvme", iops=50000, bps=2 * 10**9)
    seeking = SeekingDisk("seeking", base=0.0004, seek=0.008, bps=150 * MIB)
    seeks = 1 / (seeking.base + seeking.seek + 4096 / seeking.bps)
    streamed = MIB / (seeking.base + MIB / seeking.bps)
    for disk, iops, bps in (
        (_VOLUME, _VOLUME.iops, _VOLUME.bps),
        (nvme, nvme.iops, nvme.bps),
        (seeking, seeks, streamed),
    ):
        job = fio.hog(guest.plug(disk))
        # fio gives up the requests in flight, which a deep queue on a slow disk would make a tenth of all.
        small = replace(job, depth=4 if disk is seeking else 64)
        yield _row(f"{disk.serial}: requests a second", fio.run(guest, [small], 2, 1)["hog"].iops, iops)
        large = replace(job, rw="read", block_size="1M" if disk is seeking else "256k", depth=4)
        yield _row(f"{disk.serial}: bytes a second", fio.run(guest, [large], 2, 1)["hog"].bps, bps)
        guest.unplug(disk)


def _transactions(guest: Guest) -> list[float]:
    volume = Volume(node := guest.plug(_VOLUME, limited=False), guest.mount(node))
    users.start_database(guest, volume)
    guest.limit_disks()
    rates = []
    for think in _PAUSES.values():
        users.start_pgbench(guest, think)
        start, end = users.mark(guest, volume, 0.2).time, users.mark(guest, volume, 2).time
        users.stop_pgbench(guest)
        rates.append(users.rate_and_p99(users.operations(guest), start, end)[0])
    return rates


def _database(guest: Guest, booted: Checkpoint) -> Rows:
    runs = []
    for _ in range(3):
        guest.rewind(booted)
        runs.append(_transactions(guest))
    for clients, rates in zip(_PAUSES, zip(*runs, strict=True), strict=True):
        spread = max(rates) / min(rates) - 1
        figure = f"{'; '.join(f'{rate:,.0f}' for rate in rates)}, {spread:.1%} apart"
        yield f"pgbench, with clients that {clients}", figure, judged("within 5%", spread <= 0.05)


def run(guest: Guest) -> Rows:
    guest.rewind(booted := guest.checkpoint())
    yield from _disks(guest)
    yield from _database(guest, booted)
