"""Services whose counters tell of a load."""

import contextlib
import threading
import time

from fakehost import kernel
from fakehost.client import SECOND
from fakehost.waiting import wait_for


def running_service(host, name, **files):
    """A file's name has "_" for its dot."""
    directory = host.kernel.cgroups / "system.slice" / name
    host.kernel.make_cgroup(directory)
    for file, text in {"cgroup_events": "populated 1", **files}.items():
        (directory / file.replace("_", ".")).write_text(f"{text}\n")
    return directory


def limited_service(host, name):
    running_service(
        host,
        name,
        io_stat="8:0 rbytes=5 wbytes=6 rios=7 wios=8",
        io_max="8:0 rbps=max wbps=9000 riops=max wiops=max",
        memory_max=str(1 << 30),
        memory_events="low 0\nhigh 2\nmax 3\noom 1\noom_kill 1",
        cpu_stat="usage_usec 2000000\nuser_usec 1\nsystem_usec 1\nthrottled_usec 500000",
    )


class Leak:
    """leak.service grows while db.service waits for memory. A victim that is losing has to fetch lost pages too."""

    def __init__(self, host, losing=False, victim="db.service"):
        self.losing = losing
        self.host, self.done = host, threading.Event()
        self.victim = running_service(host, victim)
        self.culprit = running_service(host, "leak.service", cgroup_procs="77")
        kernel.store(self.victim / "memory.current", str(1 << 30))
        self._thread = threading.Thread(target=self._run)
        host.write("/proc/77/comm", "hungry\x1b[0m\n")
        host.write("/proc/77/statm", "900 800 0 0 0 0 0\n")

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.done.set()
        self._thread.join()

    def _run(self):
        start = time.monotonic()
        while not self.done.wait(0.05):
            seconds = time.monotonic() - start
            kernel.store(self.victim / "memory.pressure", f"some avg10=0.00 total={seconds * SECOND / 2:.0f}")
            kernel.store(self.victim / "memory.stat", f"workingset_refault_file {seconds * 500 * self.losing:.0f}")
            # The culprit may have been killed.
            with contextlib.suppress(FileNotFoundError):
                kernel.store(self.culprit / "memory.current", f"{seconds * (50 << 20):.0f}")
                kernel.store(self.culprit / "memory.stat", f"inactive_anon {seconds * (50 << 20):.0f}")

    def wait_for(self, condition, what):
        return wait_for(lambda: self.host.server.keep_firing_triggers(shortage=True) or condition(), what)

    def await_incident(self, sliced):
        return self.wait_for(lambda: sliced.manager("ListIncidents"), "an incident")
