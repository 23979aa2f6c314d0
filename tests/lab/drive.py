"""The host's side of one attached disk: its file, its server if it has one, and its objects in QEMU."""

import json
import subprocess
import time
from pathlib import Path
from typing import Any

from . import process
from .disks import Disk, SeekingDisk
from .errors import LabError, LabTimeout
from .qmp import Qmp

_PLUGIN = Path(__file__).with_name("timed_plugin.py")


class Drive:
    def __init__(self, disk: Disk, name: str, folder: Path, hot: bool) -> None:
        self.disk = disk
        self.hot = hot
        self._name = name
        self._group = f"{name}-cap"
        self._file = folder / f"{name}.img"
        self._server: subprocess.Popen[bytes] | None = None
        with self._file.open("wb") as file:
            file.truncate(disk.size)
        if isinstance(disk, SeekingDisk):
            self._source = self._serve(disk)
        else:
            self._source = {"driver": "file", "filename": str(self._file), "cache": {"no-flush": True}}

    def arguments(self) -> list[str]:
        """What attaches the disk at power-on."""
        arguments = ["-object", json.dumps(self._throttle_group()), "-blockdev", json.dumps(self._block_node())]
        for device in self.disk.devices(self._name, self.hot):
            arguments += ["-device", json.dumps(device)]
        return arguments

    def plug(self, qmp: Qmp) -> None:
        qmp.execute("object-add", self._throttle_group())
        qmp.execute("blockdev-add", self._block_node())
        for device in self.disk.devices(self._name, self.hot):
            qmp.execute("device_add", device)

    def unplug(self, qmp: Qmp, timeout: float) -> None:
        qmp.execute("device_del", {"id": self._name})
        # The node is in use until the guest has let go of the device and QEMU has freed it, which no event marks.
        deadline = time.monotonic() + timeout
        while True:
            try:
                qmp.execute("blockdev-del", {"node-name": self._name})
                break
            except LabError as error:
                if time.monotonic() > deadline:
                    raise LabTimeout(f"the guest did not release the disk {self.disk.serial}: {error}") from error
                time.sleep(0.02)
        qmp.execute("object-del", {"id": self._group})

    def update_cap(self, qmp: Qmp) -> None:
        qmp.execute("qom-set", {"path": f"/objects/{self._group}", "property": "limits", "value": self._limits()})

    def requests(self, qmp: Qmp) -> int:
        (stats,) = (
            device["stats"] for device in qmp.execute("query-blockstats") if device.get("node-name") == self._name
        )
        return stats["rd_operations"] + stats["wr_operations"]

    def discard(self) -> None:
        if self._server:
            process.end(self._server)
        self._file.unlink(missing_ok=True)

    def _limits(self) -> dict[str, int]:
        iops, bps = self.disk.cap()
        return {"iops-total": iops, "bps-total": bps}

    def _throttle_group(self) -> dict[str, Any]:
        return {"qom-type": "throttle-group", "id": self._group, "limits": self._limits()}

    def _block_node(self) -> dict[str, Any]:
        return {"driver": "throttle", "node-name": self._name, "throttle-group": self._group, "file": self._source}

    def _serve(self, disk: SeekingDisk) -> dict[str, Any]:
        address, ready, log = (self._file.with_suffix(suffix) for suffix in (".socket", ".pid", ".log"))
        settings = [f"file={self._file}", *(f"{key}={getattr(disk, key)}" for key in ("base", "seek", "bps", "cache"))]
        options = ["--foreground", "--unix", address, "--pidfile", ready]
        self._server = process.spawn([process.tool("nbdkit"), *options, "python", _PLUGIN, *settings], log)
        while not ready.exists():
            if self._server.poll() is not None:
                raise LabError(f"nbdkit did not start:\n{log.read_text()}")
            time.sleep(0.01)
        return {"driver": "nbd", "server": {"type": "unix", "path": str(address)}}
