"""Small stand-ins for services. Each prints one figure. Usage: service.py FUNCTION ARGUMENT..."""

import ctypes
import mmap
import os
import random
import sys
import time

MIB = 1 << 20
PAGE = 4096
MCL_CURRENT = 1


def paced(rate, seconds):
    """Yields the time at which each request is due. One that is more than a second late is dropped."""
    start = time.monotonic()
    for n in range(int(rate * seconds)):
        due = start + n / rate
        time.sleep(max(due - time.monotonic(), 0))
        if time.monotonic() < due + 1:
            yield due - start


def mapped(path):
    with open(path, "rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        return mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)


def touch(pages, first, end):
    return sum(pages[first:end:PAGE])


def warm():
    open("/run/warm", "w").close()


def serve(path, seconds):
    """200 requests a second, of 4 random pages each. The percentage served, after the first 10 s."""
    pages, seconds = mapped(path), int(seconds)
    touch(pages, 0, len(pages))
    pages.madvise(mmap.MADV_RANDOM)
    warm()
    served = 0
    for due in paced(200, seconds):
        sum(pages[random.randrange(len(pages))] for _ in range(4))
        served += due >= 10
    return served / (2 * (seconds - 10))


def ramp(path):
    """Works on most of a file, and then needs the last 16 MiB too, page by page. The seconds for that, at most 60."""
    pages = mapped(path)
    known = len(pages) - 16 * MIB
    pages.madvise(mmap.MADV_RANDOM, known - 16 * MIB)
    touch(pages, 0, known // 2)
    warm()
    start = time.monotonic() + 20
    for _ in paced(1, 20):
        touch(pages, 0, known // 2)
    time.sleep(max(start - time.monotonic(), 0))
    for offset in random.sample(range(known, len(pages), PAGE), 16 * MIB // PAGE):
        touch(pages, offset, offset + 1)
        if time.monotonic() > start + 60:
            return 60
    return time.monotonic() - start


def thrash(mib, workers):
    """Together they want more than the RAM has room for, so each keeps a request for swap in the disk."""
    for _ in range(int(workers)):
        if os.fork() == 0:
            held = bytearray(b"x") * (int(mib) * MIB // int(workers))
            for _ in paced(200, 3600):
                held[random.randrange(len(held))] = 1
    os.wait()


def leak(most_mib):
    """80 MiB a second, and then it goes on using all of it."""
    held = []
    for _ in paced(20, 3600):
        if len(held) * 4 < int(most_mib):
            held.append(bytearray(b"x") * (4 * MIB))
        else:
            random.choice(held)[::PAGE] = bytes(4 * MIB // PAGE)


def rescue(device, seconds):
    """Under a cap, reclaim can stall the whole guest for minutes. This lifts it, and needs no page from a disk."""
    caps = os.open("/sys/fs/cgroup/system.slice/io.max", os.O_WRONLY)
    lifted = f"{device} rbps=max wbps=max riops=max wiops=max".encode()
    ctypes.CDLL(None).mlockall(MCL_CURRENT)
    while not os.path.exists("/run/warm"):
        time.sleep(0.2)
    time.sleep(int(seconds))
    return os.write(caps, lifted)


def commit(path, kib, rate, seconds):
    """Appends and syncs. How many commits were not done within 100 ms of being due."""
    fd, data, in_time = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), bytes(int(kib) << 10), 0
    start = time.monotonic()
    for due in paced(int(rate), int(seconds)):
        os.write(fd, data)
        os.fsync(fd)
        in_time += time.monotonic() - start - due <= 0.1
    return int(rate) * int(seconds) - in_time


print(globals()[sys.argv[1]](*sys.argv[2:]))
