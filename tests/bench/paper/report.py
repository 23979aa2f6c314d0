"""Turns the figures into docs/comparison.md and its plot."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from .. import publish, svg
from .controls import BFQ, CONTROLS, NONE, RIVALS, SLICED

PAGE = Path(__file__).resolve().parents[3] / "docs/comparison.md"
Results = Mapping[str, Mapping[str, list[float]]]


@dataclass(frozen=True)
class Measure:
    title: str
    digits: int
    target: str = ""
    # Takes one of sliced's medians, and those of all controls.
    met: Callable[[float, Mapping[str, float]], bool] = lambda *_: True


def _near(title: str, goal: float, percent: int) -> Measure:
    return Measure(title, 2, f"{goal} within {percent}%", lambda own, _: abs(own / goal - 1) <= percent / 100)


def _at_least(title: str, bound: float) -> Measure:
    return Measure(title, 0, f"at least {bound}", lambda own, _: round(own) >= bound)


def _at_most(title: str, bound: float) -> Measure:
    return Measure(title, 1, f"at most {bound}", lambda own, _: round(own, 1) <= bound)


def _below(title: str, digits: int, target: str, *rivals: str) -> Measure:
    return Measure(title, digits, target, lambda own, by: own < min(by[rival] for rival in rivals))


MEASURES = {
    "peak": Measure("Peak IOPS, nothing throttled", 0),
    "2:1": _near("Split at weights 2:1", 2, 3),
    "5:1": _near("Split at weights 5:1", 5, 5),
    "nested": _at_most("Nested slices: worst error, %", 5),
    "in use": _at_least("Reader and hog: disk in use, %", 93),
    "reader": _at_most("Reader and hog: p99, times alone", 1.5),
    "reader apart": Measure("Reader and hog: p99, times apart", 1),
    "random": _near("Seeking: random to random", 2, 15),
    "mixed": _near("Seeking: random to sequential", 2, 15),
    "sequential": _near("Seeking: sequential to sequential", 2, 15),
    "lone": _at_least("Seeking: a lone job, %", 95),
    "halved": _at_least("Model halved: disk in use, %", 90),
    "doubled": _at_least("Model doubled: disk in use, %", 85),
    "protected": _at_least("Leak, protected: served, %", 99),
    "partly protected": _at_least("Leak, partly protected: served, %", 85),
    "ramp": _below("Ramp beside a memory hog, s", 1, "below BFQ", NONE, BFQ),
    "misses": _below("Tenants: misses in 450 commits", 0, "the fewest", *RIVALS),
    "shares": _at_least("System jobs: least share, % of due", 90),
    "login": _at_most("SSH login, times idle", 2),
    "pgbench": _at_least("pgbench beside a backup, % of apart", 90),
}


def medians(results: Results, key: str) -> dict[str, float]:
    return {control: median(runs) for control, runs in results[key].items()}


def _table(results: Results) -> str:
    lines = [f"| | {' | '.join(CONTROLS)} | Target |", "|---" * (len(CONTROLS) + 2) + "|"]
    for key, measure in MEASURES.items():
        by = medians(results, key)
        cells = {control: f"{figure:,.{measure.digits}f}" for control, figure in by.items()}
        for control in SLICED:
            if control in by and not measure.met(by[control], by):
                cells[control] = f"**{cells[control]}**"
        row = [measure.title, *(cells.get(control, "") for control in CONTROLS), measure.target]
        lines.append(f"| {' | '.join(row)} |")
    return "\n".join(lines)


def published() -> dict[str, dict[str, list[float]]]:
    """The medians that the page has now."""
    rows = {line.split("|")[1].strip(): line.split("|")[2:] for line in PAGE.read_text().splitlines() if "|" in line}
    return {
        key: {
            control: [float(cell.strip(" *").replace(",", ""))]
            for control, cell in zip(CONTROLS, rows[measure.title], strict=False)
            if cell.strip()
        }
        for key, measure in MEASURES.items()
    }


def _plot(results: Results) -> str:
    """A small bar chart for each measure that has rivals."""
    keys = [key for key in MEASURES if len(results[key]) > 1]
    width, height, columns = 290, 131, 3
    shapes = []
    for n, key in enumerate(keys):
        x, y, by = n % columns * width + 10, n // columns * height + 20, medians(results, key)
        shapes.append(f'<text x="{x}" y="{y}" font-weight="bold">{MEASURES[key].title}</text>')
        for row, control in enumerate(CONTROLS, 1):
            length, top = 150 * by[control] / (max(by.values()) or 1), y + 16 * row
            colour = "#1a6fb5" if control in SLICED else "#aaa"
            shapes += [
                f'<text x="{x}" y="{top}">{control}</text>',
                f'<rect x="{x + 68}" y="{top - 10}" width="{length:.0f}" height="12" fill="{colour}"/>',
                f'<text x="{x + 72 + length:.0f}" y="{top}">{by[control]:,.{MEASURES[key].digits}f}</text>',
            ]
    return svg(columns * width, -(-len(keys) // columns) * height + 10, 12, shapes)


def write(results: Results, conditions: str) -> None:
    publish(PAGE, f"{conditions}\n\n{_table(results)}")
    PAGE.with_suffix(".svg").write_text(_plot(results))
