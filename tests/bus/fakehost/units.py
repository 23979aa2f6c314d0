"""What systemd does with unit files and cgroups, as far as sliced depends on it."""

import contextlib
import re
import shutil
import time
from dataclasses import dataclass, field

from fakehost.kernel import RAM, device_lines

UNLIMITED = 2**64 - 1
RUNTIME_CONTROL = "/run/systemd/system.control"
PERSISTENT_CONTROL = "/etc/systemd/system.control"
GENERATED = "/run/systemd/generator"
TRANSIENT = "/run/systemd/transient"
SEARCH_PATH = (
    PERSISTENT_CONTROL,
    RUNTIME_CONTROL,
    TRANSIENT,
    "/etc/systemd/system",
    GENERATED,
    "/usr/lib/systemd/system",
)

IO_LIMITS = {
    "IOReadBandwidthMax": "rbps",
    "IOWriteBandwidthMax": "wbps",
    "IOReadIOPSMax": "riops",
    "IOWriteIOPSMax": "wiops",
}
PER_DEVICE = {*IO_LIMITS, "IODeviceWeight", "IODeviceLatencyTargetSec"}
MEMORY = {
    "MemoryMin": ("memory.min", "0"),
    "MemoryLow": ("memory.low", "0"),
    "MemoryHigh": ("memory.high", "max"),
    "MemoryMax": ("memory.max", "max"),
    "MemorySwapMax": ("memory.swap.max", "max"),
}
CHOICES = {"ManagedOOMSwap": "auto", "ManagedOOMMemoryPressure": "auto", "ManagedOOMPreference": "none"}


def _size(text, base):
    """Unlike sliced, systemd takes only capital suffixes, and none with "i" or "B" after it."""
    match = re.fullmatch(r"(\d+)(\.\d+)? *([BKMGTPE]?)", text)
    if not match:
        raise ValueError(text)
    unit = base ** "BKMGTPE".index(match[3] or "B")
    return str(int(match[1]) * unit + int(float(match[2] or 0) * unit))


def parse(key, value):
    """A unit file's value, with sizes in bytes. Raises ValueError for a size that systemd would ignore."""
    if not value or value.endswith("infinity"):
        return value
    if key in MEMORY:
        return str(int(RAM * float(value[:-1]) / 100)) if value.endswith("%") else _size(value, 1024)
    if key in IO_LIMITS:
        path, number = value.split(maxsplit=1)
        return f"{path} {_size(number, 1000)}"
    return value


@dataclass
class Unit:
    name: str
    fragment: str = ""
    drop_ins: list = field(default_factory=list)
    settings: dict = field(default_factory=dict)  # a per-device key holds {path: value}
    active: bool = False
    started: int = 0  # in microseconds
    cgroup: str = ""  # of a running service or scope

    @property
    def transient(self):
        return self.fragment.startswith(TRANSIENT)

    @property
    def is_starting(self):
        """A oneshot is starting for as long as its command runs. Here, one that remains has already ended."""
        return self.settings.get("Type") == "oneshot" and "RemainAfterExit" not in self.settings

    def assign(self, key, value):
        if not value:
            self.settings.pop(key, None)
        elif key in PER_DEVICE:
            path, number = value.split()
            self.settings.setdefault(key, {})[path] = number
        else:
            self.settings[key] = value

    def devices(self, key):
        return {path.removeprefix("/dev/block/"): value for path, value in self.settings.get(key, {}).items()}

    @property
    def slice(self):
        return self.settings.get("Slice", "system.slice")


def spell(name, value):
    """A bus property as (the name in its drop-in's file name, its key, its values in unit file syntax)."""
    if name == "IODeviceLatencyTargetUSec":
        return name, "IODeviceLatencyTargetSec", [f"{path} {usec:d}us" for path, usec in value] or [""]
    if name in PER_DEVICE:
        return name, name, [f"{path} {number:d}" for path, number in value if number != UNLIMITED] or [""]
    if name == "CPUQuotaPerSecUSec":
        return "CPUQuota", "CPUQuota", ["" if value == UNLIMITED else f"{value / 10_000:.2f}%"]
    if name == "ManagedOOMMemoryPressureLimit":
        return name, name, [f"{value * 100 / (2**32 - 1):.2f}%"]
    if name in CHOICES:
        return name, name, [str(value)]
    if name in MEMORY:
        return name, name, ["infinity" if value == UNLIMITED else f"{value:d}"]
    if name in ("IOWeight", "CPUWeight"):
        return name, name, ["" if value == UNLIMITED else f"{value:d}"]
    raise KeyError(name)


class Units:
    def __init__(self, kernel):
        self.kernel = kernel
        self.loaded = {}
        for name in ("init.scope", "system.slice", "user.slice"):
            self.start(name)

    def _real(self, path):
        return self.kernel.root / path.lstrip("/")

    def _directory(self, unit):
        return self.kernel.cgroups / unit.cgroup[1:] if unit.cgroup else self.kernel.cgroup(unit.name)

    def get(self, name):
        if name not in self.loaded:
            self.loaded[name] = Unit(name)
            self._load(self.loaded[name])
        return self.loaded[name]

    def is_held(self, name):
        """systemd drops a unit from its memory once it has stopped, unless something wants it."""
        wanted = self._real(f"/etc/systemd/system/multi-user.target.wants/{name}").is_symlink()
        return name in self.loaded and (self.loaded[name].active or wanted or name.endswith(".slice"))

    def _load(self, unit):
        names = [unit.name, *([unit.name.split("@")[0] + "@.service"] if "@" in unit.name else [])]
        places = [f"{directory}/{name}" for name in names for directory in SEARCH_PATH]
        unit.fragment = next((place for place in places if self._real(place).exists()), "")
        by_name = {
            file.name: f"{place}.d/{file.name}"
            for place in reversed(places)
            for file in self._real(place + ".d").glob("*.conf")
        }
        unit.drop_ins = [by_name[name] for name in sorted(by_name)]
        unit.settings = {}
        for path in filter(None, [unit.fragment, *unit.drop_ins]):
            for line in self._real(path).read_text().splitlines():
                if "=" in line and not line.startswith("#"):
                    key, value = line.split("=", 1)
                    with contextlib.suppress(ValueError):
                        unit.assign(key, parse(key, value))

    def reload(self):
        for unit in self.loaded.values():
            self._load(unit)
            if unit.active:
                self._realize(unit)

    def start_scope(self, name, slice):
        self._real(TRANSIENT).mkdir(parents=True, exist_ok=True)
        self._real(f"{TRANSIENT}/{name}").write_text(f"[Scope]\nSlice={slice}\n")
        self.start(name)

    def start(self, name):
        if not self.is_held(name):
            self.loaded.pop(name, None)
        unit = self.get(name)
        unit.active, unit.started = True, time.monotonic_ns() // 1000
        self._realize(unit)
        if (name.endswith(".service") or unit.transient) and self.kernel.mode == "unified":
            parent = self.kernel.cgroup(unit.slice)
            self.start(unit.slice)
            self.kernel.make_cgroup(parent / name)
            for directory in parent / name, parent:
                self.kernel.write(directory / "cgroup.events", "populated 1\nfrozen 0")
            unit.cgroup = f"/{parent.relative_to(self.kernel.cgroups)}/{name}"
            self._realize(unit)

    def stop(self, name):
        unit = self.get(name)
        directory = self._directory(unit)
        unit.active, unit.cgroup = False, ""
        self.kernel.remove_cgroup(directory)
        if unit.transient:
            self._real(unit.fragment).unlink()
            shutil.rmtree(self._real(unit.fragment + ".d"), ignore_errors=True)
            del self.loaded[name]

    def enable_io_below(self, name, enabled):
        self.kernel.write(self.kernel.cgroup(name) / "cgroup.subtree_control", "io memory" if enabled else "memory")

    def set_properties(self, name, runtime, properties):
        unit = self.get(name)
        for stem, key, values in [spell(*item) for item in properties]:
            for value in values:
                unit.assign(key, value)
            if key in PER_DEVICE:
                values = ["", *(f"{path} {value}" for path, value in unit.settings.get(key, {}).items())]

            folder = TRANSIENT if unit.transient else RUNTIME_CONTROL if runtime else PERSISTENT_CONTROL
            path = f"{folder}/{name}.d/50-{stem}.conf"
            section = name.rsplit(".", 1)[1].capitalize()
            self._real(path).parent.mkdir(parents=True, exist_ok=True)
            draft = self._real(path).with_name(".draft")
            draft.write_text(f"[{section}]\n" + "".join(f"{key}={value}\n" for value in values))
            draft.rename(self._real(path))
            if path not in unit.drop_ins:
                unit.drop_ins.append(path)
        self._realize(unit)

    def _realize(self, unit):
        if unit.name == "-.slice" or ((unit.name.endswith(".service") or unit.transient) and not unit.cgroup):
            return
        directory = self._directory(unit)
        self.kernel.make_cgroup(directory)
        if self.kernel.mode != "unified":
            if limit := unit.settings.get("MemoryMax"):
                file = self.kernel.make_v1_memory_cgroup(unit.name) / "memory.limit_in_bytes"
                self.kernel.write(file, limit.replace("infinity", "9223372036854771712"))
            return
        for file, text in self._attributes(unit, directory):
            # systemd only logs what the kernel refuses.
            with contextlib.suppress(OSError):
                self.kernel.write(directory / file, text)

    def _attributes(self, unit, directory):
        settings = unit.settings
        yield "io.weight", f"default {settings.get('IOWeight', 100)}"
        yield "cpu.weight", settings.get("CPUWeight", "100")
        quota = settings.get("CPUQuota")
        yield "cpu.max", f"{round(float(quota[:-1]) * 1000) if quota else 'max'} 100000"
        for key, (file, neutral) in MEMORY.items():
            yield file, settings.get(key, neutral).replace("infinity", "max")

        # A device that leaves these two keys keeps its value in the kernel.
        for device, weight in unit.devices("IODeviceWeight").items():
            yield "io.weight", f"{device} {weight}"
        for device, target in unit.devices("IODeviceLatencyTargetSec").items():
            yield "io.latency", f"{device} target={target.removesuffix('us')}"

        limits = {field: unit.devices(key) for key, field in IO_LIMITS.items()}
        before = device_lines(directory / "io.max") if (directory / "io.max").exists() else {}
        for device in set(before).union(*limits.values()):
            yield "io.max", " ".join([device, *(f"{field}={on.get(device, 'max')}" for field, on in limits.items())])
