"""The OOM killer's victim, the switch that ends leaks, and forecasts. tests/unit has the decisions."""

import base64
import signal
import time
from contextlib import suppress

import pytest
from gi.repository import GLib

from fakehost import kernel
from fakehost.client import NAME, SECOND
from fakehost.loads import running_service
from fakehost.waiting import wait_for

PIDS = {"db.service": 50, "leak.service": 60}


class Memory:
    """A database holds half of the RAM, and a leak may take the rest."""

    def __init__(self, host):
        self.host, self.units, self.start = host, {}, None
        for name, pid in PIDS.items():
            host.add_service(name)
            host.systemctl("StartUnit", "ss", name, "replace")
            self.units[name] = running_service(host, name, cgroup_procs=f"{pid}\n{pid + 1}")
            host.write(f"/proc/{pid}/oom_score_adj", "0\n")
            host.write(f"/proc/{pid + 1}/oom_score_adj", "-900\n")
        self._hold("db.service", kernel.RAM // 2)
        self.set_leak(0.02)

    def _hold(self, name, size):
        # It may have been killed.
        with suppress(FileNotFoundError):
            kernel.store(self.units[name] / "memory.stat", f"inactive_anon {size}")
            kernel.store(self.units[name] / "memory.current", str(size))

    def set_leak(self, share):
        self._hold("leak.service", int(share * kernel.RAM))
        sizes = f"MemTotal: {kernel.RAM >> 10} kB\nMemAvailable: {int((0.5 - share) * kernel.RAM) >> 10} kB"
        kernel.store(self.host.root / "proc/meminfo", sizes)

    def score(self, pid):
        return int(kernel.read(self.host.root / f"proc/{pid}/oom_score_adj"))

    def leak_until(self, condition, what):
        self.start = self.start or time.monotonic()
        wait_for(lambda: condition() or self.set_leak(min(0.02 + (time.monotonic() - self.start) / 20, 0.499)), what)


@pytest.fixture
def memory(host):
    return Memory(host)


def await_raised(memory):
    memory.leak_until(lambda: memory.score(60) > 0, "a raised score")
    assert [memory.score(pid) for pid in (50, 51, 61)] == [0, -900, -900]


@pytest.mark.parametrize("end", ["shrinks", "key", "release", signal.SIGTERM, signal.SIGKILL])
def test_the_leak_is_the_victim_until_that_ends(host, memory, end):
    sliced = host.start()
    await_raised(memory)
    # A child has moved to another cgroup.
    host.write("/proc/70/oom_score_adj", f"{memory.score(60)}\n")

    if end == "shrinks":
        memory.set_leak(0.02)
    elif end == "key":
        sliced.set("leak.service", {"AutoProtect": "no"})
    elif end == "release":
        host.slicectl("release")
    else:
        host.stop(end)
        host.product.run("sliced", "--lift-ceilings")
    wait_for(lambda: memory.score(60) == memory.score(70) == 0, "the old scores")
    assert memory.score(61) == -900 and not host.systemd.calls("KillUnit")


def test_the_switch_ends_a_leak_before_the_memory_is_gone(host, memory, nobody):
    host.configure("[Slice -]\nOnPressure=kill\n")
    sliced = host.start()
    warnings = nobody.listen(NAME, "KillImminent")
    await_raised(memory)
    assert not host.systemd.calls("KillUnit")
    memory.leak_until(lambda: host.systemd.calls("KillUnit"), "the kill")
    (incident,) = wait_for(lambda: sliced.manager("ListIncidents"), "its record")
    assert (incident["action"], incident["culprit"], incident["victim"]) == ("killed", "leak.service", "db.service")
    assert wait_for(warnings, "the signal")[0][1:] == ("leak.service", "/system.slice/leak.service", 0)
    assert memory.units["db.service"].exists() and not memory.units["leak.service"].exists()


def test_a_slow_leak_is_announced_from_the_stored_history(host, memory):
    now, hour = time.monotonic(), 3600
    times = [now - hours * hour for hours in range(21, 0, -1)]
    held = [(at, size := 0.02 * kernel.RAM * (22 + (at - now) / hour), size) for at in times]
    room = [(at, kernel.RAM / 2 - size, 0) for at, size, _ in held]
    leak = b"/system.slice/leak.service\0", memory.units["leak.service"].stat().st_ino, times[0], held
    stored = GLib.Variant("(a(ddd)a(aytda(ddd)))", (room, [leak])).get_data_as_bytes().get_data()
    host.write("/run/sliced/growth", base64.b64encode(stored).decode())
    memory.set_leak(0.44)

    # The second daemon has only what the first has stored.
    for count in 1, 2:
        sliced = host.start()
        incident = wait_for(lambda: sliced.manager("ListIncidents")[count - 1 :], "the warning")[0]  # noqa: B023
        assert (incident["cause"], incident["culprit"]) == ("memory-forecast", "leak.service")
        assert incident["exhaustion"] / SECOND - time.time() == pytest.approx(3 * hour, rel=0.05)
        assert incident["rate"] * hour == pytest.approx(0.02 * kernel.RAM, rel=0.05)
        assert "an hour since" in host.slicectl("incidents").stdout
        assert 'sliced_memory_exhaustion_timestamp_seconds{unit="leak.service"}' in host.slicectl("metrics").stdout
        host.stop()
