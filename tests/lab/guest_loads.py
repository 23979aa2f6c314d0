"""Runs in the guest: users of memory and CPU time that go on until they are stopped. Usage: FUNCTION ARGUMENT..."""

import fcntl
import itertools
import mmap
import os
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


def answer_requests(pages):
    """A hundred a second, of ten random pages each. /run/served grows by a byte for each."""
    served = os.open("/run/served", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    for _ in paced(100):
        sum(pages[random.randrange(len(pages))] for _ in range(10))
        os.write(served, b".")


def serve(path):
    with open(path, "rb") as file:
        pages = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
    for _ in range(2):
        sum(pages[::PAGE])
    pages.madvise(mmap.MADV_RANDOM)
    answer_requests(pages)


def serve_anonymous(mib):
    answer_requests(b"x" * (int(mib) * MIB))


def leak(mib_a_second):
    held = []
    for _ in paced(int(mib_a_second) / 2):
        held.append(b"x" * (2 * MIB))


def hold_lock(path):
    """Keeps many processes busy, and holds the lock for nine tenths of the time."""
    for _ in range(16):
        if os.fork() == 0:
            while True:
                pass
    with open(path, "w") as file:
        while True:
            fcntl.flock(file, fcntl.LOCK_EX)
            time.sleep(0.2)
            fcntl.flock(file, fcntl.LOCK_UN)
            time.sleep(0.001)


def need_lock(path):
    with open(path, "w") as file:
        while True:
            fcntl.flock(file, fcntl.LOCK_EX)
            fcntl.flock(file, fcntl.LOCK_UN)
            end = time.process_time() + 0.2
            while time.process_time() < end:
                pass


def work(percent):
    """Wants this much of one CPU."""
    for _ in paced(20):
        end = time.process_time() + int(percent) / 100 / 20
        while time.process_time() < end:
            pass


globals()[sys.argv[1]](*sys.argv[2:])
