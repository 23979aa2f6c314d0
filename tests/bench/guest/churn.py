"""churn.py COUNT SECONDS: keeps so many scopes running, and replaces ten a second.

It prints how many it has replaced a second, the daemon's share of a CPU, and the median and longest time from asking
for a scope until that has its weight.
"""

import itertools
import os
import signal
import sys
import time
from collections import deque
from pathlib import Path
from statistics import median

import dbus

RATE = 10
CGROUPS = Path("/sys/fs/cgroup")
count, seconds = map(int, sys.argv[1:])
manager = dbus.Interface(
    dbus.SystemBus().get_object("org.freedesktop.systemd1", "/org/freedesktop/systemd1"),
    "org.freedesktop.systemd1.Manager",
)
numbers, running, waiting, delays = itertools.count(), deque(), {}, []
signal.signal(signal.SIGCHLD, signal.SIG_IGN)


def start():
    name = f"many-{count}-{next(numbers)}.scope"
    pid = os.posix_spawn("/bin/busybox", ["sleep", "1d"], {}, file_actions=[(os.POSIX_SPAWN_CLOSE, n) for n in (1, 2)])
    waiting[name] = time.monotonic()
    manager.StartTransientUnit(name, "fail", [("PIDs", dbus.Array([pid], "u"))], [], timeout=600)
    running.append(pid)


def look():
    for name, began in list(waiting.items()):
        file = CGROUPS / "system.slice" / name / "io.weight"
        if file.exists() and file.read_text().startswith("default 7"):
            delays.append(time.monotonic() - began)
            del waiting[name]
    time.sleep(0.02)


def used():
    return int(next(CGROUPS.glob("*/sliced.service/cpu.stat")).read_text().split()[1]) / 1e6


for _ in range(count):
    start()
while waiting:
    look()
time.sleep(3)
delays.clear()

before, began = used(), time.monotonic()
for step in range(RATE * seconds):
    os.kill(running.popleft(), signal.SIGKILL)
    start()
    while time.monotonic() < began + (step + 1) / RATE:
        look()
while waiting:
    look()
elapsed = time.monotonic() - began
print(RATE * seconds / elapsed, (used() - before) / elapsed, median(delays), max(delays))

for pid in running:
    os.kill(pid, signal.SIGKILL)
while any(CGROUPS.glob("system.slice/many-*")):
    time.sleep(1)
