"""Runs the paper's experiments, and rewrites the table and the plot of docs/comparison.md.

Experiments that are not named keep their figures from the last run, in build/paper.json.
"""

import argparse
import json
import os
import re
import time
from collections import defaultdict
from collections.abc import Callable, Collection
from pathlib import Path

from lab import SUITES, CappedDisk, Guest, PlainDisk, SeekingDisk, product

from .. import cpu_ticks, stolen_since
from . import report, services, sharing
from .controls import CONTROLS, SLICED, Bench

KEPT = report.DOCS.parent / "build/paper.json"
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


def _measure(benches: dict[str, Bench], experiment: Callable, repeats: int, rival_repeats: int) -> report.Results:
    results = defaultdict(lambda: defaultdict(list))
    for done in range(repeats):
        for control in CONTROLS if done < rival_repeats else [SLICED]:
            for key, figure in experiment(benches[EXPERIMENTS[experiment]], control):
                results[key][control].append(figure)
                print(f"{time.strftime('%T')} {report.MEASURES[key].title}: {control}: {figure:.2f}", flush=True)
    return results


def _conditions(guest: Guest, stolen: Collection[float]) -> str:
    kernel = guest.run("uname -r").stdout.strip()
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[1]
    return (
        f"Medians, on Linux {kernel} under QEMU with {guest.accel.upper()}. The host has {os.cpu_count()} cores of an\n"
        f"{processor}, and lost at most {max(stolen):.1%} of its CPU time to its hypervisor.\n"
        "Bold figures miss their target."
    )


def main() -> None:
    by_name = {experiment.__name__.replace("_", "-"): experiment for experiment in EXPERIMENTS}
    parser = argparse.ArgumentParser(prog="tests/bench/run paper", description=__doc__)
    parser.add_argument("--suite", choices=SUITES, help="the guest's Debian release")
    parser.add_argument("--repeats", type=int, default=3, help="runs under sliced (default: 3)")
    parser.add_argument("--rival-repeats", type=int, default=1, help="under the others, 40 minutes each (default: 1)")
    parser.add_argument("experiments", nargs="*", metavar="EXPERIMENT", help=f"{', '.join(by_name)} (default: all)")
    arguments = parser.parse_args()
    if unknown := set(arguments.experiments) - set(by_name):
        parser.error(f"no such experiment: {', '.join(unknown)}")

    kept = json.loads(KEPT.read_text()) if arguments.experiments and KEPT.exists() else {"results": {}, "stolen": {}}
    with Guest(arguments.suite) as guest:
        benches = _prepare(guest)
        for name in arguments.experiments or by_name:
            before = cpu_ticks()
            kept["results"] |= _measure(benches, by_name[name], arguments.repeats, arguments.rival_repeats)
            kept["stolen"][name] = stolen_since(before)
            KEPT.write_text(json.dumps(kept))
        if missing := [name for name in by_name if name not in kept["stolen"]]:
            print(f"The page is left as it is until these have run too: {', '.join(missing)}")
        else:
            report.write(kept["results"], _conditions(guest, kept["stolen"].values()))


if __name__ == "__main__":
    main()
