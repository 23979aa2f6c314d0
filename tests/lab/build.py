"""Packs a meson build for a guest."""

import io
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .errors import LabError
from .process import call, tool

DEFAULT_BUILD_DIR = Path(__file__).resolve().parents[2] / "build" / "lab"


@dataclass(frozen=True)
class Package:
    tar: bytes
    programs: list[str]


def pack(build_dir: Path) -> Package:
    """Bring the build up to date and return what it installs."""
    if not (build_dir / "build.ninja").exists():
        raise LabError(f"no build in {build_dir}: meson setup --prefix=/usr --sysconfdir=/etc {build_dir}")
    archive = io.BytesIO()
    programs = []
    with tempfile.TemporaryDirectory() as staging, tarfile.open(fileobj=archive, mode="w") as tar:
        call([tool("meson"), "install", "-C", build_dir, "--destdir", staging])
        for path in sorted(Path(staging).rglob("*")):
            name = str(path.relative_to(staging))
            tar.add(path, name, recursive=False)
            if path.is_file() and path.read_bytes().startswith(b"\x7fELF"):
                programs.append(f"/{name}")
    return Package(archive.getvalue(), programs)
