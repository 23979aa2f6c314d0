"""Self-tuning from the class profile, with no model given."""

from dataclasses import dataclass, replace

from lab import CachingDisk, CappedDisk, Guest, SeekingDisk, fio, product
from lab.disks import MIB

from . import Rows, judged
from .isolation import WEIGHTS

LEARNING_SECONDS = 60
# Longer than the time between two probes, so that the reader's figures include one.
READER_SECONDS = 32


@dataclass(frozen=True)
class Figures:
    split: float
    reader: fio.Stats
    lone_iops: float


@dataclass(frozen=True)
class Scene:
    guest: Guest
    hog: fio.Job
    reader_rate: int

    def tune(self, settings: str) -> None:
        product.configure(self.guest, f"{WEIGHTS}[Disk all]\nMatchPath={self.hog.target}\n{settings}\n")

    def reader(self) -> fio.Job:
        return fio.Job("reader", self.hog.target, "workload.slice", depth=1, rate_iops=self.reader_rate)

    def lone_iops(self, seconds: int) -> float:
        return fio.run(self.guest, [self.hog], seconds, ramp=1)["hog"].iops

    def measure(self, ramp: int, reader_seconds: int) -> Figures:
        pair = [replace(self.hog, name="high", slice="high.slice", depth=16), replace(self.hog, slice="low.slice")]
        split = fio.run(self.guest, pair, seconds=6, ramp=ramp)
        reader = fio.run(self.guest, [self.reader(), self.hog], reader_seconds, ramp=1)["reader"]
        return Figures(split["high"].iops / split["hog"].iops, reader, self.lone_iops(5))

    def learned(self) -> str:
        report = product.disk_report(self.guest, self.hog.target)
        return f"{report['LearnedModel'] or 'nothing'} ({report['LearnedConfidence']})"


def _judge_volume(scene: Scene, name: str, raw: float, p99_alone: float) -> Rows:
    figures = scene.measure(LEARNING_SECONDS, READER_SECONDS)
    reader, share = figures.reader, figures.lone_iops / raw
    yield f"{name}: learned", scene.learned(), ""
    yield (
        f"{name}: weights 200:100",
        f"{figures.split:.2f}:1",
        judged("2:1 within 10%", abs(figures.split / 2 - 1) <= 0.1),
    )
    text = f"{reader.iops:.0f} of {scene.reader_rate} reads/s; p99 {reader.p99_ms:.1f} ms, alone {p99_alone:.1f} ms"
    met = reader.iops >= 0.98 * scene.reader_rate and reader.p99_ms <= 3 * p99_alone
    yield f"{name}: the reader beside the hog", text, judged("its rate, 3 times alone", met)
    yield f"{name}: a lone job", f"{share:.0%}", judged("90%", share >= 0.9)


def run_volumes(guest: Guest) -> Rows:
    product.enable(guest)
    for iops, bps, changes in (300, 15 * MIB, ()), (1000, 40 * MIB, (500, 1000)), (2500, 100 * MIB, ()):
        disk = CappedDisk(f"{iops}-iops", iops=iops, bps=bps)
        # A fifth of the disk, as far as one read at a time can go under emulation.
        scene = Scene(guest, fio.hog(guest.plug(disk)), min(iops // 5, 200))
        scene.tune("Manage=no")
        raw = scene.lone_iops(4)
        p99_alone = fio.run(guest, [scene.reader()], seconds=10, ramp=1)["reader"].p99_ms

        scene.tune("AutoTune=yes")
        yield from _judge_volume(scene, disk.serial, raw, p99_alone)
        for cap in changes:
            name = f"{disk.serial}, {'halved' if cap < disk.iops else 'doubled again'}"
            guest.set_cap(disk, cap, bps * cap // iops)
            yield from _judge_volume(scene, name, raw * cap / iops, p99_alone)
        guest.unplug(disk)


def _describe(figures: Figures, raw: float) -> str:
    reader = f"{figures.reader.iops:.0f} reads/s at a p99 of {figures.reader.p99_ms:.0f} ms"
    return f"split {figures.split:.2f}:1; {reader}; a lone job {figures.lone_iops / raw:.0%}"


def _is_no_worse(tuned: Figures, profile: Figures) -> bool:
    """A ceiling always costs a little, so a lone job has only to keep the 90% that is asked of it on a volume."""
    return (
        abs(tuned.split - 2) <= abs(profile.split - 2) + 0.1
        and tuned.reader.iops >= 0.97 * profile.reader.iops
        and tuned.reader.p99_ms <= 1.05 * profile.reader.p99_ms
        and tuned.lone_iops >= 0.9 * profile.lone_iops
    )


def run_hard_cases(guest: Guest) -> Rows:
    product.enable(guest)
    cases = [
        (CappedDisk("mixed"), {"rw": "randrw"}, 200),
        (SeekingDisk("seeking"), {}, 30),
        (CachingDisk("write-cache"), {"rw": "randwrite"}, 100),
        (CappedDisk("fsync-storm"), {"rw": "randwrite", "options": ["--fsync=1"]}, 200),
    ]
    for disk, load, reader_rate in cases:
        scene = Scene(guest, replace(fio.hog(guest.plug(disk)), **load), reader_rate)
        scene.tune("AutoTune=no")
        # The profile does not throttle a lone job, so that is the raw disk.
        profile = scene.measure(ramp=2, reader_seconds=8)
        scene.tune("AutoTune=yes")
        tuned = scene.measure(LEARNING_SECONDS, reader_seconds=15)

        yield f"{disk.serial}: the class profile", _describe(profile, profile.lone_iops), ""
        yield (
            f"{disk.serial}: tuned",
            _describe(tuned, profile.lone_iops),
            judged("no worse", _is_no_worse(tuned, profile)),
        )
        yield f"{disk.serial}: learned", scene.learned(), ""
        guest.unplug(disk)
