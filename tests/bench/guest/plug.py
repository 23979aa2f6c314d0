"""Plugs and unplugs a scsi_debug disk, and prints the median milliseconds from the kernel's event to IOCost being on.

Usage: COUNT. Every other time it does not wait for anyone before it unplugs, if the second argument is "rush".
"""

import socket
import statistics
import sys
import time
from pathlib import Path

NETLINK_KOBJECT_UEVENT = 15
count, rush = int(sys.argv[1]), sys.argv[2:] == ["rush"]
hosts = Path("/sys/bus/pseudo/drivers/scsi_debug/add_host")
qos = Path("/sys/fs/cgroup/io.cost.qos")

events = socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, NETLINK_KOBJECT_UEVENT)
events.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22)
events.bind((0, 1))
events.settimeout(120)


def await_disk(action):
    while True:
        fields = dict(field.split("=", 1) for field in events.recv(8192).decode().split("\0") if "=" in field)
        if (fields["ACTION"], fields.get("DEVTYPE")) == (action, "disk"):
            return f"{fields['MAJOR']}:{fields['MINOR']}"


delays = []
for cycle in range(count):
    hosts.write_text("1")
    number = await_disk("add")
    started = time.monotonic()
    if not (rush and cycle % 2):
        while f"{number} enable=1 ctrl=user" not in qos.read_text():
            if time.monotonic() > started + 120:
                sys.exit(f"cycle {cycle}: {number} has no IOCost")
            time.sleep(0.005)
        delays.append(time.monotonic() - started)
    if not rush:
        time.sleep(1)
    hosts.write_text("-1")
    await_disk("remove")
    if not rush:
        time.sleep(1)
print(round(statistics.median(delays) * 1000))
