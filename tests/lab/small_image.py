"""A guest with little more than systemd and Python, of the host's own Debian release.

Its packages come from the host's apt and are only unpacked. That takes seconds, and needs neither root nor a chroot.
"""

import sys
from pathlib import Path

from . import cache
from .errors import LabError
from .image import Image
from .process import call

_SCRIPT = Path(__file__).with_suffix(".sh")
_FILES = Path(__file__).parent / "image_files"


def get() -> Image:
    """Return the image, building it on first use."""
    inputs = [_SCRIPT, Path("/etc/debian_version"), *sorted(path for path in _FILES.iterdir() if path.is_file())]
    folder = cache.entry("small", b"\0".join(path.read_bytes() for path in inputs), _build)
    return Image(folder / "vmlinuz", folder / "initrd", folder / "root.img")


def _build(target: Path) -> None:
    call(["bash", _SCRIPT, _FILES, target])


if __name__ == "__main__":
    try:
        get()
    except LabError as error:
        sys.exit(str(error))
