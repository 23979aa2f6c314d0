"""Repeats every kind of read on one connection until SIGTERM. Then prints the slowest one, as JSON."""

import json
import signal
import time

import dbus

NAME, PATH = "org.sliced.Sliced1", "/org/sliced/Sliced1"
bus = dbus.SystemBus()
figures = {"reads": 0, "seconds": 0, "method": "", "errors": []}


def read(path, interface, method, *arguments):
    started = time.monotonic()
    try:
        return bus.call_blocking(NAME, path, interface, method, "s" * len(arguments), arguments, 120)
    finally:
        figures["reads"] += 1
        if (seconds := time.monotonic() - started) > figures["seconds"]:
            figures.update(seconds=seconds, method=method)


def read_everything():
    manager = f"{NAME}.Manager"
    paths = {
        "Manager": PATH,
        "Slice": read(PATH, manager, "GetSlice", "workload"),
        "Disk": read(PATH, manager, "GetDisk", read(PATH, manager, "ListDisks")[-1][0]),
    }
    for interface, path in paths.items():
        read(path, dbus.PROPERTIES_IFACE, "GetAll", f"{NAME}.{interface}")
    read(PATH, manager, "ListSlices")
    read(PATH, manager, "GetPressure", "system", "io")
    read(PATH, "org.freedesktop.DBus.ObjectManager", "GetManagedObjects")


signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
read_everything()
print("ready", flush=True)
while not signal.sigtimedwait([signal.SIGTERM], 0.2):
    try:
        read_everything()
    except dbus.DBusException as error:
        figures["errors"].append(str(error))
print(json.dumps(figures), flush=True)
