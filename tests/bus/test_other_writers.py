"""The administrator wins; a direct write to a kernel file is repaired."""

import pytest

from fakehost.client import refused
from fakehost.disks import OTHER_MODEL
from fakehost.waiting import wait_for

OVERRIDE = "/etc/systemd/system/workload.slice.d/10-admin.conf"


def test_a_systemd_drop_in_wins_until_it_is_removed(host, sliced):
    host.write(OVERRIDE, "[Slice]\nIOWeight=42\n")
    host.systemctl("Reload")
    wait_for(lambda: sliced.setting("workload", "IOWeight").get("overridden-by") == OVERRIDE)
    assert host.weight("workload.slice") == 42
    assert sliced.verdict("workload", "MemoryLow") == ("enforced", "")

    with refused("Overridden", OVERRIDE):
        sliced.set("workload", {"CPUWeight": 200, "IOWeight": 800}, force=True)
    assert host.value("workload.slice", "cpu.weight") == "100"

    host.path(OVERRIDE).unlink()
    host.systemctl("Reload")
    wait_for(lambda: host.weight("workload.slice") == 500)


@pytest.mark.parametrize("ignored", ["1g", "1GB", "1GiB"])
def test_a_value_that_systemd_ignores_is_never_sent(host, sliced, ignored):
    sliced.set("db", {"MemoryMax": "6G"})
    host.poke(host.kernel.cgroup("db.slice") / "memory.current", str(3 << 30))
    host.write("/etc/systemd/system/db.slice.d/90-admin.conf", f"[Slice]\nMemoryMax={ignored}\n")
    host.systemctl("Reload")
    sliced.reload()
    assert host.value("db.slice", "memory.max") == str(6 << 30)

    sliced.reset("db")
    assert host.value("db.slice", "memory.max") == "max"
    sent = [dict(values) for unit, _, values in host.systemd.calls("SetUnitProperties") if unit == "db.slice"]
    assert {values["MemoryMax"] for values in sent} <= {6 << 30, 2**64 - 1}


@pytest.mark.parametrize(("runtime", "top"), [(True, "/run"), (False, "/etc")])
def test_set_property_wins_and_outlasts_a_release(host, sliced, runtime, top):
    file = f"{top}/systemd/system.control/workload.slice.d/50-IOWeight.conf"
    host.set_property("workload.slice", runtime, IOWeight=42)
    wait_for(lambda: sliced.setting("workload", "IOWeight").get("overridden-by") == file)

    host.restart().manager("Release")
    assert host.weight("workload.slice") == 42
    assert "IOWeight=42" in host.path(file).read_text()


def test_a_slice_that_drifts_is_repaired(host, sliced):
    host.poke(host.kernel.cgroup("workload.slice") / "io.weight", "default 7")
    wait_for(lambda: host.weight("workload.slice") == 500)
    assert "workload.slice: IOWeight was changed directly" in host.product.log()


def test_a_disk_that_drifts_is_repaired(host, disk, sliced):
    model = disk.model
    host.poke(host.kernel.cgroups / "io.cost.model", f"8:0 {OTHER_MODEL}")
    wait_for(lambda: disk.model == model)
    host.poke(host.kernel.cgroups / "io.cost.qos", "8:0 enable=0")
    wait_for(lambda: disk.iocost)
    assert "sda: its settings were changed directly" in host.product.log()


def test_repairs_slow_down_against_a_second_writer(host, sliced):
    def fight():
        if host.weight("workload.slice") == 500:
            host.poke(host.kernel.cgroup("workload.slice") / "io.weight", "default 7")
        return sliced.verdict("workload", "IOWeight") == ("failed", "second-writer")

    # The service's state is published in a later turn of the loop than the slice's.
    wait_for(lambda: fight() and sliced.state()[0] == "degraded")
    assert host.product.log().count("changed directly") < 10
    sliced.reload()
    assert host.weight("workload.slice") == 500


def test_a_refusal_by_systemd_is_reported_and_retried(host, sliced):
    host.systemd.control("RefuseProperties", "s", "Not today.")
    (entry,) = sliced.set("workload", {"IOWeight": 800})["settings"]
    assert (entry["state"], entry["actual"]) == ("failed", "500")
    assert "Not today." in entry["message"]
    assert sliced.state()[0] == "degraded"

    host.systemd.control("RefuseProperties", "s", "")
    wait_for(lambda: sliced.state() == ("active",))
    assert host.weight("workload.slice") == 800


def test_a_slice_that_is_stopping_gets_no_new_anchor(host, sliced):
    sliced.set("backup", {"IOWeight": 20})
    anchors = len(host.systemd.calls("StartTransientUnit"))
    host.systemd.control("QueueJob", "s", "backup.slice")
    host.systemctl("StopUnit", "ss", "sliced-io@backup.service", "fail")
    host.slicectl("reload")
    assert len(host.systemd.calls("StartTransientUnit")) == anchors

    host.systemd.control("QueueJob", "s", "")
    host.slicectl("reload")
    assert len(host.systemd.calls("StartTransientUnit")) == anchors + 1


def test_a_stopped_slice_is_pending_until_it_starts(host, sliced):
    sliced.set("backup", {"CPUWeight": 20})
    host.systemctl("StopUnit", "ss", "backup.slice", "fail")
    wait_for(lambda: sliced.verdict("backup", "CPUWeight") == ("pending", "slice-inactive"))
    host.systemctl("StartUnit", "ss", "backup.slice", "fail")
    wait_for(lambda: sliced.verdict("backup", "CPUWeight") == ("enforced", ""))
