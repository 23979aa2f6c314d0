"""Write rates as the device sees them: the page cache hides a working cap from the writer."""

import shlex
from pathlib import PurePosixPath

from .guest import Guest

_SAMPLER = """
import sys, time
def written():
    return time.monotonic(), int(open(sys.argv[1]).read().split()[6]) * 512
_, idle = written()
while written()[1] < idle + (4 << 20):
    time.sleep(0.05)
time.sleep(2)
start, before = written()
time.sleep(float(sys.argv[2]))
end, after = written()
print((after - before) / (end - start))
"""


def start_writer(guest: Guest, slice: str, path: str, direct: bool = False, unit: str = "test-writer") -> None:
    """Write one large file as fast as the host allows, until stop_writer()."""
    command = ["dd", "if=/dev/zero", f"of={path}", "bs=1M", "count=3500", *(["oflag=direct"] if direct else [])]
    guest.run(shlex.join(["systemd-run", "--quiet", "--collect", f"--unit={unit}", f"--slice={slice}", *command]))


def stop_writer(guest: Guest, path: str, unit: str = "test-writer") -> None:
    # Removing the file drops its dirty pages, which would take long to flush through a cap.
    guest.run(f"systemctl stop {unit}; rm {shlex.quote(path)}", timeout=180)


def device_rate(guest: Guest, node: str, seconds: float = 8) -> float:
    """Bytes a second that reach the device, from shortly after the writes begin."""
    counters = f"/sys/class/block/{PurePosixPath(node).name}/stat"
    return float(
        guest.run(shlex.join(["python3", "-c", _SAMPLER, counters, str(seconds)]), timeout=seconds + 90).stdout
    )
