"""Disks as real udev and a real kernel present them."""

import pytest

from lab import CappedDisk, NamedDisk, PlainDisk, fio, product, users
from lab.product import CGROUP, await_cgroup_file, await_iocost, cgroup_file, configure, device_number, disk_report

MODEL = "rbps=300000000 rseqiops=9000 rrandiops=8000 wbps=200000000 wseqiops=7000 wrandiops=6000"
QOS = "rpct=95.00 rlat=5000 wpct=95.00 wlat=6000 min=50.00 max=120.50"


def test_a_hot_plugged_disk_gets_its_section_and_its_successor_inherits_nothing(host):
    configure(host, f"[Disk acme]\nMatchModel=Acme SSD 900*\nMatchFirmware=2B*\nCostModel={MODEL}\nCostQoS={QOS}\n")
    acme = NamedDisk("A1", model="Acme SSD 900 PRO", bus="sata", firmware="2B6Q")
    node = host.plug(acme)
    number = device_number(host, node)
    await_cgroup_file(host, "io.cost.qos", f"{number} enable=1 ctrl=user {QOS}")
    assert f"{number} ctrl=user model=linear {MODEL}" in cgroup_file(host, "io.cost.model")
    host.wait_for(f"grep -x 0 /sys/block/{node[5:]}/queue/wbt_lat_usec")
    host.run(f"slicectl set-disk --runtime {node} Scheduler=none")

    host.unplug(acme)
    host.wait_for(f"! slicectl disks {node}")
    assert host.plug(NamedDisk("B1", model="Other", bus="sata", rotational=True)) == node
    await_iocost(host, node)
    report = disk_report(host, node)
    assert (report["DeviceNumber"], report["Class"], report["ModelSource"]) == (number, "hdd", "class")
    assert MODEL not in cgroup_file(host, "io.cost.model")
    assert all(entry["source"] == "default" for entry in report["Settings"])


def test_the_rule_gives_each_disk_its_class(host):
    disks = {
        "virtual": [PlainDisk("v"), NamedDisk("raid", rotational=True), NamedDisk("n", bus="nvme")],
        "sata-ssd": [NamedDisk("ssd", bus="sata")],
        "hdd": [NamedDisk("hdd", bus="sata", rotational=True)],
    }
    expected = {host.plug(disk): name for name, group in disks.items() for disk in group}

    def from_udev():
        return {
            node: host.run(f"udevadm info -q property --value --property=SLICED_CLASS {node}").stdout.strip()
            for node in expected
        }

    assert from_udev() == expected
    host.run("ln -s /dev/null /etc/udev/rules.d/65-sliced.rules; udevadm control --reload")
    try:
        host.run("udevadm trigger --settle -s block; slicectl reload")
        assert set(from_udev().values()) == {""}
        assert {disk_report(host, node)["Class"] for node in expected} == {"virtual"}
        assert {disk_report(host, node)["State"] for node in expected} == {"enforced"}
    finally:
        host.run("rm /etc/udev/rules.d/65-sliced.rules")


def test_an_operators_rule_takes_effect_on_a_change_event(host):
    node = host.plug(PlainDisk("mine"))
    number = device_number(host, node)
    await_iocost(host, node)

    def rule(assignment):
        host.write("/etc/udev/rules.d/66-lab.rules", f'ATTR{{serial}}=="mine", {assignment}\n')
        host.run(f"udevadm control --reload; udevadm trigger --settle {node}")

    rule('ENV{SLICED_CLASS}="nvme"')
    host.wait_for(f"slicectl disks {node} | grep 'Class *nvme'")
    rule('ENV{SLICED_MANAGE}="0"')
    await_cgroup_file(host, "io.cost.qos", f"{number} enable=0 ctrl=auto .*")
    await_cgroup_file(host, "io.cost.model", f"{number} ctrl=auto .*")
    assert disk_report(host, node)["Reason"] == "udev-opt-out"


def test_disks_that_cannot_take_iocost_are_listed_and_left_alone(host):
    loop = host.run("truncate -s 64M /var/tmp/image; losetup --find --show /var/tmp/image").stdout.strip()
    host.run(f"modprobe zram; echo 16M >/sys/block/zram0/disksize; dmsetup create top --table '0 2048 linear {loop} 0'")
    try:
        host.run("udevadm trigger --settle -s block")
        for node, reason in (loop, "pseudo-disk"), ("/dev/zram0", "not-blk-mq"), ("/dev/dm-0", "stacked"):
            host.wait_for(f"slicectl --json disks {node} | grep {reason}")
            assert f"{device_number(host, node)} " not in cgroup_file(host, "io.cost.qos")

        configure(host, f"[Disk scratch]\nMatchPath={loop}\n")
        assert disk_report(host, loop)["WeightControl"] == "iocost"
        configure(host, "")
    finally:
        host.run(f"dmsetup remove top; losetup -d {loop}; rmmod zram; rm /var/tmp/image")


@pytest.mark.slow
def test_drift_on_a_disk_is_repaired(host):
    number = device_number(host, "/dev/vda")
    before = cgroup_file(host, "io.cost.model")
    host.run(f"echo '{number} rbps=4096' >{CGROUP}/io.cost.model; echo '{number} enable=0' >{CGROUP}/io.cost.qos")
    await_iocost(host, "/dev/vda")
    assert cgroup_file(host, "io.cost.model") == before


@pytest.mark.slow
def test_bfq_is_reported_and_never_switched_unasked(host):
    node = host.plug(PlainDisk("bfq"))
    scheduler = f"/sys/block/{node[5:]}/queue/scheduler"
    host.run(f"modprobe bfq; echo bfq >{scheduler}; slicectl reload")
    assert "[bfq]" in host.read(scheduler)
    assert "bfq-with-iocost" in [finding["reason"] for finding in product.query(host, "status")["Findings"]]

    host.run(f"slicectl set-disk {node} Manage=no; slicectl set workload IOWeight=300")
    assert disk_report(host, node)["WeightControl"] == "bfq"
    assert "counts as 118" in product.setting(host, "workload", "IOWeight")["message"]

    refusal = host.run(f"slicectl set-disk {node} Manage=yes Scheduler=fastest", check=False)
    assert refusal.returncode == 1 and 'no scheduler "fastest"' in refusal.stdout
    assert disk_report(host, node)["WeightControl"] == "iocost"


@pytest.mark.slow
def test_someone_elses_write_to_a_hung_disk_blocks_neither_a_reload_nor_a_restart(host):
    volume = CappedDisk("hung")
    node = host.plug(volume)
    await_iocost(host, node)
    sysfs = f"/sys/block/{node[5:]}"
    host.run(f"modprobe kyber-iosched; echo 2 >{sysfs}/queue/nomerges")
    fio.start(host, fio.Job("hog", node, depth=128))
    host.wait_for(f"(( $(cut -c-9 {sysfs}/inflight) > 100 ))")
    host.set_cap(volume, iops=1)
    try:
        # It holds the queue's lock until the requests have drained.
        host.run(f"(echo kyber >{sysfs}/queue/scheduler) >/dev/null 2>&1 & sleep 1")
        for verb in "reload", "restart":
            host.run(f"systemctl {verb} sliced", timeout=30)
            report = disk_report(host, node)
            assert (report["Reason"], report["WeightControl"]) == ("disk-stuck", "iocost")
    finally:
        host.set_cap(volume, iops=1000)
    host.wait_for("slicectl status")
    assert disk_report(host, node)["Scheduler"] == "kyber"


@pytest.mark.slow
def test_a_disks_policy_follows_it_to_another_number(boot):
    first, second = CappedDisk("first"), NamedDisk("second", model="Acme SSD 900 PRO 1TB", bus="sata")
    guest = boot(disks=[second])
    product.enable(guest)
    old_node = guest.plug(first)
    guest.run(f"slicectl set-disk /dev/disk/by-id/virtio-first CostModel='{MODEL}'")
    configure(guest, f"[Disk ata]\nMatchModel=Acme SSD 900 PRO 1TB\nCostModel={first.true_model}\n")

    guest.reboot()
    assert disk_report(guest, guest.device(second))["CostModel"] == first.true_model
    assert guest.plug(PlainDisk("stranger")) == old_node
    new_node = guest.plug(first)
    await_iocost(guest, new_node)
    assert disk_report(guest, new_node)["CostModel"] == MODEL
    assert disk_report(guest, old_node)["ModelSource"] == "class"


def test_a_profile_leaves_write_back_throttling_as_it_was_found(host):
    host.write(
        "/etc/udev/rules.d/66-lab.rules", 'ACTION=="add", ENV{ID_SERIAL}=="chosen", ATTR{queue/wbt_lat_usec}="0"\n'
    )
    host.run("udevadm control --reload")
    for serial, latency in ("default", "75000"), ("chosen", "0"):
        node = host.plug(PlainDisk(serial))
        host.wait_for(f"slicectl disks {node} | grep 'class *enforced'")
        for command in "true", "slicectl release", "slicectl reload":
            assert host.run(f"{command} >&2; cat /sys/block/{node[5:]}/queue/wbt_lat_usec").stdout.strip() == latency


def test_a_disk_that_a_rule_calls_solid_keeps_its_write_back_throttling(host):
    host.write("/etc/udev/rules.d/66-lab.rules", 'ACTION=="add", ENV{ID_SERIAL}=="solid", ATTR{queue/rotational}="0"\n')
    host.run("udevadm control --reload")
    node = host.plug(PlainDisk("solid"))
    host.wait_for(f"slicectl disks {node} | grep 'class *enforced'")
    fix_model = f"slicectl set-disk --runtime {node} CostModel='{MODEL}'"
    for command, latency in ("true", "75000"), (fix_model, "0"), ("slicectl release", "75000"):
        assert host.run(f"{command} >&2; cat /sys/block/{node[5:]}/queue/wbt_lat_usec").stdout.strip() == latency


def hold_a_flood(guest, node):
    volume = users.Volume(node, guest.mount(node))
    users.start_victim(guest, "committer", volume)
    users.start_flood(guest, "writer", volume)
    guest.wait_for(f"slicectl disks {node} | grep ': holding test-backup.service to .* MB/s'", timeout=90)
    # Each of the ceiling's writes waits for the flood's backlog, and the request size comes last.
    users.mark(guest, volume, 10)


def end_the_hold(guest):
    guest.run("systemctl stop test-backup test-database; slicectl release; rm -rf /var/lib/sliced/learned", timeout=120)


@pytest.mark.slow
def test_a_multipath_map_is_held_without_a_change_of_its_request_size(host):
    path = host.plug(CappedDisk("path"))
    table = f"0 $(blockdev --getsz {path}) multipath 0 0 1 1 round-robin 0 1 1 {path} 1"
    host.run(f'dmsetup create map --uuid mpath-map --table "{table}"; slicectl reload')
    of_map, of_path = (f"/sys/block/{name}/queue/max_sectors_kb" for name in ("dm-0", path[5:]))
    found = host.read(of_map)

    hold_a_flood(host, "/dev/dm-0")
    # As multipathd does at each reload, up to version 0.9.8.
    held = host.run(f"tee {of_path} <{of_map}").stdout
    end_the_hold(host)
    host.run("dd if=/dev/dm-0 of=/dev/null bs=1M count=8 iflag=direct")
    assert held == found


@pytest.mark.slow
def test_a_release_leaves_the_request_size_to_the_kernel_again(host):
    node = host.plug(CappedDisk("pinned"))
    # A size that someone has written is handed on to a stripe, which otherwise takes that of its chunks.
    stripe = f"""dmsetup create stripe --table '0 16384 striped 1 8192 {node} 0'
        cat /sys/block/dm-0/queue/max_sectors_kb; dmsetup remove --retry stripe"""
    found = host.run(stripe).stdout

    hold_a_flood(host, node)
    host.wait_for(f"grep -x 256 /sys/block/{node[5:]}/queue/max_sectors_kb", timeout=90)
    end_the_hold(host)
    assert host.run(f"umount {node}; {stripe}").stdout == found
