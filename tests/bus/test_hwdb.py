"""Solutions from systemd's hardware database, looked up by the daemon itself."""

import subprocess

import pytest

from fakehost.disks import MODEL, OTHER_MODEL
from fakehost.waiting import wait_for

CEILINGS = {"naive": 100, "isolation": 60, "isolated-bandwidth": 70}
SATA = {"device/vendor": "ATA     ", "device/model": "Acme SSD 900 PRO"}


def entry(name, firmware="*", model=MODEL):
    lines = [f"block:*:name:{name}:fwrev:{firmware}:", f" IOCOST_SOLUTIONS={' '.join(CEILINGS)}"]
    for solution, ceiling in CEILINGS.items():
        suffix = solution.upper().replace("-", "_")
        lines += [f" IOCOST_MODEL_{suffix}={model}", f" IOCOST_QOS_{suffix}=rlat=900 wlat=900 min=50 max={ceiling}"]
    return "\n".join(lines) + "\n\n"


def install(host, text):
    """Without AutoTune=, so that the kernel shows the entry as it is."""
    host.configure("[Disk all]\nMatchPath=*\nAutoTune=no\n")
    host.write("/etc/udev/hwdb.d/90-test.hwdb", text)
    subprocess.run(["systemd-hwdb", "update", "--strict", f"--root={host.root}"], check=True)


@pytest.mark.parametrize(
    ("name", "attributes", "properties"),
    [
        ("Acme SSD 900 PRO", SATA, {"ID_MODEL": "Acme_SSD_900_PRO_1TB"}),
        ("Acme SSD 900 PRO 1TB", SATA, {"ID_MODEL_ENC": r"Acme\x20SSD\x20900\x20PRO\x201TB\x20\x20"}),
        ("Acme  S1", {"device/model": "Acme  S1   "}, {}),
        ("Acme SSD 900 PRO", {"device/model": "Bridge"}, {"ID_MODEL_ENC": r"Acme\x20SSD\x20900\x20PRO\x201TB"}),
    ],
    ids=["cut-short", "padded", "inner-blanks", "behind-a-bridge"],
)
def test_spellings_that_udev_misses(host, name, attributes, properties):
    install(host, entry(name))
    disk = host.add_disk("sda", "8:0", attributes, **properties)
    stranger = host.add_disk("sdb", "8:16", {"device/model": "Acme SSD 901"})
    sliced = host.start()
    assert (disk.model, disk.qos["max"], sliced.disk("sda")["Solution"]) == (MODEL, "70.00", "isolated-bandwidth")
    assert sliced.disk(stranger.name)["ModelSource"] == "class"


def test_an_entry_for_one_firmware(host):
    install(host, entry("Acme SSD 900 PRO") + entry("Acme SSD 900 PRO", "2B", OTHER_MODEL))
    old, new = (
        host.add_disk("sda", "8:0", SATA, ID_REVISION="1A"),
        host.add_disk("sdb", "8:16", SATA, ID_REVISION=" 2B"),
    )
    host.start()
    assert (old.model, new.model) == (MODEL, OTHER_MODEL)


def test_who_chooses_the_solution(host):
    disk = host.add_disk("sda", "8:0", SATA)
    sliced = host.start()
    install(host, entry("Acme SSD 900 PRO"))
    host.write("/etc/udev/iocost.conf", "[IOCost]\nTargetSolution=naive\n")
    sliced.reload()
    assert disk.qos["max"] == "100.00"

    assert sliced.set_disk("sda", {"Solution": "isolation"})["Solution"] == "enforced"
    assert disk.qos["max"] == "60.00"
    assert sliced.set_disk("sda", {"Solution": "bandwidth"})["Solution"] == "unsupported"
    assert (disk.qos["max"], sliced.findings("class-profile")) == ("100.00", [])


def test_a_disk_is_set_up_while_the_files_of_the_database_hang(host):
    install(host, entry("Acme SSD 900 PRO"))
    host.write("/etc/udev/iocost.conf", "[IOCost]\n")
    sliced = host.start()
    with host.hung_reads("/etc/udev/iocost.conf") as hang:
        disk = host.add_disk("sda", "8:0", SATA)
        hang.await_caller()
        wait_for(lambda: disk.iocost and sliced.disk("sda")["State"] == "enforced")
    wait_for(lambda: sliced.disk("sda")["ModelSource"] == "hwdb")
