"""One run of QEMU, from power-on to power-off."""

import re
import shlex
import socket
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

from . import clock, process
from .channel import Channel
from .errors import LabError, LabTimeout
from .image import Image
from .qmp import Qmp

# Without the self-tests and hardening that are slow under emulation: at random addresses, for one, every library
# has to be translated anew for each process. A panic ends QEMU at once.
_CMDLINE = (
    "console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests init_on_alloc=0 no_timer_check tsc=reliable "
    "audit=0 apparmor=0 norandmaps systemd.show_status=error"
)


# In place of an accelerator: emulation in which each instruction takes a nanosecond of the guest's time.
# A guest with two CPUs does not boot that way.
COUNTING = "icount"

_SAMPLES = 300


def kernel_command_line(extra: Sequence[str]) -> str:
    return " ".join([_CMDLINE, *extra])


def base_command(image: Image, accel: str, memory_mib: int, cmdline: Sequence[str] | None, cpus: int = 2) -> list[str]:
    """The machine without its disks. It is the older PC, whose ACPI hotplug is seconds quicker than PCIe's.

    Without a command line, the firmware boots the first disk.
    """
    kernel = ["-kernel", str(image.kernel), "-initrd", str(image.initrd)]
    return [
        process.tool("qemu-system-x86_64"),
        *("-nodefaults", "-no-user-config", "-no-reboot", "-display", "none", "-nic", "none"),
        *("-machine", "pc", "-cpu", "host" if accel == "kvm" else "qemu64,+rdrand"),
        *(("-accel", "tcg", "-icount", "shift=0") if accel == COUNTING else ("-accel", accel)),
        *("-smp", "1" if accel == COUNTING else str(cpus), "-m", str(memory_mib)),
        *([] if cmdline is None else [*kernel, "-append", kernel_command_line(cmdline)]),
    ]


class Qemu:
    def __init__(self, command: Sequence[str], log: Path, slowdown: int, hot_plugged: Sequence[str] = ()) -> None:
        """What was hot-plugged comes last, so that it gets the same PCI addresses again."""
        monitor, their_monitor = socket.socketpair()
        agent, their_agent = socket.socketpair()
        self._sockets = monitor, agent
        with their_monitor, their_agent:
            argv = [
                *clock.launcher(slowdown),
                *command,
                *("-chardev", f"socket,id=monitor,fd={their_monitor.fileno()}", "-mon", "monitor,mode=control"),
                *("-chardev", f"socket,id=agent,fd={their_agent.fileno()}"),
                *("-device", "virtio-serial-pci,max_ports=2", "-device", "virtserialport,chardev=agent,nr=1"),
                # The console shares the log with QEMU's own complaints.
                *("-chardev", f"file,id=console,path={log},append=on", "-serial", "chardev:console"),
                *hot_plugged,
            ]
            self._process = process.spawn(argv, log, [their_monitor.fileno(), their_agent.fileno()])
        self.channel = Channel(agent, slowdown)
        try:
            self.qmp = Qmp(monitor)
        except LabError:
            self.kill()
            raise

    def wait_for_exit(self, timeout: float) -> None:
        try:
            self._process.wait(timeout)
        except subprocess.TimeoutExpired:
            raise LabTimeout(f"the guest did not shut down within {timeout:g} s") from None

    def save(self, path: Path) -> None:
        """Stop the guest for good, and write its memory and the state of its devices."""
        self.qmp.execute("stop")
        self.qmp.execute("migrate-set-parameters", {"max-bandwidth": 1 << 40})
        self.qmp.execute("migrate", {"uri": f"exec:cat >{shlex.quote(str(path))}"})
        self._await_migration()

    def load(self, path: Path) -> None:
        """Go on from what save() wrote. QEMU must have been started with "-incoming defer"."""
        self.qmp.execute("migrate-incoming", {"uri": f"exec:cat {shlex.quote(str(path))}"})
        self._await_migration()
        self.qmp.execute("cont")

    def _await_migration(self) -> None:
        while (report := self.qmp.execute("query-migrate")).get("status") != "completed":
            if report.get("status") == "failed":
                raise LabError(f"QEMU could not move the guest's state: {report.get('error-desc')}")
            time.sleep(0.02)

    def spins_on_breakpoint(self) -> bool:
        """Whether a CPU keeps entering the kernel's handler for int3, which a healthy one does for microseconds."""
        try:
            table = int(re.search(r"IDT= *(\w+)", self._monitor("info registers"))[1], 16)
            low, high = (int(word, 16) for word in self._monitor(f"x/2gx {table + 3 * 16}").split()[1:3])
            handler = (high << 32 | (low >> 48) << 16 | low & 0xFFFF) & (1 << 64) - 1
            samples = "".join(self._monitor("info registers -a") for _ in range(_SAMPLES))
        except (LabError, ValueError):
            return False
        return sum(0 <= int(place, 16) - handler < 64 for place in re.findall(r"RIP=(\w+)", samples)) >= 3

    def _monitor(self, command: str) -> str:
        return self.qmp.execute("human-monitor-command", {"command-line": command})

    def kill(self) -> None:
        process.end(self._process)
        for connection in self._sockets:
            connection.close()
