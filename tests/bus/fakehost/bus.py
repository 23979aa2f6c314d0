"""The private bus, its mocked services, and connections to it."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

from gi.repository import Gio, GLib

from fakehost.waiting import PATIENCE, wait_for

HERE = Path(__file__).resolve().parent
SOURCE_TREE = HERE.parents[2]
MOCK = "org.freedesktop.DBus.Mock"
UMOCKDEV = "libumockdev-preload.so.0"

# As on a real system bus, calls are denied unless the shipped policy allows them.
CONFIG = """<busconfig>
  <type>system</type>
  <listen>{address}</listen>
  <auth>EXTERNAL</auth>
  <policy context="default">
    <allow user="*"/>
    <allow receive_sender="*"/>
    <allow send_destination="org.freedesktop.DBus"/>
  </policy>
  <policy user="root">
    <allow own="*"/>
    <allow send_destination="*"/>
  </policy>
  <include>{policy}</include>
</busconfig>
"""


class BusError(Exception):
    def __init__(self, error):
        self.name = Gio.DBusError.get_remote_error(error)
        self.message = error.message.removeprefix(f"GDBus.Error:{self.name}: ")
        super().__init__(f"{self.name}: {self.message}")


def dispatch():
    while GLib.MainContext.default().iteration(False):
        pass


class Call:
    """A method call under way. Calling it waits for the result."""

    def __init__(self, gio):
        self._gio, self._result = gio, None

    def take_result(self, _connection, result):
        self._result = result

    @property
    def answered(self):
        dispatch()
        return self._result is not None

    def __call__(self):
        while self._result is None:
            GLib.MainContext.default().iteration(True)
        try:
            reply, descriptors = self._gio.call_with_unix_fd_list_finish(self._result)
        except GLib.Error as error:
            raise BusError(error) from None
        values = descriptors.steal_fds() if descriptors else reply.unpack()
        return values[0] if values else None


class Connection:
    def __init__(self, address, uid):
        flags = Gio.DBusConnectionFlags.AUTHENTICATION_CLIENT | Gio.DBusConnectionFlags.MESSAGE_BUS_CONNECTION
        # The bus knows a peer by the user that connected.
        os.seteuid(uid)
        try:
            self.gio = Gio.DBusConnection.new_for_address_sync(address, flags, None, None)
        finally:
            os.seteuid(0)

    def close(self):
        if not self.gio.is_closed():
            self.gio.close_sync(None)

    def begin(self, name, path, interface, method, signature="", *arguments, flags=Gio.DBusCallFlags.NONE):
        call = Call(self.gio)
        body = GLib.Variant(f"({signature})", arguments)
        self.gio.call_with_unix_fd_list(
            name, path, interface, method, body, None, flags, PATIENCE * 1000, None, None, call.take_result
        )
        return call

    def call(self, *arguments, **options):
        return self.begin(*arguments, **options)()

    def has_owner(self, name):
        return self.call("org.freedesktop.DBus", "/", "org.freedesktop.DBus", "NameHasOwner", "s", name)

    def listen(self, sender, member):
        """Returns a function that gives the signals so far, each as (path, arguments...)."""
        signals = []

        def note(_connection, _sender, path, _interface, _member, body):
            signals.append((path, *body.unpack()))

        def received():
            dispatch()
            return signals

        self.gio.signal_subscribe(sender, None, member, None, None, Gio.DBusSignalFlags.NONE, note)
        self.has_owner(sender)  # the bus has the match once it answers
        return received


class Mock:
    def __init__(self, connection, name, path, process):
        self._connection, self._object, self._process = connection, (name, path), process

    def stalled(self):
        """Calls pile up unanswered, and are carried out in order at the end of the with block."""
        return paused(self._process)

    def call(self, interface, method, *arguments):
        return self._connection.call(*self._object, interface, method, *arguments)

    def control(self, method, *arguments):
        return self.call(MOCK, method, *arguments)

    def calls(self, method):
        return [arguments for _, arguments in self.control("GetMethodCalls", "s", method)]


@contextlib.contextmanager
def paused(process):
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


@contextlib.contextmanager
def _running(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


class PrivateBus:
    def __init__(self, directory):
        self.directory = directory
        self.address = f"unix:path={directory}/bus"
        self.connection = None

    @contextlib.contextmanager
    def running(self):
        config = self.directory / "bus.conf"
        config.write_text(CONFIG.format(address=self.address, policy=SOURCE_TREE / "data/org.sliced.Sliced1.conf"))
        command = ["dbus-daemon", "--nofork", "--nosyslog", "--print-address", f"--config-file={config}"]
        with _running(command, stdout=subprocess.PIPE) as process:
            assert process.stdout.readline(), "dbus-daemon did not start"
            self.connection = Connection(self.address, 0)
            yield self

    @contextlib.contextmanager
    def mock(self, template, name, path, **environment):
        environment |= {"DBUS_SYSTEM_BUS_ADDRESS": self.address, "PYTHONPATH": str(HERE.parent)}
        command = [sys.executable, "-B", "-m", "dbusmock", "--system", "--template", str(template)]
        with _running(command, env=environment, stdout=subprocess.DEVNULL) as process:
            wait_for(lambda: self.connection.has_owner(name), name)
            yield Mock(self.connection, name, path, process)
        wait_for(lambda: not self.connection.has_owner(name), f"the end of {name}")
