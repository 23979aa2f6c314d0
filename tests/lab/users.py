"""A light user of a disk and a flood, each a service with no settings. Times are the guest's, in seconds."""

import shlex
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from . import fio
from .disks import Disk
from .guest import Guest
from .loads import run_service

_CLIENT = Path(__file__).with_name("guest_client.py")
LOG = "/run/scene"
_CLUSTER = "$(ls /usr/lib/postgresql) scene"
_POSTGRESQL = "postgresql@$(ls /usr/lib/postgresql)-scene"
_PGBENCH = "runuser -u postgres -- pgbench -p 5440"


@dataclass(frozen=True)
class Volume:
    node: str
    directory: str | None = None
    disk: Disk | None = None  # if given, its requests are counted outside the guest


@dataclass(frozen=True)
class Mark:
    """A disk's counters at one moment."""

    time: float
    requests: int
    bytes: int
    busy: float


@dataclass(frozen=True)
class Operation:
    end: float
    latency: float


def mark(guest: Guest, volume: Volume, after: float = 0) -> Mark:
    stat = f"/sys/block/{PurePosixPath(volume.node).name}/stat"
    time, *words = guest.run(f"sleep {after}; echo $EPOCHREALTIME $(<{stat})", timeout=after + 60).stdout.split()
    counts = list(map(int, words))
    requests = guest.requests(volume.disk) if volume.disk else counts[0] + counts[4]
    return Mark(float(time), requests, (counts[2] + counts[6]) * 512, counts[9] / 1000)


def start_flood(guest: Guest, kind: str, volume: Volume, unit: str = "test-backup") -> None:
    if kind == "writer":
        loop = (
            f"while :; do dd if=/dev/zero of={volume.directory}/flood bs=1M count=2000 conv=notrunc status=none; done"
        )
        command = ["sh", "-c", loop]
    elif kind == "sequential":
        command = ["sh", "-c", f"while :; do dd if={volume.node} of=/dev/null bs=1M iflag=nocache status=none; done"]
    elif kind == "random":
        command = fio.command(fio.hog(volume.node), 3600)
    else:
        command = ["fio", "--name=flood", f"--directory={volume.directory}", "--numjobs=16", "--thread", "--size=1M"]
        command += ["--rw=randwrite", "--fsync=1", "--time_based", "--runtime=3600"]
    run_service(guest, unit, shlex.join(command))


def stop_flood(guest: Guest, volume: Volume, unit: str = "test-backup") -> None:
    """Removing the file drops its dirty pages, which would take long to write."""
    remove = f"; rm -f {volume.directory}/flood*" if volume.directory else ""
    guest.run(f"systemctl stop {unit}{remove}", timeout=180)


def spin(guest: Guest, unit: str, threads: int, *properties: str) -> None:
    loop = f"for thread in {' '.join('x' * threads)}; do while :; do :; done & done; wait"
    run_service(guest, unit, f"--no-block sh -c '{loop}'", *properties)


def start_database(guest: Guest, volume: Volume) -> None:
    """PostgreSQL, with 75 MiB of pgbench's tables."""
    directory = volume.directory
    script = f"""set -e; install -do postgres {directory}/database
        pg_createcluster -d {directory}/database -p 5440 -o autovacuum=off {_CLUSTER} -- --no-sync
        sync; echo 3 >/proc/sys/vm/drop_caches
        systemctl start {_POSTGRESQL}; {_PGBENCH} -qi -s 5; runuser -u postgres -- psql -p 5440 -c checkpoint"""
    guest.run(script, timeout=600)


def start_pgbench(guest: Guest, think: float) -> None:
    """Four clients run its usual transaction. The latencies in its log include the time to think."""
    guest.run(f"rm -rf {LOG}; install -dm 777 {LOG}")
    pause = f"\\sleep {think * 1e6:.0f} us\n" if think else ""
    guest.write("/run/transaction", pause + guest.run(f"{_PGBENCH} --show-script=tpcb-like").stderr)
    options = f"-n -c 4 -s 5 -M prepared -f /run/transaction -T 3600 --log --log-prefix={LOG}/log"
    run_service(guest, "test-client", f"{_PGBENCH} {options}")
    await_victim(guest)


def stop_pgbench(guest: Guest) -> None:
    """It writes its log a page at a time, and the rest when its alarm ends it."""
    guest.run("pkill -ALRM -x pgbench && timeout 10 pidwait -x pgbench", check=False, timeout=300)


def client(guest: Guest, kind: str, target: str, think: float, clients: int = 2) -> str:
    """Return the command for one of guest_client.py's kinds, with an empty log."""
    guest.run(f"rm -rf {LOG}; install -dm 777 {LOG}")
    guest.write("/run/client.py", _CLIENT.read_text())
    return f"/usr/bin/python3 /run/client.py {kind} {target} {think} {clients} {LOG}/log"


def await_victim(guest: Guest) -> None:
    guest.wait_for(f"test -s {LOG}/log*", timeout=120)


def start_victim(guest: Guest, kind: str, volume: Volume, unit: str = "test-database", think: float = 0.025) -> None:
    """Return once it is at work."""
    if kind == "etcd":
        run_service(guest, unit, f"etcd --data-dir {volume.directory}/etcd --log-level error")
        run_service(guest, "test-client", client(guest, kind, "localhost:2379", think))
    else:
        run_service(guest, unit, client(guest, kind, volume.node if kind == "reader" else volume.directory, think))
    await_victim(guest)


def operations(guest: Guest, log: str = f"{LOG}/log*") -> list[Operation]:
    """All that the victim has finished. The log has the columns of pgbench's."""
    rows = (line.split() for line in guest.run(f"cat {log}").stdout.split("\n")[:-1])
    return [Operation(int(row[4]) + int(row[5]) / 1e6, int(row[2]) / 1e6) for row in rows]


def stop_victim(guest: Guest, unit: str = "test-database") -> None:
    guest.run(f"systemctl stop {unit}", check=False, timeout=180)


def rate_and_p99(done: list[Operation], start: float, end: float) -> tuple[float, float]:
    """The p99 counts every operation that was under way in that time, so that one that outlasts it is not lost."""
    rate = sum(start <= operation.end < end for operation in done) / (end - start)
    latencies = sorted(op.latency for op in done if op.end >= start and op.end - op.latency < end)
    return rate, latencies[int(0.99 * len(latencies))] if latencies else end - start
