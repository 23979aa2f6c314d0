"""Plays scenes in guests, and returns what was seen. score.py says what it means."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace
from pathlib import PurePosixPath
from typing import Any, Self

from lab import EmulatorFault, Guest, NamedDisk, product, users
from lab.guest import Checkpoint
from lab.loads import CULPRIT

from .. import cpu_ticks, stolen_since, tools
from . import hosts, storage
from .disturbances import Start
from .scene import Machine, Scene
from .score import Sample, Take, needs_longer_take
from .word import Site

_SAMPLES = "/run/samples"
# On the host's clock. After a rewind, the emulator has to translate the guest's code anew.
_WARM_UP_S = 3
_PATIENCE_S = 300
# systemd takes a service that SIGTERM has ended for a success, which is the last of these.
_LIST_KILLED = (
    "journalctl -b -o cat --output-fields=UNIT UNIT_RESULT=signal UNIT_RESULT=oom-kill"
    f" + UNIT={CULPRIT} MESSAGE_ID=7ad2d189f7e94e70a38c781354912448 | sort -u"
)
_INCIDENT_KEYS = "victim", "culprit", "other-culprits", "cause", "spared", "message"


class Stage:
    """Boots once for as long as the scenes need the same machine. Each scene begins with it just booted."""

    def __enter__(self) -> Self:
        self._stack = ExitStack()
        self._machine: Machine | None = None
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def play(self, scene: Scene, rivals: Sequence[Start] = ()) -> dict[str, Any]:
        """The two takes, in a form that JSON can hold. Each rival adds one without sliced."""
        started, ticks = time.monotonic(), cpu_ticks()
        try:
            takes = self._takes(scene, rivals)
        except EmulatorFault:
            takes = self._takes(scene, rivals)
        return {"takes": takes, "seconds": time.monotonic() - started, "stolen": stolen_since(ticks)}

    def play_under(self, scene: Scene, daemons: Sequence[Callable[[Guest], object]]) -> dict[str, Any]:
        """A take for each, which starts it before the disturbance."""
        with self._takes_of(scene) as take:
            return {"takes": [take(False, True, start_daemon=daemon) for daemon in daemons]}

    def _boot(self, machine: Machine) -> tuple[Guest, Checkpoint]:
        if machine != self._machine:
            self._machine = None
            self._stack.close()
            guest = Guest(
                machine.suite, machine.memory_mib, machine.cmdline, cpus=machine.cpus, slowdown=machine.slowdown
            )
            self._stack.enter_context(guest).install()
            hosts.start_system_daemons(guest)
            self._machine, self._booted = machine, (guest, guest.checkpoint())
        return self._booted

    def _takes(self, scene: Scene, rivals: Sequence[Start]) -> list[dict[str, Any]]:
        with self._takes_of(scene) as take:
            takes = [take(aided=False, is_long=False), take(aided=True, is_long=True)]
            if needs_longer_take(scene, takes):
                takes[0] = take(aided=False, is_long=True)
            return takes + [take(False, True, start) for start in rivals]

    @contextmanager
    def _takes_of(self, scene: Scene) -> Iterator[Callable[..., dict[str, Any]]]:
        """All begin in the same state, so that none meets what another has left."""
        guest, booted = self._boot(scene.machine)
        # QEMU cannot keep an NVMe disk, so such a scene is set up for each take.
        can_be_kept = not (isinstance(scene.disk.disk, NamedDisk) and scene.disk.disk.bus == "nvme")
        with ExitStack() as cleanup:
            guest.rewind(booted)
            sites = _set_up(guest, scene) if can_be_kept else None
            if sites:
                cleanup.callback((ready := guest.checkpoint()).discard)

            def take(
                aided: bool,
                is_long: bool,
                start: Start = scene.disturbance.start,
                start_daemon: Callable[[Guest], object] = lambda guest: None,
            ) -> dict[str, Any]:
                guest.rewind(ready if sites else booted)
                played = replace(scene, disturbance=replace(scene.disturbance, start=start))
                own, other = sites or _set_up(guest, scene)
                start_daemon(guest)
                return asdict(_take(guest, played, own, other, aided, is_long))

            yield take


def _set_up(guest: Guest, scene: Scene) -> tuple[Site, Site]:
    own, other = storage.build(guest, scene.disk, scene.stack, scene.file_system)
    for trait in scene.swap, scene.oddity:
        hosts.add_trait(guest, trait, own)
    hosts.start_small_daemons(guest, own)
    scene.disturbance.prepare(guest, other)
    guest.run("sync")
    scene.victim.start(guest, own)
    guest.write("/run/recorder.py", (tools.HERE / "guest/recorder.py").read_text())
    units = ",".join(scene.disturbance.units)
    arguments = f"{scene.disturbance.work} {units} '{scene.victim.cgroup}' {PurePosixPath(other.node).name}"
    guest.run(f"sync; python3 /run/recorder.py {arguments} >{_SAMPLES} &")
    guest.wait_for(f"test -s {_SAMPLES}")
    return own, other


def _now(guest: Guest) -> float:
    return float(guest.run("echo $EPOCHREALTIME").stdout)


def _claim(guest: Guest, scene: Scene, site: Site) -> str:
    """How far `slicectl status` says that the victim is protected from this threat."""
    items = product.query(guest, "status", _PATIENCE_S)["Protection"]
    if scene.threat == "io":
        extents = {item["extent"] for item in items if item["resource"] == "io" and item["subject"] in site.disks}
    else:
        extents = {item["extent"] for item in items if item["resource"] == scene.victim.memory_item}
    return next((extent for extent in ("none", "partial", "full") if extent in extents), "none")


def _take(guest: Guest, scene: Scene, own: Site, other: Site, aided: bool, is_long: bool) -> Take:
    threat, claim = scene.threat, None
    guest.limit_disks()
    if aided:
        product.enable(guest)
        # What counts is the promise before a leak, and the word on a flood while it goes on.
        if threat == "memory":
            claim = _claim(guest, scene, own)
    time.sleep(_WARM_UP_S)
    guest.sleep(1 if aided else scene.victim.seconds)

    before = _now(guest)
    scene.disturbance.start(guest, other)
    start, end = _now(guest), scene.window(is_long)[1]
    guest.sleep(end + 0.3)

    if aided and threat == "io":
        claim = _claim(guest, scene, own)
    killed = guest.run(_LIST_KILLED, timeout=_PATIENCE_S).stdout.split()
    units = " ".join(scene.disturbance.units)
    kill = f"for unit in {units}; do echo 1 >{product.CGROUP}/system.slice/$unit/cgroup.kill; done"
    guest.run(f"{kill}; systemctl stop --no-block {units}", check=False, timeout=_PATIENCE_S)
    users.stop_pgbench(guest)
    incidents = product.query(guest, "incidents", _PATIENCE_S)["Incidents"] if aided else []

    since = before - scene.victim.seconds - 1
    rows = (line.split() for line in guest.read(_SAMPLES).split("\n")[:-1])
    return Take(
        quiet_until=round(before - start, 3),
        operations=[
            (round(operation.end - start, 4), round(operation.latency - scene.victim.logged_pause, 6))
            for operation in users.operations(guest, scene.victim.log)
            if since < operation.end and operation.end - operation.latency < start + end + 1
        ],
        samples=[Sample(round(float(at) - start, 3), *map(float, rest)) for at, *rest in rows if float(at) > since],
        claim=claim,
        incidents=[{key: incident.get(key) for key in _INCIDENT_KEYS} for incident in incidents],
        is_long=is_long,
        killed=killed,
    )
