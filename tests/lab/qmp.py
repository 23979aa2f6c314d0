"""A minimal client of QEMU's machine protocol."""

import json
import socket
import threading
from typing import Any

from .errors import LabError


class Qmp:
    def __init__(self, connection: socket.socket) -> None:
        connection.settimeout(60)
        self._connection = connection
        self._pending = b""
        self._lock = threading.Lock()
        self._read()  # the greeting
        self.execute("qmp_capabilities")

    def execute(self, command: str, arguments: dict[str, Any] | None = None) -> Any:
        with self._lock:
            try:
                self._connection.sendall(json.dumps({"execute": command, "arguments": arguments or {}}).encode())
            except OSError as error:
                raise LabError("QEMU has stopped") from error
            while "event" in (reply := self._read()):
                pass
        if "error" in reply:
            raise LabError(f"QEMU refused {command}: {reply['error']['desc']}")
        return reply["return"]

    def _read(self) -> dict[str, Any]:
        while b"\n" not in self._pending:
            try:
                received = self._connection.recv(65536)
            except OSError as error:
                raise LabError(f"QEMU does not answer: {error}") from error
            if not received:
                raise LabError("QEMU has stopped")
            self._pending += received
        line, _, self._pending = self._pending.partition(b"\n")
        return json.loads(line)
