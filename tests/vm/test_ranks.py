"""Services come before jobs on a real kernel, with no config. The bounds only tell that from sharing equally."""

import shlex

import pytest

from lab import CappedDisk, fio
from lab.product import await_cgroup_file, cgroup_file, device_number, reads_per_second

IOPS = 1000
RUN = "systemd-run -q --collect --no-block -p KillSignal=SIGKILL"


def start(guest, node, options, depth):
    guest.run(f"{RUN} {options} {shlex.join(fio.command(fio.Job('reads', node, depth=depth), 600))}")


@pytest.mark.parametrize(
    ("options", "depth", "yields"),
    [
        ("--unit=test-job -p Type=oneshot", 64, "system.slice/test-job.service"),
        pytest.param("--unit=test-job -p Type=oneshot --slice=user", 1, "user.slice", marks=pytest.mark.slow),
    ],
    ids=["beside-it", "in-another-slice"],
)
def test_a_service_that_needs_the_whole_disk_keeps_most_of_it(host, options, depth, yields):
    node = host.plug(CappedDisk("ranked", iops=IOPS))
    number = device_number(host, node)
    start(host, node, "--unit=test-db", 32)
    start(host, node, options, depth)
    await_cgroup_file(host, f"{yields}/io.weight", f"{number} [48]")
    assert "Rank:    job, as it has Type=oneshot" in host.run("slicectl explain test-job").stdout
    host.wait_for(f"slicectl disks {node} | grep holding")
    host.run("sleep 4")

    service, job = reads_per_second(host, number, ["system.slice/test-db.service", yields])
    print(f"service {service:.0f}, job {job:.0f}")
    assert service > 5 * job > 0.1 * service

    host.run("systemctl stop sliced")
    assert number not in cgroup_file(host, f"{yields}/io.weight")
    host.run("systemctl start sliced; rm -rf /var/lib/sliced/learned")


@pytest.mark.slow
def test_a_service_yields_where_it_runs_until_that_is_taken_back(host):
    node = host.plug(CappedDisk("ranked", iops=IOPS))
    number, scan = device_number(host, node), "system.slice/test-scan.service"
    start(host, node, "--unit=test-db", 32)
    start(host, node, "--unit=test-scan", 64)
    host.wait_for("systemctl is-active test-scan")
    print(host.run("slicectl background test-scan.service").stdout)
    await_cgroup_file(host, f"{scan}/io.weight", f"{number} 1")
    host.wait_for(f"slicectl disks {node} | grep 'holding test-scan.service'")
    host.run("sleep 4")

    service, job = reads_per_second(host, number, ["system.slice/test-db.service", scan])
    print(f"service {service:.0f}, background {job:.0f}")
    assert service > 20 * job > 0

    host.run("slicectl reset test-scan.service; rm -rf /var/lib/sliced/learned")
    host.wait_for(f"! grep {number} /sys/fs/cgroup/{scan}/io.weight")
