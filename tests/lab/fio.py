"""Runs fio jobs side by side in a guest, each as a transient service in a slice."""

import itertools
import json
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from .guest import Guest

_run_numbers = itertools.count()


@dataclass(frozen=True)
class Job:
    """Direct I/O on a device or a file; a file needs "--size=..." among the options."""

    name: str
    target: str
    slice: str = "system.slice"
    rw: str = "randread"
    block_size: str = "4k"
    depth: int = 64
    rate_iops: int | None = None
    options: Sequence[str] = ()
    # Of the service, such as "IOWeight=200".
    properties: Sequence[str] = ()


@dataclass(frozen=True)
class Stats:
    """Reads and writes together. The p99 is the worse of the two, and includes time held back by a controller."""

    iops: float
    bps: float
    p99_ms: float


def run(guest: Guest, jobs: Sequence[Job], seconds: int = 8, ramp: int = 2) -> dict[str, Stats]:
    """Run the jobs at once, measuring for `seconds` after `ramp` seconds, and return the figures by job name."""
    if len({job.name for job in jobs}) != len(jobs):
        raise ValueError("jobs that run together need different names")
    if ramp >= seconds and any(job.rate_iops for job in jobs):
        raise ValueError("fio 3.33 ends a job that has a rate after its runtime, even within the ramp")
    prefix = f"fio{next(_run_numbers)}"
    folder = f"/run/lab/{prefix}"
    script = [f"mkdir -p {folder}; cd {folder}; pids=()"]
    for job in jobs:
        service = ["systemd-run", "--quiet", "--wait", "--pipe", "--collect", f"--unit={prefix}-{job.name}"]
        service += [f"--slice={job.slice}", *(f"--property={setting}" for setting in job.properties)]
        argv = [*service, *command(job, seconds, ramp), f"--output={folder}/{job.name}.json"]
        script.append(f"{shlex.join(argv)} & pids+=($!)")
    script.append('status=0; for pid in "${pids[@]}"; do wait "$pid" || status=$?; done')
    script.append(f'cat {shlex.join(f"{job.name}.json" for job in jobs)}; rm -r {folder}; exit "$status"')
    output = guest.run("\n".join(script), timeout=seconds + ramp + 120).stdout

    results = {}
    for job in jobs:
        # fio puts its notes in front of the JSON.
        output = output[output.index("{") :]
        report, end = json.JSONDecoder().raw_decode(output)
        results[job.name], output = _stats(report["jobs"][0]), output[end:]
    return results


def start(guest: Guest, job: Job, seconds: int = 600) -> None:
    """Leave the job running as test-NAME.service."""
    service = ["systemd-run", "--quiet", "--collect", f"--unit=test-{job.name}", f"--slice={job.slice}"]
    # SIGTERM does not always end fio.
    service += [f"--property={setting}" for setting in ("KillSignal=SIGKILL", *job.properties)]
    guest.run(shlex.join([*service, *command(job, seconds)]))


def hog(target: str, slice: str = "system.slice", name: str = "hog") -> Job:
    """Random 4 KiB reads, 64 at a time."""
    return Job(name, target, slice)


def reader(target: str, slice: str = "system.slice", name: str = "reader") -> Job:
    """A latency-sensitive service: 200 random reads a second, one at a time."""
    return Job(name, target, slice, depth=1, rate_iops=200)


def alone(guest: Guest, target: str, slice: str = "system.slice", seconds: int = 8, ramp: int = 2) -> Stats:
    """The hog by itself: what does control cost when there is nobody to protect?"""
    return run(guest, [hog(target, slice)], seconds, ramp)["hog"]


def split(
    guest: Guest, target: str, favoured_slice: str, other_slice: str, seconds: int = 8, ramp: int = 2
) -> tuple[Stats, Stats]:
    """Two saturating jobs, (favoured, other). The favoured has the shorter queue, so without control it gets 1:4."""
    jobs = [Job("favoured", target, favoured_slice, depth=16), hog(target, other_slice, "other")]
    results = run(guest, jobs, seconds, ramp)
    return results["favoured"], results["other"]


def reader_beside_hog(
    guest: Guest,
    target: str,
    reader_slice: str = "system.slice",
    hog_slice: str = "system.slice",
    seconds: int = 8,
    ramp: int = 2,
) -> tuple[Stats, Stats]:
    """Return (reader, hog)."""
    results = run(guest, [reader(target, reader_slice), hog(target, hog_slice)], seconds, ramp)
    return results["reader"], results["hog"]


def command(job: Job, seconds: int, ramp: int = 0) -> list[str]:
    return [
        *("fio", "--output-format=json", f"--name={job.name}", "--filename=" + job.target.replace(":", r"\:")),
        *("--direct=1", "--ioengine=libaio", f"--rw={job.rw}", f"--bs={job.block_size}", f"--iodepth={job.depth}"),
        # Jobs with the same seed would follow each other across the disk and never seek.
        *("--randrepeat=0", "--norandommap"),
        # IOCost makes a request wait while it is submitted, which fio's usual completion latency leaves out.
        *("--lat_percentiles=1", "--percentile_list=99"),
        *("--time_based", f"--runtime={seconds}", f"--ramp_time={ramp}"),
        *([f"--rate_iops={job.rate_iops}"] if job.rate_iops else []),
        *job.options,
    ]


def _stats(report: dict) -> Stats:
    sides = [report[side] for side in ("read", "write") if report[side]["total_ios"]]
    p99_ns = max((side["lat_ns"]["percentile"]["99.000000"] for side in sides), default=float("inf"))
    return Stats(sum(side["iops"] for side in sides), sum(side["bw_bytes"] for side in sides), p99_ns / 1e6)
