"""What the daemon costs, beside systemd's own programs."""

import time
from statistics import median

from lab import Guest, product

from . import Rows, judged, tools
from .notebook import kept

IDLE_SECONDS = 320
REPEATS = 5
MODEL = "rbps=9000000 rseqiops=900 rrandiops=900 wbps=9000000 wseqiops=900 wrandiops=900"
HWDB = f"""block:*:name:scsi_debug*:fwrev:*:
  IOCOST_SOLUTIONS=naive
  IOCOST_MODEL_NAIVE={MODEL}
  IOCOST_QOS_NAIVE=rpct=0.00 rlat=5000 wpct=0.00 wlat=5000 min=75.00 max=100.00
"""
SLEEPS = "voluntary_ctxt_switches"


def _seconds(guest: Guest, command: str) -> float:
    return float(guest.run(f"TIMEFORMAT=%R; time {{ {command}; }} >/dev/null", timeout=1800).stderr.split()[-1])


def _microseconds(guest: Guest, kind: str, count: int) -> int:
    return int(guest.run(f"client {kind} {count}", timeout=600).stdout)


@kept
def _idle(guest: Guest) -> Rows:
    guest.run("systemctl start systemd-oomd; sleep 10")
    units = "sliced", "systemd-oomd"
    before = [tools.status_field(guest, unit, SLEEPS) for unit in units]
    time.sleep(IDLE_SECONDS)
    ours, theirs = (
        (tools.status_field(guest, unit, SLEEPS) - then) * 60 / IDLE_SECONDS
        for unit, then in zip(units, before, strict=True)
    )
    yield "wake-ups a minute", f"{ours:.1f}; systemd-oomd {theirs:.0f}", judged("2", ours <= 2)

    ours, theirs = (tools.status_field(guest, unit, "VmRSS") * 1024 / 1e6 for unit in units)
    private = tools.status_field(guest, "sliced", "RssAnon") * 1024 / 1e6
    figure = f"{ours:.2f} MB, {private:.2f} of them private; systemd-oomd {theirs:.2f} MB"
    yield "resident memory", figure, judged("less", ours < theirs)
    guest.run("systemctl stop systemd-oomd.socket systemd-oomd")


@kept
def _calls(guest: Guest) -> Rows:
    runs = [(_microseconds(guest, "ping", 500), _microseconds(guest, "pressure", 500)) for _ in range(REPEATS)]
    ping, pressure = map(median, zip(*runs, strict=True))
    yield "GetPressure", f"{pressure} µs; Peer.Ping {ping} µs", judged("2 times", pressure <= 2 * ping)

    guest.run("systemctl start plain.slice")
    loop = "for n in {{11..20}}; do {} IOWeight=$n; done"
    commands = "systemctl set-property --runtime plain.slice", "slicectl set --runtime timed"
    runs = [
        (_microseconds(guest, "set", 30) / 1000, *(_seconds(guest, loop.format(c)) * 100 for c in commands))
        for _ in range(REPEATS)
    ]
    call, systemctl, slicectl = map(median, zip(*runs, strict=True))
    figure = f"{call:.0f} ms, and {slicectl:.0f} ms through slicectl; systemctl {systemctl:.0f} ms"
    yield "SetSlicePolicy", figure, judged("no slower", call <= systemctl)


@kept
def _hotplug(guest: Guest) -> Rows:
    has_peer = guest.run("test -x /usr/lib/udev/iocost", check=False).returncode == 0
    product.install_hwdb(guest, HWDB)
    guest.run("modprobe scsi_debug add_host=0 dev_size_mb=8 delay=0")
    mask = "/etc/udev/rules.d/90-iocost.rules"
    guest.run(f"ln -s /dev/null {mask}; udevadm control --reload")
    ours = int(tools.script(guest, "plug", "15"))
    guest.run(f"rm {mask}; udevadm control --reload; systemctl stop sliced")
    if has_peer:
        theirs = int(tools.script(guest, "plug", "15"))
        yield (
            "from a disk's event to IOCost",
            f"{ours} ms; systemd's iocost {theirs} ms",
            judged("no slower", ours <= theirs),
        )
    else:
        yield "from a disk's event to IOCost", f"{ours} ms", ""
    guest.run("systemctl start sliced")


def run(guest: Guest) -> Rows:
    tools.install_client(guest)
    product.enable(guest)
    score = float(guest.run("systemd-analyze security sliced | tail -1").stdout.split(": ")[1].split()[0])
    yield "systemd-analyze security", str(score), judged("1.8", score <= 1.8)
    for part in _idle, _calls, _hotplug:
        yield from part(guest)


def _until_quiet(guest: Guest, name: str, command: str) -> dict[str, float]:
    """The command returns after 15 s at most, so this waits until the daemon and systemd have both rested for a second.

    The CPU time is that of the service's cgroup, which includes the daemon's workers.
    """
    counters = f"{product.CGROUP}/hostcritical.slice/sliced.service/cpu.stat"
    script = f"""used() {{ read _ usec <{counters}; echo ${{usec:-0}}; }}
        ticks() {{ read -a stat </proc/1/stat; echo $((stat[13] + stat[14])); }}
        before=$(used); began=$EPOCHREALTIME; {command} >&2 || exit
        until now="$(used) $(ticks)"; [[ $now == "$last" ]]; do last=$now; ended=$EPOCHREALTIME; sleep 1; done
        echo $began $ended $(($(used) - before))"""
    began, ended, usec = map(float, guest.run(script, timeout=1800).stdout.split())
    return {f"{name}, s": ended - began, f"{name}, the daemon's CPU s": usec / 1e6}


def _footprint(guest: Guest) -> dict[str, float]:
    """With every value new to the kernel, then with nothing to do."""
    return {
        **_until_quiet(guest, "start", "systemctl start sliced"),
        **_until_quiet(guest, "reload", "slicectl reload"),
        "private memory, KiB": tools.status_field(guest, "sliced", "RssAnon"),
        "one change, ms": _microseconds(guest, "set", 50) / 1000,
    }


def _compare(name: str, small: dict[str, float], large: dict[str, float]) -> Rows:
    for key in small:
        # A quarter more than the ideal, for the emulator's noise.
        target, factor = ("no growth", 1.25) if key.startswith("one") else ("linear", 12.5)
        yield f"{name}: {key}", f"{small[key]:.4g}; {large[key]:.4g}", judged(target, large[key] <= factor * small[key])


def _start_afresh(guest: Guest) -> None:
    """Quicker than stopping a thousand slices."""
    guest.run("sync")
    guest.cut_power()


@kept
def _with_slices(guest: Guest, count: int) -> dict[str, float]:
    guest.write(f"{product.DROP_INS}/many.conf", "".join(f"[Slice many{n}]\nIOWeight=7\n" for n in range(count)))
    figures = _footprint(guest)
    if guest.run(f"cat {product.CGROUP}/many*/io.weight").stdout.count("default 7") != count:
        raise RuntimeError("some slices have no weight")
    _start_afresh(guest)
    return figures


@kept
def _with_disks(guest: Guest, count: int) -> dict[str, float]:
    guest.write(f"{product.DROP_INS}/many.conf", "[Disk null]\nMatchPath=nullb*\n")
    guest.run(f"modprobe null_blk nr_devices={count} gb=1 hw_queue_depth=8; udevadm settle", timeout=900)
    figures = _footprint(guest)
    if product.cgroup_file(guest, "io.cost.qos").count("enable=1") != count + 1:
        raise RuntimeError("some disks have no IOCost")
    _start_afresh(guest)
    return figures


def run_scale(guest: Guest) -> Rows:
    """The service is not enabled, so each boot starts from nothing."""
    tools.install_client(guest)
    yield from _compare("100; 1,000 slices", _with_slices(guest, 100), _with_slices(guest, 1000))
    yield from _compare("25; 250 disks", _with_disks(guest, 25), _with_disks(guest, 250))
