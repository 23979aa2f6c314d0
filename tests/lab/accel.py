"""Chooses between KVM and emulation."""

import os
import subprocess
import time
from pathlib import Path

from . import cache, process, qemu
from .image import Image

_MARK = "lab-probe-reached-user-space"


def choose(image: Image) -> str:
    """Return "kvm" or "tcg"; SLICED_LAB_ACCEL overrides the choice.

    An open /dev/kvm proves little: inside another virtual machine a guest may hang under it, or crawl. So the real
    kernel is booted both ways, once for each boot of the host, and KVM has to be the quicker.
    """
    if forced := os.environ.get("SLICED_LAB_ACCEL"):
        return forced
    if not os.access("/dev/kvm", os.R_OK | os.W_OK):
        return "tcg"
    boot_id = Path("/proc/sys/kernel/random/boot_id").read_bytes()
    return (cache.entry("accel", boot_id, lambda target: _probe(image, target)) / "choice").read_text()


def _probe(image: Image, target: Path) -> None:
    emulated = _time_boot(image, "tcg", 120, target / "tcg.log")
    with_kvm = _time_boot(image, "kvm", emulated or 120, target / "kvm.log")
    cache.progress("using KVM" if with_kvm else "KVM does not boot a guest as quickly as emulation here; emulating")
    (target / "choice").write_text("kvm" if with_kvm else "tcg")


def _time_boot(image: Image, accel: str, limit: float, log: Path) -> float | None:
    # When echo ends, the kernel panics for want of a PID 1, and that ends QEMU.
    command = qemu.base_command(image, accel, 512, ["rdinit=/bin/busybox", "--", "echo", _MARK])
    started = time.monotonic()
    probe = process.spawn([*command, "-serial", "stdio"], log)
    try:
        probe.wait(limit)
    except subprocess.TimeoutExpired:
        return None
    finally:
        process.end(probe)
    return time.monotonic() - started if _MARK in log.read_text(errors="replace").splitlines() else None
