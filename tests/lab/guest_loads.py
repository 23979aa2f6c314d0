"""Runs in the guest: users of memory and CPU time that go on until they are stopped. Usage: FUNCTION ARGUMENT..."""

import itertools
import mmap
import random
import sys
import time

MIB = 1 << 20
PAGE = 4096


def paced(rate):
    """A turn that is more than a second late is dropped."""
    start = time.monotonic()
    for n in itertools.count():
        due = start + n / rate
        time.sleep(max(due - time.monotonic(), 0))
        if time.monotonic() < due + 1:
            yield


def serve(path):
    """Reads 1,000 random pages a second of a mapped file."""
    with open(path, "rb") as file:
        pages = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
    for _ in range(2):
        sum(pages[::PAGE])
    pages.madvise(mmap.MADV_RANDOM)
    open("/run/warm", "w").close()
    for _ in paced(100):
        sum(pages[random.randrange(len(pages))] for _ in range(10))


def leak(mib_a_second):
    held = []
    for _ in paced(int(mib_a_second) / 2):
        held.append(b"x" * (2 * MIB))


def work(percent):
    """Wants this much of one CPU."""
    for _ in paced(20):
        end = time.process_time() + int(percent) / 100 / 20
        while time.process_time() < end:
            pass


globals()[sys.argv[1]](*sys.argv[2:])
