"""Keeps a guest running between shell commands: a server on a Unix socket, and its client."""

import os
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Client, Connection, Listener
from pathlib import Path
from typing import Any

from . import cache
from .disks import Disk
from .errors import LabError
from .guest import Guest


def start(name: str, guest: Guest) -> None:
    """Boot the guest in a detached process, and return once it is up."""
    address = _address(name)
    with suppress(OSError), Client(str(address)):
        raise LabError(f"the guest {name!r} is already running")
    address.unlink(missing_ok=True)

    from_server, to_parent = os.pipe()
    if os.fork() != 0:
        os.close(to_parent)
        with os.fdopen(from_server) as pipe:
            outcome = pipe.read()
        if outcome != "up":
            raise LabError(outcome or "the guest did not start")
        return

    with os.fdopen(to_parent, "w") as pipe:
        try:
            guest.__enter__()
        except LabError as error:
            pipe.write(str(error))
            sys.exit(1)
        listener = Listener(str(address))
        _detach(address.with_suffix(".log"))
        pipe.write("up")
    with listener:
        _serve(listener, guest)
    # Threads may still be waiting for commands in the guest that has just gone.
    os._exit(0)


def call(name: str, method: str, *arguments: Any) -> Any:
    """Call a method of the named guest, or "stop". An attached disk is passed as its serial."""
    try:
        with Client(str(_address(name))) as connection:
            connection.send((method, arguments))
            answer = connection.recv()
    except (OSError, EOFError):
        raise LabError(f"the guest {name!r} is not running") from None
    if isinstance(answer, Exception):
        raise answer
    return answer


def _address(name: str) -> Path:
    # Private, since whoever can connect can run code as this user.
    folder = cache.folder() / "running"
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder / f"{name}.socket"


def _detach(log: Path) -> None:
    os.setsid()
    with open(os.devnull) as nothing, log.open("w") as output:
        os.dup2(nothing.fileno(), 0)
        os.dup2(output.fileno(), 1)
        os.dup2(output.fileno(), 2)


def _serve(listener: Listener, guest: Guest) -> None:
    while True:
        connection = listener.accept()
        try:
            method, arguments = connection.recv()
        except EOFError:
            connection.close()
            continue
        if method == "stop":
            guest.__exit__()
            listener.close()
            connection.send(None)
            return
        threading.Thread(target=_answer, args=(connection, guest, method, arguments), daemon=True).start()


def _answer(connection: Connection, guest: Guest, method: str, arguments: tuple[Any, ...]) -> None:
    with connection, suppress(BrokenPipeError):
        try:
            if method in ("unplug", "set_cap"):
                arguments = (_attached(guest, arguments[0]), *arguments[1:])
            answer = getattr(guest, method)(*arguments)
        except LabError as error:
            answer = error
        connection.send(answer)


def _attached(guest: Guest, serial: str) -> Disk:
    for disk in guest.disks:
        if disk.serial == serial:
            return disk
    raise LabError(f"the disk {serial} is not attached")
