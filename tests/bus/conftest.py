import os
import subprocess
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("fakehost")

from fakehost.bus import HERE, UMOCKDEV, PrivateBus  # noqa: E402
from fakehost.host import Host  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--build-dir", type=Path, default="build/sanitized", help="the meson build to test")


def pytest_configure(config):
    config.addinivalue_line("markers", "kernel(mode, lacks): the cgroup mode, and the files that the kernel lacks")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    if report.failed and call.when != "teardown" and (host := item.funcargs.get("host")):
        report.sections.append(("sliced's log", host.product.log()))


@pytest.fixture(scope="session")
def bus():
    if os.geteuid() != 0:
        pytest.exit("These tests need root, to call as more than one user.", 1)
    with tempfile.TemporaryDirectory(prefix="sliced-bus.") as directory:
        os.chmod(directory, 0o755)
        with PrivateBus(Path(directory)).running() as bus:
            yield bus


@pytest.fixture(scope="session")
def shim(tmp_path_factory):
    library = tmp_path_factory.mktemp("shim") / "shim.so"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", "-o", library, HERE / "shim.c"], check=True
    )
    return library


@pytest.fixture(scope="session")
def new_host(pytestconfig, bus, shim):
    build = pytestconfig.getoption("--build-dir").resolve()
    with (
        bus.mock(HERE / "systemd_template.py", "org.freedesktop.systemd1", "/org/freedesktop/systemd1") as systemd,
        bus.mock(HERE / "udev_template.py", "org.sliced.Test.Udev", "/", LD_PRELOAD=UMOCKDEV) as udev,
    ):
        _insist_on_confinement(Host(build, shim, bus, systemd, udev))
        yield lambda **options: Host(build, shim, bus, systemd, udev, **options)


def _insist_on_confinement(host):
    """No daemon starts until a verb that only reads has shown that the build keeps to the fake root."""
    try:
        host.configure("[Slice confined]\nIOWeight=7\n")
        assert "confined.slice" in host.slicectl("check").stdout, "This build ignores SLICED_ROOT."
        for variable in ("SLICED_ROOT", "DBUS_SYSTEM_BUS_ADDRESS"):
            environment = {name: value for name, value in host.product.environment.items() if name != variable}
            result = subprocess.run(
                [host.product.programs / "sliced", "--version"], env=environment, capture_output=True
            )
            assert b"Not confined" in result.stderr, f"The shim lets sliced start without {variable}."
    finally:
        host.close()


@pytest.fixture
def host(request, new_host):
    """The daemon is not running yet."""
    marker = request.node.get_closest_marker("kernel")
    host = new_host(**(marker.kwargs if marker else {}))
    yield host
    host.close()


@pytest.fixture
def disk(host):
    """sda, with a file system on /srv."""
    disk = host.add_disk(ID_MODEL="Acme_SSD_900", ID_SERIAL_SHORT="S1", links=["/dev/disk/by-id/ata-acme"])
    host.kernel.mount("/srv", "xfs", host.add_disk("sda1", "8:1", parent=disk).number)
    return disk


@pytest.fixture
def sliced(host, disk):
    """Root's connection to a daemon that has started without config."""
    return host.start()


@pytest.fixture
def nobody(host):
    return host.connect("nobody")
