"""SetDiskPolicy, ResetDiskPolicy and AcquireDisk."""

import os

import pytest
from gi.repository import GLib

from fakehost.client import SECOND, refused
from fakehost.disks import MODEL, OTHER_MODEL
from fakehost.kernel import fields
from fakehost.waiting import wait_for

TYPED_MODEL = GLib.Variant("a{st}", {name: int(value) for name, value in fields(MODEL).items()})


def test_a_disk_is_set_and_reset_by_name_node_or_link(disk, sliced):
    profile = disk.model, disk.qos
    for name, model in [
        ("sda", MODEL),
        ("/dev/sda", TYPED_MODEL),
        ("/dev/disk/by-id/ata-acme", f"254:16 ctrl=user model=linear {MODEL}"),
    ]:
        result = sliced.set_disk(name, {"CostModel": model, "CostQoS": "min=40 max=60", "Scheduler": "none"})
        assert {result[key] for key in ("CostModel", "CostQoS", "Scheduler")} == {"enforced"}
        assert (disk.model, disk.qos["min"], disk.scheduler) == (MODEL, "40.00", "none")
        sliced.reset_disk(name)
        assert (disk.model, disk.qos, disk.scheduler) == (*profile, "mq-deadline")


def test_manage_no_gives_the_disk_back(disk, sliced):
    assert sliced.set_disk("sda", {"Manage": False})["Manage"] == "enforced"
    assert (disk.model, disk.iocost) == (None, False)
    sliced.reset_disk("sda", "Manage")
    assert disk.iocost


def test_refused_calls_and_dry_runs_write_nothing(host, sliced):
    host.server.writes.clear()
    for name in ("sdz", "sda1", ""):
        with refused("NoSuchDisk"):
            sliced.set_disk(name, {"Scheduler": "none"})
    for bad in ({"CostModel": "rbps=1"}, {"CostQoS": "min=90 max=10"}, {"MatchModel": "*"}, {"IOWeight": 5}):
        with refused("InvalidSetting"):
            sliced.set_disk("sda", {"Scheduler": "none"} | bad)
    changes = sliced.set_disk("sda", {"Scheduler": "none"}, dry_run=True)["changes"]
    assert changes == [{"subject": "sda", "key": "scheduler", "from": "mq-deadline", "to": "none"}]
    host.restart()
    assert host.server.writes == []


def test_an_unknown_scheduler_fails_alone(disk, sliced):
    result = sliced.set_disk("sda", {"Scheduler": "cfq", "CostModel": MODEL})
    assert (result["Scheduler"], result["CostModel"], disk.model) == ("failed", "enforced", MODEL)
    sliced.reset_disk("sda", "Scheduler")
    assert sliced.state() == ("active",)


def test_a_persistent_change_follows_the_disk_to_another_name(host, sliced):
    disk = host.add_disk("sdb", "8:16", ID_WWN="0x5000c500a1")
    wait_for(lambda: sliced.disk("sdb"))
    sliced.set_disk("sdb", {"CostModel": MODEL}, persistent=True)
    host.stop()
    disk.vanish()
    stranger, disk = host.add_disk("sdb", "8:16"), host.add_disk("sdc", "8:32", ID_WWN="0x5000c500a1")

    sliced = host.start()
    assert disk.model == MODEL != stranger.model
    with refused("NoStableIdentity"):
        sliced.set_disk("sdb", {"CostModel": MODEL}, persistent=True)


def test_a_disk_setting_expires(disk, sliced):
    assert sliced.set_disk("sda", {"Scheduler": "none"}, expire_usec=SECOND)["settings"][0]["actual"] == "none"
    wait_for(lambda: disk.scheduler == "mq-deadline")


def borrow(host, disk, client, usec):
    """Changes the disk as a measurement would."""
    loan = client.manager("AcquireDisk", "st", "sda", usec)
    host.poke(host.kernel.cgroups / "io.cost.qos", "8:0 enable=0")
    host.poke(host.kernel.cgroups / "io.cost.model", f"8:0 {OTHER_MODEL}")
    host.poke(disk.sysfs / "queue/scheduler", "none")
    return os.fdopen(loan, "wb")


def test_a_lent_disk_is_left_alone_until_the_descriptor_closes(host, disk, sliced):
    before = disk.model, disk.qos, disk.scheduler
    with borrow(host, disk, sliced, 3600 * SECOND):
        sliced.reload()
        assert (sliced.disk("sda")["Reason"], disk.iocost) == ("lent", False)
        with refused("Busy"):
            sliced.manager("AcquireDisk", "st", "sda", SECOND)
    wait_for(lambda: (disk.model, disk.qos, disk.scheduler) == before)
    assert "changed directly" not in host.product.log()


@pytest.mark.parametrize("end", ["time", "restart"])
def test_a_loan_also_ends_without_its_borrower(host, disk, sliced, end):
    before = disk.model, disk.qos, disk.scheduler
    with borrow(host, disk, sliced, SECOND if end == "time" else 3600 * SECOND):
        if end == "restart":
            host.restart()
        wait_for(lambda: (disk.model, disk.qos, disk.scheduler) == before)


def test_a_loan_has_limits(sliced):
    for usec in (0, 25 * 3600 * SECOND):
        with refused("InvalidArgs"):
            sliced.manager("AcquireDisk", "st", "sda", usec)


def test_a_qos_under_a_higher_model_is_not_called_enforced(disk, sliced):
    sliced.set_disk("sda", {"CostModel": MODEL})
    result = sliced.set_disk("sda", {"CostQoS": "min=40 max=60"}, persistent=True)
    assert (result["CostQoS"], result["findings"][0]["reason"], disk.qos["max"]) == (
        "overridden",
        "superseded",
        "95.00",
    )


def test_a_restart_keeps_a_qos_beside_a_temporary_model(host, disk, sliced):
    sliced.set_disk("sda", {"CostQoS": "min=40 max=60"})
    sliced.set_disk("sda", {"CostModel": MODEL}, expire_usec=3600 * SECOND)
    host.restart()
    assert (disk.model, disk.qos["max"]) == (MODEL, "60.00")


def test_a_disk_without_identity_leaves_its_successor_nothing(host, sliced):
    first = host.add_disk("sdb", "8:16")
    wait_for(lambda: sliced.disk("sdb"))
    sliced.set_disk("sdb", {"CostModel": MODEL})
    first.remove()
    wait_for(lambda: not sliced.disk("sdb"))
    host.add_disk("sdb", "8:16")
    assert wait_for(lambda: sliced.disk("sdb"))["ModelSource"] == "class"
