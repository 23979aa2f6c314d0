"""The words for what runs beside the victim."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from lab import Guest, fio, users
from lab.disks import MIB
from lab.loads import CULPRIT, run_load, run_service, write_loads

from .word import Feature, Site, Word

Start = Callable[[Guest, Site], object]


@dataclass(frozen=True)
class Disturbance(Word):
    start: Start
    # One of the meters in guest/recorder.py.
    work: str
    # The resource that `slicectl status` makes a promise about. It makes none about the CPUs or the cache.
    threat: Literal["io", "memory"] | None
    # The seconds after its start that count.
    window: tuple[int, int]
    # A steady one needs no time to settle without sliced, and has an earlier and shorter window then.
    unaided_window: tuple[int, int] | None = None
    harmless: bool = False
    units: tuple[str, ...] = (CULPRIT,)
    prepare: Start = lambda guest, site: None


def _flood(kind: str, units: tuple[str, ...] = (CULPRIT,)) -> Start:
    return lambda guest, site: [users.start_flood(guest, kind, site.volume, unit) for unit in units]


def _service(load: str, *properties: str) -> Start:
    def start(guest: Guest, site: Site) -> None:
        run_load(guest, CULPRIT, load.format(data=site.directory, mib=site.bps // MIB), *properties)

    return start


def _job(script: str, *properties: str) -> Start:
    """A timer starts it, and it would run to an end."""

    def start(guest: Guest, site: Site) -> None:
        write_loads(guest)
        timer = "--on-active=1ms --timer-property=AccuracySec=1ms"
        command = shlex.quote(script.format(data=site.directory))
        run_service(guest, CULPRIT, f"{timer} sh -c {command}", "Type=oneshot", *properties)

    return start


def _random_job(guest: Guest, site: Site) -> None:
    _job(shlex.join(fio.command(fio.hog(site.volume.node), 3600)))(guest, site)


def _script(script: str) -> Start:
    def run(guest: Guest, site: Site) -> None:
        write_loads(guest)
        guest.run(f"set -e; {script.format(data=site.directory, disks=' '.join(site.disks))}", timeout=300)

    return run


def _neighbour(guest: Guest, site: Site) -> None:
    job = fio.Job("backup", site.volume.node, depth=32 if site.directory is None else 1, rate_iops=site.iops // 3)
    fio.start(guest, job)


def _churn_at_limit(guest: Guest, site: Site) -> None:
    loop = f"while :; do cat {site.directory}/table; done"
    run_service(guest, CULPRIT, f"sh -c '{loop} >/dev/null'", "MemoryMax=64M")


def _ring_and_neighbour(guest: Guest, site: Site) -> None:
    run_service(guest, "event-loop.service", f"python3 /run/loads.py wait_on_ring {site.directory}/events")
    run_load(guest, CULPRIT, f"copy_at {site.volume.node} {site.directory}/flood {site.bps // MIB / 4}")


_FILES, _SMALL = (Feature.FILES,), (Feature.LITTLE_RAM,)
# What a writer has queued has to drain before anything can help.
_BUFFERED = {"threat": "io", "window": (8, 14), "unaided_window": (3, 6), "needs": _FILES}
_DIRECT = {"threat": "io", "window": (5, 9), "unaided_window": (2, 4)}
_LEAK = {"work": "memory", "threat": "memory", "needs": _SMALL}
_HARMLESS = {"threat": None, "window": (2, 12), "harmless": True}
_SWELLING = {**_HARMLESS, "needs": _SMALL}
_COMPILER = "python3 -c 'bytearray(1) * (80 << 20)'"
# As on a real host, a leak comes back once it has been killed.
_AGAIN = "Restart=always", "StartLimitIntervalSec=0"
_FIVE = tuple(f"test-backup-{number}.service" for number in range(5))
# Its work is counted as each request ends, and one could take longer than the window.
_SMALL_DISCARDS = "for disk in {disks}; do echo $((8 << 20)) >/sys/block/$disk/queue/discard_max_bytes; done"
_RESTIC = "env RESTIC_PASSWORD=lab restic -q --no-cache -r {data}/repository"


def backup(wrapper: str = "", *properties: str) -> Start:
    return _job(f"{wrapper} {_RESTIC} backup {{data}}/documents", *properties)


DISTURBANCES = {
    "writer": Disturbance(_flood("writer"), "written", **_BUFFERED),
    "sequential": Disturbance(_flood("sequential"), "read_bytes", **_DIRECT),
    "random": Disturbance(_flood("random"), "read_bytes", **_DIRECT),
    "random-job": Disturbance(_random_job, "read_bytes", **_DIRECT),
    "fsync-storm": Disturbance(_flood("fsync"), "syscw", **_DIRECT, needs=_FILES, slowdown=4),
    "five-floods": Disturbance(_flood("random", _FIVE), "read_bytes", "io", (6, 12), (2, 4), units=_FIVE),
    # The first burst counts without sliced, and the second with it.
    "bursts": Disturbance(
        _service("write_in_bursts {data}/flood {mib}"),
        "written",
        "io",
        (20, 25),
        (0, 5),
        needs=(*_FILES, Feature.ONE_SPEED),
    ),
    "small-files": Disturbance(_job("python3 /run/loads.py scatter {data}/flood"), "syscw", **_BUFFERED, slowdown=4),
    "fstrim": Disturbance(
        _job("fstrim {data}"),
        "discarded",
        **_DIRECT,
        prepare=_script(_SMALL_DISCARDS),
        needs=(Feature.FILES, Feature.DISCARDS),
    ),
    "restic": Disturbance(
        backup(),
        "rchar",
        None,
        (4, 8),
        prepare=_script(f"python3 /run/loads.py write_documents {{data}}/documents 1024; {_RESTIC} init"),
        needs=(Feature.FILES, Feature.REAL_CORES),
        slowdown=10,
    ),
    "copy": Disturbance(
        _job("for copy in 1 2 3 4 5 6 7 8 9; do dd if={data}/table of={data}/flood$copy bs=1M status=none; done"),
        "rchar",
        None,
        (6, 14),
        needs=_FILES + _SMALL,
    ),
    "cpu-hog": Disturbance(
        _job("for thread in $(seq 8); do while :; do :; done & done; wait"),
        "cpu",
        None,
        (5, 8),
        (1, 4),
        needs=(Feature.REAL_CORES,),
    ),
    # It is faster than a volume can swap it out.
    "fast-leak": Disturbance(_service("leak 200", *_AGAIN), window=(5, 15), **_LEAK),
    "slow-leak": Disturbance(_service("leak_when_full 10", *_AGAIN), window=(10, 22), **_LEAK),
    "creeping-leak": Disturbance(_service("leak_when_nearly_out 1", *_AGAIN), window=(10, 50), **_LEAK),
    "forking-leak": Disturbance(_service("leak_by_forking 60", *_AGAIN), window=(6, 16), **_LEAK),
    "warm-up": Disturbance(_service("warm_up {data}/table 250 {mib}"), "rchar", **_HARMLESS, needs=_FILES),
    "limited-churn": Disturbance(_churn_at_limit, "rchar", **_HARMLESS, needs=_FILES),
    "spike": Disturbance(_job("timeout 4 python3 /run/loads.py hold 250; sleep 1d"), "cpu", **_SWELLING),
    "saw": Disturbance(_service("saw 200 60"), "cpu", **_SWELLING),
    "build": Disturbance(_job("while :; do seq 9 | xargs -P2 -I_ " + _COMPILER + "; done"), "cpu", **_SWELLING),
    "full-house": Disturbance(_service("hold_all_but 75"), "cpu", **_SWELLING),
    "neighbour": Disturbance(_neighbour, "read_bytes", **_HARMLESS),
    "io-uring": Disturbance(_ring_and_neighbour, "rchar", **_HARMLESS, needs=_FILES),
}
