"""A running guest, and all that a test can do to it."""

import itertools
import re
import shlex
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Self

from . import accel, build, cache, image, process
from .channel import Result
from .disks import CappedDisk, Disk
from .drive import Drive
from .errors import CommandError, EmulatorFault, LabError, LabTimeout
from .qemu import COUNTING, Qemu, base_command, kernel_command_line

_BOOT_ATTEMPTS = 4
_BOOT_TIMEOUT_S = 180
_HOTPLUG_TIMEOUT_S = 30


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    drives: tuple[Drive, ...]

    def discard(self) -> None:
        shutil.rmtree(self.folder)


class Guest:
    """Boots on entering the context; leaving it pulls the plug and deletes everything.

    With a `slowdown`, its CPUs are emulated, and each of its seconds takes that many on the host. All times and rates
    are the guest's.
    """

    def __init__(
        self,
        suite: str | None = None,
        memory_mib: int = 1024,
        cmdline: Iterable[str] = (),
        disks: Iterable[Disk] = (),
        count_instructions: bool = False,
        cpus: int = 2,
        slowdown: int | None = None,
        own_image: image.Image | None = None,
    ) -> None:
        self._own_image = own_image
        self.slowdown = 1 if slowdown is None else slowdown
        if self.slowdown < 1 or cpus < 1:
            raise LabError("the slowdown and the number of CPUs are 1 or more")
        # KVM keeps the guest's time in the kernel, where it cannot be slowed.
        self._emulated = slowdown is not None
        self._cpus = cpus
        self._count_instructions = count_instructions
        self.suite = suite or image.default_suite()
        self._memory_mib = memory_mib
        self._cmdline: list[str] | None = _words(cmdline)
        self._boot_disks = list(disks)
        self._drives: dict[str, Drive] = {}
        self._drive_names = (f"disk{number}" for number in itertools.count())
        self._qemu: Qemu | None = None
        self._logged_before_boot = 0
        self._tripped = False

    def __enter__(self) -> Self:
        self._image = self._own_image or image.get(self.suite)
        self.accel = COUNTING if self._count_instructions else "tcg" if self._emulated else accel.choose(self._image)
        # Not /tmp, which may be RAM: the disks live here.
        self._folder = Path(tempfile.mkdtemp(prefix="sliced-lab-", dir="/var/tmp"))
        try:
            (self._folder / "console.log").touch()
            overlay = ["-f", "qcow2", "-F", "raw", "-b", self._image.root, self._folder / "root.qcow2"]
            process.call([process.tool("qemu-img"), "create", *overlay])
            for disk in self._boot_disks:
                self._add_drive(disk, hot=False)
            self._power_on()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._end()
        shutil.rmtree(self._folder, ignore_errors=True)

    def run(
        self,
        command: str,
        check: bool = True,
        timeout: float = 60,
        user: str | None = None,
        input: str | bytes | None = None,
    ) -> Result:
        """Run a bash command, outside every slice and login session. What it leaves in the background lives on."""
        data = input.encode() if isinstance(input, str) else input or b""
        with self._watching_emulator():
            result = self._running().channel.run(command, timeout, user, data)
        if check and result.returncode != 0:
            raise CommandError(f"`{command}` ended with status {result.returncode}\n{result.stdout}{result.stderr}")
        return result

    def write(self, path: str, text: str | bytes) -> None:
        self.run(f"mkdir -p {shlex.quote(str(PurePosixPath(path).parent))} && cat >{shlex.quote(path)}", input=text)

    def read(self, path: str) -> str:
        return self.run(f"cat {shlex.quote(path)}").stdout

    def wait_for(self, command: str, timeout: float = 30) -> Result:
        """Repeat a command until it succeeds."""
        deadline = time.monotonic() + timeout * self.slowdown
        while (result := self.run(command, check=False, timeout=max(timeout, 10))).returncode != 0:
            if time.monotonic() > deadline:
                raise LabTimeout(f"`{command}` still fails after {timeout:g} s\n{result.stdout}{result.stderr}")
            time.sleep(0.1)
        return result

    def sleep(self, seconds: float) -> None:
        """Let the guest's time pass, without asking anything of it."""
        time.sleep(seconds * self.slowdown)

    def checkpoint(self) -> Checkpoint:
        """Keep the guest as it is, and stop it until rewind(). QEMU cannot keep an NVMe disk."""
        saved = Checkpoint(Path(tempfile.mkdtemp(dir=self._folder)), tuple(self._drives.values()))
        self._running().save(saved.folder / "memory")
        for file in self._folder / "root.qcow2", *self._folder.glob("*.img"):
            file.rename(saved.folder / file.name)
        self._end()
        return saved

    def rewind(self, saved: Checkpoint) -> None:
        """Go on from a checkpoint, which can be used again."""
        self._end()
        process.call(["cp", "--sparse=always", saved.folder / "root.qcow2", *saved.folder.glob("*.img"), self._folder])
        for old in saved.drives:
            self._drives[old.disk.serial] = Drive(old.disk, old.name, self._folder, old.hot, self.slowdown, old.limited)
        self._logged_before_boot, self._tripped = len(self.console_log()), False
        self._start_qemu("-incoming", "defer").load(saved.folder / "memory")

    def reboot(self, cmdline: Iterable[str] | None = None) -> None:
        """Shut down cleanly and boot again, with `cmdline` in place of the last one if given.

        The root disk and the disks present at boot keep their content. Hot-plugged disks are gone.
        """
        # In the background, so that the answer gets out before the agent is killed.
        self.run("systemctl poweroff &")
        self.await_power_off()
        if cmdline is not None:
            self._cmdline = _words(cmdline)
        self.cut_power()

    def await_power_off(self) -> None:
        with self._watching_emulator():
            self._running().wait_for_exit(_BOOT_TIMEOUT_S * self.slowdown)

    def cut_power(self) -> None:
        """Boot again, without all that the guest has not yet written to its disks."""
        self._running().kill()
        for serial in [serial for serial, drive in self._drives.items() if drive.hot]:
            self._drives.pop(serial).discard()
        self._power_on()

    def install_grub(self) -> None:
        """From now on the firmware boots GRUB, whose config starts with the present command line.

        The test's own arguments go in GRUB_CMDLINE_LINUX_DEFAULT, which has the last word.
        """
        self.write(
            "/etc/default/grub",
            f"GRUB_TIMEOUT=0\nGRUB_TERMINAL=console\nGRUB_CMDLINE_LINUX={shlex.quote(kernel_command_line([]))}\n"
            f"GRUB_CMDLINE_LINUX_DEFAULT={shlex.quote(' '.join(self._cmdline or []))}\n",
        )
        self.run("cat >/boot/initrd.img-$(uname -r)", input=self._image.initrd.read_bytes())
        # Forced, because the root disk has no partition table.
        self.run("grub-install --force --target=i386-pc /dev/vda && update-grub", timeout=300)
        self._cmdline = None

    def console_log(self) -> str:
        """The serial console of every boot so far, and whatever QEMU had to say."""
        return (self._folder / "console.log").read_text(errors="replace")

    def install(self, build_dir: str | Path = build.DEFAULT_BUILD_DIR) -> None:
        """Install a meson build as a package would, but enable, start and restart nothing."""
        package = build.pack(Path(build_dir))
        self.run("tar -C / -x --no-same-owner --no-overwrite-dir --keep-directory-symlink --touch", input=package.tar)
        if package.programs:
            missing = self.run(f"ldd {shlex.join(package.programs)} 2>&1 | grep 'not found'", check=False).stdout
            if missing:
                raise LabError(
                    f"this host's build cannot run in a {self.suite} guest. Use a suite at least as new as the host, "
                    f"and a build without sanitizers.\n{missing}"
                )
        self.run(
            "systemctl daemon-reload && udevadm control --reload && systemctl reload dbus.service && "
            "journalctl --update-catalog && udevadm trigger --settle -s block -p DEVTYPE=disk"
        )

    @property
    def disks(self) -> list[Disk]:
        """The disks attached now, other than the root disk."""
        return [drive.disk for drive in self._drives.values()]

    def plug(self, disk: Disk, limited: bool = True) -> str:
        """Hot-plug a disk, and return its device node once udev is done with it.

        One that is not `limited` is as fast as the emulator until limit_disks(), so that it can be filled quickly.
        """
        qmp = self._running().qmp
        drive = self._add_drive(disk, hot=True, limited=limited)
        try:
            drive.plug(qmp)
        except LabError:
            self._drives.pop(disk.serial).discard()
            raise
        return self.device(disk)

    def limit_disks(self) -> None:
        for drive in self._drives.values():
            drive.limit(self._running().qmp)

    def device(self, disk: Disk) -> str:
        """The device node of an attached disk."""
        self._drive(disk)
        links = f"/dev/disk/by-id/@(virtio-|@(ata|scsi|nvme)-*){disk.serial}"
        # The model in a link may end in anything, so the serial is checked against udev's own record.
        script = f"""shopt -s extglob nullglob
            for link in {links}; do
                udevadm settle && udevadm info "$link" | grep -qxE 'E: ID_(SERIAL|SERIAL_SHORT)={disk.serial}' &&
                    exec realpath "$link"
            done
            false"""
        return self.wait_for(script, _HOTPLUG_TIMEOUT_S).stdout.strip()

    def unplug(self, disk: Disk) -> None:
        """Remove a disk, in use or not, and return once udev has seen it go."""
        name = PurePosixPath(self.device(disk)).name
        self._drive(disk).unplug(self._running().qmp, _HOTPLUG_TIMEOUT_S * self.slowdown)
        self._drives.pop(disk.serial).discard()
        self.wait_for(f"test ! -e /sys/block/{name} && udevadm settle", _HOTPLUG_TIMEOUT_S)

    def mount(self, node: str, path: str = "/mnt/data", file_system: str = "ext4") -> str:
        """Make a file system that does no work in the background, and return where it is mounted."""
        options = {"ext4": "-qF -J size=16 -T largefile -E lazy_itable_init=0,lazy_journal_init=0"}.get(
            file_system, "-qf"
        )
        self.run(f"mkfs.{file_system} {options} {node} && mkdir -p {path} && mount {node} {path}", timeout=180)
        return path

    def set_cap(self, disk: CappedDisk, iops: int | None = None, bps: int | None = None) -> None:
        """Change a volume's caps while it is in use. Its `true_model` follows."""
        drive = self._drive(disk)
        if not isinstance(disk, CappedDisk):
            raise LabError(f"{disk.serial} is not a capped disk")
        disk.iops = disk.iops if iops is None else iops
        disk.bps = disk.bps if bps is None else bps
        drive.limit(self._running().qmp)

    def requests(self, disk: Disk) -> int:
        """The reads and writes that count against a cap. The guest's own figures include flushes."""
        return self._drive(disk).requests(self._running().qmp)

    def _console_since_boot(self) -> str:
        return self.console_log()[self._logged_before_boot :]

    def _running(self) -> Qemu:
        if self._qemu is None:
            raise LabError("the guest is not running")
        return self._qemu

    def _drive(self, disk: Disk) -> Drive:
        drive = self._drives.get(disk.serial)
        if drive is None or drive.disk is not disk:
            raise LabError(f"the disk {disk.serial} is not attached")
        return drive

    def _add_drive(self, disk: Disk, hot: bool, limited: bool = True) -> Drive:
        if disk.serial in self._drives:
            raise LabError(f"a disk with the serial {disk.serial} is already attached")
        self._drives[disk.serial] = Drive(disk, next(self._drive_names), self._folder, hot, self.slowdown, limited)
        return self._drives[disk.serial]

    def _end(self) -> None:
        if self._qemu:
            self._qemu.kill()
            self._qemu = None
        for drive in self._drives.values():
            drive.discard()
        self._drives.clear()

    @contextmanager
    def _watching_emulator(self) -> Iterator[None]:
        """The kernel patches its own code behind a breakpoint, as at boot and for the first CPU quota. The other
        emulated CPU can go on running that breakpoint after it has gone, and the kernel then crashes or spins on it.
        Emulating both CPUs in one thread avoids that, but makes every boot twice as long.
        """
        try:
            yield
        except LabError as error:
            if not self._tripped and self._qemu and self.accel == "tcg":
                crashed = "int3: 0000" in self._console_since_boot()
                self._tripped = crashed or self._qemu.spins_on_breakpoint()
            if not self._tripped:
                if panic := re.search(r"^.*(BUG:|Oops|Kernel panic)", log := self._console_since_boot(), re.MULTILINE):
                    raise LabError(f"{error}\n{log[panic.start() :][:4000]}") from error
                raise
            self._running().kill()
            raise EmulatorFault("the emulator has tripped over the kernel's code patching") from error

    def _power_on(self) -> None:
        for attempts_left in reversed(range(_BOOT_ATTEMPTS)):
            self._logged_before_boot, self._tripped = len(self.console_log()), False
            try:
                with self._watching_emulator():
                    self._boot()
                return
            except EmulatorFault as fault:
                if not attempts_left:
                    raise
                cache.progress(f"{fault}; booting again")
            except LabError as error:
                console = self._console_since_boot()
                raise LabError(f"the guest did not boot: {error}\n{console[-4000:]}") from error

    def _start_qemu(self, *options: str) -> Qemu:
        command = [
            *base_command(self._image, self.accel, self._memory_mib, self._cmdline, self._cpus),
            *options,
            *("-drive", f"if=none,id=root,format=qcow2,cache=unsafe,file={self._folder / 'root.qcow2'}"),
            *("-device", "virtio-blk-pci,drive=root,serial=lab-root", "-device", "virtio-scsi-pci,id=scsi"),
        ]
        hot_plugged: list[str] = []
        for drive in self._drives.values():
            (hot_plugged if drive.hot else command).extend(drive.arguments())
        self._qemu = Qemu(command, self._folder / "console.log", self.slowdown, hot_plugged)
        return self._qemu

    def _boot(self) -> None:
        self._start_qemu().channel.wait_for_agent(_BOOT_TIMEOUT_S)
        # A failed unit is for the test to judge, so a degraded system counts as up.
        self.wait_for("[[ $(systemctl is-system-running --wait) == @(running|degraded) ]]", _BOOT_TIMEOUT_S)


def _words(cmdline: Iterable[str]) -> list[str]:
    return [cmdline] if isinstance(cmdline, str) else list(cmdline)
