"""Slows a guest's clock, which makes its emulated CPUs as fast as real ones."""

from pathlib import Path

from . import cache, process

_SOURCE = Path(__file__).with_name("slow-clock.c")


def launcher(slowdown: int) -> list[str]:
    """What goes in front of QEMU's command."""
    if slowdown == 1:
        return []

    def build(folder: Path) -> None:
        options = ["-O2", "-Wall", "-Werror", "-shared", "-fPIC", "-D_GNU_SOURCE", f"-DSLOWDOWN={slowdown}"]
        process.call(["cc", *options, "-o", folder / "slow-clock.so", _SOURCE])

    return ["env", f"LD_PRELOAD={cache.entry(f'clock-{slowdown}', _SOURCE.read_bytes(), build)}/slow-clock.so"]
