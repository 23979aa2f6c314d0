"""The words for disks, for what is stacked on them, and for file systems."""

from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from lab import CachingDisk, CappedDisk, CreditDisk, Disk, Guest, NamedDisk, QueuelessDisk, SeekingDisk, leaks
from lab.disks import GIB, MIB

from .word import Feature, Site, Word

TABLE_MIB = 512


@dataclass(frozen=True)
class Hardware(Word):
    disk: Disk
    # What it does at length, which sizes the loads that leave it room.
    iops: int
    bps: int
    # A light user's pause between two requests, in seconds.
    think: float = 0.025
    # How long it is faster under a flood than it will stay.
    sprint: int = 0
    # The disturbance is on a second disk, under the cap of the first.
    twins: bool = False


@dataclass(frozen=True)
class Stack(Word):
    # It gets a $name, has the disks as its arguments and the first in $top, and leaves the device on top there.
    script: str
    disks: int = 1


@dataclass(frozen=True)
class FileSystem(Word):
    # It must leave no work for the background.
    mkfs: str


_VOLUME = Hardware(CappedDisk("d", iops=3000, bps=125 * MIB), 3000, 125 * MIB)
_FILES, _DISCARDS, _STEADY = (Feature.FILES,), (Feature.DISCARDS,), (Feature.ONE_SPEED,)

DISKS = {
    "volume": _VOLUME,
    "credits": Hardware(CreditDisk("d", iops=300, bps=125 * MIB // 10), 300, 125 * MIB // 10, sprint=11, lacks=_STEADY),
    "shared-cap": replace(_VOLUME, twins=True),
    "hard-disk": Hardware(SeekingDisk("d", base=0.0004, seek=0.008, bps=150 * MIB), 120, 150 * MIB, lacks=_DISCARDS),
    "write-cache": Hardware(
        CachingDisk("d", base=0.0004, bps=60 * MIB), 2000, 60 * MIB, sprint=4, lacks=_DISCARDS + _STEADY
    ),
    "sata-ssd": Hardware(
        NamedDisk("d", bus="sata", iops=40000, write_iops=10000, bps=500 * 10**6),
        40000,
        500 * 10**6,
        0.002,
        slowdown=10,
    ),
    "nvme": Hardware(
        NamedDisk("d", bus="nvme", iops=100000, bps=2 * 10**9), 100000, 2 * 10**9, 0.001, lacks=_DISCARDS, slowdown=20
    ),
    # Only its users' depth limits it, and these figures are for a depth of 48.
    "no-queue": Hardware(QueuelessDisk("d"), 4800, 125 * MIB, lacks=_FILES + _DISCARDS),
}

_RAID = 'mdadm -q --create -R /dev/md/$name --level={} -n$# --bitmap=none --assume-clean "$@"; top=/dev/md/$name'
_LVM = "vgcreate $name $top; lvcreate -y -n data -l 100%FREE $name; top=/dev/$name/data"
# It has the threads of LUKS, without a cipher that the emulator would take long over.
_CRYPT = (
    'dmsetup create $name-crypt --table "0 $(blockdev --getsz $top) crypt cipher_null-ecb - 0 $top 0 {}"; '
    "top=/dev/mapper/$name-crypt"
)
_LUKS = (
    "echo -n lab >/run/key; cryptsetup -q luksFormat --pbkdf pbkdf2 --pbkdf-force-iterations 1000 $top /run/key; "
    "cryptsetup open --key-file /run/key $top $name; top=/dev/mapper/$name"
)
STACKS = {
    "bare": Stack(":"),
    "lvm": Stack(_LVM, needs=_FILES),
    "dm-crypt": Stack(_CRYPT.format(""), needs=_FILES, lacks=_DISCARDS),
    "unqueued-crypt": Stack(_CRYPT.format("1 no_write_workqueue"), needs=_FILES, lacks=_DISCARDS),
    "luks": Stack(_LUKS, needs=_FILES, lacks=_DISCARDS, slowdown=10),
    "lvm-crypt-raid1": Stack(
        "; ".join([_RAID.format(1), _CRYPT.format(""), _LVM]), 2, needs=_FILES, lacks=_DISCARDS, slowdown=4
    ),
    "dm-thin": Stack(
        "vgcreate $name $1; lvcreate -y -T $name/pool -l 95%FREE -V 11G -n data; top=/dev/$name/data",
        needs=_FILES,
        lacks=_DISCARDS,
    ),
    "raid1": Stack(_RAID.format(1), 2, needs=_FILES),
    "raid5": Stack(_RAID.format(5), 3, needs=_FILES, lacks=_DISCARDS, slowdown=4),
}

FILE_SYSTEMS = {
    "ext4": FileSystem("mkfs.ext4 -q -i 65536 -E lazy_itable_init=0,lazy_journal_init=0,nodiscard"),
    "xfs": FileSystem("mkfs.xfs -qK", needs=_FILES),
    "btrfs": FileSystem("mkfs.btrfs -qK", needs=_FILES),
}


def build(guest: Guest, hardware: Hardware, stack: Stack, file_system: FileSystem) -> tuple[Site, Site]:
    """Return the victim's site and the disturbance's. The disks are not limited yet."""

    def site(name: str, twin_of: str | None = None) -> Site:
        nodes = []
        for number in range(stack.disks):
            shared = twin_of and f"{twin_of}{number}"
            disk = replace(hardware.disk, serial=f"{name}{number}", size=12 * GIB, discards=True, shares_cap_of=shared)
            nodes.append(guest.plug(disk, limited=False))
        script = f"set -e -- {' '.join(nodes)}; name={name} top=$1; {{ {stack.script}; }} >&2"
        top = guest.run(f"{script}; udevadm settle; realpath $top").stdout.strip()
        directory = None if Feature.FILES in hardware.lacks else f"/mnt/{name}"
        if directory:
            guest.run(f"{file_system.mkfs} {top} && mkdir {directory} && mount {top} {directory}")
            leaks.fill(guest, f"{directory}/table", TABLE_MIB)
        disks = tuple(PurePosixPath(node).name for node in nodes)
        return Site(top, directory, disks, hardware.iops, hardware.bps, hardware.think)

    own = site("data")
    return own, site("other", twin_of="data") if hardware.twins else own
