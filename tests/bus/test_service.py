"""What the daemon tells its service manager."""

import socket

import pytest

from fakehost.waiting import PATIENCE, wait_for


@pytest.fixture
def notifications(host):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(str(host.root / "notify"))
        listener.settimeout(PATIENCE)
        yield listener


def read_until(listener, last):
    messages = []
    while last not in messages:
        messages.append(listener.recv(4096).decode())
    return messages


def test_ready_comes_once_the_policy_is_in_force(host, disk, notifications):
    host.product.start_daemon(NOTIFY_SOCKET=notifications.getsockname())
    assert "STATUS=active" in read_until(notifications, "READY=1")
    assert (host.weight("workload.slice"), disk.iocost) == (500, True)

    host.connect().set_disk("sda", {"Scheduler": "cfq"})
    read_until(notifications, "STATUS=degraded: disk-failed")


def test_the_tick_feeds_the_watchdog_and_finds_what_no_event_reports(host, disk, notifications):
    sliced = host.start(NOTIFY_SOCKET=notifications.getsockname(), WATCHDOG_USEC="1000000")
    read_until(notifications, "WATCHDOG=1")

    disk.vanish()
    host.poke(host.path("/proc/meminfo"), f"MemTotal: {16 << 20} kB")
    wait_for(lambda: int(host.value("workload.slice", "memory.low")) == 12 << 30)
    wait_for(lambda: not sliced.disks())
