"""Jobs that yield, protected services, capped containers, and a thousand units that come and go."""

from dataclasses import replace
from pathlib import PurePosixPath

from lab import CappedDisk, Disk, Guest, NamedDisk, SeekingDisk, fio, product, runtimes, users, writes, yielding
from lab.disks import MIB
from lab.users import Volume

from . import Rows, judged, tools
from .notebook import kept

# With each, whether it gets its true model as a fixed ceiling.
DISKS = (
    (CappedDisk("capped"), False),
    (CappedDisk("capped-fixed"), True),
    (NamedDisk("nvme", bus="nvme", iops=1000, bps=40 * MIB), False),
    (SeekingDisk("seeking"), False),
)
CHURN_SECONDS = 30


def _disk_iops(guest: Guest, node: str) -> float:
    start, end = users.mark(guest, Volume(node), 4), users.mark(guest, Volume(node), 6)
    return (end.requests - start.requests) / (end.time - start.time)


@kept
def _yielding(guest: Guest, disk: Disk, fixed: bool) -> Rows:
    node = guest.plug(disk)
    if fixed:
        product.configure(guest, product.true_section(disk))
    whole = fio.alone(guest, node, seconds=6).iops

    yielding.start(guest, "slicectl run", node)
    share = _disk_iops(guest, node) / whole
    yielding.stop(guest)
    yield f"{disk.serial}: slicectl run, alone", f"{share:.0%} of {whole:.0f} IOPS", judged("95%", share >= 0.95)

    for launcher in yielding.LAUNCHERS:
        share = yielding.normal_iops_beside(guest, launcher, node) / whole
        yield f"{disk.serial}: a normal job beside {launcher}", f"{share:.0%}", judged("85%", share >= 0.85)
    guest.unplug(disk)


def run_yielding(guest: Guest) -> Rows:
    """Shares are of what a normal job gets alone under the same config."""
    product.enable(guest)
    for disk, fixed in DISKS:
        yield from _yielding(guest, disk, fixed)


@kept
def _protected(guest: Guest, disk: Disk) -> Rows:
    node = guest.plug(disk)
    service = fio.Job("service", node, depth=16)
    whole = fio.run(guest, [service], 6)["service"].iops
    for slice in "system.slice", "user.slice":
        fio.start(guest, fio.hog(node, slice))
        before = fio.run(guest, [service], 8, 8)["service"].iops / whole
        guest.run("slicectl protect --runtime --force 'fio*-service.service'")
        after = fio.run(guest, [service], 8, 8)["service"].iops / whole
        guest.run("slicectl unprotect 'fio*-service.service'; systemctl stop test-hog")
        yield f"{disk.serial}: a busy service beside a flood in {slice}", f"{before:.0%} → {after:.0%}", ""
    guest.unplug(disk)


def run_protect(guest: Guest) -> Rows:
    """The service wants the whole disk, with a quarter of the flood's queue."""
    product.enable(guest)
    for disk in CappedDisk("capped"), SeekingDisk("seeking"):
        yield from _protected(guest, disk)


@kept
def _capped(guest: Guest, runtime: str, file_system: str) -> Rows:
    disk = replace(DISKS[0][0], serial=f"{runtime}-{file_system}")
    directory = guest.mount(node := guest.plug(disk), file_system=file_system)
    guest.run(f"slicectl set --runtime --force container:writer IOWriteBandwidthMax='{directory} 10M'")
    command = f"{runtimes.IMAGE} dd if=/dev/zero of=/data/file bs=1M count=3000"
    guest.run(f"{runtimes.RUN[runtime]} -d --name=writer -v {directory}:/data {command}", timeout=120)
    rate = writes.device_rate(guest, node, 40) / 1e6
    guest.run(f"slicectl reset container:writer; {runtime} kill writer; {runtime} rm -f writer", timeout=180)
    guest.run(f"rm {PurePosixPath(directory, 'file')}; umount {directory}", timeout=180)
    guest.unplug(disk)
    target = judged("9 to 11", 9 <= rate <= 11)
    yield f"{runtime}, {file_system}: buffered writes under a cap of 10M", f"{rate:.2f} MB/s", target


def run_containers(guest: Guest) -> Rows:
    product.enable(guest)
    runtimes.start_docker(guest)
    for runtime in runtimes.RUN:
        runtimes.import_image(guest, runtime)
        for file_system in "ext4", "xfs":
            yield from _capped(guest, runtime, file_system)


def run_churn(guest: Guest) -> Rows:
    """The guest's clock has to count instructions, or its systemd could not start ten units a second."""
    guest.write(f"{product.DROP_INS}/many.conf", "[Unit many-*.scope]\nIOWeight=7\nMemoryMax=200M\n")
    product.enable(guest)
    figures = []
    for count in 100, 1000:
        rate, share, median, worst = map(float, tools.script(guest, "churn", f"{count} {CHURN_SECONDS}", 7200).split())
        memory = tools.status_field(guest, "sliced", "RssAnon")
        figures.append(share / rate)
        text = f"{rate:.1f} a second; {share * 1000 / rate:.1f} million instructions each; {memory} KiB"
        yield f"{count} units: replacements, the daemon's work, its private memory", text, ""
        text = f"median {median * 1000:.0f} ms, at worst {worst * 1000:.0f} ms"
        yield f"{count} units: from a start to its values", text, judged("2 s", worst <= 2)
    growth = figures[1] / figures[0]
    yield "The work for one replacement, with ten times the units", f"{growth:.2f} times", judged("1.5", growth <= 1.5)
