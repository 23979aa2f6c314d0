"""Runs experiments, each in a fresh guest, and prints a Markdown table for each.

The verbs scorecard, hunt and paper have a --help of their own.
"""

import argparse
from collections.abc import Iterator
from functools import partial

from lab import SUITES, Guest, default_suite

from . import (
    calibration,
    caps,
    ceilings,
    clock,
    cpu_ticks,
    daemon,
    incidents,
    isolation,
    notebook,
    picture,
    profiles,
    stolen_since,
    targets,
    verbs,
)

EXPERIMENTS = {
    "clock": clock.run,
    "picture": picture.run,
    "ceilings": ceilings.run,
    "ceiling-cost": ceilings.run_cost,
    "isolation": isolation.run,
    "profiles": profiles.run,
    "caps": caps.run_rates,
    "journal": caps.run_journal,
    "calibration": calibration.run,
    "daemon": daemon.run,
    "scale": daemon.run_scale,
    "yielding": targets.run_yielding,
    "protect": targets.run_protect,
    "containers": targets.run_containers,
    "churn": targets.run_churn,
    "incidents": incidents.run,
    "verbs": verbs.run,
}
_GUESTS = {
    "clock": {"slowdown": clock.SLOWDOWN},
    "ceiling-cost": {"count_instructions": True},
    "churn": {"count_instructions": True},
    "verbs": {"count_instructions": True},
}


def _lines(name: str, suite: str) -> Iterator[str]:
    with Guest(suite, **_GUESTS.get(name, {})) as guest:
        guest.install()
        kernel = guest.run("uname -r").stdout.strip()
        yield f"\n{name}: {suite}, Linux {kernel}, {guest.accel}\n\n| What | Figure | Target |\n|---|---|---|"
        before = cpu_ticks()
        for row in EXPERIMENTS[name](guest):
            yield f"| {' | '.join(row)} |"
        yield f"| CPU time that this host wanted and did not get | {stolen_since(before):.0%} | |"


def _measure(name: str, suite: str) -> list[str]:
    table = []
    for line in _lines(name, suite):
        print(line, flush=True)
        table.append(line)
    return table


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__)
    parser.add_argument("--suite", choices=SUITES, default=default_suite(), help="the guest's Debian release")
    parser.add_argument("--resume", action="store_true", help="measure only what the last run has not finished")
    parser.add_argument("experiments", nargs="*", metavar="EXPERIMENT", help=f"{', '.join(EXPERIMENTS)} (default: all)")
    arguments = parser.parse_args()
    if unknown := set(arguments.experiments) - set(EXPERIMENTS):
        parser.error(f"no such experiment: {', '.join(unknown)}")

    for name in arguments.experiments or EXPERIMENTS:
        with notebook.opened(f"{name}-{arguments.suite}", arguments.resume) as book:
            if finished := book.runs("the table"):
                print(*finished[0], sep="\n")
            else:
                book.keep("the table", partial(_measure, name, arguments.suite))


main()
