"""The main job, told step by step: a reader beside a hog, without sliced and with it."""

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor, wait

from . import SUITES, CappedDisk, Guest, LabError, fio, product

_OUTPUT = "/run/demo.log"


def step(text: str) -> None:
    print(f"\n== {text}", flush=True)


def show(guest: Guest, command: str) -> None:
    """Run a command, and print its output as it comes."""
    print(f"guest# {command}", flush=True)
    guest.write(_OUTPUT, "")
    with ThreadPoolExecutor() as pool:
        running = pool.submit(guest.run, f"{command} >>{_OUTPUT} 2>&1", timeout=400)
        shown, ended = 0, False
        while not ended:
            ended = bool(wait([running], timeout=4).done)
            lines = guest.read(_OUTPUT).split("\n")[:-1]
            for line in lines[shown:]:
                print(f"    {line}", flush=True)
            shown = len(lines)
        running.result()


def measure(guest: Guest, node: str) -> tuple[fio.Stats, fio.Stats]:
    print("A reader in workload.slice wants 200 reads/s; a hog in system.slice keeps 64 reads in flight.", flush=True)
    reader, hog = fio.reader_beside_hog(guest, node, "workload.slice", "system.slice")
    print(f"The reader gets {reader.iops:.0f} reads/s at a p99 of {reader.p99_ms:.1f} ms.", flush=True)
    return reader, hog


def run(guest: Guest) -> bool:
    volume = CappedDisk("demo-volume")

    step(f"Before: a volume that is capped at {volume.iops} IOPS, and no control")
    node = guest.plug(volume)
    before = measure(guest, node)

    step("Installing sliced and enabling the service")
    guest.install()
    show(guest, "systemctl enable --now sliced")

    step("Calibrating the volume")
    directory = guest.mount(node)
    show(guest, f"slicectl calibrate {directory}")
    show(guest, f"cat {product.DROP_INS}/*.conf")
    guest.run(f"umount {directory}")
    guest.unplug(volume)

    step("Hot-plugging the volume again: its [Disk] section finds it")
    node = guest.plug(volume)
    product.await_iocost(guest, node)
    show(guest, "slicectl status")

    step("After: the same two jobs")
    after = measure(guest, node)

    step("Result")
    print(f"{'':8}{'reader, reads/s':>16}{'reader, p99':>14}{'hog, reads/s':>15}")
    for name, (reader, hog) in ("before", before), ("after", after):
        print(f"{name:8}{reader.iops:16.0f}{reader.p99_ms:11.1f} ms{hog.iops:15.0f}")
    return after[0].iops > 2 * before[0].iops


def main() -> int:
    parser = argparse.ArgumentParser(prog="tests/demo", description=__doc__)
    parser.add_argument("--suite", choices=SUITES, help="the guest's Debian release")
    suite = parser.parse_args().suite

    step("Booting a guest")
    with Guest(suite) as guest:
        if run(guest):
            return 0
    print("The reader was not protected. Is the host busy?", file=sys.stderr)
    return 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except LabError as error:
        sys.exit(f"demo: {error}")
