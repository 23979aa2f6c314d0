"""Benchmarks. Each experiment yields rows of (what, figure, target)."""

from collections.abc import Iterator
from pathlib import Path

Rows = Iterator[tuple[str, str, str]]


def judged(target: str, met: bool) -> str:
    return f"{target}: {'met' if met else 'MISSED'}"


def cpu_ticks() -> tuple[int, int]:
    """(used, stolen): this host may be a guest itself."""
    user, nice, system, _, _, irq, softirq, steal = map(int, Path("/proc/stat").read_text().split()[1:9])
    return user + nice + system + irq + softirq, steal


def stolen_since(before: tuple[int, int]) -> float:
    used, stolen = (now - then for now, then in zip(cpu_ticks(), before, strict=True))
    return stolen / (used + stolen)
