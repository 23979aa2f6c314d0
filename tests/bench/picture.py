"""Draws docs/backup.svg: a database's commits in each second, as a backup starts and then sliced does."""

from collections import Counter
from itertools import pairwise
from statistics import median

from lab import CappedDisk, Guest, docs, product, users
from lab.users import Volume

from . import Rows, svg

_WIDTH, _HEIGHT, _LEFT, _TOP, _BOTTOM = 720, 230, 40, 50, 200
_COLOURS = {"Database alone": "#888", "A backup starts": "#c0392b", "systemctl enable --now sliced": "#1a6fb5"}


def _draw(phases: list[list[int]]) -> str:
    step = (_WIDTH - _LEFT - 10) / sum(map(len, phases))
    most = max(map(max, phases))
    shapes = [f'<text x="{_LEFT}" y="18" font-weight="bold">Commits a second</text>']
    shapes += [
        f'<text x="{_LEFT - 6}" y="{y}" text-anchor="end">{n}</text>' for n, y in ((0, _BOTTOM), (most, _TOP + 8))
    ]
    second = 0
    for (title, colour), counts in zip(_COLOURS.items(), phases, strict=True):
        shapes.append(f'<text x="{_LEFT + second * step:.0f}" y="{_TOP - 8}" fill="{colour}">{title}</text>')
        shapes.append(f'<text x="{_LEFT + second * step:.0f}" y="{_BOTTOM + 18}">{second} s</text>')
        for count in counts:
            height = max((_BOTTOM - _TOP) * count / most, 1)
            place = f'x="{_LEFT + second * step:.1f}" y="{_BOTTOM - height:.1f}"'
            shapes.append(f'<rect {place} width="{step - 1:.1f}" height="{height:.1f}" fill="{colour}"/>')
            second += 1
    return svg(_WIDTH, _HEIGHT, 13, shapes)


def run(guest: Guest) -> Rows:
    node = guest.plug(CappedDisk("data"))
    volume = Volume(node, guest.mount(node))
    users.start_victim(guest, "committer", volume)
    times = [users.mark(guest, volume, 1).time, users.mark(guest, volume, 15).time]
    users.start_flood(guest, "writer", volume)
    times.append(users.mark(guest, volume, 20).time)
    product.enable(guest)
    times.append(users.mark(guest, volume, 35).time)

    commits = Counter(int(operation.end) for operation in users.operations(guest))
    phases = [[commits[second] for second in range(int(start), int(end))] for start, end in pairwise(times)]
    (docs.TREE / "docs/backup.svg").write_text(_draw(phases))
    for title, counts in zip(_COLOURS, phases, strict=True):
        yield title, f"a median of {median(counts):.0f} commits a second", ""
