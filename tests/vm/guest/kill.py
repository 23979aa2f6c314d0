"""Kills sliced at random moments during changes, and checks what each restart finds. Usage: COUNT DISK"""

import os
import random
import sys
import threading
import time
from pathlib import Path

import dbus

NAME = "org.sliced.Sliced1"
CGROUP = Path("/sys/fs/cgroup")
count, disk = int(sys.argv[1]), sys.argv[2]
bus = dbus.SystemBus()


def call(method, subject, settings):
    arguments = subject, settings, {"persistent": True}
    bus.call_blocking(NAME, "/org/sliced/Sliced1", f"{NAME}.Manager", method, "sa{sv}a{sv}", arguments, 120)


def set_slice(n):
    call("SetSlicePolicy", "victim", {"IOWeight": str(n), "CPUWeight": str(n), "IOReadIOPSMax": f"{disk} {n}"})


def slice_values():
    def read(name):
        return (CGROUP / "victim.slice" / name).read_text()

    return {
        int(read("io.weight").split()[1]),
        int(read("cpu.weight")),
        int(read("io.max").split("riops=")[1].split()[0]),
    }


def set_disk(n):
    call("SetDiskPolicy", disk, {"CostModel": f"rbps=9M rseqiops={n} rrandiops={n} wbps=9M wseqiops={n} wrandiops={n}"})


def disk_values():
    (line,) = (line for line in (CGROUP / "io.cost.model").read_text().splitlines() if "rbps=9000000 " in line)
    return {int(word.split("=")[1]) for word in line.split() if "iops" in word}


def daemon(other_than=None):
    while True:
        try:
            pid = int(
                bus.call_blocking(
                    dbus.BUS_DAEMON_NAME,
                    dbus.BUS_DAEMON_PATH,
                    dbus.BUS_DAEMON_IFACE,
                    "GetConnectionUnixProcessID",
                    "s",
                    [NAME],
                )
            )
            if pid != other_than:
                return pid
        except dbus.DBusException:
            pass
        time.sleep(0.05)


random.seed(1)
subjects = {set_slice: slice_values, set_disk: disk_values}
started, n = time.monotonic(), 101
for change in subjects:
    change(n)
round_seconds = time.monotonic() - started
answered, faults, unanswered_applied = dict.fromkeys(subjects, n), [], 0
pid = daemon()

for kill in range(count):
    killer = threading.Timer(random.uniform(0, round_seconds), os.kill, (pid, 9))
    killer.start()
    try:
        while True:
            for change in subjects:
                n = 101 + (n - 100) % 9000
                change(n)
                answered[change] = n
    except dbus.DBusException as error:
        if error.get_dbus_name().startswith(NAME):
            faults.append(f"kill {kill}: {error}")
    killer.join()
    pid = daemon(other_than=pid)

    for subject, values in subjects.items():
        found = values()
        if found == {n} and subject is change:
            answered[subject] = n
            unanswered_applied += 1
        elif found != {answered[subject]}:
            faults.append(f"kill {kill}: {subject.__name__} has {found}, not {answered[subject]}")

print(f"{unanswered_applied} cut calls took effect whole, and the others not at all")
sys.exit("\n".join(faults[:5]) or None)
