"""Ceilings on a real kernel, with no config. The bounds only tell protection from none; tests/bench has the figures."""

import re

import pytest

from lab import CappedDisk, product, users
from lab.disks import MIB
from lab.product import await_cgroup_file, disk_report
from lab.users import Volume


def await_activity(guest, node, pattern):
    return guest.wait_for(f"slicectl disks {node} | grep -E '^{node[5:]}: {pattern}'", timeout=60).stdout


def commits_per_second(guest, volume):
    start, end = users.mark(guest, volume, 4), users.mark(guest, volume, 5)
    return users.rate_and_p99(users.operations(guest), start.time, end.time)[0]


def test_a_database_is_protected_on_day_one_and_freed_when_the_daemon_dies(host):
    node = host.plug(CappedDisk("unknown"))
    volume, number = Volume(node, host.mount(node)), product.device_number(host, node)
    queue = f"cat /sys/block/{node[5:]}/queue/{{max_sectors_kb,wbt_lat_usec}}"
    found = host.run(queue).stdout.split()

    users.start_victim(host, "committer", volume)
    users.start_flood(host, "writer", volume)
    await_activity(host, node, "holding test-backup.service to [0-9.]+ MB/s for test-database.service")
    # Without sliced, it is one or two.
    assert commits_per_second(host, volume) > 20
    assert host.run(queue).stdout.split() == ["256", found[1]]

    host.run("systemctl restart test-database")
    assert commits_per_second(host, volume) > 20 and disk_report(host, node)["Holds"] == 1
    for verb in "status", "status --full", f"top --batch {node}":
        assert re.search(r"holding\s+test-backup.service\s+to\s+[\d.]+\s+MB/s", host.run(f"slicectl {verb}").stdout), (
            verb
        )
    host.wait_for("ls /var/lib/sliced/learned/unknown")

    host.write("/etc/systemd/system/sliced.service.d/lab.conf", "[Service]\nRestart=no\n")
    host.run("systemctl daemon-reload; systemctl kill --signal=KILL sliced")
    host.run("rm -r /etc/systemd/system/sliced.service.d")
    await_cgroup_file(host, "io.cost.qos", f"{number} enable=1 .* max=10000.00")
    await_cgroup_file(host, "io.cost.model", f"{number} .* rrandiops=30000 .*")
    host.wait_for(f"[[ $({queue} | xargs) == '{' '.join(found)}' ]]")

    host.run("systemctl daemon-reload; systemctl start sliced")
    await_activity(host, node, "holding")
    users.stop_flood(host, volume)
    host.run("rm -r /var/lib/sliced/learned")


@pytest.mark.slow
def test_a_bad_moment_is_neither_kept_nor_stored(host):
    disk = CappedDisk("moody", bps=12 * MIB)
    volume = Volume(node := host.plug(disk))
    users.start_victim(host, "reader", volume)
    users.start_flood(host, "sequential", volume)
    host.wait_for("ls /var/lib/sliced/learned/moody", timeout=90)

    host.set_cap(disk, bps=MIB)
    await_activity(host, node, r"holding .* to [0-9.]+ kB/s")
    host.run("sleep 10")
    assert int(re.match(r"rbps=(\d+)", disk_report(host, node)["LearnedModel"])[1]) > 3 * MIB
    host.set_cap(disk, bps=12 * MIB)
    await_activity(host, node, r"holding .* to ([6-9]|1[0-9])(\.[0-9])? MB/s")
    host.run("rm -r /var/lib/sliced/learned")


READS = "fio --name=reads --filename={} --direct=1 --rw=randread --time_based --runtime=300 --thread"
RUN = "systemd-run -q --collect -p KillSignal=SIGKILL"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("victim", "flood"),
    [
        ("--unit=test-db@main --slice=system-db", "--unit=test-dump@main --slice=system-dump"),
        ("--unit=test-db@main --slice=system-db", "--unit=test-db@copy --slice=system-db"),
        ("--unit=test-shell --slice=user-1000", "--unit=test-copy --slice=user-1000"),
        ("--unit=test-shell --slice=user-1000", "--unit=test-container --slice=machine"),
    ],
    ids=["two-templates", "one-template", "one-user", "user-and-container"],
)
def test_any_cgroup_can_be_the_victim_or_the_flood(host, victim, flood):
    node = host.plug(CappedDisk("shared", iops=500))
    host.run(f"{RUN} {victim} {READS.format(node)} --rate_iops=50")
    host.run(f"{RUN} {flood} {READS.format(node)} --numjobs=32")

    victim_unit, flood_unit = (re.search(r"--unit=(\S+)", options)[1] for options in (victim, flood))
    await_activity(host, node, f"holding {flood_unit}.service to [0-9]+ IOPS for {victim_unit}.service")
    host.run("rm -rf /var/lib/sliced/learned")
