"""The host's side of one attached disk: its file, its server if it has one, and its objects in QEMU."""

import json
import subprocess
import time
from pathlib import Path
from typing import Any

from . import process
from .disks import Disk, QueuelessDisk, SeekingDisk
from .errors import LabError, LabTimeout
from .qmp import Qmp

_PLUGIN = Path(__file__).with_name("timed_plugin.py")


class Drive:
    def __init__(self, disk: Disk, name: str, folder: Path, hot: bool, slowdown: int, limited: bool) -> None:
        """The disk is blank, unless the folder has a file for it already."""
        self.disk = disk
        self.hot = hot
        self.name = name
        self.limited = limited
        self._group = f"cap-{disk.shares_cap_of or disk.serial}"
        self._file = folder / f"{name}.img"
        self._unlimited = self._file.with_suffix(".unlimited")
        self._server: subprocess.Popen[bytes] | None = None
        with self._file.open("ab") as file:
            file.truncate(disk.size)
        if not limited:
            self._unlimited.touch()
        if isinstance(disk, SeekingDisk):
            self._source = self._serve(disk, slowdown)
        elif isinstance(disk, QueuelessDisk):
            self._source = {"driver": "null-co", "size": disk.size, "latency-ns": round(disk.latency * 1e9)}
            self._source["read-zeroes"] = True
        else:
            self._source = {"driver": "file", "filename": str(self._file), "cache": {"no-flush": True}}

    def arguments(self) -> list[str]:
        """What attaches the disk at power-on."""
        arguments = [] if self.disk.shares_cap_of else ["-object", json.dumps(self._throttle_group())]
        arguments += ["-blockdev", json.dumps(self._block_node())]
        for device in self.disk.devices(self.name, self.hot):
            arguments += ["-device", json.dumps(device)]
        return arguments

    def plug(self, qmp: Qmp) -> None:
        if not self.disk.shares_cap_of:
            qmp.execute("object-add", self._throttle_group())
        qmp.execute("blockdev-add", self._block_node())
        for device in self.disk.devices(self.name, self.hot):
            qmp.execute("device_add", device)

    def unplug(self, qmp: Qmp, timeout: float) -> None:
        qmp.execute("device_del", {"id": self.name})
        # The node is in use until the guest has let go of the device and QEMU has freed it, which no event marks.
        deadline = time.monotonic() + timeout
        while True:
            try:
                qmp.execute("blockdev-del", {"node-name": self.name})
                break
            except LabError as error:
                if time.monotonic() > deadline:
                    raise LabTimeout(f"the guest did not release the disk {self.disk.serial}: {error}") from error
                time.sleep(0.02)
        if not self.disk.shares_cap_of:
            qmp.execute("object-del", {"id": self._group})

    def limit(self, qmp: Qmp) -> None:
        """Hold the disk to what its description says now."""
        self.limited = True
        self._unlimited.unlink(missing_ok=True)
        if not self.disk.shares_cap_of:
            qmp.execute("qom-set", {"path": f"/objects/{self._group}", "property": "limits", "value": self._limits()})

    def requests(self, qmp: Qmp) -> int:
        (stats,) = (
            device["stats"] for device in qmp.execute("query-blockstats") if device.get("node-name") == self.name
        )
        return stats["rd_operations"] + stats["wr_operations"]

    def discard(self) -> None:
        if self._server:
            process.end(self._server)
        for file in self._file.parent.glob(f"{self.name}.*"):
            file.unlink()

    def _limits(self) -> dict[str, int]:
        return self.disk.limits() if self.limited else {}

    def _throttle_group(self) -> dict[str, Any]:
        return {"qom-type": "throttle-group", "id": self._group, "limits": self._limits()}

    def _block_node(self) -> dict[str, Any]:
        node = {"driver": "throttle", "node-name": self.name, "throttle-group": self._group, "file": self._source}
        return node | {"discard": "unmap" if self.disk.discards else "ignore"}

    def _serve(self, disk: SeekingDisk, slowdown: int) -> dict[str, Any]:
        address, ready, log = (self._file.with_suffix(suffix) for suffix in (".socket", ".pid", ".log"))
        settings = [f"file={self._file}", f"unlimited={self._unlimited}", f"bps={disk.bps / slowdown}"]
        settings += [f"{key}={getattr(disk, key) * slowdown}" for key in ("base", "seek", "cache")]
        options = ["--foreground", "--unix", address, "--pidfile", ready]
        self._server = process.spawn([process.tool("nbdkit"), *options, "python", _PLUGIN, *settings], log)
        while not ready.exists():
            if self._server.poll() is not None:
                raise LabError(f"nbdkit did not start:\n{log.read_text()}")
            time.sleep(0.01)
        return {"driver": "nbd", "server": {"type": "unix", "path": str(address)}}
