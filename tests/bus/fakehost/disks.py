"""Block devices in the testbed's sysfs and in udev's database."""

import shutil

from fakehost.kernel import read

MODEL = "rbps=400000000 rseqiops=9000 rrandiops=8000 wbps=300000000 wseqiops=7000 wrandiops=6000"
OTHER_MODEL = "rbps=200000000 rseqiops=5000 rrandiops=4000 wbps=100000000 wseqiops=3000 wrandiops=2000"

_ATTRIBUTES = {
    "size": "2097152",
    "mq/0/nr_tags": "64",
    "queue/rotational": "0",
    "queue/scheduler": "[mq-deadline] bfq none",
    "queue/nomerges": "0",
    "queue/max_sectors_kb": "1280",
    "queue/wbt_lat_usec": "2000",
}
BIO_BASED = {"mq/0/nr_tags": None, "queue/scheduler": "none", "queue/wbt_lat_usec": None}


class Disk:
    def __init__(self, host, name, number, attributes, properties, links, parent, place):
        """An attribute that is None is left out."""
        self._host, self._links = host, links
        self.name, self.number = name, number
        self.syspath = f"{parent.syspath if parent else place}/{name}"
        self.sysfs = host.path(self.syspath)
        self._properties = {"DEVTYPE": "partition" if parent else "disk"} | properties

        for attribute, text in (({"partition": "1"} if parent else _ATTRIBUTES) | {"dev": number} | attributes).items():
            if text is not None:
                host.write(f"{self.syspath}/{attribute}", text + "\n")
        self._describe()
        host.link(f"{self.syspath}/subsystem", "/sys/class/block")
        for link in self._sysfs_links():
            host.link(link, self.syspath)
        host.write(f"/dev/{name}", "")
        for link in links:
            host.link(link, f"/dev/{name}")

    def _sysfs_links(self):
        return f"/sys/class/block/{self.name}", f"/sys/dev/block/{self.number}"

    def _describe(self):
        major, minor = self.number.split(":")
        properties = {"MAJOR": major, "MINOR": minor, "DEVNAME": self.name, "SUBSYSTEM": "block"} | self._properties
        if self._links:
            properties["DEVLINKS"] = " ".join(self._links)
        self._host.write(f"{self.syspath}/uevent", "".join(f"{key}={value}\n" for key, value in properties.items()))
        links = "".join(f"S:{link.removeprefix('/dev/')}\n" for link in self._links)
        self._host.write(f"/run/udev/data/b{self.number}", links + "I:1\nV:1\n")

    def announce(self, action):
        self._host.udev.control("SendEvent", "ss", self.syspath, action)

    def change(self, **properties):
        self._properties |= properties
        self._describe()
        self.announce("change")

    def vanish(self):
        """Goes without an event."""
        with self._host.server.lock:
            self._host.kernel.forget_disk(self.number)
            for link in (*self._sysfs_links(), *self._links):
                self._host.path(link).unlink()
            # Kept aside, so that its inode number is not used again: sysfs never does that.
            self.sysfs.rename(self._host.path(f"/gone-{self.sysfs.stat().st_ino}"))

    def remove(self):
        # umockdev builds the event from sysfs, where a real disk is gone by then. So it is sent for a short-lived copy,
        # while the daemon is held.
        with self._host.daemon_paused():
            description = (self.sysfs / "uevent").read_text()
            self.vanish()
            self._host.write(f"{self.syspath}/uevent", description)
            self._host.link(f"{self.syspath}/subsystem", "/sys/class/block")
            self.announce("remove")
            shutil.rmtree(self.sysfs)

    def _costs(self, file):
        return self._host.kernel.costs(file, self.number)

    @property
    def model(self):
        """The numbers in the kernel, or None while it chooses them itself."""
        line = self._costs("io.cost.model")
        numbers = " ".join(f"{key}={value}" for key, value in line.items() if value.isdigit())
        return numbers if line.get("ctrl") == "user" else None

    @property
    def qos(self):
        return self._costs("io.cost.qos")

    @property
    def iocost(self):
        return self.qos.get("enable") == "1"

    @property
    def scheduler(self):
        return read(self.sysfs / "queue/scheduler").split("[")[1].split("]")[0]
