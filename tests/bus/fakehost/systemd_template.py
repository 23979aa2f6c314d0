"""A dbusmock template: systemd's bus API in front of units.py."""

import fnmatch
import json
import re
import shutil
import subprocess

import dbus
import dbus.service
from dbusmock import MOCK_IFACE

from fakehost.kernel import Kernel
from fakehost.units import CHOICES, GENERATED, MEMORY, Units

BUS_NAME = "org.freedesktop.systemd1"
MAIN_OBJ = "/org/freedesktop/systemd1"
MAIN_IFACE = BUS_NAME + ".Manager"
SYSTEM_BUS = True

JOB = dbus.ObjectPath(MAIN_OBJ + "/job/1")


def number(text):
    return dbus.UInt64(int(text) if text.isdigit() else 2**64 - 1)


class UnitObjects(dbus.service.FallbackObject):
    """systemd loads whichever unit is asked about."""

    def __init__(self, manager):
        super().__init__(manager.connection, MAIN_OBJ + "/unit")
        self.manager = manager
        # dbusmock looks for these on every object.
        self.interface, self.methods = None, {}

    @dbus.service.method(dbus.PROPERTIES_IFACE, in_signature="ss", out_signature="v", rel_path_keyword="path")
    def Get(self, _interface, name, path):
        unit = self.manager.units.get(re.sub("_(..)", lambda match: chr(int(match[1], 16)), path[1:]))
        if unit.name == self.manager.unanswered_unit:
            raise dbus.DBusException("Connection timed out", name="org.freedesktop.DBus.Error.Timeout")
        limit = float(unit.settings.get("ManagedOOMMemoryPressureLimit", "0%")[:-1])
        return {
            "FragmentPath": unit.fragment,
            "DropInPaths": dbus.Array(unit.drop_ins, "s"),
            "LoadState": "loaded" if unit.fragment or not unit.name.endswith(".service") else "not-found",
            "ActiveState": "inactive" if not unit.active else "activating" if unit.is_starting else "active",
            "SubState": "running" if unit.active else "dead",
            "Slice": unit.slice,
            "Job": dbus.Struct((dbus.UInt32(unit.name == self.manager.unit_with_job), JOB)),
            **{
                f"{timer}USec": dbus.UInt64(int(unit.settings.get(f"{timer}Sec", 0)) * 1_000_000)
                for timer in ("Watchdog", "TimeoutStart", "RuntimeMax")
            },
            "StateChangeTimestampMonotonic": dbus.UInt64(unit.started),
            "ActiveEnterTimestampMonotonic": dbus.UInt64(unit.started),
            "ControlGroup": unit.cgroup,
            "Type": unit.settings.get("Type", "simple"),
            "TriggeredBy": dbus.Array(unit.settings.get("TriggeredBy", "").split(), "s"),
            "ManagedOOMMemoryPressureLimit": dbus.UInt32(round(limit * (2**32 - 1) / 100)),
            **{key: number(unit.settings.get(key, "")) for key in (*MEMORY, "IOWeight", "CPUWeight")},
            **{key: unit.settings.get(key, default) for key, default in CHOICES.items()},
        }[name]


def load(mock, _parameters):
    mock.unit_objects = UnitObjects(mock)


@dbus.service.method(MOCK_IFACE, in_signature="s")
def Boot(self, description):
    self.host = json.loads(description)
    self.units = Units(Kernel(**self.host["kernel"]))
    self.anchors = {}
    self.refusal = ""
    self.unanswered_unit = ""
    self.unit_with_job = ""
    self.subscribed = False
    self.job_results = {}
    self.call_log.clear()


@dbus.service.method(MOCK_IFACE, in_signature="s")
def RefuseProperties(self, message):
    """An empty message ends the refusal."""
    self.refusal = message


@dbus.service.method(MOCK_IFACE, in_signature="s")
def FailGets(self, unit):
    """Reading a property of this unit fails. An empty name ends that."""
    self.unanswered_unit = unit


@dbus.service.method(MOCK_IFACE, in_signature="ss")
def EndJobsOf(self, program, result):
    """A transient unit that runs this program ends with this result. Others never end."""
    self.job_results[program] = result


@dbus.service.method(MAIN_IFACE)
def Subscribe(self):
    self.subscribed = True


@dbus.service.method(MAIN_IFACE)
def Reload(self):
    if self.subscribed:
        self.EmitSignal(MAIN_IFACE, "Reloading", "b", [True])
    shutil.rmtree(self.units.kernel.root / GENERATED[1:], ignore_errors=True)
    with open(self.host["log"], "a") as log:
        subprocess.run([self.host["generator"], GENERATED], env=self.host["environment"], stderr=log, check=True)
    self.units.reload()
    if self.subscribed:
        self.EmitSignal(MAIN_IFACE, "Reloading", "b", [False])


@dbus.service.method(MAIN_IFACE, in_signature="s", out_signature="o")
def GetUnit(self, name):
    if not self.units.is_held(name):
        raise dbus.DBusException(f"Unit {name} not loaded.", name=BUS_NAME + ".NoSuchUnit")
    return dbus.ObjectPath(MAIN_OBJ + "/unit/any")


@dbus.service.method(MOCK_IFACE, in_signature="ss")
def StartScope(self, name, slice):
    self.units.start_scope(name, slice)


@dbus.service.method(MAIN_IFACE, in_signature="sba(sv)")
def SetUnitProperties(self, name, runtime, properties):
    if self.refusal:
        raise dbus.DBusException(self.refusal, name="org.freedesktop.DBus.Error.Failed")
    if name.endswith(".scope") and not self.units.get(name).active:
        raise dbus.DBusException(f"Unit {name} not found.", name=BUS_NAME + ".NoSuchUnit")
    self.units.set_properties(name, runtime, properties)


@dbus.service.method(MAIN_IFACE, in_signature="ss", out_signature="o")
def StartUnit(self, name, _mode):
    self.units.start(name)
    return JOB


@dbus.service.method(MAIN_IFACE, in_signature="ssa(sv)a(sa(sv))", out_signature="o")
def StartTransientUnit(self, name, _mode, properties, _others):
    if name in self.anchors:
        raise dbus.DBusException(f"Unit {name} already exists.", name=BUS_NAME + ".UnitExists")
    properties = dict(properties)
    for program, *_ in properties.get("ExecStartEx", []):
        if result := self.job_results.get(program):
            self.EmitSignal(MAIN_IFACE, "JobRemoved", "uoss", [1, JOB, name, result])
    if not properties.get("RemainAfterExit"):
        return JOB
    self.anchors[name] = properties["Slice"]
    self.units.start(properties["Slice"])
    self.units.enable_io_below(properties["Slice"], properties.get("IOAccounting"))
    return JOB


@dbus.service.method(MAIN_IFACE, in_signature="ss", out_signature="o")
def StopUnit(self, name, _mode):
    if name in self.anchors:
        self.units.enable_io_below(self.anchors.pop(name), False)
    elif self.units.get(name).active:
        self.units.stop(name)
    else:
        raise dbus.DBusException(f"Unit {name} not loaded.", name=BUS_NAME + ".NoSuchUnit")
    return JOB


@dbus.service.method(MAIN_IFACE, in_signature="ssi")
def KillUnit(self, name, _whom, _signal):
    self.units.stop(name)


@dbus.service.method(MOCK_IFACE, in_signature="s")
def QueueJob(self, name):
    self.unit_with_job = name
    self.EmitSignal(MAIN_IFACE, "JobNew", "uos", [1, JOB, name])


@dbus.service.method(MAIN_IFACE, in_signature="asas", out_signature="a(ssssssouso)")
def ListUnitsByPatterns(self, _states, patterns):
    return [
        (name, "", "loaded", "active", "running", "", "/", 0, "", "/")
        for name, unit in self.units.loaded.items()
        if unit.active and any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)
    ]
