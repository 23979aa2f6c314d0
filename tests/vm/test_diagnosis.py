"""doctor, explain and probe, for an ordinary user on a real kernel."""

import json
import shlex

import pytest

from lab import CappedDisk, PlainDisk, SeekingDisk, fio, product
from lab.product import query

LOGGER = """
import os
log = os.open("/tmp/log", os.O_CREAT | os.O_WRONLY)
while True:
    os.pwrite(log, bytes(1 << 16), 0)
    os.posix_fadvise(log, 0, 0, os.POSIX_FADV_DONTNEED)
"""


def as_alice(guest, arguments):
    return json.loads(guest.run(f"slicectl --json {arguments}", user="alice", check=False).stdout)


def warnings(guest):
    return {f["reason"]: f for f in as_alice(guest, "doctor")["Findings"] if f["severity"] != "note"}


def start(guest, name, command, slice="system.slice"):
    guest.run(shlex.join(["systemd-run", "-q", "--collect", f"--unit=test-{name}", f"--slice={slice}", *command]))


@pytest.mark.slow
def test_the_doctor_from_a_bare_host_to_a_healthy_one(boot):
    guest = boot()
    assert {"not-running", "weights-not-enforced"} == warnings(guest).keys()
    product.enable(guest)
    guest.run("systemctl enable --now systemd-oomd")
    assert warnings(guest) == {}
    guest.reboot()
    assert warnings(guest) == {}

    start(guest, "logger", ["python3", "-c", LOGGER])
    guest.wait_for("test -s /tmp/log")
    found = {(finding["reason"], finding["subject"]) for finding in as_alice(guest, "doctor")["Findings"]}
    assert ("system-time", "test-logger.service") in found
    guest.run("systemctl stop test-logger")

    guest.run("""ssh-keygen -qN '' -f /root/key && mkdir -p /root/.ssh && cp /root/key.pub /root/.ssh/authorized_keys
        echo UsePAM no >/etc/ssh/sshd_config.d/lab.conf && systemctl restart ssh""")
    start(
        guest,
        "login",
        ["ssh", "-i", "/root/key", "-o", "StrictHostKeyChecking=no", "localhost", "touch /run/in; sleep 99"],
    )
    guest.wait_for("test -e /run/in", timeout=60)
    assert "ssh-sessions-critical" in warnings(guest)


@pytest.mark.slow
def test_the_doctor_sees_a_model_that_promises_too_much(host):
    volume = CappedDisk("volume")
    node = host.plug(volume)
    product.configure(host, product.true_section(volume))
    host.set_cap(volume, iops=300)
    fio.start(host, fio.hog(node))
    host.wait_for("slicectl doctor | grep vrate-at-floor", timeout=60)


def test_explain_follows_a_process_to_its_disks(host):
    host.mount(host.plug(PlainDisk("data")))
    host.run("slicectl set workload IOReadIOPSMax='/mnt/data 700'")
    start(host, "db", ["sleep", "infinity"], "workload.slice")
    pid = host.run("systemctl show -P MainPID test-db").stdout.strip()

    explanation = as_alice(host, f"explain {pid} /mnt/data")
    assert explanation == as_alice(host, "explain test-db /mnt/data")
    (share,), (cap,) = explanation["Shares"], explanation["Caps"]
    assert (share["enforced-by"], share["group"]) == ("iocost", "/workload.slice/test-db.service")
    assert 40 < share["percent"] < 80 and (cap["value"], cap["cgroup"]) == (700, "/workload.slice")
    assert explanation["Protection"][1]["effective"] == query(host, "slices workload")["Slices"][0]["MemoryLow"]


def probe(guest, options="", slice="system.slice"):
    result = guest.run(
        f"systemd-run -qP --uid=alice --slice={slice} slicectl probe --json {options} /mnt/data", check=False
    )
    report = json.loads(result.stdout)
    assert result.returncode == (not report["Passed"])
    return report


def mount_for_all(guest, disk):
    node = guest.plug(disk)
    guest.run(f"chmod 1777 {guest.mount(node)}")
    return node


@pytest.mark.slow
def test_probe_passes_and_names_a_cap(host):
    mount_for_all(host, PlainDisk("data"))
    assert probe(host, "--min=100K")["Passed"]

    host.run("slicectl set backup IOWriteBandwidthMax='/mnt/data 50K'")
    report = probe(host, slice="backup.slice")
    assert (report["Passed"], report["Cause"]) == (False, "cap") and "backup.slice" in report["Message"]
    assert report["BytesPerSec"] < 70_000 and host.run("ls /mnt/data").stdout == "lost+found\n"

    for arguments, status in (
        ("/mnt/gone", 1),
        ("/etc/passwd", 1),
        ("/", 1),
        ("/dev/shm", 1),
        ("--min=fast /mnt/data", 2),
    ):
        result = host.run(f"slicectl probe {arguments}", user="alice", check=False)
        assert (result.returncode, result.stdout) == (status, "") and result.stderr


@pytest.mark.slow
def test_probe_tells_the_other_causes_apart(host):
    node = mount_for_all(host, SeekingDisk("slow"))
    assert probe(host, "--min=50M")["Cause"] == "device"

    model = "rbps=9000000 rseqiops=30 rrandiops=30 wbps=9000000 wseqiops=30 wrandiops=30"
    # A target that every write misses, to bring the rate down from where the class profile has left it.
    host.run(f"slicectl set-disk {node} CostModel='{model}' CostQoS='min=100 max=100 wpct=50 wlat=1us'")
    assert probe(host)["Cause"] == "iocost"

    host.run(f"slicectl reset-disk {node}")
    fio.start(host, fio.hog(node))
    host.wait_for(f"(( $(awk '{{print $1}}' /sys/block/{node[5:]}/inflight) > 9 ))")
    assert probe(host)["Cause"] == "contention"


def causes(guest):
    return [(finding["reason"], finding["subject"]) for finding in product.query(guest, "doctor")["Findings"]]


def test_the_doctor_names_a_memory_limit_that_stalls_or_kills(host):
    hold = "python3 -c 'import time; held = b\"x\" * (100 << 20); time.sleep(99)'"
    host.run(f"systemd-run -q --unit=test-high -p MemoryHigh=30M {hold}")
    host.wait_for(f"grep -E '^high [1-9]' {product.CGROUP}/system.slice/test-high.service/memory.events; sleep 3")
    assert causes(host)[0] == ("stalled-at-memory-limit", "/system.slice/test-high.service")

    host.run(f"systemctl kill -s KILL test-high; systemd-run -q --unit=test-max -p MemoryMax=30M {hold}")
    host.wait_for("journalctl -u test-max | grep 'OOM killer'")
    assert causes(host)[0] == ("killed-at-memory-limit", "test-max.service")


def test_the_doctor_and_top_name_a_raid_check(host):
    disks = CappedDisk("one"), CappedDisk("two")
    nodes = [host.plug(disk) for disk in disks]
    product.configure(host, "".join(map(product.true_section, disks)))
    host.run(f"mdadm --create -R /dev/md0 --level=1 -n2 --assume-clean {' '.join(nodes)}")
    host.run("echo check >/sys/block/md0/md/sync_action; sleep 3")

    found = causes(host)
    assert found[0] == ("raid-sync", "md0") and "vrate-at-floor" not in dict(found)
    assert "A RAID check of md0" in host.run("slicectl top").stdout
    host.run("echo idle >/sys/block/md0/md/sync_action")
