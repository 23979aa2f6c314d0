"""The ways of giving a job the lowest priority, and what an equal normal job gets beside it."""

import shlex

from . import fio
from .guest import Guest

_SERVICE = "systemd-run -q --collect --unit=test-low -p KillSignal=SIGKILL"
# The shell stays, as cron or a login does, so the cgroup has threads of both classes.
_IN_A_SHELL = "sh -c '\"$@\"; true' sh"
LAUNCHERS = {
    "slicectl run": f"{_SERVICE} slicectl run --",
    "slicectl run in a script": f"{_SERVICE} {_IN_A_SHELL} slicectl run --",
    "slicectl run in a scope": f"{_SERVICE} slicectl run -p MemoryMax=500M --",
    "slicectl run by a user": f"{_SERVICE} --uid=alice --slice=user-1000 -p SupplementaryGroups=disk slicectl run --",
    "IOSchedulingClass=idle": f"{_SERVICE} -p IOSchedulingClass=idle",
    "IOSchedulingClass=idle in another slice": f"{_SERVICE} -p IOSchedulingClass=idle --slice=machine",
    "ionice -c3": f"{_SERVICE} {_IN_A_SHELL} ionice -c3",
}


def start(guest: Guest, launcher: str, node: str) -> None:
    guest.run(f"{LAUNCHERS[launcher]} {shlex.join(fio.command(fio.hog(node, name='low'), 600))}")


def stop(guest: Guest) -> None:
    units = "'test-low*' 'background-*.scope'"
    # A unit that ends by itself, after systemctl has expanded the patterns, makes the stop fail.
    guest.run(f"systemctl kill --signal=KILL 'background-*.scope'; systemctl stop {units}", check=False)
    guest.wait_for(f"! systemctl is-active {units}")


def normal_iops_beside(guest: Guest, launcher: str, node: str, seconds: int = 10, ramp: int = 8) -> float:
    """The low job is at work first."""
    start(guest, launcher, node)
    try:
        guest.run("sleep 3")
        return fio.alone(guest, node, seconds=seconds, ramp=ramp).iops
    finally:
        stop(guest)
