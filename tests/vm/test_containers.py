"""Container runtimes, with the shipped examples."""

import pytest

from lab import CappedDisk, product, writes
from lab.disks import MIB
from lab.product import await_cgroup_file, cgroup_file, query

pytestmark = pytest.mark.slow

MAKE_IMAGE = """
mkdir -p /run/image/bin && cp /bin/busybox /run/image/bin
for tool in sh dd seq; do ln -sf busybox /run/image/bin/$tool; done
tar -C /run/image -c . | podman import -q - localhost/busybox
"""


def use_example(guest, name):
    guest.run(f"install -Dt {product.DROP_INS} /usr/share/sliced/examples/{name}.conf && systemctl reload sliced")


def start(guest, name, options, script):
    run = f"podman run -d --name={name} --network=none --cgroup-parent=workload-{name}.slice {options}"
    guest.run(f"{run} localhost/busybox /bin/sh -c '{script}'", timeout=120)


def test_podman_containers_share_by_weight_and_keep_a_cap(host):
    volume = CappedDisk("volume", iops=400)
    node = host.plug(volume)
    host.mount(node, file_system="xfs")
    product.configure(host, product.true_section(volume))
    use_example(host, "podman")
    host.run(MAKE_IMAGE, timeout=120)
    try:
        # Without control, the one with more readers would win.
        for name, first, last in ("web", 1, 8), ("batch", 9, 24):
            read = f"dd if={node} of=/dev/null bs=4k iflag=direct skip=$((n * 32768))"
            start(host, name, f"--device={node}", f"for n in $(seq {first} {last}); do {read} & done; wait")
        host.run("sleep 3")
        groups = {group["cgroup"]: group for group in query(host, f"top {node} --delay=8s")["Groups"]}
        web, batch = (groups[f"/workload.slice/workload-{name}.slice"] for name in ("web", "batch"))
        print(f"IOPS: {web['read-iops']} against {batch['read-iops']}")
        assert 1.6 < web["read-iops"] / batch["read-iops"] < 2.4
        assert (web["due-percent"], batch["due-percent"]) == (66.67, 33.33)
        host.run("podman rm -aft0", timeout=120)

        host.run("slicectl set workload-batch IOWriteBandwidthMax='/mnt/data 5MiB'")
        start(host, "batch", "-v /mnt/data:/data", "dd if=/dev/zero of=/data/file bs=1M count=3000")
        assert "is a container" in host.run("slicectl set batch IOWeight=7", check=False).stderr
        rate = writes.device_rate(host, node, 8) / MIB
        print(f"Buffered writes: {rate:.2f} MiB/s")
        assert 3 < rate < 6
    finally:
        host.run("podman rm -aft0; rm -f /mnt/data/file", timeout=180)


def test_what_a_kubelet_sets_is_left_alone(host):
    host.run("systemctl set-property --runtime kubepods.slice CPUWeight=79 MemoryMax=900M MemoryLow=0")
    try:
        use_example(host, "kubernetes")
        host.run("systemctl set-property --runtime kubepods-besteffort.slice CPUWeight=1")
        await_cgroup_file(host, "kubepods.slice/kubepods-besteffort.slice/io.weight", "default 10")
        assert cgroup_file(host, "kubepods.slice/io.weight") == "default 500"
        status = query(host, "status")
        assert status["State"] == "active" and "overridden" not in [finding["reason"] for finding in status["Findings"]]

        host.run("slicectl release")
        assert cgroup_file(host, "kubepods.slice/memory.low") == "0"
        assert cgroup_file(host, "kubepods.slice/cpu.weight") == "79"
        assert cgroup_file(host, "kubepods.slice/memory.max") == str(900 * MIB)
    finally:
        host.run("rm -r /run/systemd/system.control/kubepods*; systemctl stop kubepods.slice; systemctl daemon-reload")
