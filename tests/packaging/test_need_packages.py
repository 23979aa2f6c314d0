"""need_packages_without_upgrades, with the real apt and dpkg on a root and an archive of their own."""

import os
import subprocess
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parents[1]


class Machine:
    """Has version 1 of the package `library`, while the archive offers version 2."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.root, self.archive = folder, folder / "root", folder / "archive"
        for name in (
            "etc/apt/apt.conf.d",
            "etc/apt/preferences.d",
            "var/lib/dpkg",
            "var/cache/apt",
            "var/log/apt",
            "../archive",
        ):
            (self.root / name).mkdir(parents=True)
        (folder / "tests").symlink_to(TESTS)
        (self.root / "etc/apt/sources.list").write_text(f"deb [trusted=yes] copy:{self.archive} ./\n")
        options = f"--root={self.root}", f"--log={folder}/dpkg.log", "--force-not-root"
        dpkg_options = "".join(f'DPkg::Options:: "{option}";' for option in options)
        (folder / "apt.conf").write_text(f'Dir "{self.root}"; {dpkg_options}')
        installed = self.publish("library", 1)
        self.shell(f"dpkg {' '.join(options)} --install {installed}").check_returncode()
        installed.unlink()
        self.publish("library", 2)

    def publish(self, name: str, version: int, *relations: str) -> Path:
        tree, deb = self.folder / f"{name}-{version}", self.archive / f"{name}_{version}_all.deb"
        (tree / "DEBIAN").mkdir(parents=True)
        (tree / "DEBIAN").chmod(0o755)
        fields = [f"Package: {name}", f"Version: {version}", "Source: library", "Architecture: all", *relations]
        fields += ["Maintainer: test <test@example.org>", "Description: test"]
        (tree / "DEBIAN/control").write_text("\n".join(fields) + "\n")
        (tree / "usr/include").mkdir(parents=True)
        (tree / f"usr/include/{name}.h").write_text(f"version_{version}\n")
        subprocess.run(["dpkg-deb", "--root-owner-group", "--build", tree, deb], check=True, capture_output=True)
        return deb

    def shell(self, script: str) -> subprocess.CompletedProcess[str]:
        env = {
            "PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin",
            "APT_CONFIG": str(self.folder / "apt.conf"),
            "DPKG_ADMINDIR": str(self.root / "var/lib/dpkg"),
        }
        # Without sudo, which would drop the variables that keep apt off this host.
        argv = [
            "bash",
            "-euo",
            "pipefail",
            "-c",
            f'. tests/common.sh; . tests/packages.sh; as_root() {{ "$@"; }}; {script}',
        ]
        return subprocess.run(argv, cwd=self.folder, env=env, capture_output=True, text=True, check=False)

    def need(self, packages: str) -> subprocess.CompletedProcess[str]:
        index = """for deb in *.deb; do
            dpkg-deb --field $deb
            printf 'Filename: %s\\nSize: %s\\nSHA256: %.64s\\n\\n' $deb $(stat -c %s $deb) "$(sha256sum $deb)"
        done >Packages"""
        return self.shell(f"(cd archive; {index}); need_packages_without_upgrades {packages}")

    def installed(self) -> list[str]:
        return self.shell("dpkg-query -W -f '${Package}=${Version} '").stdout.split()


@pytest.fixture
def machine(tmp_path: Path) -> Machine:
    return Machine(tmp_path)


def test_it_quietly_takes_the_version_that_fits_what_is_installed(machine: Machine) -> None:
    for version in 1, 2:
        machine.publish("tool", version, f"Depends: library (= {version})")
    result = machine.need("tool")
    assert (result.returncode, result.stderr, len(result.stdout.splitlines())) == (0, "", 1)
    assert machine.installed() == ["library=1", "tool=1"]


@pytest.mark.parametrize("relation", ["Depends: library (= 2)", "Breaks: library (<< 2)", "Conflicts: library"])
def test_it_names_the_package_in_the_way_and_changes_nothing(machine: Machine, relation: str) -> None:
    machine.publish("harmless", 2)
    machine.publish("tool", 2, relation)
    result = machine.need("harmless tool")
    assert result.returncode != 0
    assert "tool cannot be installed without upgrading or removing: library\n" in result.stderr
    assert machine.installed() == ["library=1"]


def test_headers_that_would_force_an_upgrade_are_unpacked_for_the_compiler(machine: Machine) -> None:
    machine.publish("harmless", 2)
    machine.publish("library-dev", 2, "Depends: library (= 2)")
    result = machine.need("harmless library-dev")
    assert result.returncode == 0, result.stderr
    assert machine.installed() == ["harmless=2", "library=1"]
    again = machine.shell("need_packages_without_upgrades library-dev; cc -E -P - <<<'#include <library-dev.h>'")
    assert again.stdout.split() == ["version_2"]


def test_a_failure_shows_what_apt_said(machine: Machine) -> None:
    result = machine.need("unheard-of")
    assert result.returncode != 0
    assert "Unable to locate package unheard-of" in result.stderr
