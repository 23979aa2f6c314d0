"""The kernel's files under a fake root, and what a write does to each. All state is in the files."""

import errno
import fcntl
import os
import shutil
import tempfile
from pathlib import Path

RAM = 8 << 30
IDLE_PRESSURE = "some avg10=0.00 avg60=0.00 avg300=0.00 total=0\nfull avg10=0.00 avg60=0.00 avg300=0.00 total=0"
PRESSURE_FILES = ("cpu.pressure", "memory.pressure", "io.pressure")

CGROUP_FILES = {
    "cgroup.controllers": "cpu io memory",
    "cgroup.subtree_control": "memory",
    "cgroup.events": "populated 0\nfrozen 0",
    "cgroup.freeze": "0",
    "cpu.weight": "100",
    "cpu.idle": "0",
    "cpu.max": "max 100000",
    "io.weight": "default 100",
    "io.max": "",
    "io.latency": "",
    "memory.current": "0",
    "memory.stat": "",
    "memory.min": "0",
    "memory.low": "0",
    "memory.high": "max",
    "memory.max": "max",
    "memory.swap.max": "max",
} | dict.fromkeys(PRESSURE_FILES, IDLE_PRESSURE)

CGROUP_MOUNTS = {
    "unified": [("/sys/fs/cgroup", "cgroup2", "rw,nsdelegate,memory_recursiveprot")],
    "legacy": [
        ("/sys/fs/cgroup/blkio", "cgroup", "rw,blkio"),
        ("/sys/fs/cgroup/memory", "cgroup", "rw,memory"),
    ],
}
CGROUP_MOUNTS["hybrid"] = [*CGROUP_MOUNTS["legacy"], ("/sys/fs/cgroup/unified", "cgroup2", "rw,nsdelegate")]

V1_MEMORY_FILES = {"memory.limit_in_bytes": "9223372036854771712", "memory.usage_in_bytes": "0"}


def fields(text):
    return dict(word.split("=") for word in text.split() if "=" in word)


AUTOMATIC_COSTS = {
    "io.cost.model": fields(
        "ctrl=auto model=linear rbps=174019176 rseqiops=41708 rrandiops=370 wbps=178075866 wseqiops=42705 wrandiops=378"
    ),
    "io.cost.qos": fields("enable=0 ctrl=auto rpct=0.00 rlat=250000 wpct=0.00 wlat=250000 min=1.00 max=10000.00"),
}


def _refusal(number):
    return OSError(number, os.strerror(number))


def read(path):
    """In one read(): a second would add the tail of a longer text that was stored in between."""
    with open(path, "rb", buffering=0) as file:
        return file.read(1 << 20).decode().strip()


def store(path, text):
    """In place, to keep inotify watches, and never empty in between, as no kernel file is."""
    data = (text + "\n").encode()
    with open(path, "r+b", buffering=0) as file:
        # The fake systemd stores from a process of its own.
        fcntl.flock(file, fcntl.LOCK_EX)
        file.write(data.ljust(path.stat().st_size, b"\n"))
        file.truncate(len(data))


def device_lines(path):
    return dict(line.split(" ", 1) for line in read(path).splitlines())


def _put_device_line(path, device, rest):
    lines = device_lines(path) | {device: rest}
    store(path, "\n".join(f"{name} {value}" for name, value in lines.items() if value))


class Kernel:
    def __init__(self, root, mode="unified", lacks=()):
        """lacks: names of files that this kernel was built without."""
        self.root = Path(root)
        self.mode = mode
        self.lacks = lacks
        self.cgroups = self.root / ("sys/fs/cgroup" if mode == "unified" else "sys/fs/cgroup/unified")

    def boot(self):
        sizes = f"MemTotal: {RAM >> 10} kB\nMemAvailable: {RAM >> 11} kB\nHugetlb: 0 kB"
        self._create(self.root / "proc", {"meminfo": sizes, "cmdline": "quiet"})
        self._create(self.root / "proc/self", {"mountinfo": "1 0 0:1 / / rw - tmpfs tmpfs rw"})
        if "io.pressure" not in self.lacks:
            self._create(self.root / "proc/pressure", dict.fromkeys(("cpu", "memory", "io"), IDLE_PRESSURE))
        for target, kind, options in CGROUP_MOUNTS[self.mode]:
            self.mount(target, kind, "0:2", options)

        controllers = "cpu io memory" if self.mode == "unified" else ""
        files = {"cgroup.controllers": controllers, "cgroup.subtree_control": controllers}
        if self.mode != "legacy":
            self._create(self.cgroups, files | dict.fromkeys(AUTOMATIC_COSTS if controllers else (), ""))

    def _create(self, directory, files):
        directory.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            if name not in self.lacks:
                (directory / name).write_text(text + "\n")

    def mount(self, target, kind, device, options="rw"):
        table = self.root / "proc/self/mountinfo"
        lines = read(table).splitlines()
        (self.root / target.lstrip("/")).mkdir(parents=True, exist_ok=True)
        store(table, "\n".join([*lines, f"{len(lines) + 1} 1 {device} / {target} rw - {kind} none {options}"]))

    def cgroup(self, unit):
        """The directory of a slice or of init.scope."""
        stem, kind = unit.rsplit(".", 1)
        parts = stem.split("-")
        return self.cgroups.joinpath(*("-".join(parts[: n + 1]) + "." + kind for n in range(len(parts))))

    def make_cgroup(self, directory):
        if self.mode == "legacy" or directory.exists():
            return
        self.make_cgroup(directory.parent)
        # A cgroup appears with all of its files.
        draft = Path(tempfile.mkdtemp(dir=self.root))
        self._create(draft, CGROUP_FILES if self.mode == "unified" else {"cgroup.controllers": ""})
        draft.rename(directory)

    def make_v1_memory_cgroup(self, unit):
        directory = self.root / "sys/fs/cgroup/memory" / self.cgroup(unit).relative_to(self.cgroups)
        if not directory.exists():
            self._create(directory, V1_MEMORY_FILES)
        return directory

    def remove_cgroup(self, directory):
        shutil.rmtree(directory.rename(tempfile.mkdtemp(dir=self.root)))

    def forget_disk(self, device):
        for path in self.cgroups.rglob("io.*"):
            if device in device_lines(path):
                _put_device_line(path, device, None)

    def costs(self, name, device):
        return fields(device_lines(self.cgroups / name).get(device, ""))

    def write(self, path, text):
        if not path.exists():
            raise _refusal(errno.ENOENT)
        if path.name in AUTOMATIC_COSTS:
            self._write_costs(path, *text.split(" ", 1))
        elif path.name in ("io.weight", "io.max", "io.latency"):
            self._write_device_value(path, *text.strip().split(" ", 1))
        elif path.name == "scheduler":
            self._choose_scheduler(path, text.strip())
        elif path.name == "wbt_lat_usec" and text.strip() == "-1":
            store(path, "75000" if read(path.with_name("rotational")) == "1" else "2000")
        elif path.name == "max_sectors_kb" and text.strip() == "0":
            store(path, "1280")
        else:
            store(path, text.strip())

    def _check_disk(self, device):
        disk = self.root / "sys/dev/block" / device
        if not disk.exists() or (disk / "partition").exists():
            raise _refusal(errno.ENODEV)

    def _write_costs(self, path, device, text):
        self._check_disk(device)
        given, automatic = fields(text), AUTOMATIC_COSTS[path.name]
        if given.keys() - automatic.keys():
            raise _refusal(errno.EINVAL)

        line = automatic | self.costs(path.name, device) | given
        if given.keys() - {"enable", "ctrl", "model"}:
            line["ctrl"] = "user"
        elif line["ctrl"] == "auto":
            line |= {key: value for key, value in automatic.items() if key != "enable"}
        for key in line.keys() & {"rpct", "wpct", "min", "max"}:
            line[key] = f"{float(line[key]):.2f}"

        # The first write to either file gives the disk a line in both, for good.
        for name, defaults in AUTOMATIC_COSTS.items():
            if name == path.name or not self.costs(name, device):
                values = line if name == path.name else defaults
                _put_device_line(self.cgroups / name, device, " ".join(f"{k}={v}" for k, v in values.items()))

    def _write_device_value(self, path, device, value):
        if device != "default":
            self._check_disk(device)
        if path.name == "io.weight" and device != "default" and not self.costs("io.cost.qos", device):
            raise _refusal(errno.EOPNOTSUPP)
        if path.name == "io.max":
            limits = dict.fromkeys(("rbps", "wbps", "riops", "wiops"), "max")
            limits |= fields(device_lines(path).get(device, "")) | fields(value)
            value = " ".join(f"{k}={v}" for k, v in limits.items()) if set(limits.values()) != {"max"} else None
        _put_device_line(path, device, None if value in ("default", "target=max") else value)

    def _choose_scheduler(self, path, choice):
        names = [name.strip("[]") for name in read(path).split()]
        if choice not in names:
            raise _refusal(errno.EINVAL)
        store(path, " ".join(f"[{name}]" if name == choice else name for name in names))
