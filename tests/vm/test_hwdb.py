"""The hardware database under real udev, which from systemd 254 on runs an iocost program of its own."""

from lab import NamedDisk, product
from lab.product import await_cgroup_file, cgroup_file, device_number

MODEL = "rbps=300000000 rseqiops=9000 rrandiops=8000 wbps=200000000 wseqiops=7000 wrandiops=6000"
# udev finds the first spelling, and misses the second.
ENTRY = f"""block:*:name:Acme901:fwrev:*:
block:*:name:Acme SSD 902:fwrev:*:
 IOCOST_SOLUTIONS=isolation naive
 IOCOST_MODEL_ISOLATION={MODEL}
 IOCOST_QOS_ISOLATION=rpct=0 rlat=900 wpct=0 wlat=900 min=60 max=60
 IOCOST_MODEL_NAIVE={MODEL}
 IOCOST_QOS_NAIVE=rpct=99 rlat=900 wpct=99 wlat=900 min=75 max=100
"""


def test_known_disks_keep_their_solution_through_change_events(host):
    product.install_hwdb(host, ENTRY)
    nodes = [
        host.plug(NamedDisk(f"s{n}", model=name, bus="sata")) for n, name in enumerate(["Acme901", "Acme SSD 902"])
    ]
    for node in nodes:
        await_cgroup_file(host, "io.cost.model", f"{device_number(host, node)} .* rbps=30000000000 .*")
    product.configure(host, "[Disk fixed]\nMatchModel=Acme*\nAutoTune=no\n")
    for node in nodes:
        await_cgroup_file(host, "io.cost.qos", f"{device_number(host, node)} enable=1 .* max=60.00")
    in_force = cgroup_file(host, "io.cost.qos")

    # With the daemon held, nothing could be put right unseen.
    host.run("systemctl kill --signal=STOP sliced")
    try:
        host.run(f"udevadm trigger --settle {' '.join(nodes)}")
        assert cgroup_file(host, "io.cost.qos") == in_force
    finally:
        host.run("systemctl kill --signal=CONT sliced")
    host.run("slicectl reload")
    assert {product.disk_report(host, node)["Solution"] for node in nodes} == {"isolation"}

    host.run(f"slicectl set-disk {nodes[0]} Manage=no; udevadm trigger --settle {nodes[0]}")
    has_program = host.run("test -e /usr/lib/udev/iocost", check=False).returncode == 0
    left = "enable=1 .* min=75.00 max=100.00" if has_program else "enable=0 .*"
    await_cgroup_file(host, "io.cost.qos", f"{device_number(host, nodes[0])} {left}")
