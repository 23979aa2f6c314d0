"""Self-tuning on a real kernel. How well it does is for tests/bench."""

import pytest

from lab import CappedDisk, fio, product
from lab.product import await_cgroup_file, disk_report


@pytest.mark.slow
def test_an_unknown_volume_tunes_itself_and_is_freed_when_the_daemon_dies(host):
    node = host.plug(CappedDisk("unknown"))
    number = product.device_number(host, node)
    host.run("rm -rf /var/lib/sliced/learned")
    product.configure(host, "[Disk tuned]\nMatchSerial=unknown\nAutoTune=yes\n")

    # Synchronous readers, which count as stalled.
    load = fio.Job("load", node, depth=1, options=["--ioengine=psync", "--numjobs=16", "--thread"])
    fio.start(host, load)
    host.wait_for("ls /var/lib/sliced/learned/unknown", timeout=90)
    host.run("systemctl stop test-load")
    assert disk_report(host, node)["ModelSource"] == "learned"
    reader, _ = fio.reader_beside_hog(host, node, "workload.slice", seconds=8, ramp=6)
    assert reader.iops > 80

    host.run("systemctl stop sliced")
    await_cgroup_file(host, "io.cost.model", f"{number} .* rrandiops=30000 .*")
    host.run("systemctl start sliced")
    assert disk_report(host, node)["LastAdjustment"] == "restored"
    await_cgroup_file(host, "io.cost.qos", f"{number} .* min=100.00 max=100.00")

    host.write("/etc/systemd/system/sliced.service.d/lab.conf", "[Service]\nRestart=no\n")
    host.run("systemctl daemon-reload; systemctl kill --signal=KILL sliced")
    host.run("rm -r /etc/systemd/system/sliced.service.d")
    await_cgroup_file(host, "io.cost.qos", f"{number} enable=1 .* max=10000.00")
    host.run("systemctl daemon-reload")
