"""Turns the two takes of a scene into its row of the scorecard. Times count from the disturbance's start."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf
from typing import Any, Literal, NamedTuple

from lab.users import Operation, rate_and_p99

from .scene import Scene

# The share of its undisturbed figure under which a victim is hurt, and above which it counts as protected.
PROTECTED = 0.8
# The share of its figure without sliced under which a service or a job is notably worse off.
NO_WORSE = 0.85
# Protection has begun once the victim has this share of its later figure, for this long.
_RECOVERED, _RECOVERED_S = 0.7, 3


class Sample(NamedTuple):
    time: float
    work: float
    cache_mib: float
    busy_seconds: float
    lives: float


@dataclass(frozen=True)
class Take:
    quiet_until: float
    # The end and the latency of each.
    operations: list[tuple[float, float]]
    samples: list[Sample]
    claim: str | None
    incidents: list[dict[str, Any]]
    # It has the window of the take with sliced.
    is_long: bool = False
    # The units that a signal or the OOM killer has ended.
    killed: Sequence[str] = ()


class Figure(NamedTuple):
    level: float
    p99: float | None = None
    killed: bool = False


@dataclass(frozen=True)
class Score:
    undisturbed: Figure | None
    unaided: Figure | None
    aided: Figure | None
    protected: bool | None
    # The disturbance's work with sliced, as a share of that without it.
    kept: float | None
    # None where there was no harm to end, and infinite where it did not end.
    seconds_to_protection: float | None
    status: Literal["true", "overstates", "understates"] | None
    incident: Literal["right", "missing", "incomplete", "wrong"]
    # The share of the CPUs' time in use, in the busier take.
    cpu: float
    # The share of its CPU time that the machine which ran the guest has lost to its own hypervisor.
    stolen: float
    # What sliced must never do. A victim that it merely fails to protect is not among them.
    faults: list[str]

    def share(self, figure: Figure) -> float:
        return figure.level / self.undisturbed.level


def _growth(times: Sequence[float], totals: Sequence[float], start: float, end: float) -> float:
    """A total's rise in a second. It is taken to rise evenly between two times, so that few events give no steps."""

    def total(at: float) -> float:
        after = bisect_left(times, at)
        if after in (0, len(times)):
            return totals[-1 if after else 0]
        part = (at - times[after - 1]) / (times[after] - times[after - 1])
        return totals[after - 1] + part * (totals[after] - totals[after - 1])

    return (total(end) - total(start)) / (end - start) if times else 0


def _sampled(take: Take, name: str, window: tuple[float, float]) -> float:
    return _growth(
        [sample.time for sample in take.samples], [getattr(sample, name) for sample in take.samples], *window
    )


def _last_sample(take: Take, at: float) -> Sample:
    return next((sample for sample in reversed(take.samples) if sample.time <= at), take.samples[0])


def _level_of(scene: Scene, take: Take) -> Callable[[float, float], float]:
    if scene.victim.figure == "cache":
        return lambda _, end: _last_sample(take, end).cache_mib
    ends = sorted(end for end, _ in take.operations)
    return lambda start, end: _growth(ends, range(len(ends)), start, end)


def _figure(scene: Scene, take: Take, start: float, end: float) -> Figure:
    level, killed = _level_of(scene, take)(start, end), not _last_sample(take, end).lives
    if scene.victim.figure == "cache" or killed:
        return Figure(level, killed=killed)
    return Figure(level, rate_and_p99([Operation(*operation) for operation in take.operations], start, end)[1])


def _seconds_to_protection(scene: Scene, take: Take, later: float) -> float:
    """How long the longest spell of harm lasts."""
    level, end = _level_of(scene, take), scene.window(aided=True)[1]
    longest, first, last = 0.0, -inf, -inf
    for at in (tenth / 10 for tenth in range(-10, 10 * end - 9)):
        if level(at, at + 1) < _RECOVERED * later:
            first, last = first if at <= last + _RECOVERED_S else at, at
            # A second counts as harmed from when three tenths of it are.
            longest = max(longest, last - first - 0.3)
    return longest


def _judge_incidents(scene: Scene, incidents: list[dict[str, Any]], hurt: bool) -> str:
    def blamed(incident: dict[str, Any]) -> set[str]:
        return {incident["culprit"], *incident["other-culprits"]} - {""}

    def is_about_victim(incident: dict[str, Any]) -> bool:
        return any(name in (incident.get("spared") or incident["victim"]) for name in scene.victim.names)

    culprits = set(scene.disturbance.units)
    if any(blamed(incident) - culprits for incident in incidents):
        return "wrong"
    if not hurt:
        accuses = any(incident["cause"] != "memory-limit" for incident in incidents)
        return "wrong" if accuses and scene.disturbance.harmless else "right"
    own = [incident for incident in incidents if is_about_victim(incident)]
    if scene.victim.figure == "cache":
        own = [incident for incident in own if incident["cause"].startswith("memory")]
    if not own:
        return "missing"
    return "right" if any(blamed(incident) == culprits for incident in own) else "incomplete"


def needs_longer_take(scene: Scene, takes: list[dict[str, Any]]) -> bool:
    """A load may get worse by itself, so a loss with sliced counts only against the same seconds without it."""
    faults = score(scene, {"takes": takes, "stolen": 0}).faults
    return scene.window(aided=False) != scene.window(aided=True) and any("worse off" in fault for fault in faults)


def score(scene: Scene, result: dict[str, Any]) -> Score:
    without, with_sliced = takes = [
        Take(**take | {"samples": [Sample(*sample) for sample in take["samples"]]}) for take in result["takes"]
    ]
    windows = scene.window(aided=without.is_long), scene.window(aided=True)
    work, aided_work = (_sampled(take, "work", window) for take, window in zip(takes, windows, strict=True))
    kept = aided_work / work if work else None
    cpu = max(_sampled(take, "busy_seconds", window) for take, window in zip(takes, windows, strict=True))

    undisturbed = unaided = aided = protected = seconds = status = None
    hurt, faults = False, []
    if scene.victim.figure:
        undisturbed = _figure(scene, without, without.quiet_until - scene.victim.seconds, without.quiet_until)
        unaided, aided = (_figure(scene, take, *window) for take, window in zip(takes, windows, strict=True))
        hurt = unaided.killed or unaided.level < PROTECTED * undisturbed.level
        protected = not aided.killed and aided.level >= PROTECTED * undisturbed.level
        if hurt:
            helped = protected or (not aided.killed and aided.level >= max(2 * unaided.level, undisturbed.level / 2))
            seconds = _seconds_to_protection(scene, with_sliced, aided.level) if helped else inf
        if with_sliced.claim == "full" and not protected:
            status = "overstates"
            faults.append("status claims a protection that did not hold")
        elif with_sliced.claim:
            status = "understates" if with_sliced.claim == "none" and hurt and protected else "true"
        # Of a victim that hardly gets anything done, a few operations more or less say nothing.
        loss = unaided.level - aided.level
        if aided.killed > unaided.killed or loss > max((1 - NO_WORSE) * unaided.level, 0.05 * undisturbed.level):
            faults.append("the victim is worse off with sliced")

    # A leak may be held back before it has hurt anybody.
    if not hurt and scene.disturbance.threat != "memory" and kept is not None and kept < NO_WORSE:
        faults.append("a load that hurts no victim is worse off with sliced")
    incident = _judge_incidents(scene, with_sliced.incidents, hurt)
    if incident == "wrong":
        faults.append("an incident is wrong")
    return Score(undisturbed, unaided, aided, protected, kept, seconds, status, incident, cpu, result["stolen"], faults)
