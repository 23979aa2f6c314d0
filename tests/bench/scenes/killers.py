"""Who dies in a shortage of memory under sliced, earlyoom and systemd-oomd, and who dies without one."""

from collections.abc import Callable
from typing import Any

from lab import Guest, product

from .hosts import ODDITIES
from .scene import Scene


def _switch_on(guest: Guest) -> None:
    product.enable(guest)
    guest.run("slicectl set -- -.slice OnPressure=kill")


KILLERS: dict[str, Callable[[Guest], object]] = {
    "the kernel": lambda guest: None,
    "sliced": product.enable,
    "sliced, `OnPressure=kill`": _switch_on,
    "earlyoom": lambda guest: guest.run("systemctl start earlyoom"),
    # Debian's defaults watch no system service, so it is set up as in the scenes with "oomd".
    "systemd-oomd": lambda guest: guest.run(ODDITIES["oomd"].script),
}
# Only these kill by themselves.
EAGER = tuple(KILLERS)[2:]

LEAKS = "in-memory fast-leak", "in-memory slow-leak", "in-memory forking-leak", "mapped-file fast-leak"
HARMLESS = (
    *(f"in-memory {load} slowdown=1" for load in ("warm-up", "copy", "limited-churn", "spike", "saw", "build")),
    *(f"in-memory {load} slowdown=1" for load in ("full-house", "sequential")),
    "in-memory saw swap slowdown=1",
    "warm-cache spike slowdown=1",
)
# A request that takes this many seconds has waited for more than a CPU.
_SLOW = 0.02


def _seconds_of_harm(take: dict[str, Any]) -> float:
    return sum(latency for end, latency in take["operations"] if end > 0 and latency > _SLOW)


def _cell(scene: Scene, take: dict[str, Any]) -> str:
    if not take["samples"][-1][-1]:
        return "**the service**"
    if scene.disturbance.threat != "memory":
        return "**the load**" if take["killed"] else "nobody"
    if set(take["killed"]) - set(scene.disturbance.units):
        return "**a bystander**"
    return f"{'the leak' if take['killed'] else 'nobody'}; {_seconds_of_harm(take):.1f} s"


def heading(names: tuple[str, ...]) -> str:
    return f"| Scene | {' | '.join(names)} |\n{'|---' * (len(names) + 1)}|"


def row(scene: Scene, takes: list[dict[str, Any]]) -> str:
    return f"| {scene.text.removesuffix(' slowdown=1')} | {' | '.join(_cell(scene, take) for take in takes)} |"
