"""Programs that the lab runs on the host."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .errors import LabError

_PACKAGES = {
    "fakeroot": "fakeroot",
    "meson": "meson",
    "mke2fs": "e2fsprogs",
    "mmdebstrap": "mmdebstrap",
    "nbdkit": "nbdkit nbdkit-plugin-python",
    "newuidmap": "uidmap",
    "qemu-img": "qemu-utils",
    "qemu-system-x86_64": "qemu-system-x86",
    "setpriv": "util-linux",
}

# The parent-death signal fires when the *thread* that forked ends, so one lasting thread does all the forking.
_forker = ThreadPoolExecutor(max_workers=1)


def tool(name: str) -> str:
    """Find a program, also in the sbin folders that an ordinary user's PATH lacks."""
    path = shutil.which(name, path=os.environ.get("PATH", os.defpath) + ":/usr/sbin:/sbin")
    if path is None:
        raise LabError(f"{name} is missing: apt-get install {_PACKAGES[name]}")
    return path


def call(argv: Sequence[str | Path]) -> None:
    """Run a program to its end, showing its output only if it fails."""
    done = subprocess.run(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    if done.returncode != 0:
        raise LabError(f"{' '.join(map(str, argv))} failed:\n{done.stdout}")


def spawn(argv: Sequence[str | Path], log: Path, pass_fds: Sequence[int] = ()) -> subprocess.Popen[bytes]:
    """Start a program that cannot outlive this process, however this process ends."""
    with log.open("ab") as output:
        return _forker.submit(
            subprocess.Popen,
            [tool("setpriv"), "--pdeathsig", "KILL", *argv],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=pass_fds,
        ).result()


def end(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.wait()
