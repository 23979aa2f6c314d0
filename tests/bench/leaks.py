"""A service beside a leak, both in system.slice, with no config: under no control, systemd-oomd and sliced."""

from collections.abc import Callable
from statistics import mean, median

from lab import Guest, leaks, product, scene, staged
from lab.loads import CULPRIT, VICTIM, run_load

from . import Rows, judged
from .notebook import kept

NONE, OOMD, SLICED = "no control", "systemd-oomd", "sliced"
WORKING_SET_MIB = 400
FAST, SLOW = 40, 4
SETTLING, WINDOW, LEAK_SECONDS = 30, 20, 90

# What Fedora sets for the whole host.
_OOMD_SETTINGS = {"-.slice": "ManagedOOMSwap=kill", "system.slice": "ManagedOOMMemoryPressure=kill"}


@kept
def _under(guest: Guest, control: str, measure: Callable[..., tuple], *arguments: object) -> tuple:
    if control == SLICED:
        product.enable(guest)
    try:
        return measure(guest, control, *arguments)
    finally:
        staged.clear(guest)
        guest.run("systemctl disable --now sliced; systemctl stop systemd-oomd.{socket,service}; sync", timeout=180)
        guest.run("systemctl revert -- -.slice system.slice" if control == OOMD else "true")


def _start_leak(guest: Guest, control: str, mib_a_second: int) -> None:
    if control == OOMD:
        guest.run("systemctl start systemd-oomd")
        for unit, setting in _OOMD_SETTINGS.items():
            guest.run(f"systemctl set-property --runtime -- {unit} {setting}")
    # As on a real host, it comes back once it has been killed.
    run_load(guest, CULPRIT, f"leak_until $((EPOCHSECONDS + {LEAK_SECONDS})) {mib_a_second}", "Restart=on-failure")


def _served(guest: Guest, control: str, kind: str, swap: str) -> tuple[float, bool, float]:
    """The share of the requests, whether the service lives, and the time of a login as a multiple of the idle one."""
    volume = leaks.start_service(guest, kind, WORKING_SET_MIB)
    leaks.add_swap(guest, swap, volume)
    idle = mean(leaks.login_seconds(guest) for _ in range(3))
    _start_leak(guest, control, FAST)
    # With zram the kernel kills the leak after about 30 s, so a short window would miss or hit that by chance.
    after = 0 if swap == "zram" else SETTLING
    share = leaks.share_served(guest, SETTLING + WINDOW - after, after)
    login = mean(leaks.login_seconds(guest) for _ in range(3)) / idle if swap != "disk" else 0
    return share, guest.run(f"systemctl is-active {VICTIM}", check=False, timeout=300).returncode == 0, login


def _tell(share: float, lives: bool, login: float) -> str:
    return f"{share:.0%}" + ("" if lives else ", killed") + (f", login {login:.1f} times idle" if login else "")


def run(guest: Guest) -> Rows:
    leaks.allow_login(guest)
    for kind in "file", "anonymous":
        for control in NONE, OOMD, SLICED:
            outcome = _under(guest, control, _served, kind, "disk")
            target = judged("90%", outcome[0] >= 0.9) if control == SLICED else ""
            yield f"{kind}, swap on the same disk, {control}", _tell(*outcome), target


def run_other_swap(guest: Guest) -> Rows:
    leaks.allow_login(guest)
    for swap in "none", "zram":
        for kind in "file", "anonymous":
            without, (share, lives, login) = (_under(guest, control, _served, kind, swap) for control in (NONE, SLICED))
            met = lives and share >= without[0] - 0.02 and login <= 3
            figure = f"{_tell(*without)} → {_tell(share, lives, login)}"
            yield f"{kind}, swap: {swap}", figure, judged("it lives, is no worse off, and 3 times idle", met)


def _transactions(guest: Guest, control: str) -> tuple[float, ...]:
    """Beside a process that does the leak's work and frees what it takes, and then beside each leak."""
    volume = leaks.start_database(guest)
    leaks.add_swap(guest, "disk", volume)
    rates = []
    for mib_a_second, head_start in (FAST, 0), (SLOW, 500):
        for load in "churn", "leak":
            run_load(guest, CULPRIT, f"{load} {mib_a_second} {head_start}")
            start = scene.mark(guest, volume, SETTLING if load == "leak" else 5).time
            end = scene.mark(guest, volume, WINDOW).time
            guest.run(f"systemctl stop {CULPRIT}; sleep 3", timeout=300)
            rates.append(scene.rate_and_p99(scene.operations(guest), start, end)[0])
        leaks.warm_database(guest)
    scene.stop_victim(guest)
    return tuple(rates)


def run_database(guest: Guest) -> Rows:
    for control in NONE, SLICED:
        guest.reboot()
        rates = _under(guest, control, _transactions)
        for name, (without, beside) in ("fast", rates[:2]), ("slow", rates[2:]):
            figure = f"{beside / without:.0%} of {without:.0f} a second"
            target = judged("80%", beside >= 0.8 * without) if control == SLICED else ""
            yield f"PostgreSQL beside a {name} leak, {control}", figure, target


def _harmless(guest: Guest, _control: str) -> tuple[float, ...]:
    """The seconds of each job, and the kills. An idle service holds 40% of the RAM, so that memory is short."""
    volume = leaks.start_service(guest, "file", WORKING_SET_MIB, idle=True, bps=80 << 20)
    leaks.add_swap(guest, "disk", volume)
    # Whoever has just written the files would count as a user of the disk.
    guest.run("sleep 10")
    kills = "grep oom_kill /proc/vmstat | cut -d' ' -f2"
    before = int(guest.run(kills).stdout)
    seconds = [leaks.time_job(guest, volume, name) for name in leaks.HARMLESS_JOBS]
    return *seconds, int(guest.run(kills).stdout) - before


def run_harmless(guest: Guest) -> Rows:
    runs = [[_under(guest, control, _harmless) for control in (NONE, SLICED)] for _ in range(3)]
    for index, name in enumerate(leaks.HARMLESS_JOBS):
        without, with_sliced = (median(pair[side][index] for pair in runs) for side in (0, 1))
        yield name, f"{without:.1f} s → {with_sliced:.1f} s", judged("5% more", with_sliced <= 1.05 * without)
    without, with_sliced = (sum(pair[side][-1] for pair in runs) for side in (0, 1))
    yield "OOM kills", f"{without} → {with_sliced}", judged("no more", with_sliced <= without)
