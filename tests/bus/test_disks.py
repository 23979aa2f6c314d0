"""Which disks get which cost model, through hotplug too."""

import configparser
import errno
import os

from fakehost.bus import SOURCE_TREE
from fakehost.client import SECOND
from fakehost.disks import BIO_BASED, MODEL, OTHER_MODEL
from fakehost.kernel import fields, read
from fakehost.waiting import wait_for


def class_model(name):
    profiles = configparser.ConfigParser()
    profiles.read(SOURCE_TREE / "data/disk-classes.conf")
    return profiles[f"Disk class-{name}"]["CostModel"]


def test_each_class_gets_its_profile(host):
    disks = [
        ("hdd", host.add_disk("sda", "8:0", SLICED_CLASS="hdd")),
        ("sata-ssd", host.add_disk("sdb", "8:16", SLICED_CLASS="sata-ssd")),
        ("nvme", host.add_disk("nvme0n1", "259:0", SLICED_CLASS="nvme")),
        ("virtual", host.add_disk("vda", "254:0", SLICED_CLASS="virtual")),
        ("virtual", host.add_disk("sdc", "8:32", {"device/vendor": "ATA     ", "queue/rotational": "1"})),
        ("virtual", host.add_disk("sdd", "8:48", SLICED_CLASS="tape")),
    ]
    reports = host.start().disks()
    for name, disk in disks:
        report = reports[disk.name]
        assert (report["Class"], report["ModelSource"], report["State"]) == (name, "class", "enforced"), disk.name
        assert fields(disk.model) == fields(class_model(name))
        assert disk.iocost


def test_ineligible_disks_are_listed_with_the_reason_and_left_alone(host):
    host.configure("[Disk spare]\nMatchSerial=SPARE\nManage=no\n")
    expected = {
        "stacked": host.add_disk("dm-0", "253:0", BIO_BASED),
        "not-blk-mq": host.add_disk("zram0", "252:0", BIO_BASED),
        "nvme-multipath": host.add_disk("nvme0n1", "259:1", BIO_BASED),
        "pseudo-disk": host.add_disk("loop0", "7:0"),
        "no-medium": host.add_disk("sda", "8:0", {"size": "0"}),
        "multipath-member": host.add_disk("sdb", "8:16", DM_MULTIPATH_DEVICE_PATH="1"),
        "udev-opt-out": host.add_disk("sdc", "8:32", SLICED_MANAGE="0"),
        "manage-no": host.add_disk("sdd", "8:48", ID_SERIAL_SHORT="SPARE"),
    }
    host.add_disk("nvme0c0n1", "259:0", {"hidden": "1"})
    host.add_disk("sdd1", "8:49", parent=expected["manage-no"])

    sliced = host.start()
    reports = sliced.disks()
    assert {name: report["Reason"] for name, report in reports.items()} == {
        disk.name: reason for reason, disk in expected.items()
    }
    assert all(report["Message"] and not report["Managed"] for report in reports.values())
    assert host.server.writes == []
    assert "nvme_core.multipath=N" in sliced.findings("nvme-multipath")[0]
    assert sliced.verdict("workload", "IOWeight") == ("pending", "weights-not-enforced")


def test_a_multipath_device_and_a_named_loop_device_are_managed(host):
    host.configure(f"[Disk image]\nMatchPath=/dev/loop1\nCostModel={MODEL}\n")
    disks = [host.add_disk("dm-1", "253:1", DM_UUID="mpath-36001"), host.add_disk("loop1", "7:1")]
    host.start()
    assert [disk.iocost for disk in disks] == [True, True]


def test_the_path_of_a_map_that_multipathd_has_not_made_is_left_alone(host, disk):
    host.link(f"{disk.syspath}/holders/dm-1", host.add_disk("dm-1", "253:1").syspath)
    assert host.start().disk("sda")["Reason"] == "multipath-member"
    assert not disk.iocost


def test_a_model_matches_in_each_spelling(host):
    host.configure(f"[Disk acme]\nMatchModel=Acme SSD 900*\nCostModel={MODEL}\n")
    disks = [
        host.add_disk("sda", "8:0", ID_MODEL="Acme_SSD_900_Pro"),
        host.add_disk("sdb", "8:16", ID_MODEL_ENC=r"Acme\x20SSD\x20900\x20\x20\x20"),
        host.add_disk("sdc", "8:32", {"device/model": "ACME  SSD 900   "}),
    ]
    other = host.add_disk("sdd", "8:48", ID_MODEL="Acme_SSD_800")
    host.start()
    assert [disk.model for disk in disks] == [MODEL] * 3
    assert other.model not in (MODEL, None)


def test_all_matches_must_hold_and_the_last_section_wins_key_by_key(host, disk):
    host.configure(
        f"[Disk a]\nMatchModel=Acme*\nCostModel={OTHER_MODEL}\nCostQoS=min=11 max=22\nScheduler=none\n"
        f"[Disk b]\nMatchPath=/dev/disk/by-id/ata-*\nCostModel={MODEL}\n"
        "[Disk c]\nMatchModel=Acme*\nMatchSerial=S2\nManage=no\n"
    )
    host.start()
    assert (disk.model, disk.scheduler, disk.iocost) == (MODEL, "none", True)
    assert disk.qos["max"] != "22.00", "a QoS fits one model"


def test_hwdb_ranks_between_the_class_and_a_section(host):
    qos = "rpct=0 rlat=1000 wpct=0 wlat=1000 min=70 max=80"
    disk = host.add_disk(IOCOST_SOLUTIONS="naive", IOCOST_MODEL_NAIVE=OTHER_MODEL, IOCOST_QOS_NAIVE=qos)
    sliced = host.start()
    assert disk.model.startswith("rbps=20000000000 ") and disk.qos["max"] == "10000.00", "it is no cap on a lone job"
    sliced.set_disk("sda", {"AutoTune": False})
    assert (disk.model, disk.qos["max"], sliced.disk("sda")["ModelSource"]) == (OTHER_MODEL, "80.00", "hwdb")
    host.configure(f"[Disk a]\nMatchPath=sda\nCostModel={MODEL}\n")
    sliced.reload()
    assert (disk.model, sliced.disk("sda")["ModelSource"]) == (MODEL, "file")


def test_a_disk_is_followed_from_add_to_remove(host):
    host.configure(f"[Disk acme]\nMatchPath=/dev/disk/by-id/acme\nCostModel={MODEL}\n")
    sliced = host.start()
    disk = host.add_disk(links=["/dev/disk/by-id/acme"])
    wait_for(lambda: sliced.disk("sda").get("State") == "enforced")
    assert (disk.model, disk.iocost, read(disk.sysfs / "queue/wbt_lat_usec")) == (MODEL, True, "0")
    assert host.server.writes[0][0].endswith("io.cost.model"), "IOCost must never run on the kernel's own model"
    wait_for(lambda: sliced.verdict("workload", "IOWeight") == ("enforced", ""))

    disk.change(SLICED_MANAGE="0")
    wait_for(lambda: sliced.disk("sda")["Reason"] == "udev-opt-out")
    assert (disk.model, disk.iocost, read(disk.sysfs / "queue/wbt_lat_usec")) == (None, False, "2000")

    disk.remove()
    wait_for(lambda: not sliced.disks())
    assert sliced.state() == ("active",)


def test_a_disk_is_taken_on_when_it_gets_a_medium(host):
    disk = host.add_disk(attributes={"size": "0"})
    host.start()
    assert not disk.iocost
    host.write(f"{disk.syspath}/size", "4096\n")
    disk.change()
    wait_for(lambda: disk.iocost)


def test_a_disk_inherits_nothing_with_its_name_and_number(host, sliced):
    first = host.add_disk("sdb", "8:16", ID_SERIAL_SHORT="FIRST")
    wait_for(lambda: sliced.disk("sdb"))
    sliced.set_disk("sdb", {"CostModel": MODEL, "Scheduler": "none"})
    loan = sliced.manager("AcquireDisk", "st", "sdb", 3600 * SECOND)

    first.vanish()
    second = host.add_disk("sdb", "8:16", {"queue/scheduler": "mq-deadline [bfq] none"}, ID_SERIAL_SHORT="SECOND")
    wait_for(lambda: second.iocost)
    assert second.model != MODEL
    assert second.scheduler == "bfq"
    os.close(loan)

    returned = host.add_disk("sdc", "8:32", ID_SERIAL_SHORT="FIRST")
    wait_for(lambda: returned.model == MODEL)


def test_a_late_remove_event_does_not_drop_the_disk(host, disk, sliced):
    disk.announce("remove")
    host.add_disk("sdb", "8:16")
    wait_for(lambda: sliced.disk("sdb"))
    assert sliced.disk("sda")["State"] == "enforced"


def test_iocost_stays_off_if_the_model_is_refused(host, disk):
    healthy = host.add_disk("sdb", "8:16")
    host.server.faults["io.cost.model 8:0"] = errno.EINVAL
    sliced = host.start()
    assert (disk.iocost, healthy.iocost) == (False, True)
    assert sliced.state() == ("degraded", "disk-failed")
    assert "io.cost.model" in sliced.disk("sda")["Message"]

    host.server.faults.clear()
    sliced.reload()
    assert disk.iocost
    assert sliced.state() == ("active",)


def test_a_hung_disk_stalls_nothing_else(host, sliced):
    host.server.faults["io.cost.model 8:16"] = None
    host.add_disk("sdb", "8:16")
    wait_for(lambda: sliced.disk("sdb").get("Reason") == "applying")

    healthy = host.add_disk("sdc", "8:32")
    wait_for(lambda: healthy.iocost)
    assert sliced.set("workload", {"IOWeight": 800})["IOWeight"] == "enforced"
    wait_for(lambda: sliced.disk("sdb")["Reason"] == "disk-stuck")

    host.server.faults.clear()
    assert host.restart().disk("sdb")["State"] == "enforced"
