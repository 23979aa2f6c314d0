"""Slips, and shipped examples, on a host where sshd and the bus still run in system.slice."""

import pytest

from lab import CappedDisk, PlainDisk, product
from lab.product import CGROUP, cgroup_file, query, setting

CAP = "IOWriteBandwidthMax"
EXAMPLES = "/usr/share/sliced/examples"


def test_a_slip_locks_nobody_out(host):
    for value in "MemoryHigh=4M", "MemoryMax=20M", f"{CAP}='/ 50'", f"{CAP}='/ 50K'", "ManagedOOMSwap=kill":
        assert query(host, f"set system {value}")["Error"]["name"].endswith("NeedsForce"), value

    host.write(f"{product.DROP_INS}/50-lab.conf", "[Slice system]\nMemoryHigh=4M\nIOWeight=60\n")
    host.run("systemctl restart sliced")
    assert (cgroup_file(host, "system.slice/memory.high"), cgroup_file(host, "system.slice/io.weight")) == (
        "max",
        "default 60",
    )
    assert "could starve SSH" in host.run("slicectl status --full", check=False).stdout


@pytest.mark.parametrize("undo", ["reset-disk --runtime {node}", "release"])
def test_the_slowest_model_is_lifted_with_a_write_waiting(host, undo):
    node = host.plug(CappedDisk("volume"))
    slowest = " ".join(f"{way}bps=1M {way}seqiops=10 {way}randiops=10" for way in "rw")
    host.run(f"slicectl set-disk --runtime {node} CostModel='{slowest}'")
    host.run(f"systemd-run -q --unit=test-writer dd if=/dev/zero of={node} bs=4M count=100 oflag=direct; sleep 3")

    host.run(f"slicectl {undo.format(node=node)}")
    assert "rbps=1000000 " not in cgroup_file(host, "io.cost.model")
    host.wait_for("! systemctl is-active test-writer", timeout=60)


@pytest.mark.parametrize("undo", ["reset backup", "release"])
def test_a_cap_that_stalls_the_root_file_system_is_lifted(host, undo):
    host.run(f"slicectl set backup {CAP}='/ 200K'")
    host.run("systemd-run -q --unit=test-writer --slice=backup dd if=/dev/zero of=/dump bs=1M count=100; sleep 2")
    try:
        # It makes the journal wait for the capped data.
        host.run("sync /dump >/dev/null 2>&1 & sleep 6")
        host.run(f"slicectl {undo}")
        assert not host.run(f"cat {CGROUP}/backup.slice/io.max", check=False).stdout
    finally:
        host.run(f"echo $(mountpoint -d /) wbps=max >{CGROUP}/backup.slice/io.max || true; rm /dump")


def test_every_example_is_safe_to_copy(host):
    for name in host.run(f"cd {EXAMPLES}; ls *.conf").stdout.split():
        host.run(f"cp {EXAMPLES}/{name} {product.DROP_INS}/; systemctl reload sliced")
        assert query(host, "status")["State"] == "active", name

    assert "kill" not in host.run("systemctl show -p ManagedOOMSwap,ManagedOOMMemoryPressure system.slice").stdout
    host.run("systemd-run -qP --slice=backup python3 -c 'held = b\"x\" * (150 << 20)'")


def test_a_cap_does_not_move_to_the_root_disk_after_an_unmount(host):
    node = host.plug(PlainDisk("volume"))
    host.mount(node, "/mnt/lv")
    host.run(f"slicectl set backup {CAP}='/mnt/lv 5M'; umount /mnt/lv")
    for step in "true", "systemctl restart sliced":
        host.run(step)
        host.wait_for("slicectl slices backup | grep '/mnt/lv is not mounted'")
        assert not cgroup_file(host, "backup.slice/io.max")

    host.run(f"mount {node} /mnt/lv")
    product.await_cgroup_file(host, "backup.slice/io.max", f"{product.device_number(host, node)} .*wbps=5000000 .*")
    assert setting(host, "backup", CAP)["disks"] == [node[5:]]


def test_a_generated_unit_keeps_its_own_slice(host):
    generator = "/etc/systemd/system-generators/test-generator"
    unit = "[Service]\\nExecStart=sleep 99\\n"
    host.write(
        generator,
        f'#!/bin/sh\nprintf "{unit}Slice=own.slice\\n" >$1/test-own.service\nprintf "{unit}" >$1/test-plain.service\n',
    )
    try:
        host.run(f"chmod +x {generator}")
        product.configure(host, "[Slice workload]\nUnits=test-own test-plain\n")
        for _ in range(2):
            host.run("systemctl daemon-reload")
            host.wait_for("slicectl slices workload | grep 'test-own.*overridden'")
            slices = host.run("systemctl show --value -p Slice test-own test-plain").stdout.split()
            assert slices == ["own.slice", "workload.slice"]
    finally:
        host.run(f"rm {generator}; systemctl daemon-reload")


def test_a_socket_activated_sshd_is_host_critical(host):
    host.write("/etc/systemd/system/sshd@.service", "[Service]\nExecStart=sleep 99\n")
    try:
        assert host.run("systemctl show --value -p Slice sshd@1").stdout.strip() == "hostcritical.slice"
    finally:
        host.run("rm /etc/systemd/system/sshd@.service")
