"""An nbdkit plugin: a disk with one head, whose requests take base + size / bps + seek seconds."""

import os
import time

import nbdkit

API_VERSION = 2

# A request that starts this close to the end of the last one needs no seek.
NEAR_BYTES = 1 << 20
# Oversleeping and the protocol's own delays, up to this long, are made up for, so that a busy disk meets its model.
CATCH_UP_S = 0.002

settings: dict[str, str] = {}


class Drive:
    def __init__(self) -> None:
        self.file = os.open(settings["file"], os.O_RDWR)
        self.base, self.seek, self.bps = (float(settings[key]) for key in ("base", "seek", "bps"))
        self.head = 0
        self.free_at = 0.0

    def serve(self, offset: int, length: int) -> None:
        cost = self.base + length / self.bps + (self.seek if abs(offset - self.head) > NEAR_BYTES else 0)
        now = time.monotonic()
        self.free_at = (self.free_at if now - self.free_at < CATCH_UP_S else now) + cost
        self.head = offset + length
        time.sleep(max(0, self.free_at - now))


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
    os.preadv(drive.file, [buffer], offset)
    drive.serve(offset, len(buffer))


def pwrite(drive: Drive, buffer: memoryview, offset: int, flags: int) -> None:
    os.pwrite(drive.file, buffer, offset)
    drive.serve(offset, len(buffer))
