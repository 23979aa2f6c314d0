"""What operators do today to keep a backup out of the way, beside sliced with no config."""

import re
from typing import Any

from .. import svg
from . import report
from .disturbances import backup
from .scene import Scene
from .score import score

RIVALS = {
    "`nice -n19 ionice -c3`": backup("nice -n19 ionice -c3"),
    "`nocache`": backup("nocache"),
    "`CPUWeight=idle IOWeight=1 MemoryHigh=256M`": backup("", "CPUWeight=idle", "IOWeight=1", "MemoryHigh=256M"),
}
HEADING = "| The backup runs with | The database keeps; its p99 in ms | The backup keeps |\n|---|---|---|"


def table(scene: Scene, takes: list[dict[str, Any]]) -> str:
    """The takes are those without sliced, with it, and with each rival."""
    names = "nothing", "**sliced, with no config**", *RIVALS
    scores = [score(scene, {"takes": [takes[0], take], "stolen": 0}) for take in takes]
    rows = (
        f"| {name} | {report.victim_cell(result, result.aided)} | {result.kept:.0%} |"
        for name, result in zip(names, scores, strict=True)
    )
    return "\n".join([HEADING, f"| (no backup) | {report.victim_cell(scores[0], scores[0].undisturbed)} | |", *rows])


def picture(rows: str) -> str:
    """A bar for each row of the table."""
    left, span, step = 350, 320, 28
    shapes = ['<text x="10" y="20" font-weight="bold">PostgreSQL\'s transactions while restic runs with:</text>']
    bars = re.findall(r"^\| (?!\()(.+?) \| (\d+)%", rows, re.MULTILINE)
    for number, (name, percent) in enumerate(bars):
        y, width = 50 + step * number, span * int(percent) // 100
        colour = "#1a6fb5" if "sliced" in name else "#aaa"
        shapes += [
            f'<text x="{left - 10}" y="{y}" text-anchor="end">{name.strip("*`")}</text>',
            f'<path d="M{left} {y - 5}h{width}" stroke="{colour}" stroke-width="18"/>',
            f'<text x="{left + width + 8}" y="{y}">{percent}%</text>',
        ]
    return svg(720, 40 + step * len(bars), 13, shapes)
