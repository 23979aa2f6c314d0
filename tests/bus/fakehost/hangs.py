"""Keeps the product waiting in read() or fsync(). While the socket exists, shim.c asks here before each of them."""

import contextlib
import socket
import threading

from fakehost.waiting import wait_for


class Hang:
    """Holds one system call on the paths that start with one of the prefixes."""

    def __init__(self, call, prefixes):
        self._call, self._prefixes = call, prefixes
        self._lock = threading.Lock()
        self._waiting = []
        self._outcome = None  # an errno or 0, once the hang has ended

    def covers(self, call, path):
        return call == self._call and path.startswith(self._prefixes)

    def take(self, connection):
        with self._lock:
            if self._outcome is None:
                self._waiting.append(connection)
            else:
                _answer(connection, self._outcome)

    def await_caller(self):
        wait_for(lambda: self._waiting, f"a {self._call}() of {' or '.join(self._prefixes)}")

    def end(self, error=0):
        """With an errno, the waiting calls fail, and so do later ones until the end of the with block."""
        with self._lock:
            self._outcome = error
            while self._waiting:
                _answer(self._waiting.pop(0), error)


def _answer(connection, error):
    # The caller may have been killed.
    with connection, contextlib.suppress(ConnectionError):
        connection.send(bytes([error]))


class HangServer:
    def __init__(self, address):
        self._address = address
        self._hangs = []

    @contextlib.contextmanager
    def hang(self, call, *prefixes):
        hang = Hang(call, prefixes)
        with contextlib.nullcontext() if self._hangs else self._listening():
            self._hangs.append(hang)
            try:
                yield hang
            finally:
                self._hangs.remove(hang)
                hang.end()

    @contextlib.contextmanager
    def _listening(self):
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
            listener.bind(str(self._address))
            listener.listen()
            thread = threading.Thread(target=self._serve, args=(listener,))
            thread.start()
            try:
                yield
            finally:
                self._address.unlink()
                listener.shutdown(socket.SHUT_RDWR)
                thread.join()

    def _serve(self, listener):
        while True:
            try:
                connection, _ = listener.accept()
            except OSError:
                return
            path, _, call = connection.recv(8192).decode(errors="replace").partition("\0")
            if hang := next((hang for hang in list(self._hangs) if hang.covers(call, path)), None):
                hang.take(connection)
            else:
                _answer(connection, 0)
