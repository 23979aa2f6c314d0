"""Throwaway Debian guests in QEMU, for testing against a real kernel and a real systemd."""

from .channel import Result
from .disks import CachingDisk, CappedDisk, CreditDisk, Disk, NamedDisk, PlainDisk, QueuelessDisk, SeekingDisk
from .errors import CommandError, EmulatorFault, LabError, LabTimeout
from .guest import Guest
from .image import SUITES, default_suite

__all__ = [
    "SUITES",
    "CachingDisk",
    "CappedDisk",
    "CommandError",
    "CreditDisk",
    "Disk",
    "EmulatorFault",
    "Guest",
    "LabError",
    "LabTimeout",
    "NamedDisk",
    "PlainDisk",
    "QueuelessDisk",
    "Result",
    "SeekingDisk",
    "default_suite",
]
