"""The host's end of the line to image_files/agent.py."""

import itertools
import json
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from .errors import LabError, LabTimeout

# The agent enforces a command's timeout. This much later, the guest itself counts as hung.
_GRACE_S = 30
_GREETING_ID = 0


@dataclass(frozen=True)
class Result:
    stdout: str
    stderr: str
    returncode: int


class Channel:
    """Safe to use from several threads; their commands run side by side. Timeouts are in the guest's time."""

    def __init__(self, connection: socket.socket, slowdown: int) -> None:
        self._connection = connection
        self._slowdown = slowdown
        self._ids = itertools.count(_GREETING_ID + 1)
        self._sending = threading.Lock()
        self._changed = threading.Condition()
        self._replies: dict[int, tuple[dict[str, Any], list[bytes]]] = {}
        self._closed = False
        threading.Thread(target=self._receive, daemon=True).start()

    def wait_for_agent(self, timeout: float) -> None:
        self._reply(_GREETING_ID, timeout)

    def run(self, command: str, timeout: float, user: str | None, data: bytes) -> Result:
        with self._sending:
            request_id = next(self._ids)
            request = {"id": request_id, "command": command, "timeout": timeout, "user": user, "sizes": [len(data)]}
            try:
                self._connection.sendall(json.dumps(request).encode() + b"\n" + data)
            except OSError as error:
                raise LabError("the guest has stopped") from error
        header, parts = self._reply(request_id, timeout + _GRACE_S)
        if "error" in header:
            raise LabError(f"could not start `{command}`: {header['error']}")
        stdout, stderr = (part.decode(errors="replace") for part in parts)
        if header["returncode"] is None:
            raise LabTimeout(f"`{command}` was killed after {timeout:g} s\n{stdout}{stderr}")
        return Result(stdout, stderr, header["returncode"])

    def _reply(self, request_id: int, timeout: float) -> tuple[dict[str, Any], list[bytes]]:
        with self._changed:
            if not self._changed.wait_for(
                lambda: request_id in self._replies or self._closed, timeout * self._slowdown
            ):
                raise LabTimeout(f"the guest did not answer within {timeout:g} s")
            if request_id not in self._replies:
                raise LabError("the guest has stopped")
            return self._replies.pop(request_id)

    def _receive(self) -> None:
        # A guest that dies may leave a reset connection or half a message.
        with suppress(OSError, ValueError), self._connection.makefile("rb") as reader:
            for line in reader:
                header = json.loads(line)
                parts = [reader.read(size) for size in header["sizes"]]
                with self._changed:
                    self._replies[header["id"]] = header, parts
                    self._changed.notify_all()
        with self._changed:
            self._closed = True
            self._changed.notify_all()
