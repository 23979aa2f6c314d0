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


def publish(page: Path, text: str) -> None:
    """Replaces what stands between the page's two marks."""
    before, mark, rest = page.read_text().partition("<!-- measured -->\n")
    page.write_text(f"{before}{mark}{text}\n{rest[rest.index('<!-- end -->') :]}")


def svg(width: int, height: int, font_size: int, shapes: list[str]) -> str:
    size = f'width="{width}" height="{height}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="{font_size}">'
    return "\n".join([head, '<rect width="100%" height="100%" fill="white"/>', *shapes, "</svg>\n"])
