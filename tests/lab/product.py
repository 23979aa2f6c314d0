"""sliced in a guest, driven as an operator would."""

import json
import shlex
from pathlib import PurePosixPath
from typing import Any

from .disks import CappedDisk, SeekingDisk
from .errors import LabError
from .guest import Guest

CGROUP = "/sys/fs/cgroup"
DROP_INS = "/etc/sliced/sliced.conf.d"
MANAGER = "org.sliced.Sliced1 /org/sliced/Sliced1 org.sliced.Sliced1.Manager"

# Everything that sliced may touch. A disk that was never set up reads like one that was put back.
SNAPSHOT = f"""
cd {CGROUP}
grep -H . cgroup.subtree_control {{system.slice,user.slice,init.scope}}/{{cgroup.subtree_control,memory.low,memory.min}}
grep -H . {{system.slice,user.slice,init.scope}}/{{io.weight,io.max,cpu.weight}} 2>/dev/null
grep -Hv 'enable=0 ctrl=auto' io.cost.qos; grep -Hv ctrl=auto io.cost.model
grep -H . /sys/block/vd*/queue/{{scheduler,wbt_lat_usec,nomerges,max_sectors_kb}}
find /run/systemd/system.control /run/systemd/generator /etc/systemd/system.control -type f 2>/dev/null | sort
systemctl list-units --all --no-legend 'sliced-io*'
systemctl show -p Slice ssh dbus
"""


def enable(guest: Guest) -> None:
    guest.run("systemctl enable --now sliced")


def configure(guest: Guest, text: str, name: str = "50-lab.conf") -> None:
    """Write a drop-in and reload."""
    guest.write(f"{DROP_INS}/{name}", text)
    guest.run("systemctl reload sliced")


def true_section(disk: CappedDisk | SeekingDisk) -> str:
    """A [Disk] section that holds the disk's true model, and nothing else."""
    return f"[Disk {disk.serial}]\nMatchSerial={disk.serial}\nCostModel={disk.true_model}\n"


def query(guest: Guest, arguments: str, timeout: float = 60) -> Any:
    """The JSON that slicectl prints, whatever its exit status."""
    result = guest.run(f"slicectl --json {arguments}", check=False, timeout=timeout)
    if not result.stdout:
        raise LabError(f"slicectl {arguments}: {result.stderr}")
    return json.loads(result.stdout)


def setting(guest: Guest, slice: str, key: str) -> dict[str, Any]:
    """The first entry of a key in a slice's report."""
    return next(entry for entry in query(guest, f"slices {slice}")["Slices"][0]["Settings"] if entry["key"] == key)


def disk_report(guest: Guest, node: str) -> dict[str, Any]:
    return query(guest, f"disks {node}")["Disks"][0]


def cgroup_file(guest: Guest, path: str) -> str:
    return guest.read(f"{CGROUP}/{path}").strip()


def await_cgroup_file(guest: Guest, path: str, pattern: str) -> None:
    """Wait for a line that the extended regular expression matches whole."""
    guest.wait_for(f"grep -xE {shlex.quote(pattern)} {CGROUP}/{path} || {{ cat {CGROUP}/{path}; false; }}")


def reads_per_second(guest: Guest, number: str, cgroups: list[str], seconds: int = 8) -> list[float]:
    """Of each cgroup, on the disk with this device number."""
    files = " ".join(shlex.quote(f"{CGROUP}/{cgroup}/io.stat") for cgroup in cgroups)
    count = f"grep -h '{number} r' {files} | grep -oP 'rios=\\K\\d+'; echo $EPOCHREALTIME"
    numbers = list(map(float, guest.run(f"{count}; sleep {seconds}; {count}").stdout.split()))
    *gains, span = (after - before for before, after in zip(numbers, numbers[len(cgroups) + 1 :], strict=False))
    return [gain / span for gain in gains]


def device_number(guest: Guest, node: str) -> str:
    return guest.read(f"/sys/class/block/{PurePosixPath(node).name}/dev").strip()


def await_iocost(guest: Guest, node: str) -> None:
    await_cgroup_file(guest, "io.cost.qos", f"{device_number(guest, node)} enable=1 ctrl=user .*")


def install_hwdb(guest: Guest, text: str) -> None:
    """Put these entries in the place of the whole database, which would take long to compile."""
    guest.write("/run/hwdb/etc/udev/hwdb.d/90-lab.hwdb", text)
    guest.run("systemd-hwdb update --strict --root=/run/hwdb && cp /run/hwdb/etc/udev/hwdb.bin /etc/udev/")
    guest.run("udevadm control --reload")
