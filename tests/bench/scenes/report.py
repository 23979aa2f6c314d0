"""The scorecard as a table and as a picture."""

from math import isinf

from .. import svg
from .scene import Scene
from .score import NO_WORSE, PROTECTED, Figure, Score
from .scorecard import GROUPS

_VERDICT_TITLES = "Disturbance kept", "Seconds", "Status", "Incident"
_TITLES = "Scene", "Words", "Undisturbed", "Without", "With sliced", *_VERDICT_TITLES, "CPUs; stolen"
HEADING = f"| {' | '.join(_TITLES)} |\n{'|---' * len(_TITLES)}|"
_GOOD, _BAD, _GREY = "#1a6fb5", "#c0392b", "#888"


def _bold(text: str, fails: bool) -> str:
    return f"**{text}**" if fails else text


def _p99(figure: Figure) -> str:
    if figure.p99 is None:
        return ""
    milliseconds = figure.p99 * 1000
    return f"; {milliseconds:,.{0 if milliseconds >= 10 else 1}f}"


def _share(score: Score, figure: Figure) -> str:
    return "killed" if figure.killed else f"{score.share(figure):.0%}"


def victim_cell(score: Score, figure: Figure) -> str:
    return _share(score, figure) + _p99(figure)


def _seconds(score: Score) -> str:
    seconds = score.seconds_to_protection
    return "" if seconds is None else "never" if isinf(seconds) else f"{seconds:.1f}"


def _kept(score: Score) -> str:
    return "" if score.kept is None else f"{score.kept:.0%}"


def _loses_for_nothing(scene: Scene, score: Score) -> bool:
    """The disturbance has paid, and no victim has gained."""
    gains = score.seconds_to_protection is not None and not isinf(score.seconds_to_protection)
    return score.kept is not None and score.kept < NO_WORSE and not gains and scene.disturbance.threat != "memory"


def _verdicts(scene: Scene, score: Score) -> list[tuple[str, bool]]:
    """The last four columns, and whether each shows a failure."""
    return [
        (_kept(score), _loses_for_nothing(scene, score)),
        (_seconds(score), _seconds(score) == "never"),
        (score.status or "", score.status not in (None, "true")),
        (score.incident, score.incident != "right"),
    ]


def row(name: str, scene: Scene, score: Score) -> str:
    victim = ["", "", ""]
    if quiet := score.undisturbed:
        unit = " MiB" if scene.victim.figure == "cache" else ""
        victim = [
            f"{quiet.level:,.{0 if quiet.level >= 10 else 1}f}{unit}{_p99(quiet)}",
            victim_cell(score, score.unaided),
            _bold(_share(score, score.aided), not score.protected) + _p99(score.aided),
        ]
    cells = [name, scene.text, *victim, *(_bold(*verdict) for verdict in _verdicts(scene, score))]
    return f"| {' | '.join(cells)} | {score.cpu:.0%}; {score.stolen:.0%} |"


def rows_in(page: str) -> dict[str, str]:
    """The page's row for each scene that has one."""
    return {line.split()[1]: line for line in page.partition(HEADING)[2].partition("<!--")[0].split("\n") if line}


def picture(rows: dict[str, str]) -> str:
    """A line for each scene, from the victim's share without sliced to its share with it."""
    left, span, step, top = 130, 330, 17, 62
    columns = dict(zip(_VERDICT_TITLES, (590, 660, 750, 830), strict=True))
    height = top + step * (len(rows) + len(GROUPS))

    def text(x: float, y: float, words: str, colour: str = "black", style: str = "") -> str:
        return f'<text x="{x:.0f}" y="{y:.0f}" fill="{colour}" {style}>{words}</text>'

    def place(cell: str) -> float:
        return left + span * (0 if "killed" in cell else min(int(cell.strip("*").partition("%")[0]) / 100, 1.1))

    bold, right = 'font-weight="bold"', 'text-anchor="end"'
    shapes = [
        text(left, 18, "What the victim keeps", style=bold),
        text(left + 160, 18, "○ without sliced", _GREY),
        text(left + 270, 18, "● protected", _GOOD),
        text(left + 355, 18, "● not protected", _BAD),
        *(text(x, 44, title, style=f"{bold} {right}") for title, x in columns.items()),
    ]
    for share in 0, 0.5, PROTECTED, 1:
        shapes.append(text(left + span * share, 44, f"{share:.0%}", _GREY, 'text-anchor="middle"'))
        shapes.append(f'<path d="M{left + span * share:.0f} 50V{height - 8}" stroke="#ddd"/>')

    y = top
    for title, group in GROUPS.items():
        shapes.append(text(8, y, title, style=bold))
        for name in group:
            y += step
            shapes.append(text(16, y, name))
            unaided, aided, *verdicts = (cell.strip() for cell in rows[name].split("|")[4:10])
            if aided:
                before, after = place(unaided), place(aided)
                colour = _BAD if "**" in aided else _GOOD
                shapes += [
                    f'<path d="M{before:.0f} {y - 4}H{after:.0f}" stroke="{colour}" stroke-width="2"/>',
                    f'<circle cx="{before:.0f}" cy="{y - 4}" r="5.5" fill="white" stroke="{_GREY}"/>',
                    f'<circle cx="{after:.0f}" cy="{y - 4}" r="4" fill="{colour}"/>',
                ]
                if "killed" in aided:
                    shapes.append(text(max(before, after) + 10, y, "killed", _BAD))
            for x, verdict in zip(columns.values(), verdicts, strict=True):
                shapes.append(text(x, y, verdict.strip("*"), _BAD if "**" in verdict else "black", right))
        y += step
    return svg(840, height, 12, shapes)
