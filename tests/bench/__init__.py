"""Benchmarks. Each experiment yields rows of (what, figure, target)."""

from collections.abc import Iterator

Rows = Iterator[tuple[str, str, str]]


def judged(target: str, met: bool) -> str:
    return f"{target}: {'met' if met else 'MISSED'}"
