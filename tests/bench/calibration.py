"""slicectl calibrate from no config at all, and what its result delivers as the lab's own jobs see it."""

import json
import time
from statistics import median

from lab import CachingDisk, CappedDisk, Guest, SeekingDisk, fio, product
from lab.disks import MIB

from . import Rows, judged
from .isolation import WEIGHTS
from .notebook import kept


def _numbers(model: str) -> dict[str, float]:
    return {key: float(value) for key, value in (pair.split("=") for pair in model.split())}


def _calibrate(guest: Guest, disk: CappedDisk | SeekingDisk, directory: str) -> Rows:
    started = time.monotonic()
    result = json.loads(
        guest.run(f"slicectl calibrate --json --solution=isolated-bandwidth {directory}", timeout=400).stdout
    )
    seconds = time.monotonic() - started
    yield "calibration", f"{seconds:.0f} s", judged("180 s", seconds <= 180)

    measured = _numbers(result["CostModel"])
    errors = {key: measured[key] / true - 1 for key, true in _numbers(disk.true_model).items()}
    worst = max(errors, key=lambda key: abs(errors[key]))
    yield "the model's largest error", f"{errors[worst]:+.1%} ({worst})", judged("10%", abs(errors[worst]) <= 0.1)
    ceilings = (f"{solution['name']} {_numbers(solution['qos'])['max']:.0f}%" for solution in result["Solutions"][:3])
    yield "ceilings", ", ".join(ceilings), ""
    middle = f"{result['MiddleSize'] >> 10} KiB keep {result['MiddleSizeThroughputPercent']:.0f}%"
    yield "remarks", ", ".join([middle, *(finding["reason"] for finding in result["Findings"])]), ""


def _prove(guest: Guest, disk: CappedDisk | SeekingDisk, node: str, raw: float) -> Rows:
    product.configure(guest, WEIGHTS)
    high, low = fio.split(guest, node, "high.slice", "low.slice", seconds=6)
    ratio = high.iops / low.iops
    yield "weights 200:100", f"{ratio:.2f}:1", judged("2:1 within 5%", abs(ratio / 2 - 1) <= 0.05)

    # A fifth of the disk.
    rate = round(_numbers(disk.true_model)["rrandiops"] / 5)
    reader = fio.Job("reader", node, "workload.slice", depth=1, rate_iops=rate)
    alone, beside = [], []
    # In turns, since the emulator's own jitter is as large as what is measured.
    for _ in range(3):
        alone.append(fio.run(guest, [reader], seconds=8, ramp=1)["reader"])
        beside.append(fio.run(guest, [reader, fio.hog(node)], seconds=8)["reader"])
    p99_alone, p99 = (median(stats.p99_ms for stats in runs) for runs in (alone, beside))
    figure = f"{min(stats.iops for stats in beside):.0f} of {rate} reads/s; p99 {p99:.1f} ms, alone {p99_alone:.1f} ms"
    yield "the reader beside the hog", figure, judged("1.5 times alone", p99 <= 1.5 * p99_alone)

    share = fio.alone(guest, node, seconds=4).iops / raw
    yield "a lone job", f"{share:.0%}", judged("90%", share >= 0.9)
    product.configure(guest, "")


@kept
def _on_disk(guest: Guest, disk: CappedDisk | SeekingDisk) -> Rows:
    node = guest.plug(disk)
    guest.run(f"slicectl set-disk --runtime {node} Manage=no")
    raw = fio.alone(guest, node, seconds=4).iops
    guest.run(f"slicectl reset-disk {node}")

    directory = guest.mount(node)
    for rows in _calibrate(guest, disk, directory), _prove(guest, disk, node, raw):
        for what, figure, target in rows:
            yield f"{disk.serial}: {what}", figure, target
    guest.run(f"umount {directory}")
    guest.unplug(disk)


def run(guest: Guest) -> Rows:
    product.enable(guest)
    volumes = CappedDisk("1000-iops"), CappedDisk("300-iops", iops=300, bps=15 * MIB)
    for disk in *volumes, SeekingDisk("seeking"), CachingDisk("write-cache"):
        yield from _on_disk(guest, disk)
