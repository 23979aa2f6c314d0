"""Runs in the guest: users of memory, CPU time and disks. Usage: FUNCTION ARGUMENT..."""

import ctypes
import fcntl
import itertools
import mmap
import os
import random
import shutil
import signal
import struct
import sys
import threading
import time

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


def answer(rate, request):
    """/run/served gets a line for each request, with the columns of pgbench's log."""
    served = os.open("/run/served", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    for _ in paced(rate):
        start = time.time_ns() // 1000
        request()
        end = time.time_ns() // 1000
        os.write(served, b"0 0 %d 0 %d %d\n" % (end - start, *divmod(end, 1000000)))


def answer_requests(pages):
    """A hundred a second, of ten random pages each."""
    answer(100, lambda: sum(pages[random.randrange(len(pages))] for _ in range(10)))


def serve_quietly(path):
    """Has read its file three times, and now reads only 50 pages a second."""
    file, size = os.open(path, os.O_RDONLY), os.path.getsize(path)
    for _ in range(3):
        for offset in range(0, size, MIB):
            os.pread(file, MIB, offset)
    os.posix_fadvise(file, 0, 0, os.POSIX_FADV_RANDOM)
    answer(50, lambda: os.pread(file, PAGE, random.randrange(size // PAGE) * PAGE))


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
    for _ in paced(float(mib_a_second) / 2):
        held.append(chunk())


def leak_when_full(mib_a_second):
    """As if it had run for days, it takes at once nearly all memory that is free."""
    free = os.sysconf("SC_AVPHYS_PAGES") * PAGE // MIB
    leak(mib_a_second, max(free - 64, 0))


def available():
    with open("/proc/meminfo") as sizes:
        return next(int(line.split()[1]) >> 10 for line in sizes if line.startswith("MemAvailable"))


def leak_when_nearly_out(mib_a_second):
    """The kernel gives some 40 MiB more than it calls available."""
    leak(mib_a_second, available() + 20)


def leak_within(seconds):
    leak(available() / int(seconds))


def hold(mib):
    _held = b"x" * (int(mib) * MIB)
    signal.pause()


def hold_all_but(mib):
    hold(available() - int(mib))


def saw(mib, mib_a_second):
    """Like a collected heap, it grows and gives all back, over and over."""
    while True:
        held = [mmap.mmap(-1, 2 * MIB, flags=mmap.MAP_PRIVATE) for _ in range(int(mib) // 2)]
        for pages, _ in zip(held, paced(int(mib_a_second) / 2), strict=False):
            pages.write(chunk())


def leak_by_forking(mib_a_second):
    """Each child keeps 6 MiB for ever."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    for _ in paced(int(mib_a_second) / 6):
        if os.fork() == 0:
            _held = [chunk() for _ in range(3)]
            signal.pause()


def warm_up(path, mib, disk_mib_a_second):
    """Fills a buffer pool from a table at 20 MiB a second, or a third of the disk's speed, and then only holds it."""
    table, pool = os.open(path, os.O_RDONLY | os.O_DIRECT), mmap.mmap(-1, int(mib) * MIB, flags=mmap.MAP_PRIVATE)
    step = MIB // 8
    for offset, _ in zip(range(0, len(pool), step), paced(8 * min(int(disk_mib_a_second) / 3, 20)), strict=False):
        os.preadv(table, [memoryview(pool)[offset : offset + step]], offset)
    signal.pause()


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


def chatter():
    for number, _ in enumerate(paced(2)):
        print(f"GET /page/{number} 200", flush=True)


def save_samples(path, seconds=2):
    file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    for _ in paced(1 / seconds):
        with open("/proc/stat", "rb") as counters:
            os.write(file, counters.read())
        os.fdatasync(file)


def wait_on_ring(path):
    """An event loop waits for a pipe that stays empty, which the kernel counts as waiting for I/O."""
    setup, enter, get_events, read, entries_offset = 425, 426, 1, 22, 0x10000000
    threading.Thread(target=save_samples, args=[path, 1]).start()
    syscall, parameters = ctypes.CDLL(None).syscall, ctypes.create_string_buffer(120)
    ring = syscall(setup, 1, parameters)
    queue, entries = mmap.mmap(ring, PAGE), mmap.mmap(ring, 64, offset=entries_offset)
    buffer, (pipe, _) = ctypes.create_string_buffer(1), os.pipe()
    struct.pack_into("BxxxiQQI", entries, 0, read, pipe, 0, ctypes.addressof(buffer), 1)
    (tail,) = struct.unpack_from("I", parameters, 44)
    struct.pack_into("I", queue, tail, 1)
    syscall(enter, ring, 1, 1, get_events, None, 0)
    os._exit(1)


def copy_at(source, target, mib_a_second):
    """Past the page cache, so that it never makes a queue."""
    buffer = mmap.mmap(-1, MIB // 8)
    reading = os.open(source, os.O_RDONLY | os.O_DIRECT)
    writing = os.open(target, os.O_WRONLY | os.O_CREAT | os.O_DIRECT)
    offsets = itertools.cycle(range(0, os.path.getsize(source), len(buffer)))
    for offset, _ in zip(offsets, paced(8 * float(mib_a_second)), strict=False):
        os.preadv(reading, [buffer], offset)
        os.pwritev(writing, [buffer], offset)


def write_in_bursts(path, disk_mib_a_second):
    """Every 20 s, it writes and syncs what takes the disk 5."""
    file, block = os.open(path, os.O_WRONLY | os.O_CREAT), bytes(MIB)
    for _ in paced(1 / 20):
        for number in range(5 * int(disk_mib_a_second)):
            os.pwrite(file, block, number * MIB)
        os.fsync(file)


def scatter(folder):
    """Like a package manager, it unpacks many small files and syncs them."""
    for batch in itertools.count():
        os.makedirs(f"{folder}/{batch}")
        for number in range(2000):
            file = os.open(f"{folder}/{batch}/{number}", os.O_WRONLY | os.O_CREAT)
            os.write(file, NOISE * 2)
            os.close(file)
        ctypes.CDLL(None).syncfs(os.open(folder, os.O_RDONLY))
        shutil.rmtree(f"{folder}/{batch - 20}", ignore_errors=True)


def write_documents(folder, mib):
    """No two pieces are alike, and half of each can be compressed. Nothing is left in the page cache."""
    os.mkdir(folder)
    block = mmap.mmap(-1, 8 * MIB)
    block.write(b"".join(random.randbytes(PAGE) + bytes(PAGE) for _ in range(len(block) // PAGE // 2)))
    for number in range(int(mib) // 8):
        for offset in range(0, len(block), MIB // 8):
            struct.pack_into("Q", block, offset, number)
        os.write(os.open(f"{folder}/{number}", os.O_WRONLY | os.O_CREAT | os.O_DIRECT), block)


globals()[sys.argv[1]](*sys.argv[2:])
