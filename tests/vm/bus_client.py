"""Runs in the guest: a client that stays on the bus. Usage: bus_client.py watch SLICE | borrow DISK"""

import sys

import dbus
from dbus.mainloop.glib import DBusGMainLoop
from gi.repository import GLib

NAME = "org.sliced.Sliced1"


def report(watch, slice, resource, above, figures):
    print("polling" if figures["polling"] else "gone" if figures["gone"] else "above" if above else "recovered")


verb, subject = sys.argv[1:]
bus = dbus.SystemBus(mainloop=DBusGMainLoop())
manager = dbus.Interface(bus.get_object(NAME, "/org/sliced/Sliced1"), f"{NAME}.Manager")
if verb == "watch":
    manager.connect_to_signal("PressureChanged", report)
    manager.WatchPressure(subject, "io", "some", 600_000, 2_000_000)
else:
    loan = manager.AcquireDisk(subject, 600_000_000)
print("ready")
GLib.MainLoop().run()
