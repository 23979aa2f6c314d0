"""A write cap: does it hold, and what does it do to a database on the same file system?"""

import json
import shlex

from lab import CappedDisk, Guest, PlainDisk, product, writes

from . import Rows, judged

MIB = 1 << 20
CAP = "IOWriteBandwidthMax='/mnt/data 10MiB/s'"
BACKUP = "/mnt/data/backup"

# A write-ahead log: appends 8 KiB and waits for it, 20 times a second.
_DATABASE = """
import json, os, time
log = os.open("/mnt/data/log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
end, waits = time.monotonic() + 20, []
while (start := time.monotonic()) < end:
    os.write(log, bytes(8192))
    os.fsync(log)
    waits.append(time.monotonic() - start)
    time.sleep(max(0, 0.05 - waits[-1]))
print(json.dumps(sorted(waits)))
"""


def run_rates(guest: Guest) -> Rows:
    product.enable(guest)
    node = guest.plug(PlainDisk("uncapped"))
    guest.mount(node)

    for name, direct in ("direct", True), ("buffered", False):
        guest.run(f"slicectl set backup {CAP}")
        writes.start_writer(guest, "backup.slice", BACKUP, direct)
        rate = writes.device_rate(guest, node, seconds=20) / MIB
        guest.run("slicectl reset backup")
        writes.stop_writer(guest, BACKUP)
        yield f"{name} writes under 10 MiB/s", f"{rate:.2f} MiB/s", judged("within 10%", 9 <= rate <= 11)


def _commits(guest: Guest) -> str:
    command = ["systemd-run", "-qP", "--slice=workload.slice", "python3", "-c", _DATABASE]
    waits = json.loads(guest.run(shlex.join(command), timeout=180).stdout)
    median, p99, longest = (waits[int(share * (len(waits) - 1))] * 1000 for share in (0.5, 0.99, 1))
    return f"{len(waits)} commits; median {median:.0f} ms, p99 {p99:.0f} ms, longest {longest:.0f} ms"


def run_journal(guest: Guest) -> Rows:
    volume = CappedDisk("volume")
    product.enable(guest)
    node = guest.plug(volume)
    product.configure(guest, product.true_section(volume))

    for file_system in "ext4", "xfs":
        guest.mount(node, file_system=file_system)
        yield f"{file_system}: alone", _commits(guest), ""
        for name, setting in ("capped at 10 MiB/s", CAP), ("weighted 10 against 500", "IOWeight=10"):
            guest.run(f"slicectl set backup {setting}")
            writes.start_writer(guest, "backup.slice", BACKUP)
            yield f"{file_system}: beside a buffered writer, {name}", _commits(guest), ""
            guest.run("slicectl reset backup")
            writes.stop_writer(guest, BACKUP)
        guest.run("umount /mnt/data", timeout=180)
