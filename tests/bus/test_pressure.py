"""GetPressure and pressure watches."""

import errno

import pytest
from gi.repository import GLib

from fakehost.client import NAME, SECOND, refused
from fakehost.waiting import wait_for

FILE = "/sys/fs/cgroup/workload.slice/io.pressure"


@pytest.fixture
def sliced(host):
    """Without a disk, whose tuning has a trigger of its own."""
    return host.start()


def stall(host, total, file=FILE):
    some, full = f"avg10=12.50 avg60=3.25 avg300=0.75 total={total}", "avg10=1.00 avg60=0.50 avg300=0.25 total=7"
    host.poke(host.path(file), f"some {some}\nfull {full}")
    host.server.fire_triggers()


def test_figures_are_those_of_the_slice_or_the_host(host, sliced):
    stall(host, 2**40)
    stall(host, 99, "/proc/pressure/memory")
    assert sliced.pressure("workload") == {
        "some-avg10": 12.5,
        "some-avg60": 3.25,
        "some-avg300": 0.75,
        "some-total": 2**40,
        "full-avg10": 1.0,
        "full-avg60": 0.5,
        "full-avg300": 0.25,
        "full-total": 7,
    }
    assert (sliced.pressure("", "memory")["some-total"], sliced.pressure("", "io")["some-total"]) == (99, 0)


def test_bad_requests_are_refused(host, sliced):
    with refused("NoSuchSlice"):
        sliced.pressure("backup")
    with refused("InvalidName"):
        sliced.pressure("../workload")
    for bad in ({"resource": "irq"}, {"kind": "all"}, {"window": 3 * SECOND}, {"threshold": 0}, {"threshold": 2**40}):
        with refused("InvalidArgs"):
            sliced.watch("workload", **bad)
    assert host.server.triggers() == []


def test_only_the_watcher_hears_of_pressure_and_recovery(host, sliced, nobody):
    signals, overheard = nobody.listen(NAME, "PressureChanged"), sliced.listen(NAME, "PressureChanged")
    watch = nobody.watch("workload")
    assert host.server.triggers() == [(FILE, "some 100000 2000000")]

    stall(host, SECOND)
    wait_for(lambda: len(signals()) == 2)
    assert [signal[1:5] for signal in signals()] == [(watch, "workload.slice", "io", above) for above in (True, False)]
    figures = signals()[0][5]
    assert (figures["some-total"], figures["polling"]) == (SECOND, False)
    sliced.state()
    assert overheard() == []


def test_a_watch_polls_if_the_kernel_refuses_a_trigger(host, sliced):
    host.server.faults[FILE] = errno.EPERM
    signals = sliced.listen(NAME, "PressureChanged")
    sliced.watch("workload")
    stall(host, SECOND)
    *_, above, figures = wait_for(signals)[0]
    assert above and figures["polling"]


def test_a_watch_outlasts_its_slice(host, sliced):
    signals = sliced.listen(NAME, "PressureChanged")
    sliced.watch("workload")
    stall(host, SECOND)
    wait_for(signals)

    host.systemctl("StopUnit", "ss", "workload.slice", "fail")
    wait_for(lambda: signals()[-1][5]["gone"])
    assert not signals()[-1][4]
    host.systemctl("StartUnit", "ss", "workload.slice", "fail")
    wait_for(lambda: [path for path, _ in host.server.trigger_requests].count(FILE) == 2)
    stall(host, SECOND)
    wait_for(lambda: signals()[-1][4])


def test_only_its_own_connection_ends_a_watch(host, sliced, nobody):
    watch = nobody.watch("")
    with refused("NoSuchWatch"):
        sliced.manager("UnwatchPressure", "u", watch)
    assert len(host.server.triggers()) == 1
    nobody.manager("UnwatchPressure", "u", watch)
    assert host.server.triggers() == []
    with refused("NoSuchWatch"):
        nobody.manager("UnwatchPressure", "u", watch)


def test_a_users_quota_spans_connections_and_returns_when_one_leaves(host, sliced, nobody):
    first, second = host.connect("daemon"), host.connect("daemon")
    for _ in range(64):
        first.watch("workload")
    with refused("QuotaExceeded"):
        second.watch("workload")
    nobody.watch("system")

    first.close()
    wait_for(lambda: len(host.server.triggers()) == 1)
    second.watch("workload")


def test_only_the_bus_can_say_that_a_watcher_has_left(host, sliced, nobody):
    sliced.watch("workload")
    watcher = sliced.gio.get_unique_name()
    departure = GLib.Variant("(sss)", (watcher, watcher, ""))
    nobody.gio.emit_signal(NAME, "/org/freedesktop/DBus", "org.freedesktop.DBus", "NameOwnerChanged", departure)
    nobody.state()
    assert len(host.server.triggers()) == 1
