"""Clients that vanish in the middle of a call, and one that calls and never reads."""

import os
import subprocess
import time

import dbus
import dbus.lowlevel

NAME = "org.sliced.Sliced1"


def send(bus, interface, method, signature="", *arguments):
    message = dbus.lowlevel.MethodCallMessage(NAME, "/org/sliced/Sliced1", interface, method)
    message.append(*arguments, signature=signature)
    bus.send_message(message)


for n in range(30):
    bus = dbus.SystemBus(private=True)
    bus.set_exit_on_disconnect(False)
    send(bus, f"{NAME}.Manager", "WatchPressure", "ssstt", "system", "io", "some", 100_000, 2_000_000)
    send(bus, f"{NAME}.Manager", "SetSlicePolicy", "sa{sv}a{sv}", "vanished", {"IOWeight": str(n + 1)}, {})
    send(bus, f"{NAME}.Manager", "AcquireDisk", "st", "vda", 600_000_000)
    bus.flush()
    bus.close()

# Stopped, since libdbus reads whenever it writes.
ready, theirs = os.pipe()
if (deaf := os.fork()) == 0:
    bus = dbus.SystemBus(private=True)
    for _ in range(300):
        send(bus, "org.freedesktop.DBus.ObjectManager", "GetManagedObjects")
    bus.flush()
    os.write(theirs, b".")
    os.kill(os.getpid(), 19)
os.read(ready, 1)
try:
    time.sleep(5)
    subprocess.run(["slicectl", "status"], check=True, stdout=subprocess.DEVNULL)
finally:
    os.kill(deaf, 9)
