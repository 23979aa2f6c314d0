"""The kinds of disk that a guest can have. These only describe; drive.py makes them real."""

import re
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

MIB = 1 << 20
GIB = 1 << 30


def _cost_model(bps: float, seqiops: float, randiops: float) -> str:
    return " ".join(f"{rw}bps={bps:.0f} {rw}seqiops={seqiops:.0f} {rw}randiops={randiops:.0f}" for rw in "rw")


@dataclass
class Disk:
    """A virtio disk unless a subclass says otherwise. It is blank each time it is plugged."""

    serial: str
    _: KW_ONLY
    # Sparse, and large enough that IOCost, which ignores seeks under 16 MiB, sees random I/O as random.
    size: int = 4 * GIB
    # A discard then takes as much of a cap as a write of that range.
    discards: bool = False
    # The serial of an attached disk, whose caps then count the requests of both.
    shares_cap_of: str | None = None

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,19}", self.serial):
            raise ValueError(f"a serial is 1 to 20 letters, digits, dots, dashes or underscores, not {self.serial!r}")

    def limits(self) -> dict[str, int]:
        """Requests and bytes a second, by QEMU's names; 0 is unlimited."""
        return {}

    def devices(self, name: str, hot: bool) -> list[dict[str, Any]]:
        """QEMU's devices for the block node `name`. The first is called `name` too, and removing it removes all."""
        # QEMU's own merging would make several of the guest's requests count as one.
        options = {"num-queues": 1, "request-merging": False}
        return [{"driver": "virtio-blk-pci", "id": name, "drive": name, "serial": self.serial, **options}]


@dataclass
class PlainDisk(Disk):
    """As fast as the host and the emulated CPU allow."""


@dataclass
class CappedDisk(Disk):
    """A volume as clouds sell them: no latency to speak of below its caps, a queue above them."""

    iops: int = 1000
    bps: int = 40 * MIB

    def limits(self) -> dict[str, int]:
        return {"iops-total": self.iops, "bps-total": self.bps}

    @property
    def true_model(self) -> str:
        return _cost_model(self.bps, self.iops, self.iops)


@dataclass
class CreditDisk(CappedDisk):
    """A volume that is `burst` times as fast as its caps until its credits run out, after about `seconds`."""

    burst: int = 10
    seconds: int = 10

    def limits(self) -> dict[str, int]:
        limits = super().limits()
        for name, rate in super().limits().items():
            limits |= {f"{name}-max": rate * self.burst, f"{name}-max-length": self.seconds}
        return limits


@dataclass
class QueuelessDisk(Disk):
    """Each request takes the same time, however many there are. It stores nothing."""

    latency: float = 0.01


@dataclass
class SeekingDisk(Disk):
    """Serves one request at a time, in base + size / bps seconds, plus seek unless it follows the last."""

    base: float = 0.0008
    seek: float = 0.005
    bps: int = 60 * MIB
    cache: float = 0

    @property
    def true_model(self) -> str:
        sequential = self.base + 4096 / self.bps
        return _cost_model(self.bps, 1 / sequential, 1 / (sequential + self.seek))


@dataclass
class CachingDisk(SeekingDisk):
    """An SSD that writes three times as fast as its true model until it is `cache` seconds of work behind."""

    seek: float = 0
    bps: int = 30 * MIB
    cache: float = 8


@dataclass
class NamedDisk(Disk):
    """A disk with the identity of real hardware, as far as QEMU allows.

    SCSI cuts the model to 16 characters and the firmware to 4. QEMU cannot hot-plug an ATA disk: one present at boot
    is real, and a hot-plugged one is a SCSI disk of the vendor "ATA", as behind a SAS adapter. NVMe's model is always
    "QEMU NVMe Ctrl", and its firmware QEMU's version.
    """

    model: str | None = None
    bus: Literal["scsi", "sata", "nvme"] = "scsi"
    firmware: str | None = None
    rotational: bool = False
    iops: int | None = None
    bps: int | None = None
    # If given, writes have this cap, and reads have `iops` to themselves.
    write_iops: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.bus not in ("scsi", "sata", "nvme"):
            raise ValueError(f"unknown bus {self.bus!r}")
        if self.bus == "nvme" and (self.model or self.firmware or self.rotational):
            raise ValueError("QEMU cannot set the model, firmware or rotation of an NVMe disk")

    def limits(self) -> dict[str, int]:
        if self.write_iops:
            return {"iops-read": self.iops or 0, "iops-write": self.write_iops, "bps-total": self.bps or 0}
        return {"iops-total": self.iops or 0, "bps-total": self.bps or 0}

    def devices(self, name: str, hot: bool) -> list[dict[str, Any]]:
        common = {"drive": name, "serial": self.serial}
        if self.bus == "nvme":
            return [{"driver": "nvme", "id": name, **common}]
        common |= {"ver": self.firmware or "1.0", "rotation_rate": 7200 if self.rotational else 1}
        model = self.model or "Lab Disk"
        if self.bus == "sata" and not hot:
            return [{"driver": "ahci", "id": name}, {"driver": "ide-hd", "bus": f"{name}.0", "model": model, **common}]
        vendor = "ATA" if self.bus == "sata" else "LAB"
        return [{"driver": "scsi-hd", "id": name, "bus": "scsi.0", "vendor": vendor, "product": model, **common}]
