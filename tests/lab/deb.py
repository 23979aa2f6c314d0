"""Builds the Debian package."""

import shlex
from pathlib import Path

from .process import call

TREE = Path(__file__).resolve().parents[2]


def build(folder: Path, origin: str | Path = TREE) -> Path:
    call(
        [
            "sh",
            "-ec",
            f"cd {shlex.quote(str(folder))}; " + shlex.join([f"{TREE}/data/packaging/build-deb", str(origin)]),
        ]
    )
    (package,) = folder.glob("sliced_*.deb")
    return package


def next_version(package: Path) -> Path:
    """The same package under a later version."""
    tree, later = package.parent / "next", package.parent / "next.deb"
    call(["dpkg-deb", "--raw-extract", package, tree])
    call(["sed", "-i", "/^Version:/s/$/.1/", tree / "DEBIAN/control"])
    call(["dpkg-deb", "--root-owner-group", "--build", tree, later])
    return later
