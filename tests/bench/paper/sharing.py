"""Figures 9 to 13: how a disk is shared out."""

import re
from collections.abc import Iterator

from lab import fio

from .controls import CALIBRATED, TWO_TO_ONE, Bench, settling

Figures = Iterator[tuple[str, float]]
DEFAULTS = {"workload": 500, "system": 50}
SECONDS = 6
# Long enough to include one of sliced's probes.
READER_SECONDS = 20


def overhead(bench: Bench, control: str) -> Figures:
    bench.control(control, {"high": 100})
    yield "peak", fio.alone(bench.guest, bench.node, "high.slice", seconds=4).iops


def _iops(bench: Bench, control: str, *slices: str) -> list[float]:
    """The first has the shortest queue, so that it loses without control."""
    jobs = [fio.Job(name, bench.node, f"{name}.slice", depth=64 if n else 16) for n, name in enumerate(slices)]
    return bench.contend(jobs, SECONDS, settling(control))


def weights(bench: Bench, control: str) -> Figures:
    for ratio in 2, 5:
        bench.control(control, {"high": 100 * ratio, "low": 100})
        high, low = _iops(bench, control, "high", "low")
        yield f"{ratio}:1", high / low

    bench.control(control, {"high": 200, "high-a": 300, "high-b": 100, "low": 100})
    rates = _iops(bench, control, "high-a", "high-b", "low")
    yield (
        "nested",
        100 * max(abs(rate / sum(rates) / due - 1) for rate, due in zip(rates, (1 / 2, 1 / 6, 1 / 3), strict=True)),
    )


def _reader_beside_hog(bench: Bench, control: str) -> tuple[fio.Stats, fio.Stats]:
    return fio.reader_beside_hog(bench.guest, bench.node, "high.slice", "low.slice", READER_SECONDS, settling(control))


def _reader_p99(bench: Bench, *others: fio.Job) -> float:
    return fio.run(bench.guest, [fio.reader(bench.node, "high.slice"), *others], READER_SECONDS)["reader"].p99_ms


def conservation(bench: Bench, control: str) -> Figures:
    """A hog on another disk, at the rate that sliced leaves it, delays the reader only through the emulated CPUs."""
    elsewhere = fio.Job("hog", bench.twin, "low.slice", rate_iops=round(0.7 * bench.iops))
    alone = bench.baseline("alone", lambda: _reader_p99(bench))
    apart = bench.baseline("apart", lambda: _reader_p99(bench, elsewhere))
    bench.control(control, TWO_TO_ONE)
    beside, hog = _reader_beside_hog(bench, control)
    yield "in use", 100 * (beside.iops + hog.iops) / bench.iops
    yield "reader", beside.p99_ms / alone
    yield "reader apart", beside.p99_ms / apart


def seeking(bench: Bench, control: str) -> Figures:
    """Device time is what the same requests would take a lone job."""
    disk = bench.disk
    cost = {"read": disk.base + 4096 / disk.bps, "randread": disk.base + 4096 / disk.bps + disk.seek}
    bench.control(control, TWO_TO_ONE)
    for name, high, low in (
        ("random", "randread", "randread"),
        ("mixed", "randread", "read"),
        ("sequential", "read", "read"),
    ):
        jobs = [
            fio.Job("high", bench.node, "high.slice", high, depth=16),
            fio.Job("low", bench.node, "low.slice", low, depth=16, options=["--offset=50%"]),
        ]
        stats = fio.run(bench.guest, jobs, SECONDS, settling(control))
        yield name, stats["high"].iops * cost[high] / (stats["low"].iops * cost[low])


def lone_job(bench: Bench, control: str) -> Figures:
    def rate() -> float:
        return fio.alone(bench.guest, bench.node, "high.slice", seconds=SECONDS).iops

    raw = bench.baseline("raw", rate)
    bench.control(control, {"high": 100})
    yield "lone", 100 * rate() / raw


def wrong_model(bench: Bench, control: str) -> Figures:
    """The reader is there because a lone job would get no ceiling, whatever the model."""
    if control != CALIBRATED:
        return
    for name, factor in ("halved", 0.5), ("doubled", 2):
        model = re.sub(
            r"\d+", lambda number, by=factor: str(round(int(number[0]) * by)), bench.calibration["CostModel"]
        )
        bench.control(control, TWO_TO_ONE, f"CostModel={model}\n")
        yield name, 100 * sum(job.iops for job in _reader_beside_hog(bench, control)) / bench.iops
