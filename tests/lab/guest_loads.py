"""Runs in the guest: users of memory and CPU time. Usage: FUNCTION ARGUMENT..."""

import fcntl
import itertools
import mmap
import os
import random
import signal
import sys
import time
import zlib

MIB = 1 << 20
PAGE = 4096
MADV_PAGEOUT = 21
NOISE = os.urandom(PAGE // 2) + bytes(PAGE // 2)


def paced(rate):
    """A turn that is more than a second late is dropped."""
    start = time.monotonic()
    for n in itertools.count():
        due = start + n / rate
        time.sleep(max(due - time.monotonic(), 0))
        if time.monotonic() < due + 1:
            yield


def answer_requests(pages):
    """A hundred a second, of ten random pages each. /run/served gets a line with the time of each."""
    served = os.open("/run/served", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    for _ in paced(100):
        sum(pages[random.randrange(len(pages))] for _ in range(10))
        os.write(served, b"%.3f\n" % time.time())


def serve(path):
    with open(path, "rb") as file:
        pages = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
    for _ in range(2):
        sum(pages[::PAGE])
    pages.madvise(mmap.MADV_RANDOM)
    answer_requests(pages)


def serve_anonymous(mib):
    answer_requests(b"x" * (int(mib) * MIB))


def load_and_serve(mib):
    """Loads its data once, over some seconds, and then uses all of it."""
    pages = mmap.mmap(-1, int(mib) * MIB, flags=mmap.MAP_PRIVATE)
    pages.madvise(mmap.MADV_NOHUGEPAGE)
    for _ in zip(range(int(mib) // 2), paced(20), strict=False):
        pages.write(chunk())
    answer_requests(pages)


def page_out():
    """Has the kernel move its memory to swap bit by bit, as happens to an idle service when memory is short."""
    pages = mmap.mmap(-1, 32 * MIB, flags=mmap.MAP_PRIVATE)
    pages.madvise(mmap.MADV_NOHUGEPAGE)
    pages.write(b"x" * len(pages))
    for start, _ in zip(range(0, len(pages), 8 * PAGE), paced(10), strict=False):
        pages.madvise(MADV_PAGEOUT, start, 8 * PAGE)


def chunk():
    """Half of it can be compressed, as is common."""
    return NOISE * (2 * MIB // len(NOISE))


def leak(mib_a_second, mib_at_once=0):
    held = [chunk() for _ in range(int(mib_at_once) // 2)]
    for _ in paced(int(mib_a_second) / 2):
        held.append(chunk())


def leak_until(end, mib_a_second):
    """The kernel's alarm ends it even on a host that thrashes too hard to run anything."""
    if (seconds := int(end) - int(time.time())) > 0:
        signal.alarm(seconds)
        leak(mib_a_second)


def churn(mib_a_second, _mib_at_once):
    """A leak's work without the leak."""
    for _ in paced(int(mib_a_second) / 2):
        with mmap.mmap(-1, 2 * MIB, flags=mmap.MAP_PRIVATE) as pages:
            pages.write(chunk())


def warm(path, mib):
    """Fills a buffer pool from a table, and then reads the whole table twice."""
    with open(path, "rb", buffering=0) as file:
        pool = [file.read(MIB) for _ in range(int(mib))]
        for _ in range(2):
            file.seek(0)
            while file.read(MIB):
                pass
    del pool


def build(mib):
    """Like a compiler on several large files, it grows, works and gives all back."""
    for _ in range(4):
        held = [chunk() for _ in range(int(mib) // 2)]
        for piece in held[::4]:
            zlib.compress(piece, 1)
        del held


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
