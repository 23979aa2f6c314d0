"""What all words of the vocabulary have in common."""

from dataclasses import dataclass
from enum import Enum

from lab.users import Volume


class Feature(Enum):
    FILES = "a disk that stores data"
    DISCARDS = "discards that reach the disk, and keep it busy for the whole scene"
    ONE_SPEED = "a disk that keeps one speed"
    LITTLE_RAM = "so little RAM that it is filled within the scene"
    REAL_CORES = "no more CPUs than the machine has that runs the guest"


@dataclass(frozen=True, kw_only=True)
class Word:
    # The least that keeps the emulated CPUs from being the limit. A scene takes the largest of its words'.
    slowdown: int = 2
    needs: tuple[Feature, ...] = ()
    lacks: tuple[Feature, ...] = ()


@dataclass(frozen=True)
class Site:
    """Where a victim or a disturbance works, and how fast that is."""

    node: str
    directory: str | None
    disks: tuple[str, ...]
    iops: int
    bps: int
    think: float

    @property
    def volume(self) -> Volume:
        """Reads go to a file if there can be one, since a thin volume reads its unused blocks from no disk."""
        return Volume(f"{self.directory}/table" if self.directory else self.node, self.directory)
