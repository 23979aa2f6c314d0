"""Builds the guest from Debian's packages: a root file system, its kernel and a small initrd."""

import os
import shlex
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from . import cache
from .errors import LabError
from .process import call, tool

SUITES = ("bookworm", "trixie")

_FILES = Path(__file__).parent / "image_files"
_PACKAGES = (
    # tiny-initramfs only keeps the kernel from pulling in initramfs-tools, which is slow to run.
    "linux-image-amd64 tiny-initramfs busybox-static cpio xz-utils zstd "
    "systemd-sysv udev dbus polkitd libpam-systemd openssh-server systemd-oomd "
    "fio lvm2 cryptsetup-bin mdadm btrfs-progs xfsprogs e2fsprogs fdisk kmod procps util-linux "
    "grub-pc-bin grub2-common python3 python3-dbus python3-gi libmount1 libsmartcols1 libjson-c5 libncursesw6 "
    "podman crun docker.io containerd postgresql etcd-server prometheus-node-exporter tmux ansible-core "
    "cron rsyslog redis-server restic lxc thin-provisioning-tools exim4-daemon-light curl "
    "libvirt-daemon-system libvirt-clients qemu-system-x86 systemd-container"
)
_SUITE_PACKAGES = {"bookworm": "libglib2.0-0", "trixie": "libglib2.0-0t64 docker-cli nocache earlyoom"}
_MAKE_DISK = """
mkdir tree
tar -C tree --numeric-owner --exclude='./dev/*' -xpf root.tar
mv tree/lab/vmlinux tree/lab/initrd .
"$1" -q -t ext4 -E lazy_itable_init=0 -d tree root.img 6G
rm -rf tree root.tar
"""


@dataclass(frozen=True)
class Image:
    kernel: Path
    initrd: Path
    root: Path


def default_suite() -> str:
    """The oldest suite that can run programs built on this host."""
    version = os.confstr("CS_GNU_LIBC_VERSION").split()[1]
    return "bookworm" if tuple(map(int, version.split(".")[:2])) <= (2, 36) else "trixie"


def get(suite: str) -> Image:
    """Return the suite's image, building it on first use."""
    if suite not in SUITES:
        raise LabError(f"unknown suite {suite!r}: choose from {', '.join(SUITES)}")
    files = sorted(path for path in _FILES.iterdir() if path.is_file())
    recipe = "\0".join([_PACKAGES, _SUITE_PACKAGES[suite], _MAKE_DISK, *(path.read_text() for path in files)])
    folder = cache.entry(suite, recipe.encode(), lambda target: _build(suite, files, target))
    return Image(folder / "vmlinux", folder / "initrd", folder / "root.img")


def _build(suite: str, files: list[Path], target: Path) -> None:
    started = time.monotonic()
    mke2fs = tool("mke2fs")
    is_root = os.geteuid() == 0
    if not is_root:
        tool("newuidmap")
    as_root = [] if is_root else [tool("fakeroot")]

    cache.progress(f"building the {suite} guest; this happens once and takes a few minutes")
    _bootstrap(suite, files, target, "root" if is_root else "unshare")
    cache.progress("writing the root file system")
    call([*as_root, "sh", "-ec", f"cd {shlex.quote(str(target))}{_MAKE_DISK}", "sh", mke2fs])
    cache.progress(f"built the {suite} guest in {time.monotonic() - started:.0f} s")


def _bootstrap(suite: str, files: list[Path], target: Path, mode: str) -> None:
    argv = [
        tool("mmdebstrap"),
        "--verbose",
        f"--mode={mode}",
        "--variant=apt",
        "--format=tar",
        "--architectures=amd64",
        f"--include={_PACKAGES} {_SUITE_PACKAGES[suite]}",
        "--dpkgopt=force-unsafe-io",
        "--dpkgopt=path-exclude=/usr/share/doc/*",
        "--dpkgopt=path-exclude=/usr/share/locale/*",
        '--customize-hook=mkdir "$1/lab"',
        *(f"--customize-hook=upload {shlex.quote(str(path))} /lab/{path.name}" for path in files),
        '--customize-hook=chroot "$1" sh /lab/customize.sh',
        suite,
        str(target / "root.tar"),
    ]
    # /tmp may be a small tmpfs, and in unshare mode the cache folder is out of the build's reach.
    env = {"TMPDIR": "/var/tmp", **os.environ}
    lines = []
    with subprocess.Popen(argv, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        for line in process.stdout:
            lines.append(line)
            if line.startswith("I: ") and not line.startswith(("I: running", "I: /")):
                cache.progress("  " + line[3:].rstrip())
    if process.returncode != 0:
        raise LabError(f"mmdebstrap could not build {suite}:\n{''.join(lines[-30:])}")
