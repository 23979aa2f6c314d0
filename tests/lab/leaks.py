"""A service with a working set, and the kinds of swap."""

from .disks import GIB, MIB, CappedDisk
from .guest import Guest
from .loads import VICTIM, run_load
from .users import Volume

# A swap file goes in the directory $data. btrfs takes none that is copied on write.
SWAP_SCRIPTS = {
    "disk": """touch $data/swap; [[ $(stat -fc %T $data) != btrfs ]] || chattr +C $data/swap
        fallocate -l 6G $data/swap; chmod 600 $data/swap; mkswap $data/swap; swapon $data/swap""",
    "zram": """modprobe zram; [[ $(</sys/block/zram0/disksize) != 0 ]] || echo 1G >/sys/block/zram0/disksize
        mkswap /dev/zram0; swapon /dev/zram0""",
}


def uncapped_volume(guest: Guest) -> Volume:
    """It gets its caps with Guest.limit_disks()."""
    disk = CappedDisk("data", iops=1000, bps=40 * MIB, size=12 * GIB)
    node = guest.plug(disk, limited=False)
    return Volume(node, guest.mount(node), disk)


def fill(guest: Guest, path: str, mib: int) -> None:
    guest.run(f"dd if=/dev/zero of={path} bs=1M count={mib} oflag=direct", timeout=180)


def start_server(guest: Guest, load: str, *properties: str) -> None:
    run_load(guest, VICTIM, load, *properties)
    guest.wait_for("test -s /run/served", timeout=120)


def start_service(guest: Guest, mib: int, *properties: str) -> Volume:
    """Its working set is a file."""
    volume = uncapped_volume(guest)
    fill(guest, f"{volume.directory}/set", mib)
    start_server(guest, f"serve {volume.directory}/set", *properties)
    guest.limit_disks()
    return volume


def add_swap(guest: Guest, kind: str, volume: Volume) -> None:
    guest.run(f"set -e; data={volume.directory}\n{SWAP_SCRIPTS[kind]}", timeout=120)


def allow_login(guest: Guest) -> None:
    guest.run("ssh-keygen -qt ed25519 -N '' -f ~/.ssh/id_ed25519; cp ~/.ssh/id_ed25519.pub ~/.ssh/authorized_keys")
