"""crowd.py COUNT: starts so many scopes, and leaves them running."""

import os
import sys

import dbus

manager = dbus.Interface(
    dbus.SystemBus().get_object("org.freedesktop.systemd1", "/org/freedesktop/systemd1"),
    "org.freedesktop.systemd1.Manager",
)
for number in range(int(sys.argv[1])):
    closed = [(os.POSIX_SPAWN_CLOSE, descriptor) for descriptor in (0, 1, 2)]
    pid = os.posix_spawn("/bin/busybox", ["sleep", "1d"], {}, file_actions=closed, setsid=True)
    manager.StartTransientUnit(f"many-{number}.scope", "fail", [("PIDs", dbus.Array([pid], "u"))], [], timeout=600)
