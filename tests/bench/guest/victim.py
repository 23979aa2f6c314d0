"""victim.py DIR SECONDS: a reader and a committer, each with one request at a time. Prints how many each finished."""

import mmap
import os
import random
import sys
import threading
import time

directory, seconds = sys.argv[1], float(sys.argv[2])
table = os.open(f"{directory}/table", os.O_RDONLY | os.O_DIRECT)
log = os.open(f"{directory}/log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
pages, page = os.fstat(table).st_size // 4096, mmap.mmap(-1, 4096)
end = time.monotonic() + seconds


def read():
    os.preadv(table, [page], random.randrange(pages) * 4096)


def commit():
    os.write(log, bytes(8192))
    os.fdatasync(log)


def repeat(action):
    while time.monotonic() < end:
        action()
        counts[action] += 1
        time.sleep(0.01)


counts = {read: 0, commit: 0}
for action in counts:
    threading.Thread(target=repeat, args=[action], daemon=True).start()
time.sleep(seconds)
print(*counts.values(), flush=True)
