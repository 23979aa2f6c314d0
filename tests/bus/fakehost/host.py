"""One test's host: everything that a test can set up, run and look at."""

import contextlib
import json
import os
import pwd
import signal
from pathlib import Path

from fakehost import kernel
from fakehost.bus import paused
from fakehost.client import NAME, Client, variants
from fakehost.disks import Disk
from fakehost.hangs import HangServer
from fakehost.kernel_server import KernelServer
from fakehost.product import COMPLAINT, Product
from fakehost.waiting import wait_for

DROP_IN = "/etc/sliced/sliced.conf.d/50-test.conf"
VIRTUAL = "/sys/devices/virtual/block"


class Host:
    def __init__(self, build, shim, bus, systemd, udev, **kernel_options):
        self.bus, self.systemd, self.udev = bus, systemd, udev
        self.root = Path(udev.control("CreateTestbed"))
        self.kernel = kernel.Kernel(self.root, **kernel_options)
        self.kernel.boot()
        self.product = Product(build, shim, self.root, bus)
        self._clients = []
        self._hangs = HangServer(bus.directory / "hangs")

        self.path("/sys/class/block").mkdir(parents=True, exist_ok=True)
        self.path("/etc/systemd/system").mkdir(parents=True)
        description = {
            "kernel": {"root": str(self.root), **kernel_options},
            "generator": str(self.product.programs / "sliced-generator"),
            "environment": self.product.environment,
            "log": str(self.product.log_file),
        }
        systemd.control("Boot", "s", json.dumps(description))
        self.server = KernelServer(self.kernel, bus.directory / "kernel")

    def close(self):
        try:
            if self.product.daemon:
                self.stop()
            assert not COMPLAINT.search(self.product.log()), self.product.log()
        finally:
            for client in self._clients:
                client.close()
            self.server.close()
            # systemd may still be at work on the root.
            self.systemctl("Subscribe")
            self.udev.control("RemoveTestbed")

    def path(self, path):
        return self.root / path.lstrip("/")

    def write(self, path, text):
        self.path(path).parent.mkdir(parents=True, exist_ok=True)
        self.path(path).write_text(text)

    def link(self, path, target):
        self.path(path).parent.mkdir(parents=True, exist_ok=True)
        self.path(path).symlink_to(os.path.relpath(self.path(target), self.path(path).parent))

    def configure(self, text):
        self.write(DROP_IN, text)

    def value(self, unit, file):
        return kernel.read(self.kernel.cgroup(unit) / file)

    def weight(self, unit):
        return int(kernel.device_lines(self.kernel.cgroup(unit) / "io.weight")["default"])

    def poke(self, path, text):
        """Writes to a kernel file behind everyone's back."""
        with self.server.lock:
            self.kernel.write(path, text)

    def add_disk(self, name="sda", number="8:0", attributes=None, links=(), parent=None, place=VIRTUAL, **properties):
        with self.daemon_paused():
            disk = Disk(self, name, number, attributes or {}, properties, links, parent, place)
            disk.announce("add")
        return disk

    def add_service(self, name, text=""):
        self.write(f"/usr/lib/systemd/system/{name}", f"[Service]\n{text}")

    def enable(self):
        self.add_service("sliced.service")
        self.link(
            "/etc/systemd/system/multi-user.target.wants/sliced.service", "/usr/lib/systemd/system/sliced.service"
        )

    def systemctl(self, method, *arguments):
        return self.systemd.call("org.freedesktop.systemd1.Manager", method, *arguments)

    def set_property(self, unit, runtime, **values):
        self.systemctl("SetUnitProperties", "sba(sv)", unit, runtime, list(variants(values).items()))

    def control_files(self):
        return sorted(self.path("/run/systemd/system.control").glob("*/*.conf"))

    def connect(self, user="root"):
        self._clients.append(Client(self.bus.address, pwd.getpwnam(user).pw_uid))
        return self._clients[-1]

    def start(self, **environment):
        """Returns root's connection to the daemon, once that is ready."""
        self.product.start_daemon(**environment)
        wait_for(lambda: self.product.daemon.poll() is not None or self.bus.connection.has_owner(NAME), "sliced")
        assert self.product.daemon.poll() is None, "sliced did not start"
        return self.connect()

    def stop(self, how=signal.SIGTERM):
        self.product.stop_daemon(how)
        wait_for(lambda: not self.bus.connection.has_owner(NAME), "sliced to leave the bus")

    def restart(self):
        self.stop()
        return self.start()

    def daemon_paused(self):
        """For changes that are a single step on a real host."""
        return paused(self.product.daemon) if self.product.daemon else contextlib.nullcontext()

    def hung_reads(self, path):
        return self._hangs.hang("read", path)

    def hung_queue(self, name):
        """Reads and nothing else hang. The disk need not exist yet."""
        return self.hung_reads(f"{VIRTUAL}/{name}/queue/")

    def hung_stores(self, *directories):
        """By directory, since a file is synced under a temporary name."""
        return self._hangs.hang("fsync", *(f"{directory}/" for directory in directories))

    def slicectl(self, *arguments, status=0):
        return self.product.run("slicectl", *arguments, status=status)

    def json(self, *arguments, status=0):
        return json.loads(self.slicectl("--json", *arguments, status=status).stdout)
