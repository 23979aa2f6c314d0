"""The documentation's commands, as written. test_cgroup_v1.py follows the how-to for leaving cgroup v1."""

import re

import pytest

from lab import CappedDisk, NamedDisk, PlainDisk, docs, product, writes
from lab.disks import MIB
from lab.product import cgroup_file, disk_report

pytestmark = pytest.mark.slow


def test_protect_a_database(boot):
    start, protect, look, add_headroom = docs.how_to("protect-a-database")
    guest = boot(memory_mib=768)
    node = guest.plug(CappedDisk("database", iops=400, bps=20 * MIB))
    guest.mount(node)
    guest.run("cp -a /var/lib/postgresql/. /mnt/data; umount /mnt/data; sync", timeout=180)
    guest.run(f"mount {node} /var/lib/postgresql; rm /etc/systemd/system-generators/postgresql-generator")
    guest.run("systemctl daemon-reload; systemctl start postgresql", timeout=180)
    cluster = "systemctl show --value -p {} 'postgresql@*-main.service'"

    guest.wait_for("pg_isready", timeout=90)
    database = guest.run(cluster.format("MainPID")).stdout

    docs.follow(guest, start)
    for slip in "postgresql.service", "postgresql@9-main.service":
        refusal = guest.run(f"slicectl protect {slip}", check=False)
        assert refusal.returncode == 1 and re.search(r"did you mean postgresql@\d+-main", refusal.stderr)
    docs.follow(guest, protect)
    output = docs.follow(guest, look)
    assert re.search(rf"{node[5:]}: [\d.]+%, enforced by IOCost", output) and "memory.low of postgresql@" in output
    docs.follow(guest, add_headroom)
    assert re.search(r"Headroom +25%", guest.run(f"slicectl disks {node}").stdout)

    assert guest.run(cluster.format("MainPID")).stdout == database
    guest.run("psql -c 'select 1'", user="postgres")


def test_cap_a_backup(host):
    run, run_capped, cap, relax, tighten, remove, *_ = docs.how_to("cap-a-backup")
    node = host.plug(PlainDisk("srv"))
    host.mount(node, "/srv", "xfs")
    host.write(
        "/run/systemd/system/backup.service", "[Service]\nExecStart=dd if=/dev/zero of=/srv/dump bs=1M count=3500\n"
    )
    try:
        for block in run, run_capped:
            docs.follow(host, block)
            host.run("tar -tzf /srv/etc.tar.gz etc/passwd && rm /srv/etc.tar.gz")
        docs.follow(host, cap)
        assert cgroup_file(host, "system.slice/backup.service/io.weight") == "default 10"
        # On Linux 6.12, XFS's writes pass the cap in bursts of a second or two's worth.
        assert 5e6 < writes.device_rate(host, node, 20) < 12e6
        assert re.search(r"^ backup .* w[\d.]+M/10M ", host.run("slicectl top -b -d3s").stdout, re.MULTILINE)
        docs.follow(host, relax)
        assert "wbps=200000000 " in cgroup_file(host, "system.slice/backup.service/io.max")
        docs.follow(host, tighten)
        assert "wbps=10000000 " in cgroup_file(host, "system.slice/backup.service/io.max")
        docs.follow(host, remove)
        assert not cgroup_file(host, "system.slice/backup.service/io.max")
    finally:
        host.run("systemctl stop backup; rm /run/systemd/system/backup.service /srv/dump; umount /srv", timeout=180)


def test_calibrate_a_fleet_and_watch_it(host):
    calibrate, hand_out, watch = docs.how_to("calibrate-a-fleet")
    first, second = (NamedDisk(serial, model="Acme SSD 7", bus="sata", iops=400, bps=20 * MIB) for serial in "ab")
    host.mount(host.plug(first), "/srv")
    try:
        docs.follow(host, calibrate)
    finally:
        host.run("umount /srv; rm -f /etc/sliced/sliced.conf.d/*; systemctl reload sliced")
    host.unplug(first)

    node = host.plug(second)
    assert disk_report(host, node)["ModelSource"] == "class"
    assert re.search(rf"^{node[5:]} .* file +enforced", docs.follow(host, hand_out), re.MULTILINE)

    host.run("systemctl start prometheus-node-exporter")
    try:
        docs.follow(host, watch)
        scrape = "python3 -c 'import urllib.request as u; print(u.urlopen(\"http://localhost:9100/metrics\").read().decode())'"
        lines = host.wait_for(
            f"{scrape} | grep -E '^(sliced_|node_textfile)' | grep -B999 -A999 sliced_up", 90
        ).stdout.splitlines()
    finally:
        host.run("systemctl disable --now sliced-metrics.timer prometheus-node-exporter")
    expected = {"sliced_up 1", "node_textfile_scrape_error 0", 'sliced_slice_io_weight{slice="workload.slice"} 500'}
    assert expected | {f'sliced_disk_enforced{{disk="{node[5:]}"}} 1'} <= set(lines)
    for start in (
        'sliced_slice_io_bytes_total{direction="read",disk="vda"',
        "sliced_disk_vrate_ratio",
        "node_textfile_mtime",
    ):
        assert any(line.startswith(start) for line in lines), start


def test_switch_it_off(host):
    release, bring_back, spare_a_disk, disable = docs.how_to("switch-it-off")
    unset = "[not set]"
    for block, weight, iocost in (
        (release, unset, 0),
        (bring_back, "50", 1),
        (spare_a_disk, "50", 0),
        (disable, unset, 0),
    ):
        docs.follow(host, block)
        assert host.run("systemctl show --value -p IOWeight system.slice").stdout.strip() == weight
        product.await_cgroup_file(host, "io.cost.qos", f"{product.device_number(host, 'vda')} enable={iocost} .*")


def test_the_examples_in_the_manuals(host):
    move, log = docs.manual("slicectl.1")
    docs.follow(host, move)
    assert cgroup_file(host, "system.slice/system-cleanup.slice/io.weight") == "default 1"
    assert docs.follow(host, log).count("SLICE OR UNIT") == 3

    raise_weight, pressure = docs.manual("org.sliced.Sliced1.5")
    docs.follow(host, raise_weight)
    assert cgroup_file(host, "workload.slice/io.weight") == "default 800"
    assert "some-avg10" in docs.follow(host, pressure)

    (config,) = docs.manual("sliced.conf.5", "DESCRIPTION")
    node = host.plug(NamedDisk("one", model="Acme SSD 900"))
    product.configure(host, config)
    assert disk_report(host, node)["CostModel"].startswith("rbps=480000000 ")


def doctors_status(output):
    """What the manual promises for this report, which has to be complete."""
    summary = re.search(r"^Errors: (\d+), warnings: (\d+), notes: \d+\.\n\Z", output, re.MULTILINE)
    assert summary, output
    return 0 if summary.groups() == ("0", "0") else 1


def test_the_examples_in_the_help(host):
    """Those that measure for minutes stop at their checks, or are left to test_measure.py."""
    host.plug(NamedDisk("one"))
    verbs = host.run("slicectl complete -- ''").stdout.split()
    assert len(verbs) > 20
    for verb in sorted(set(verbs) - {"verify"}, reverse=True):
        (example,) = re.findall(r"^  (slicectl .*)", host.run(f"slicectl {verb} --help").stdout, re.MULTILINE)
        result = host.run(example + (" --dry-run --force" if verb == "calibrate" else ""), check=False)
        expected = doctors_status(result.stdout) if verb == "doctor" else 0
        assert result.returncode == expected, f"{example}\n{result.stdout}{result.stderr}"
