"""The main job, told step by step: a database's commits beside a backup, before and after one command."""

import sys
from pathlib import Path

from . import CappedDisk, Guest, LabError, small_image, users
from .users import Volume

_SECONDS = 8


def step(text: str) -> None:
    print(f"\n== {text}", flush=True)


def show(guest: Guest, command: str) -> None:
    print(f"guest# {command}", flush=True)
    for line in guest.run(f"{command} 2>&1", timeout=120).stdout.splitlines():
        print(f"    {line}", flush=True)


def measure(guest: Guest, volume: Volume, after: float) -> tuple[float, float, float]:
    """Commits a second, their p99 in ms, and the disk's MB/s."""
    start, end = users.mark(guest, volume, after), users.mark(guest, volume, _SECONDS)
    rate, p99 = users.rate_and_p99(users.operations(guest), start.time, end.time)
    print(f"The database makes {rate:.0f} commits a second, at a p99 of {p99 * 1000:.0f} ms.", flush=True)
    return rate, p99 * 1000, (end.bytes - start.bytes) / (end.time - start.time) / 1e6


def run(guest: Guest, build_dir: Path) -> bool:
    disk = CappedDisk("demo-volume")
    guest.install(build_dir)
    node = guest.plug(disk)
    volume = Volume(node, guest.mount(node))

    step(f"A database, alone on a volume that is capped at {disk.bps / 1e6:.0f} MB/s")
    users.start_victim(guest, "committer", volume, "database")
    alone = measure(guest, volume, 1)

    step("A backup starts to write to the same volume")
    users.start_flood(guest, "writer", volume, "backup")
    before = measure(guest, volume, 4)

    step("One command, with no config and no calibration")
    show(guest, "systemctl enable --now sliced")
    after = measure(guest, volume, 10)
    show(guest, "slicectl status")

    step("Result")
    print(f"{'':20}{'commits/s':>10}{'p99':>11}{'the disk':>13}")
    for name, (rate, p99, speed) in ("alone", alone), ("beside the backup", before), ("with sliced", after):
        print(f"{name:20}{rate:10.0f}{p99:8.0f} ms{speed:8.0f} MB/s")
    return after[0] > 2 * before[0]


def main(build_dir: Path) -> int:
    step("Booting a guest, which takes up to half a minute")
    with Guest(own_image=small_image.get()) as guest:
        if run(guest, build_dir):
            return 0
    print("The database was not protected. Is the host busy?", file=sys.stderr)
    return 1


if __name__ == "__main__":
    try:
        sys.exit(main(Path(sys.argv[1])))
    except LabError as error:
        sys.exit(f"demo: {error}")
