"""Runs the paper's experiments, and rewrites the table and the plot of docs/comparison.md."""

import argparse
import os
import re
import time
from collections import defaultdict
from pathlib import Path

from lab import SUITES, CappedDisk, Guest, PlainDisk, SeekingDisk, product

from .. import cpu_ticks, stolen_since
from . import report, services, sharing
from .controls import CONTROLS, Bench

# With the disk that each runs on.
EXPERIMENTS = {
    sharing.overhead: "plain",
    sharing.weights: "volume",
    sharing.conservation: "volume",
    sharing.seeking: "seeking",
    sharing.wrong_model: "volume",
    services.leak: "volume",
    services.ramp: "volume",
    services.tenants: "volume",
    services.system_jobs: "volume",
    services.database: "volume",
}


def _prepare(guest: Guest) -> dict[str, Bench]:
    guest.install()
    product.enable(guest)
    # So that sshd runs in hostcritical.slice.
    guest.reboot()
    guest.run("modprobe bfq")
    volume, seeking = CappedDisk("volume", size=8 << 30), SeekingDisk("seeking")
    benches = {
        "plain": Bench(guest, PlainDisk("plain"), 1e6, 1e10),
        "volume": Bench(guest, volume, volume.iops, volume.bps),
        "seeking": Bench(guest, seeking, 1 / (seeking.base + seeking.seek), seeking.bps),
    }
    benches["volume"].calibrate()
    benches["seeking"].calibrate()
    services.prepare(benches["volume"])
    return benches


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/bench/run paper", description=__doc__)
    parser.add_argument("--suite", choices=SUITES, help="the guest's Debian release")
    parser.add_argument("--repeats", type=int, default=3, help="each takes about half an hour (default: 3)")
    arguments = parser.parse_args()

    results = defaultdict(lambda: defaultdict(list))
    before = cpu_ticks()
    with Guest(arguments.suite) as guest:
        benches = _prepare(guest)
        for _ in range(arguments.repeats):
            for experiment, disk in EXPERIMENTS.items():
                for control in CONTROLS:
                    for key, figure in experiment(benches[disk], control):
                        results[key][control].append(figure)
                        print(
                            f"{time.strftime('%T')} {report.MEASURES[key].title}: {control}: {figure:.2f}", flush=True
                        )
        kernel = guest.run("uname -r").stdout.strip()

    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[1]
    runs = "Single runs" if arguments.repeats == 1 else f"Medians of {arguments.repeats} runs"
    report.write(
        results,
        f"{runs} on Linux {kernel}, under QEMU with {guest.accel.upper()}. The host, {os.cpu_count()} cores of an\n"
        f"{processor}, lost {stolen_since(before):.0%} of its CPU time to its own hypervisor.\n"
        "Bold figures miss their target.",
    )


main()
