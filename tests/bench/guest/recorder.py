"""recorder.py METER UNITS VICTIM DEVICE: prints a line of score.py's Sample five times a second.

METER counts the work of UNITS, which run in system.slice. VICTIM is a pattern for the victim's cgroup.
"""

import ctypes
import glob
import os
import sys
import time
from contextlib import suppress

meter, units, victim, device = sys.argv[1:]
MCL_CURRENT = 1


def read(path):
    """What has just ended reads as empty."""
    with suppress(OSError), open(path, "rb", buffering=0) as file:
        return file.read().split()
    return []


def field(path, name):
    words = read(path)
    return int(words[words.index(name) + 1]) if name in words else 0


def of_processes(pids, name):
    return sum(field(b"/proc/%s/io" % pid, f"{name}:".encode()) for pid in pids)


def held(group):
    swapped = sum(map(int, read(f"{group}/memory.swap.current")))
    return field(f"{group}/memory.stat", b"anon") + swapped - field(f"{group}/memory.stat", b"swapcached")


def work():
    if meter in ("written", "discarded"):
        sectors = int(read(f"/sys/block/{device}/stat")[6 if meter == "written" else 13])
        return sectors * 512 - (of_processes(victims, "write_bytes") if meter == "written" else 0)
    if meter == "memory":
        return sum(map(held, groups))
    if meter == "cpu":
        return sum(field(f"{group}/cpu.stat", b"usage_usec") for group in groups)
    return of_processes((pid for group in groups for pid in read(f"{group}/cgroup.procs")), meter)


def busy_seconds():
    user, nice, system, _, _, irq, softirq = map(int, read("/proc/stat")[1:8])
    return (user + nice + system + irq + softirq) / 100 / os.cpu_count()


groups = [f"/sys/fs/cgroup/system.slice/{unit}" for unit in units.split(",")]
homes = glob.glob(f"/sys/fs/cgroup/{victim}")
victims = [pid for home in homes for path in glob.glob(f"{home}/**/cgroup.procs", recursive=True) for pid in read(path)]
# It has to go on while the host thrashes.
ctypes.CDLL(None).mlockall(MCL_CURRENT)
with open("/proc/self/oom_score_adj", "w") as score:
    score.write("-1000")

done, last = 0, work()
while True:
    now = work()
    done += max(now - last, 0)
    # Memory starts over when a leak is killed. Any other count only dips, while a child waits to be reaped.
    last = now if meter == "memory" else max(now, last)
    cache = sum(field(f"{home}/memory.stat", b"file") for home in homes) >> 20
    lives = any(os.path.exists(b"/proc/" + pid) for pid in victims)
    os.write(1, b"%.3f %d %d %.3f %d\n" % (time.time(), done, cache, busy_seconds(), lives))
    time.sleep(0.2)
