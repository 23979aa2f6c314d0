"""An nbdkit plugin: a disk with one head, whose requests take base + size / bps + seek seconds.

With a write cache, writes are quicker until the disk is that many seconds of work behind. Requests take no time for
as long as the file `unlimited` exists.
"""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

import nbdkit

API_VERSION = 2

# A request that starts this close to the end of the last one needs no seek.
NEAR_BYTES = 1 << 20
# A request that comes this soon after the last answer was already waiting. Its data takes time on the socket too.
PROTOCOL_DELAY_S = 0.002
PROTOCOL_BPS = 100e6
# For a waiting request, the host's delays up to this long are made up for, so that a busy disk meets its model.
CATCH_UP_S = 0.05
CACHE_SPEEDUP = 3

settings: dict[str, str] = {}


class Drive:
    def __init__(self) -> None:
        self.file = os.open(settings["file"], os.O_RDWR)
        self.base, self.seek, self.bps, self.cache = (float(settings[key]) for key in ("base", "seek", "bps", "cache"))
        self.head = 0
        self.free_at = self.answered_at = self.drained_at = 0.0

    @contextmanager
    def serving(self, offset: int, length: int, cached: bool = False) -> Iterator[None]:
        if os.path.exists(settings["unlimited"]):
            yield
            return
        cost = self.base + length / self.bps + (self.seek if abs(offset - self.head) > NEAR_BYTES else 0)
        now = time.monotonic()
        was_waiting = now - self.answered_at < PROTOCOL_DELAY_S + length / PROTOCOL_BPS
        start = max(self.free_at, now - CATCH_UP_S) if was_waiting else now
        if cached:
            self.drained_at = max(self.drained_at, start) + cost
            self.free_at = max(start + cost / CACHE_SPEEDUP, self.drained_at - self.cache)
        else:
            self.free_at = start + cost
        self.head = offset + length
        yield
        time.sleep(max(0, self.free_at - time.monotonic()))
        self.answered_at = time.monotonic()


def config(key: str, value: str) -> None:
    settings[key] = value


def thread_model() -> int:
    return nbdkit.THREAD_MODEL_SERIALIZE_ALL_REQUESTS


def open(readonly: bool) -> Drive:
    return Drive()


def close(drive: Drive) -> None:
    os.close(drive.file)


def get_size(drive: Drive) -> int:
    return os.fstat(drive.file).st_size


def pread(drive: Drive, buffer: memoryview, offset: int, flags: int) -> None:
    with drive.serving(offset, len(buffer)):
        os.preadv(drive.file, [buffer], offset)


def pwrite(drive: Drive, buffer: memoryview, offset: int, flags: int) -> None:
    with drive.serving(offset, len(buffer), cached=drive.cache > 0):
        os.pwrite(drive.file, buffer, offset)
