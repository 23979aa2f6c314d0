"""Fixtures for tests that need a real kernel and a real systemd. Every test runs once for each suite."""

import sys
import warnings
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import pytest
from _pytest.runner import runtestprotocol

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from lab import SUITES, EmulatorFault, Guest, LabError, default_suite, image, product
from lab.build import DEFAULT_BUILD_DIR

_BOOTED = pytest.StashKey[list[Guest]]()
_TRIPPED = pytest.StashKey[bool]()
_ATTEMPTS = 3


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("lab")
    group.addoption("--suite", action="append", choices=SUITES, help=f"repeatable (default: {default_suite()})")
    group.addoption("--build-dir", type=Path, default=DEFAULT_BUILD_DIR, help="the meson build to install")
    group.addoption("--full", action="store_true", help="add Debian 13 and the slow tests")
    group.addoption("--kubelet", type=Path, metavar="PATH", help="add the tests that run this kubelet in a guest")


def _suites(config: pytest.Config) -> list[str]:
    chosen = config.getoption("suite") or [default_suite()]
    return list(dict.fromkeys([*chosen, "trixie"] if config.getoption("full") else chosen))


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "slow: runs only with --full")
    config.addinivalue_line("markers", "kubelet: runs only with --kubelet")
    config.addinivalue_line("markers", "xdist_group: tests for one worker")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "suite" in metafunc.fixturenames:
        metafunc.parametrize("suite", _suites(metafunc.config), indirect=True, scope="session")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    # Workers take a file at a time, so that its tests share a boot.
    for item in items:
        item.add_marker(pytest.mark.xdist_group(f"{item.callspec.params['suite']}-{item.path.stem}"))
    # Deselected rather than skipped: a skip always means that something is wrong.
    for marker, option in ("slow", "full"), ("kubelet", "kubelet"):
        if not config.getoption(option):
            config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker(marker)])
            items[:] = [item for item in items if not item.get_closest_marker(marker)]


def pytest_runtest_protocol(item: pytest.Item, nextitem: pytest.Item | None) -> bool:
    """Repeats a test in new guests if the emulator has frozen one. No other failure gets a second chance."""
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    for _ in range(_ATTEMPTS):
        item.stash[_TRIPPED], item.stash[_BOOTED] = False, []
        reports = runtestprotocol(item, nextitem=nextitem, log=False)
        if not item.stash[_TRIPPED]:
            break
        warnings.warn("QEMU froze a guest of this test", stacklevel=1)
        # pytest has no public way to end the fixtures that tests share.
        with suppress(EmulatorFault):
            item.session._setupstate.teardown_exact(None)
    for report in reports:
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo) -> Generator[None, Any, None]:
    report = (yield).get_result()
    if call.excinfo and call.excinfo.errisinstance(EmulatorFault):
        item.stash[_TRIPPED] = True
    if report.failed and report.when != "teardown":
        shared = [value for value in getattr(item, "funcargs", {}).values() if isinstance(value, Guest)]
        for guest in dict.fromkeys(shared + item.stash.get(_BOOTED, [])):
            report.sections.append((f"last words of the {guest.suite} guest", _last_words(guest)))


def _last_words(guest: Guest) -> str:
    try:
        return guest.run("journalctl --boot --lines=60 --output=short-monotonic --no-hostname", timeout=20).stdout
    except LabError as error:
        return f"no journal ({error}); the console:\n{guest.console_log()[-4000:]}"


@pytest.fixture(scope="session")
def suite(request: pytest.FixtureRequest) -> str:
    # A first build takes minutes, so its progress must be seen.
    with request.config.pluginmanager.getplugin("capturemanager").global_and_fixture_disabled():
        image.get(request.param)
    return request.param


@pytest.fixture(scope="session")
def build_dir(pytestconfig: pytest.Config) -> Path:
    return pytestconfig.getoption("build_dir").resolve()


@pytest.fixture(scope="session")
def kubelet_program(pytestconfig: pytest.Config) -> Path:
    """For tests with the marker `kubelet`."""
    return pytestconfig.getoption("kubelet").resolve()


@pytest.fixture(scope="session")
def machine(suite: str, build_dir: Path) -> Iterator[Guest]:
    """One guest for all tests, with the build installed."""
    with Guest(suite) as guest:
        guest.install(build_dir)
        yield guest


_TIDY_UP = """
systemctl kill --signal=KILL 'test-*.service' 2>/dev/null
systemctl stop 'test-*.service' 2>/dev/null
# systemd starts it for a unit that has a ManagedOOM key.
systemctl stop systemd-oomd.socket systemd-oomd.service
for point in $(findmnt -rno TARGET | grep '^/mnt/' | sort -r); do umount "$point"; done
swapoff --all; dmsetup remove_all; mdadm --stop --scan
rm -rf /etc/sliced/* /run/sliced/runtime.conf /etc/polkit-1/rules.d/*-lab.rules /etc/udev/rules.d/*-lab.rules
mkdir /etc/sliced/sliced.conf.d
rm -f /etc/udev/hwdb.bin /usr/local/bin/fio
udevadm control --reload
changed=$(ls -d /etc/systemd/system.control/* /etc/systemd/system/{*.slice.d,test-*.service*} 2>/dev/null)
if [[ $changed ]]; then rm -r $changed; systemctl daemon-reload; fi
"""


@pytest.fixture
def host(machine: Guest) -> Iterator[Guest]:
    """The shared guest, running sliced with its defaults. A test may leave config, mounts under /mnt and disks."""
    machine.run("systemctl -q is-active sliced && systemctl -q is-enabled sliced || systemctl enable --now sliced")
    yield machine
    machine.run(_TIDY_UP, check=False)
    for disk in machine.disks:
        machine.unplug(disk)
    machine.run("rm -f /run/sliced/released; systemctl reset-failed; systemctl restart sliced")
    assert product.query(machine, "status")["State"] == "active"


@pytest.fixture
def boot(request: pytest.FixtureRequest, suite: str, build_dir: Path) -> Iterator[Callable[..., Guest]]:
    """Boots guests that end with the test. Takes Guest's arguments, and install=False to leave the build out."""
    with ExitStack() as stack:

        def boot_guest(install: bool = True, **options: Any) -> Guest:
            guest = stack.enter_context(Guest(**{"suite": suite, **options}))
            request.node.stash.setdefault(_BOOTED, []).append(guest)
            if install:
                guest.install(build_dir)
            return guest

        yield boot_guest
