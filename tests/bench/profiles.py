"""What each class profile costs a lone job, on disks that it was not made for."""

from lab import CappedDisk, Disk, Guest, SeekingDisk, fio, product

from . import Rows, judged
from .notebook import kept

CLASSES = ("hdd", "sata-ssd", "nvme", "virtual")
# The first overfills the request queue, which makes the kernel want to throttle.
LOADS = {
    "4K random writes, depth 512": {"rw": "randwrite", "depth": 512},
    "4K random reads, depth 64": {},
    "1M sequential reads": {"rw": "read", "block_size": "1M", "depth": 4},
}


def _put_in_class(guest: Guest, node: str, name: str | None) -> None:
    assignment = f'ENV{{SLICED_CLASS}}="{name}"' if name else 'ENV{SLICED_MANAGE}="0"'
    guest.write("/etc/udev/rules.d/66-bench.rules", f'KERNEL=="{node[5:]}", {assignment}\n')
    guest.run(f"udevadm control --reload; udevadm trigger --settle {node}; slicectl reload")
    report = product.disk_report(guest, node)
    assert (report["Class"], report["WeightControl"]) == (name, "iocost") if name else not report["Managed"]


@kept
def _on_disk(guest: Guest, disk: Disk) -> Rows:
    node = guest.plug(disk)
    for load, options in LOADS.items():
        rates = {}
        for name in None, *CLASSES:
            _put_in_class(guest, node, name)
            seconds = 15 if options.get("depth") == 512 else 3
            rates[name] = fio.run(guest, [fio.Job("lone", node, **options)], seconds, ramp=2)["lone"].iops
        shares = {name: rates[name] / rates[None] for name in CLASSES}
        figure = f"{rates[None]:.0f} IOPS raw; " + ", ".join(f"{name} {share:.0%}" for name, share in shares.items())
        yield f"{disk.serial}, {load}", figure, judged("85%", min(shares.values()) >= 0.85)
    guest.unplug(disk)


def run(guest: Guest) -> Rows:
    product.enable(guest)
    for disk in CappedDisk("1000-iops"), SeekingDisk("seeking"):
        yield from _on_disk(guest, disk)
