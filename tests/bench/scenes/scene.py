"""A scene is a few words: a victim, a disturbance, and whatever sets its host apart from the plainest."""

import re
from dataclasses import dataclass
from typing import NamedTuple, Self

from .disturbances import DISTURBANCES, Disturbance
from .hosts import CPUS, MEMORIES, ODDITIES, RELEASES, SWAPS, Amount, Release, Trait
from .storage import DISKS, FILE_SYSTEMS, STACKS, FileSystem, Hardware, Stack
from .victims import VICTIMS, Victim
from .word import Word

# A scene has one word of each kind. The first is the default, except for the kinds that have to be named.
VOCABULARY: dict[str, dict[str, Word]] = {
    "victim": VICTIMS,
    "disturbance": DISTURBANCES,
    "disk": DISKS,
    "stack": STACKS,
    "file_system": FILE_SYSTEMS,
    "release": RELEASES,
    "swap": SWAPS,
    "memory": MEMORIES,
    "cpus": CPUS,
    "oddity": ODDITIES,
}
NAMED_KINDS = "victim", "disturbance"


class SceneError(ValueError):
    pass


class Machine(NamedTuple):
    """What takes a boot of its own."""

    slowdown: int
    suite: str
    memory_mib: int
    cpus: int
    cmdline: str


@dataclass(frozen=True)
class Scene:
    text: str
    slowdown: int
    victim: Victim
    disturbance: Disturbance
    disk: Hardware
    stack: Stack
    file_system: FileSystem
    release: Release
    swap: Trait
    memory: Amount
    cpus: Amount
    oddity: Trait

    @classmethod
    def parse(cls, text: str) -> Self:
        """The words may come in any order. "slowdown=N" takes the place of the slowdown that they ask for."""
        given, chosen = _sort(text)
        words = {kind: given.get(kind, next(iter(table))) for kind, table in VOCABULARY.items()}
        parts = {kind: VOCABULARY[kind][word] for kind, word in words.items()}
        for kind, part in parts.items():
            for other, rival in parts.items():
                if clash := [feature for feature in part.needs if feature in rival.lacks]:
                    raise SceneError(f"{words[kind]} needs {clash[0].value}, and so cannot go with {words[other]}")

        shown = [word for kind, word in words.items() if kind in NAMED_KINDS or word != next(iter(VOCABULARY[kind]))]
        usual = max(part.slowdown for part in parts.values())
        if chosen not in (None, usual):
            shown.append(f"slowdown={chosen}")
        return cls(" ".join(shown), chosen or usual, **parts)

    @property
    def machine(self) -> Machine:
        return Machine(self.slowdown, self.release.suite, self.memory.count, self.cpus.count, self.oddity.cmdline)

    @property
    def threat(self) -> str | None:
        """What `slicectl status` is held to. Its word on a disk says nothing of a cache."""
        return None if (self.disturbance.threat, self.victim.figure) == ("io", "cache") else self.disturbance.threat

    def window(self, aided: bool) -> tuple[int, int]:
        """The seconds after the disturbance's start that count, with sliced or without it."""
        # A cache shrinks for as long as a disturbance lasts, so it has to be read at the same time in both takes.
        is_early = not aided and self.victim.figure != "cache"
        start, end = (is_early and self.disturbance.unaided_window) or self.disturbance.window
        sprint = self.disk.sprint if self.disturbance.threat == "io" else 0
        return start + sprint, end + sprint


def _sort(text: str) -> tuple[dict[str, str], int | None]:
    """The word for each kind that has one, and the slowdown."""
    given: dict[str, str] = {}
    slowdown = None
    for word in text.replace(",", " ").split():
        if match := re.fullmatch(r"slowdown=([1-9][0-9]?)", word):
            slowdown = int(match[1])
        elif not (kind := next((kind for kind, table in VOCABULARY.items() if word in table), None)):
            raise SceneError(f"{word!r} is no word of the vocabulary")
        elif given.setdefault(kind, word) != word:
            raise SceneError(f"a scene cannot have both {given[kind]} and {word}")
    if missing := [kind for kind in NAMED_KINDS if kind not in given]:
        raise SceneError(f"the scene needs a {missing[0]}: {', '.join(VOCABULARY[missing[0]])}")
    return given, slowdown
