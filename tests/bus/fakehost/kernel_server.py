"""Answers the writes that shim.c diverts, one at a time, and holds the PSI triggers."""

import contextlib
import select
import socket
import threading
import time

# The daemon keeps these for its record of incidents, whatever its callers watch.
SHORTAGE_TRIGGERS = {("/proc/pressure/memory", "some 2000 2000000"), ("/proc/pressure/cpu", "some 200000 2000000")}


class KernelServer:
    def __init__(self, kernel, address):
        self.kernel = kernel
        self._fired = 0
        self.writes = []  # (path, text), in order
        self.trigger_requests = []  # the same; they change nothing in the kernel
        self.faults = {}  # a piece of "PATH TEXT" -> the errno of such writes, or None if they hang
        self.lock = threading.Lock()
        self._triggers = []
        self._hung = []
        address.unlink(missing_ok=True)
        self._listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._listener.bind(str(address))
        self._listener.listen()
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        for connection in [self._listener, *self._hung, *(connection for connection, _, _ in self._triggers)]:
            connection.close()

    def _serve(self):
        while True:
            try:
                connection, _ = self._listener.accept()
            except OSError:
                return
            # The writer may have been killed.
            with self.lock, contextlib.suppress(ConnectionError):
                if request := connection.recv(8192):
                    self._answer(connection, *request.decode().split("\0")[:2])

    def _answer(self, connection, path, text):
        (self.trigger_requests if "pressure" in path else self.writes).append((path, text))
        error = next((fault for piece, fault in list(self.faults.items()) if piece in f"{path} {text}"), 0)
        if error is None:
            self._hung.append(connection)
        elif not error and "pressure" in path:
            self._triggers.append((connection, path, text))
            connection.send(b"\0")
        else:
            with connection:
                connection.send(bytes([error or self._write(path, text)]))

    def _write(self, path, text):
        try:
            self.kernel.write(self.kernel.root / path.lstrip("/"), text)
        except OSError as error:
            return error.errno
        return 0

    def _open_triggers(self, shortage=False):
        poll = select.poll()
        for connection, _, _ in list(self._triggers):
            poll.register(connection, select.POLLHUP)
        closed = dict(poll.poll(0))
        return [t for t in self._triggers if t[0].fileno() not in closed and (t[1:] in SHORTAGE_TRIGGERS) == shortage]

    def triggers(self):
        """(path, text) of those whose descriptor is still open."""
        return [(path, text) for _, path, text in self._open_triggers()]

    def fire_triggers(self, shortage=False):
        for connection, _, _ in self._open_triggers(shortage):
            connection.send(b"!")

    def keep_firing_triggers(self, shortage=False):
        """For a loop: once a second at most. Nobody reads a trigger's socket, so it would fill up."""
        if time.monotonic() > self._fired + 1:
            self._fired = time.monotonic()
            self.fire_triggers(shortage)
