"""sliced's bus API."""

import contextlib
import copy

import pytest
from gi.repository import GLib

from fakehost.bus import BusError, Connection

NAME = "org.sliced.Sliced1"
PATH = "/org/sliced/Sliced1"
MANAGER, SLICE, DISK = (f"{NAME}.{interface}" for interface in ("Manager", "Slice", "Disk"))
SECOND = 1_000_000

_TYPES = {bool: "b", int: "t", str: "s", list: "as"}


def variants(values):
    return {
        key: value if isinstance(value, GLib.Variant) else GLib.Variant(_TYPES[type(value)], value)
        for key, value in (values or {}).items()
    }


def _options(options):
    return variants({name.replace("_", "-"): value for name, value in options.items()})


@contextlib.contextmanager
def refused(name, *pieces):
    """Expects one of sliced's errors, or of the bus's own, with these pieces in its message."""
    with pytest.raises(BusError) as caught:
        yield
    standard = name in ("AccessDenied", "InvalidArgs", "InteractiveAuthorizationRequired", "UnknownObject")
    assert caught.value.name == f"{'org.freedesktop.DBus' if standard else NAME}.Error.{name}", caught.value.message
    for piece in pieces:
        assert piece in caught.value.message


class Client(Connection):
    @property
    def unawaited(self):
        """The same connection, on which a change returns its Call at once."""
        client = copy.copy(self)
        client.call = self.begin
        return client

    def manager(self, method, *arguments, **options):
        return self.call(NAME, PATH, MANAGER, method, *arguments, **options)

    def properties(self, path=PATH, interface=MANAGER):
        return self.call(NAME, path, "org.freedesktop.DBus.Properties", "GetAll", "s", interface)

    def objects(self):
        return self.call(NAME, PATH, "org.freedesktop.DBus.ObjectManager", "GetManagedObjects")

    def state(self):
        properties = self.properties()
        return properties["State"], *properties["Reasons"]

    def findings(self, reason):
        return [finding["message"] for finding in self.properties()["Findings"] if finding["reason"] == reason]

    def slices(self):
        return dict(self.manager("ListSlices"))

    def disks(self):
        return {o[DISK]["Name"]: o[DISK] for o in self.objects().values() if DISK in o}

    def slice(self, name):
        return self.properties(self.manager("GetSlice", "s", name), SLICE)

    def disk(self, name):
        """Empty if there is no such disk."""
        return self.disks().get(name, {})

    def setting(self, name, key):
        (entry,) = (entry for entry in self.slice(name)["Settings"] if entry["key"] == key)
        return entry

    def verdict(self, name, key):
        entry = self.setting(name, key)
        return entry["state"], entry["reason"]

    def set(self, name, settings, **options):
        return self.manager("SetSlicePolicy", "sa{sv}a{sv}", name, variants(settings), _options(options))

    def reset(self, name, *keys, **options):
        return self.manager("ResetSlicePolicy", "sasa{sv}", name, keys, _options(options))

    def set_disk(self, name, settings, **options):
        return self.manager("SetDiskPolicy", "sa{sv}a{sv}", name, variants(settings), _options(options))

    def reset_disk(self, name, *keys, **options):
        return self.manager("ResetDiskPolicy", "sasa{sv}", name, keys, _options(options))

    def reload(self):
        return self.manager("Reload")

    def pressure(self, name, resource="io"):
        return self.manager("GetPressure", "ss", name, resource)

    def watch(self, name, resource="io", kind="some", threshold=SECOND // 10, window=2 * SECOND):
        return self.manager("WatchPressure", "ssstt", name, resource, kind, threshold, window)
