"""What a distribution gets. Nothing here is installed on this host."""

import subprocess
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from lab import deb


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """The working tree, committed."""
    folder = tmp_path_factory.mktemp("repository")
    run("sh", "-c", f"git ls-files -zco --exclude-standard | tar -c --null -T- | tar -xC {folder}", cwd=deb.TREE)
    identity = "-c user.name=test -c user.email=test@example.org"
    run("sh", "-ec", f"git init -q; git add .; git {identity} commit -qm test", cwd=folder)
    return folder


def test_a_package_from_a_git_url_passes_lintian(repository, tmp_path):
    package = deb.build(tmp_path, f"file://{repository}")
    run("lintian", "--fail-on=error,warning", "--allow-root", package)
    contents = run("dpkg-deb", "--contents", package)
    for path in "zh_CN/LC_MESSAGES/sliced.mo", "vendor-completions/_slicectl", "man1/slicectl.1.gz", "cap-a-backup.md":
        assert path in contents


def test_the_tarball_builds_and_installs_under_another_prefix(repository, tmp_path):
    run("meson", "setup", tmp_path / "dist", repository)
    run("meson", "dist", "-C", tmp_path / "dist", "--no-tests")
    (tarball,) = (tmp_path / "dist/meson-dist").glob("*.tar.xz")
    run("tar", "-xf", tarball, "--one-top-level=tree", "--strip-components=1", cwd=tmp_path)

    options = ["--prefix=/usr/local", "--buildtype=plain", "-Dtests=false", "-Dtextfiledir=/var/lib/node_exporter"]
    run("meson", "setup", *options, "build", "tree", cwd=tmp_path)
    run("meson", "install", "-C", "build", "--destdir", tmp_path / "root", cwd=tmp_path)
    units = tmp_path / "root/usr/local/lib/systemd/system"
    assert "ExecStart=/usr/local/lib/sliced/sliced\n" in (units / "sliced.service").read_text()
    assert "=/var/lib/node_exporter/sliced.prom\n" in (units / "sliced-metrics.service").read_text()
    assert run(tmp_path / "root/usr/local/bin/slicectl", "--version").startswith("slicectl ")
