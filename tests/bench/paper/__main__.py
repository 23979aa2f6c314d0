"""Runs the paper's experiments, and rewrites the table and the plot of docs/comparison.md.

One run of all experiments under all controls takes about 50 minutes. The page is rewritten once each has had a run
under the chosen controls, and the columns of the other controls stay as they are.
"""

import argparse
import os
import time
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import product as combinations

from lab import SUITES, CappedDisk, Guest, PlainDisk, SeekingDisk, default_suite, product

from .. import cpu_ticks, notebook, stolen_since
from . import report, services, sharing
from .controls import CONTROLS, Bench

# With the disk that each runs on.
EXPERIMENTS = {
    "overhead": (sharing.overhead, "plain"),
    "weights": (sharing.weights, "volume"),
    "conservation": (sharing.conservation, "volume"),
    "seeking": (sharing.seeking, "seeking"),
    "lone-job": (sharing.lone_job, "seeking"),
    "wrong-model": (sharing.wrong_model, "volume"),
    "leak": (services.leak, "volume"),
    "ramp": (services.ramp, "volume"),
    "tenants": (services.tenants, "volume"),
    "system-jobs": (services.system_jobs, "volume"),
    "database": (services.database, "volume"),
}


def prepare(guest: Guest, book: notebook.Notebook) -> dict[str, Bench]:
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
    for name in "volume", "seeking":
        benches[name].calibration = book.keep(f"calibration of {name}", benches[name].calibrate)
    services.prepare(benches["volume"])
    return benches


def _measure(benches: dict[str, Bench], name: str, control: str) -> dict:
    experiment, disk = EXPERIMENTS[name]
    before = cpu_ticks()
    figures = dict(experiment(benches[disk], control))
    for key, figure in figures.items():
        print(f"{time.strftime('%T')} {report.MEASURES[key].title}: {control}: {figure:.2f}", flush=True)
    return {"figures": figures, "stolen": stolen_since(before) if figures else 0}


def _publish(guest: Guest, book: notebook.Notebook, controls: Sequence[str]) -> None:
    runs = {(name, control): book.runs(f"{name} under {control}") for name in EXPERIMENTS for control in controls}
    if missing := dict.fromkeys(name for (name, _), done in runs.items() if not done):
        print(f"The page is left as it is until these have run under each control: {', '.join(missing)}")
        return

    results = defaultdict(lambda: defaultdict(list))
    for (_, control), done in runs.items():
        for run in done:
            for key, figure in run["figures"].items():
                results[key][control].append(figure)
    kernel = guest.run("uname -r").stdout.strip()
    stolen = max(run["stolen"] for done in runs.values() for run in done)
    counts = sorted({pick(map(len, runs.values())) for pick in (min, max)})
    kept = [control for control in CONTROLS if control not in controls]
    report.write(
        {key: old | results[key] for key, old in report.published().items()},
        f"The guest runs Linux {kernel} under QEMU with {guest.accel.upper()}. The host has {os.cpu_count()} cores of"
        f" an\n{notebook.processor()}, and lost at most {stolen:.1%} of its CPU time to its hypervisor."
        f"\nThe number of runs of an experiment is {' to '.join(map(str, counts))}."
        + (f"\nThese columns are from a separate run: {', '.join(kept)}." if kept else ""),
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/bench/run paper", description=__doc__)
    parser.add_argument("--suite", choices=SUITES, default=default_suite(), help="the guest's Debian release")
    parser.add_argument("--runs", type=int, default=3, help="under each control (default: 3)")
    parser.add_argument("--control", action="append", choices=CONTROLS, help="repeatable (default: all)")
    parser.add_argument("--resume", action="store_true", help="keep the runs that are finished")
    parser.add_argument("experiments", nargs="*", metavar="EXPERIMENT", help=f"{', '.join(EXPERIMENTS)} (default: all)")
    arguments = parser.parse_args()
    if unknown := set(arguments.experiments) - set(EXPERIMENTS):
        parser.error(f"no such experiment: {', '.join(unknown)}")

    controls = arguments.control or CONTROLS
    with notebook.opened(f"paper-{arguments.suite}", arguments.resume) as book, Guest(arguments.suite) as guest:
        benches = prepare(guest, book)
        for _, name in combinations(range(arguments.runs), arguments.experiments or EXPERIMENTS):
            benches[EXPERIMENTS[name][1]].begin_experiment()
            for control in controls:
                book.keep(f"{name} under {control}", partial(_measure, benches, name, control))
        _publish(guest, book, controls)


if __name__ == "__main__":
    main()
