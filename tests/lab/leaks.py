"""Services with a working set, the kinds of swap, and jobs that need much memory without leaking it."""

from . import scene
from .disks import GIB, MIB, CappedDisk
from .guest import Guest
from .loads import VICTIM, run_load
from .scene import Volume

_LOGIN = "ssh -o StrictHostKeyChecking=no -o LogLevel=error localhost true"
_PSQL = "runuser -u postgres -- psql -p 5440"

HARMLESS_JOBS = {
    "A database warms its cache": "python3 /run/loads.py warm {directory}/table 300",
    "A large copy": "sh -c 'cp {directory}/table {directory}/copy; cat {directory}/table >>{directory}/copy; sync'",
    "A compile": "python3 /run/loads.py build 350",
}


def uncapped_volume(guest: Guest) -> Volume:
    """It gets its caps once the service is warm."""
    disk = CappedDisk("data", iops=0, bps=0, size=12 * GIB)
    node = guest.plug(disk)
    return Volume(node, guest.mount(node), disk)


def fill(guest: Guest, path: str, mib: int) -> None:
    guest.run(f"dd if=/dev/zero of={path} bs=1M count={mib} oflag=direct", timeout=180)


def start_service(
    guest: Guest, kind: str, mib: int, *properties: str, idle: bool = False, bps: int = 40 * MIB
) -> Volume:
    """Its working set is a "file" or "anonymous". An idle one touches it only once."""
    volume = uncapped_volume(guest)
    if kind == "file":
        fill(guest, f"{volume.directory}/set", mib)
    if idle:
        fill(guest, f"{volume.directory}/table", 450)
    load = f"serve {volume.directory}/set" if kind == "file" else f"serve_anonymous {mib}"
    run_load(guest, VICTIM, load, *properties)
    guest.wait_for("test -s /run/served", timeout=120)
    if idle:
        guest.run(f"systemctl kill --signal=STOP {VICTIM}")
    guest.set_cap(volume.disk, iops=1000, bps=bps)
    return volume


def start_database(guest: Guest) -> Volume:
    """PostgreSQL with 300 MiB of data, under pgbench."""
    volume = uncapped_volume(guest)
    scene.start_database(guest, volume, scale=20)
    warm_database(guest)
    guest.set_cap(volume.disk, iops=1000, bps=40 * MIB)
    return volume


def warm_database(guest: Guest) -> None:
    warm = "select pg_prewarm('pgbench_accounts', 'read'), pg_prewarm('pgbench_accounts_pkey', 'read')"
    guest.run(f'{_PSQL} -c "create extension if not exists pg_prewarm" -c "{warm}" -c "{warm}"', timeout=300)


def add_swap(guest: Guest, kind: str, volume: Volume) -> None:
    """The kinds are "disk", "zram" and "none"."""
    file = f"{volume.directory}/swap"
    if kind == "disk":
        guest.run(f"fallocate -l 6G {file} && chmod 600 {file} && mkswap {file} && swapon {file}", timeout=120)
    elif kind == "zram":
        guest.run("modprobe zram; [[ $(</sys/block/zram0/disksize) != 0 ]] || echo 1G >/sys/block/zram0/disksize")
        guest.run("mkswap /dev/zram0 && swapon /dev/zram0")


def share_served(guest: Guest, seconds: int, after: int = 0) -> float:
    """The service logs when it has served each request, so a stalled observer does not spoil the figure."""
    start = float(guest.run(f"echo $EPOCHREALTIME; sleep {after + seconds}", timeout=900).stdout) + after
    count = f"awk '$1 >= {start:.3f} && $1 < {start + seconds:.3f}' /run/served | wc -l"
    return int(guest.run(count, timeout=300).stdout) / seconds / 100


def allow_login(guest: Guest) -> None:
    guest.run("ssh-keygen -qt ed25519 -N '' -f ~/.ssh/id_ed25519; cp ~/.ssh/id_ed25519.pub ~/.ssh/authorized_keys")


def _seconds(guest: Guest, command: str) -> float:
    return float(guest.run(f"TIMEFORMAT=%R; time {command}", timeout=600).stderr.split()[-1])


def login_seconds(guest: Guest) -> float:
    return _seconds(guest, _LOGIN)


def time_job(guest: Guest, volume: Volume, name: str) -> float:
    return _seconds(guest, f"systemd-run -q --wait --collect {HARMLESS_JOBS[name].format(directory=volume.directory)}")
