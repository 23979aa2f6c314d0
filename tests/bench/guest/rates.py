"""Prints each cgroup's reads a second on a disk, over one stretch of time in which all of them are busy.

Usage: rates.py MAJOR:MINOR RAMP SECONDS CGROUP...
"""

import re
import sys
import time
from pathlib import Path

device, ramp, seconds, *cgroups = sys.argv[1:]


def counters() -> list[int]:
    lines = (re.search(rf"(?m)^{device} .*rios=(\d+)", Path(path, "io.stat").read_text()) for path in cgroups)
    return [int(line[1]) if line else 0 for line in lines]


def rates(duration: float) -> list[float]:
    began, before = time.monotonic(), counters()
    time.sleep(duration)
    ended, after = time.monotonic(), counters()
    return [(now - then) / (ended - began) for then, now in zip(before, after, strict=True)]


while not all(rates(1)):
    pass
time.sleep(float(ramp))
print(*rates(float(seconds)))
