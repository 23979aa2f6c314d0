"""Chooses between KVM and emulation."""

import os
import time
from pathlib import Path

from . import cache, process, qemu
from .image import Image

_MARK = "lab-probe-reached-user-space"
_LIMIT_S = 120


def choose(image: Image) -> str:
    """Return "kvm" or "tcg"; SLICED_LAB_ACCEL overrides the choice.

    An open /dev/kvm proves little: inside another virtual machine a guest may hang under it, or crawl. So the real
    kernel is booted both ways side by side, once for each boot of the host, and KVM has to be the quicker.
    """
    if forced := os.environ.get("SLICED_LAB_ACCEL"):
        return forced
    if not os.access("/dev/kvm", os.R_OK | os.W_OK):
        return "tcg"
    boot_id = Path("/proc/sys/kernel/random/boot_id").read_bytes()
    return (cache.entry("accel", boot_id, lambda target: _probe(image, target)) / "choice").read_text()


def _probe(image: Image, target: Path) -> None:
    # When echo ends, the kernel panics for want of a PID 1, and that ends QEMU.
    cmdline = ["rdinit=/bin/busybox", "--", "echo", _MARK]
    logs = {accel: target / f"{accel}.log" for accel in ("kvm", "tcg")}
    boots = {
        accel: process.spawn([*qemu.base_command(image, accel, 512, cmdline), "-serial", "stdio"], log)
        for accel, log in logs.items()
    }
    deadline = time.monotonic() + _LIMIT_S
    try:
        while boots["tcg"].poll() is None and not _booted(logs["kvm"]) and time.monotonic() < deadline:
            time.sleep(0.05)
    finally:
        for boot in boots.values():
            process.end(boot)
    with_kvm = _booted(logs["kvm"])
    cache.progress("using KVM" if with_kvm else "KVM does not boot a guest as quickly as emulation here; emulating")
    (target / "choice").write_text("kvm" if with_kvm else "tcg")


def _booted(log: Path) -> bool:
    return _MARK in log.read_text(errors="replace").splitlines()
