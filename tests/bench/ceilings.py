"""What a ceiling costs, and how it follows a change: lone jobs, two hogs, and a volume that is resized."""

from dataclasses import replace

from lab import CappedDisk, Guest, SeekingDisk, fio, product, users
from lab.users import Mark, Volume

from . import Rows, judged
from .notebook import kept

SIZES = "4k", "40k", "1M"
CGROUPS = 500

# Each has used the disk once, so that the daemon has as much to read as it would for real services.
_MAKE_CGROUPS = f"""
import mmap, os, sys
disk, page = os.open(sys.argv[1], os.O_RDONLY | os.O_DIRECT), mmap.mmap(-1, 4096)
for number in range({CGROUPS}):
    os.mkdir(group := f"{product.CGROUP}/system.slice/idle-{{number}}.service")
    with open(f"{{group}}/cgroup.procs", "w") as members:
        members.write("0")
    os.preadv(disk, [page], 0)
"""


@kept
def _lone_jobs(guest: Guest, disk: CappedDisk | SeekingDisk) -> Rows:
    node = guest.plug(disk)

    def rates(section: str) -> list[float]:
        product.configure(guest, section)
        jobs = (replace(fio.hog(node), block_size=size, depth=16) for size in SIZES)
        return [fio.run(guest, [job], seconds=3, ramp=1)["hog"].bps for job in jobs]

    raw = rates(f"[Disk off]\nMatchSerial={disk.serial}\nManage=no\n")
    for name, section in ("default", ""), ("calibrated", product.true_section(disk) + "AutoTune=yes\n"):
        shares = [rate / whole for rate, whole in zip(rates(section), raw, strict=True)]
        text = ", ".join(f"{share:.0%} at {size}" for share, size in zip(shares, SIZES, strict=True))
        yield f"A lone job; {disk.serial}, {name}", text, judged("95%", min(shares) >= 0.95)
    product.configure(guest, "")
    guest.unplug(disk)


@kept
def _two_hogs(guest: Guest, disk: CappedDisk | SeekingDisk) -> Rows:
    """Both wait for asynchronous I/O, which causes no pressure, and the favoured one has the shorter queue."""
    node = guest.plug(disk)
    guest.run("sleep 12")
    fio.start(guest, fio.Job("high", node, depth=16, properties=["IOWeight=300"]))
    fio.start(guest, fio.Job("low", node, properties=["IOWeight=100"]))
    files = " ".join(f"{product.CGROUP}/system.slice/test-{name}.service/io.stat" for name in ("high", "low"))
    count = f"grep -hoP '{product.device_number(guest, node)} .*?rios=\\K[0-9]+' {files}"
    counts = list(map(int, guest.run(f"sleep 10; {count}; sleep 10; {count}").stdout.split()))
    guest.run("systemctl stop test-high test-low")
    guest.unplug(disk)

    ratio = (counts[2] - counts[0]) / (counts[3] - counts[1])
    yield f"Two hogs at 3:1; {disk.serial}", f"{ratio:.2f}:1", judged("within 5%", abs(ratio / 3 - 1) <= 0.05)


def _share_in_use(disk: CappedDisk, span: tuple[Mark, Mark]) -> float:
    start, end = span
    return max((end.requests - start.requests) / disk.iops, (end.bytes - start.bytes) / disk.bps) / (
        end.time - start.time
    )


@kept
def _changes(guest: Guest) -> Rows:
    disk = CappedDisk("resized")
    volume = Volume(node := guest.plug(disk), guest.mount(node, file_system="xfs"), disk)
    users.start_victim(guest, "committer", volume)
    alone = users.mark(guest, volume), users.mark(guest, volume, 5)
    users.start_flood(guest, "writer", volume)
    guest.run("sleep 15")

    for name, factor in ("halved", 0.5), ("then tripled", 3):
        guest.set_cap(disk, round(disk.iops * factor), round(disk.bps * factor))
        span = users.mark(guest, volume, 30), users.mark(guest, volume, 20)
        done = users.operations(guest)
        (rate, p99), (best, best_p99) = (users.rate_and_p99(done, a.time, b.time) for a, b in (span, alone))
        in_use = _share_in_use(disk, span)
        text = f"{rate / best:.0%} of its commits alone, p99 {p99 * 1000:.0f} ms for {best_p99 * 1000:.0f}"
        text += f"; {in_use:.0%} in use"
        yield f"The cap is {name}", text, judged("90%; 80% in use", rate >= 0.9 * best and in_use >= 0.8)

    users.stop_victim(guest)
    in_use = _share_in_use(disk, (users.mark(guest, volume, 35), users.mark(guest, volume, 5)))
    yield "The flood, 35 to 40 s after the victim has left", f"{in_use:.0%}", judged("95%", in_use >= 0.95)
    users.stop_flood(guest, volume)


def run(guest: Guest) -> Rows:
    product.enable(guest)
    for disk in CappedDisk("capped"), SeekingDisk("seeking"):
        yield from _lone_jobs(guest, disk)
        yield from _two_hogs(guest, replace(disk, serial=f"{disk.serial}-new"))
    yield from _changes(guest)


def run_cost(guest: Guest) -> Rows:
    """The guest's clock has to count instructions, one a nanosecond. CPU time is then what a slow real core needs."""
    product.enable(guest)
    # The guest's clock falls behind while it computes, which makes the disk look faster. So it gets little to do.
    volume = Volume(guest.plug(CappedDisk("volume", iops=300)))
    guest.run(f"python3 - {volume.node}", input=_MAKE_CGROUPS, timeout=300)
    users.start_victim(guest, "reader", volume)
    guest.run("sleep 8", timeout=300)
    users.start_flood(guest, "random", volume)
    guest.wait_for(f"slicectl disks {volume.node} | grep holding", timeout=120)

    usage = f"echo $EPOCHREALTIME $(grep usage_usec {product.CGROUP}/*/sliced.service/cpu.stat)"
    start, _, before, end, _, after = guest.run(f"sleep 8; {usage}; sleep 40; {usage}", timeout=600).stdout.split()
    share = (int(after) - int(before)) / 1e6 / (float(end) - float(start))
    held = product.disk_report(guest, volume.node)["Activity"] == "holding"
    text = f"{share * 1000:.1f} million instructions a second, with the kernel's and its workers'"
    yield f"Holding a flood, with {CGROUPS} more cgroups", text, judged("10 million", held and share <= 0.01)
