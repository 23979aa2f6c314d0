"""Throwaway Debian guests in QEMU, for testing against a real kernel and a real systemd."""

from .channel import Result
from .disks import CachingDisk, CappedDisk, Disk, NamedDisk, PlainDisk, SeekingDisk
from .errors import CommandError, EmulatorFault, LabError, LabTimeout
from .guest import Guest
from .image import SUITES, default_suite

__all__ = [
    "SUITES",
    "CachingDisk",
    "CappedDisk",
    "CommandError",
    "Disk",
    "EmulatorFault",
    "Guest",
    "LabError",
    "LabTimeout",
    "NamedDisk",
    "PlainDisk",
    "Result",
    "SeekingDisk",
    "default_suite",
]
