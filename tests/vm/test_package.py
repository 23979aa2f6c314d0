"""The Debian package in a clean guest, from install to purge."""

import pytest

from lab import CappedDisk, deb, fio, product
from lab.product import CGROUP, cgroup_file

pytestmark = pytest.mark.slow

PIDS = "systemctl show --value -p MainPID dbus systemd-journald ssh systemd-udevd test-database"
# Prints each state of the protection that differs from the one before. A new daemon may round latencies anew.
WATCH = f"""
import re, time
last = None
while True:
    files = ["workload.slice/io.weight", "workload.slice/memory.low", "io.cost.qos"]
    now = [re.sub("lat=[0-9]+", "", open("{CGROUP}/" + name).read()) for name in files]
    if now != last:
        print(now, flush=True)
    last = now
    time.sleep(0.02)
"""


@pytest.fixture(scope="session")
def packages(tmp_path_factory):
    package = deb.build(tmp_path_factory.mktemp("deb"))
    return package.read_bytes(), deb.next_version(package).read_bytes()


def apt(guest, arguments):
    result = guest.run(f"DEBIAN_FRONTEND=noninteractive apt -y {arguments}", timeout=400)
    assert "ailed" not in result.stdout + result.stderr, result.stdout + result.stderr


def test_install_upgrade_and_purge(boot, packages):
    volume = CappedDisk("volume")
    guest = boot(install=False, disks=[volume])
    guest.write("/etc/systemd/system/test-database.service", "[Service]\nExecStart=sleep infinity\n")
    guest.write("/run/sliced.deb", packages[0])

    apt(guest, "install /run/sliced.deb")
    assert guest.run("systemctl is-enabled sliced sliced-metrics.timer", check=False).stdout.split() == ["disabled"] * 2
    assert not guest.run("systemctl list-units --no-legend 'sliced*' workload.slice hostcritical.slice").stdout

    product.enable(guest)
    product.configure(guest, product.true_section(volume))
    guest.run("slicectl assign test-database workload")
    guest.reboot()
    guest.run("systemctl start test-database")
    node = guest.device(volume)
    assert guest.run("systemctl show --value -p Slice dbus ssh").stdout.split() == ["hostcritical.slice"] * 2
    reader, _ = fio.reader_beside_hog(guest, node, "workload.slice", seconds=4)
    assert reader.iops > 100
    assert "--runtime" in guest.run("slicectl complete -- set --r").stdout
    pids, daemon = guest.run(PIDS).stdout, guest.run("pidof sliced").stdout
    assert "0" not in pids.split()

    guest.write("/run/watch.py", WATCH)
    guest.run("systemd-run -q --unit=test-watch -p StandardOutput=file:/run/states python3 /run/watch.py")
    guest.wait_for("test -s /run/states")
    guest.write("/run/sliced.deb", packages[1])
    apt(guest, "install /run/sliced.deb")
    assert guest.run("pidof sliced").stdout != daemon and product.query(guest, "status")["State"] == "active"
    guest.run("systemctl is-active test-watch && systemctl stop test-watch")
    assert len(guest.read("/run/states").splitlines()) == 1
    assert guest.run(PIDS).stdout == pids

    apt(guest, "remove sliced")
    assert cgroup_file(guest, "workload.slice/memory.low") == "0" and "enable=1" not in cgroup_file(
        guest, "io.cost.qos"
    )
    assert not guest.run(
        "find /run/systemd/{system.control,generator} /etc/systemd/system -type f,l | grep -E 'sliced|control'",
        check=False,
    ).stdout
    apt(guest, "install /run/sliced.deb")
    product.enable(guest)
    assert product.setting(guest, "workload", "MemoryLow")["state"] == "enforced"
    assert "test-database.service" in guest.run("slicectl slices workload").stdout

    apt(guest, "purge sliced")
    assert guest.run(PIDS).stdout == pids
    assert (
        guest.run("find /etc/sliced /var/lib/sliced -type f", check=False).stdout == f"{product.DROP_INS}/50-lab.conf\n"
    )
    guest.reboot()
    assert guest.run("systemctl is-system-running; systemctl show --value -p Slice ssh").stdout.split() == [
        "running",
        "system.slice",
    ]
