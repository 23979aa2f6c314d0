"""calibrate and verify, with real fio. The bounds only tell sense from nonsense; tests/bench has the figures."""

import json
import re

import pytest

from lab import CappedDisk, NamedDisk, PlainDisk, product
from lab.disks import MIB
from lab.product import CGROUP, disk_report


def acme(serial, firmware="2B6Q"):
    return NamedDisk(serial, model="Acme SSD 900", bus="sata", firmware=firmware, iops=400, bps=20 * MIB)


def numbers(line):
    return {key: float(value) for key, value in (pair.split("=") for pair in line.split())}


def knobs(guest, node):
    number = product.device_number(guest, node)
    queue = f"/sys/block/{node[5:]}/queue"
    return guest.run(f"grep -h '^{number} ' {CGROUP}/io.cost.*; cat {queue}/{{scheduler,nomerges,wbt_lat_usec}}").stdout


def await_nothing_left(guest):
    guest.wait_for(f"! pgrep -x 'fio|slicectl' && ! find {CGROUP} -name '*slicectl*' | grep .")
    guest.wait_for("! systemctl list-units --all --no-legend '*slicectl*' | grep .")


def await_empty(guest, directory):
    assert guest.run(f"ls -A {directory}").stdout.split() == ["lost+found"]
    guest.wait_for(f"(( $(df --output=used -m {directory} | tail -1) < 20 ))")


@pytest.fixture
def volume(host):
    """A node whose file system is on /mnt/data."""
    node = host.plug(CappedDisk("volume", iops=400, bps=20 * MIB))
    host.mount(node)
    return node


def test_a_calibration_is_applied_and_follows_the_model_and_firmware(host):
    node = host.plug(acme("one"))
    directory = host.mount(node)
    host.run(f"modprobe bfq; echo bfq >/sys/block/{node[5:]}/queue/scheduler; slicectl reload")
    before = knobs(host, node)

    run = host.run(f"slicectl calibrate --json {directory}", timeout=400)
    result = json.loads(run.stdout)
    assert all(word in run.stderr for word in (node, "Time:", "Writes:", "bfq", "Small random reads"))
    for key, figure in numbers(result["CostModel"]).items():
        assert 0.5 < figure / (20 * MIB if key.endswith("bps") else 400) < 1.1, key
    assert [solution["name"] for solution in result["Solutions"]] == [
        "isolation",
        "isolated-bandwidth",
        "bandwidth",
        "naive",
    ]
    assert result["DropIn"] == host.run(f"cat {result['File']}").stdout
    assert result["Solutions"][0]["p99-usec"] < result["UncontrolledP99USec"]
    assert "middle-sizes-lose" in [finding["reason"] for finding in result["Findings"]]
    await_nothing_left(host)
    await_empty(host, directory)

    twin, updated = host.plug(acme("two")), host.plug(acme("three", firmware="3A"))
    for each in node, twin:
        host.wait_for(f"slicectl disks {each} | grep -E 'Scheduler +none$'")
        report = disk_report(host, each)
        assert report["AutoTune"] == "yes" and numbers(report["CostModel"])["rrandiops"] > 10000, "it is no cap"
        host.run(f"slicectl set-disk --runtime {each} AutoTune=no")
        report = disk_report(host, each)
        host.run(f"slicectl reset-disk {each}")
        assert (report["CostModel"], report["CostQoS"]) == (result["CostModel"], result["CostQoS"])
    assert disk_report(host, updated)["ModelSource"] == "class"

    host.run(f"rm {result['File']} && slicectl reload")
    assert knobs(host, node) == before


@pytest.mark.parametrize("signal", [pytest.param("INT", marks=pytest.mark.slow), "KILL"])
def test_an_interrupted_calibration_leaves_nothing(host, volume, signal):
    before = knobs(host, volume)
    host.run("set -m; slicectl calibrate /mnt/data >/run/calibrate.log 2>&1 & echo $! >/run/calibrate.pid")
    host.wait_for("pgrep -x fio && (( $(df --output=used -m /mnt/data | tail -1) > 100 ))")
    assert knobs(host, volume) != before
    assert "already being measured" in host.run("slicectl verify /mnt/data", check=False).stderr

    host.run(f"kill -{signal} $(cat /run/calibrate.pid)")
    await_nothing_left(host)
    await_empty(host, "/mnt/data")
    host.wait_for(f"slicectl disks {volume} | grep 'class *enforced'")
    assert knobs(host, volume) == before
    assert ("has its settings again" in host.read("/run/calibrate.log")) == (signal == "INT")
    assert host.run(f"ls {product.DROP_INS}", check=False).stdout == ""


@pytest.mark.slow
def test_a_failing_fio_keeps_the_old_model(host, volume):
    before = knobs(host, volume)
    for job, complaint in [({"error": 5}, "error 5"), ({"write": {"runtime": 250, "total_ios": 0}}, "fio has ended")]:
        host.write("/usr/local/bin/fio", f"#!/bin/sh\necho 'a remark'\necho '{json.dumps({'jobs': [job]})}'\n")
        result = host.run("chmod +x /usr/local/bin/fio; slicectl calibrate /mnt/data", check=False)
        assert result.returncode == 1 and complaint in result.stderr and "a remark" in result.stderr
        assert knobs(host, volume) == before


@pytest.mark.slow
def test_unsuitable_targets_are_refused(host, volume):
    def refusal(arguments, **options):
        result = host.run(f"slicectl {arguments}", check=False, **options)
        assert result.returncode == 1 and " s] " not in result.stderr
        return result.stderr

    assert "needs root" in refusal("calibrate /mnt/data", user="alice")
    assert "No such file" in refusal("calibrate /dev/vdz")
    assert "neither a directory nor a disk" in refusal("calibrate /etc/passwd")
    assert "tmpfs" in refusal("calibrate /dev/shm")
    assert "needs a directory" in refusal(f"verify {volume}")
    assert "tells nothing" in refusal("calibrate --hwdb /mnt/data")

    model = CappedDisk("any").true_model
    product.configure(host, f"[Disk late]\nMatchSerial=volume\nCostModel={model}\n", "90-late.conf")
    assert "90-late.conf:3" in refusal("calibrate /mnt/data")
    host.run(f"cd {product.DROP_INS}; mv 90-late.conf 10-early.conf; slicectl calibrate --dry-run /mnt/data")
    host.run("slicectl set --runtime backup IOReadIOPSMax='/mnt/data 500'")
    told = host.run(f"slicectl calibrate --dry-run {volume[5:]}").stderr
    assert volume in told and "CRITICAL" not in told
    host.run(f"slicectl set-disk --runtime {volume} CostQoS='min=50'")
    assert "reset-disk" in refusal("calibrate /mnt/data")

    host.run(f"systemd-run --unit=test-busy dd if={volume} of=/dev/null bs=4k iflag=direct")
    assert "busy with other work" in refusal("calibrate --no-save /mnt/data")
    host.run("systemctl stop test-busy; fallocate -l 3500M /mnt/data/ballast")
    assert "a measurement needs 512M" in refusal("calibrate /mnt/data")
    host.run(f"rm /mnt/data/ballast; umount /mnt/data; mount -o data=journal {volume} /mnt/data")
    assert "O_DIRECT" in refusal("calibrate /mnt/data")

    a, b = (host.plug(PlainDisk(serial)) for serial in "ab")
    host.run(f"mkfs.btrfs -q {a} {b}; mkdir -p /mnt/pair; mount {a} /mnt/pair")
    assert "lies on 2 disks" in refusal("calibrate /mnt/pair")


@pytest.mark.slow
def test_a_device_is_only_read_and_its_hwdb_entry_resolves(host):
    node = host.plug(acme("raw"))
    host.run(f"dmsetup create top --table '0 20480 linear {node} 0'; udevadm settle")
    sectors_written = f"awk '{{ print $7 }}' /sys/block/{node[5:]}/stat"
    before = knobs(host, node), host.run(sectors_written).stdout

    run = host.run("slicectl calibrate --hwdb --memory --iops=200 /dev/mapper/top", timeout=500)
    assert (knobs(host, node), host.run(sectors_written).stdout) == before
    assert all(words in run.stderr for words in ("top > sd", "are estimates", "thin volume", "A paging service gains"))
    await_nothing_left(host)

    product.install_hwdb(host, run.stdout)
    host.run(f"slicectl reload && slicectl set-disk --runtime {node} AutoTune=no")
    report = disk_report(host, node)
    assert (report["ModelSource"], numbers(report["CostModel"])["rrandiops"]) == ("hwdb", 200)


@pytest.mark.slow
def test_verify_tells_a_profile_from_a_ceiling(host, volume):
    def verify(options=""):
        result = host.run(f"slicectl verify --json {options} /mnt/data", check=False, timeout=400)
        assert result.stdout, result.stderr
        report = json.loads(result.stdout)
        assert result.returncode == (0 if report["Passed"] else 1)
        return {check["name"]: check for check in report["Checks"]}

    checks = verify()
    assert checks["split"]["figure"] > 4 and checks["lone-job"]["passed"], checks

    product.configure(host, f"[Disk {volume}]\nAutoTune=no\n")
    checks = verify()
    assert not checks["split"]["passed"] and checks["split"]["figure"] < 1

    product.configure(host, product.true_section(host.disks[0]))
    host.run("dd if=/dev/zero of=/swap bs=1M count=520; chmod 600 /swap; mkswap /swap; swapon /swap", timeout=200)
    before, kills = knobs(host, volume), host.run("grep oom_kill /proc/vmstat").stdout
    checks = verify("--compare --memory")
    host.run("swapoff /swap; rm /swap")
    assert checks["split"]["figure"] > 4 > 1 > checks["split"]["uncontrolled"]
    assert checks["reader-p99"]["figure"] < checks["reader-p99"]["uncontrolled"]
    assert checks["leak"]["passed"] and checks["buffered-cap"]["passed"], checks
    assert knobs(host, volume) == before
    assert host.run("grep oom_kill /proc/vmstat").stdout == kills
    await_nothing_left(host)
    await_empty(host, "/mnt/data")


@pytest.mark.parametrize("options", ["", pytest.param("--force", marks=pytest.mark.slow)])
def test_a_calibration_that_others_disturb_is_not_saved(host, volume, options):
    before = knobs(host, volume)
    reader = f"systemd-run -q --unit=test-reader timeout 42 dd if={volume} of=/dev/null bs=4k iflag=direct"
    result = host.run(f"(sleep 7; {reader}) & slicectl calibrate {options} /mnt/data", check=False, timeout=400)

    assert result.returncode == 1 and "spoils the figures" in result.stdout + result.stderr
    assert ("CostModel=" in result.stdout) == bool(options)
    assert knobs(host, volume) == before and host.run(f"ls {product.DROP_INS}").stdout == ""


@pytest.mark.slow
def test_a_disk_that_serves_many_requests_at_once_is_saturated(host):
    """At a depth of 64 it gives 1,280 IOPS."""
    host.run("modprobe null_blk irqmode=2 completion_nsec=50000000 hw_queue_depth=1024 gb=4; udevadm settle")
    try:
        product.configure(host, "[Disk nullb0]\nManage=yes\nScheduler=none\n")
        steps = host.run("timeout -s INT 100 slicectl calibrate --no-save /dev/nullb0", check=False, timeout=200).stderr
    finally:
        host.wait_for("rmmod null_blk")
    assert int(re.search(r"Small random reads: (\d+) IOPS", steps)[1]) > 2500, steps


@pytest.mark.slow
def test_force_does_not_allow_a_thin_pool(host):
    node = host.plug(PlainDisk("pool"))
    host.run(f"vgcreate lab {node}; lvcreate -qL1G -n thick lab; udevadm settle")
    host.mount("/dev/lab/thick")
    host.run("lvcreate -q --snapshot -L64M -n copy lab/thick")

    assert "--allow-thin" in host.run("slicectl calibrate --dry-run --force /mnt/data", check=False).stderr
    host.run("slicectl calibrate --dry-run --allow-thin /mnt/data")
