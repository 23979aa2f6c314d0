"""status, the metric and doctor agree on what defeats a protection, and say nothing of a host that is protected."""

import errno
import json

import pytest

from fakehost.disks import BIO_BASED, MODEL
from fakehost.waiting import wait_for

GIB = 1 << 30
DISK, MEMORY = ("io", "sda"), ("memory", "")
WORDS = {"partial": "PARTLY protected", "none": "NOT protected"}


def swap(host, **areas):
    lines = [f"/dev/{name} partition {size >> 10} 0 -2\n" for name, size in areas.items()]
    host.write("/proc/swaps", "Filename Type Size Used Priority\n" + "".join(lines))


def generational(host, **areas):
    host.write("/sys/kernel/mm/lru_gen/enabled", "0x0007\n")
    swap(host, **areas)


def layer(host, name, number, below, attributes=None, **properties):
    device = host.add_disk(name, number, BIO_BASED | (attributes or {}), **properties)
    host.link(f"{device.syspath}/slaves/{below.name}", below.syspath)
    return device


def mapped(host, target=None, uuid="", mount=True):
    """A volume of LVM, on a device named vault, on a partition."""
    properties = {"SLICED_DM_TARGET": target} if target else {}
    vault = layer(host, "dm-0", "253:0", host.partition, {"dm/name": "vault", "dm/uuid": uuid}, **properties)
    volume = layer(host, "dm-1", "253:1", vault, {"dm/name": "vg-data", "dm/uuid": "LVM-a"}, SLICED_DM_TARGET="other")
    if mount:
        host.kernel.mount("/data", "xfs", volume.number)


def uncapped(host, target="crypt", uuid="", mount=True):
    mapped(host, target, uuid, mount)
    host.configure("[Disk layers]\nMatchPath=dm-*\nAutoTune=no\n")


def array(host, level):
    host.kernel.mount("/data", "ext4", layer(host, "md0", "9:0", host.partition, {"md/level": level}).number)


def plain(host, kind="xfs", target="/srv", options="rw"):
    host.kernel.mount(target, kind, host.add_disk("sda2", "8:2", parent=host.sda).number, options)


def pool(host):
    host.add_disk("sda3", "8:3", parent=host.sda, ID_FS_TYPE="zfs_member", ID_FS_LABEL="none")
    host.kernel.mount("/tank", "zfs", "0:50")


def cgroups(host, *names, populated=1):
    for name in names:
        host.kernel.make_cgroup(host.kernel.cgroups / name)
        host.write(f"/sys/fs/cgroup/{name}/cgroup.events", f"populated {populated}\n")


def uncounted(host):
    host.write(f"{host.sda.syspath}/queue/iostats", "0\n")


def without_recursion(host):
    table = host.path("/proc/self/mountinfo")
    table.write_text(table.read_text().replace(",memory_recursiveprot", ""))


def swapless_services(host):
    cgroups(host, "system.slice")
    host.set_property("system.slice", True, MemorySwapMax=0)


@pytest.fixture
def sound(host):
    host.sda = host.add_disk(attributes={"queue/iostats": "1"})
    host.partition = host.add_disk("sda1", "8:1", parent=host.sda)
    swap(host, sdz=4 * GIB)
    return host


def run(host, *arguments):
    return host.product.run("slicectl", *arguments, status=None).stdout


def shortfalls(host):
    entries = json.loads(run(host, "--json", "status"))["Protection"]
    return {(e["resource"], e["subject"]): e for e in entries if not e["protected"] and e["resource"] != "login"}


# The reason, the fault, what is left of each protection, a piece of the fix.
GAPS = {
    "crypt": ("stack-shares-queue", uncapped, {DISK: "none"}, "no_write_workqueue 'vault'"),
    "crypt-beside-plain": ("stack-shares-queue", lambda h: (uncapped(h), plain(h)), {DISK: "partial"}, "vault"),
    "crypt-beside-boot": (
        "stack-shares-queue",
        lambda h: (uncapped(h), plain(h, target="/boot")),
        {DISK: "none"},
        "vault",
    ),
    "crypt-unseen": ("stack-shares-queue", lambda h: uncapped(h, None, "CRYPT-LUKS2-a"), {DISK: "none"}, "udevadm"),
    "thin-unmounted": ("stack-shares-queue", lambda h: uncapped(h, "thin-pool", mount=False), {DISK: "none"}, "plain"),
    "thin-unseen": ("stack-shares-queue", lambda h: uncapped(h, None, "LVM-a-tpool"), {DISK: "none"}, "plain disk"),
    "integrity": ("stack-loses-owner", lambda h: mapped(h, "integrity"), {DISK: "partial"}, "plain disk"),
    "lvm-raid5": ("stack-loses-owner", lambda h: uncapped(h, "parity-raid"), {DISK: "none"}, "plain disk"),
    "zfs": ("filesystem-unsupported", pool, {DISK: "none"}, "XFS"),
    "zfs-elsewhere": (
        "filesystem-unsupported",
        lambda h: h.kernel.mount("/tank", "zfs", "0:50"),
        {("io", "zfs"): "none"},
        "XFS",
    ),
    "fuse": ("filesystem-unsupported", lambda h: plain(h, "fuseblk"), {DISK: "none"}, "XFS"),
    "nfs": (
        "filesystem-unsupported",
        lambda h: h.kernel.mount("/net", "nfs4", "0:50"),
        {("io", "network-mounts"): "none"},
        "server",
    ),
    "journalled-data": (
        "buffered-writes-escape",
        lambda h: plain(h, "ext4", options="rw,data=journal"),
        {DISK: "partial"},
        "data=ordered",
    ),
    "iostats": ("iostats-off", uncounted, {DISK: "none"}, "echo 1 >/sys/block/sda/queue/iostats"),
    "recursion": ("protection-not-recursive", without_recursion, {MEMORY: "partial"}, "remount"),
    "cgroupfs": ("containers-outside-units", lambda h: cgroups(h, "docker/a"), {MEMORY: "partial"}, "runtime"),
    "cgroupfs-twice": (
        "containers-outside-units",
        lambda h: cgroups(h, "docker/a", "docker/b"),
        {DISK: "partial", MEMORY: "partial"},
        "runtime",
    ),
    "no-swap": ("swap-small", swap, {MEMORY: "partial"}, "swapon"),
    "swappiness": ("swappiness-low", lambda h: h.write("/proc/sys/vm/swappiness", "0"), {MEMORY: "partial"}, "sysctl"),
    "kubernetes": ("swap-small", lambda h: (swap(h), cgroups(h, "kubepods.slice")), {MEMORY: "partial"}, "every pod"),
    "swap-limit": ("swap-small", swapless_services, {MEMORY: "partial"}, "MemorySwapMax="),
    "swappiness-and-no-swap": (
        "swap-small",
        lambda h: (swap(h, sdz=4 << 20), h.write("/proc/sys/vm/swappiness", "0")),
        {MEMORY: "partial"},
        "swapon",
    ),
    "little-swap": ("memory-low-weak", lambda h: generational(h, sdz=GIB // 2), {MEMORY: "partial"}, "swapon"),
    "zram": ("memory-low-weak", lambda h: generational(h, zram0=4 * GIB), {MEMORY: "partial"}, "swapon"),
}


@pytest.mark.parametrize(("reason", "fault", "extents", "fix"), GAPS.values(), ids=GAPS)
def test_a_gap_is_named_with_its_fix(sound, reason, fault, extents, fix):
    fault(sound)
    sound.start()
    found = shortfalls(sound)
    assert found.keys() == extents.keys()

    (finding,) = (f for f in json.loads(run(sound, "--json", "doctor"))["Findings"] if f["reason"] == reason)
    status, metrics = run(sound, "status", "--full"), run(sound, "metrics")
    assert fix in finding["fix"] and finding["message"] in status and f"Fix: {finding['fix']}" in status
    for (resource, disk), entry in found.items():
        assert entry["extent"] == extents[resource, disk]
        assert {key: finding[key] for key in ("reason", "message", "fix")} in entry["causes"]
        assert (f"{WORDS[entry['extent']]} on {disk}." if disk else f"Memory:   {WORDS[entry['extent']]}.") in status
        assert f'sliced_protected{{resource="{resource}",disk="{disk}"}} 0' in metrics


NEAR_MISSES = {
    "lvm": lambda h: mapped(h, "other", "LVM-b"),
    "lvm-unseen": lambda h: mapped(h, uuid="LVM-b"),
    "crypt-without-workqueue": lambda h: mapped(h, "other", "CRYPT-LUKS2-a"),
    "crypt": lambda h: mapped(h, "crypt"),
    "thin": lambda h: mapped(h, "thin-pool"),
    "raid5": lambda h: array(h, "raid5"),
    "psi": lambda h: h.path("/proc/pressure/io").unlink(),
    "trigger": lambda h: h.server.faults.update({"/proc/pressure/": errno.EPERM}),
    "crypt-for-swap": lambda h: (mapped(h, "crypt", mount=False), swap(h, **{"dm-0": 4 * GIB})),
    "raid1": lambda h: array(h, "raid1"),
    "efi": lambda h: plain(h, "vfat", "/boot/efi"),
    "read-only": lambda h: h.kernel.mount("/net", "nfs4", "0:50", "ro"),
    "fixed-ceiling-uncounted": lambda h: (uncounted(h), h.configure(f"[Disk a]\nMatchPath=sda\nCostModel={MODEL}\n")),
    "stopped-containers": lambda h: cgroups(h, "docker/a", "docker/b", populated=0),
    "lxc": lambda h: cgroups(h, "lxc/100", "lxc/101", "lxc.payload.a"),
    "classic-lru-with-zram": lambda h: swap(h, zram0=GIB // 2),
    "generational-lru-with-room": lambda h: generational(h, sdz=GIB),
}


@pytest.mark.parametrize("arrange", NEAR_MISSES.values(), ids=NEAR_MISSES)
def test_a_protected_host_is_called_so(sound, arrange):
    arrange(sound)
    sound.start()
    assert shortfalls(sound) == {}


REFRESH = "cryptsetup refresh {}--perf-no_write_workqueue 'vault'"
NEW_LINE = ", and make its line in /etc/crypttab: vault UUID=1 "


@pytest.mark.parametrize(
    ("crypttab", "discards", "flags", "rest"),
    [
        ("vault2 UUID=2 none luks\n", False, "", ", and add no-write-workqueue to its options in /etc/crypttab"),
        ("# vault UUID=2\nvault UUID=1", False, "", f"{NEW_LINE}none no-write-workqueue"),
        (
            " vault\tUUID=1  /etc/it's luks,discard\r\n",
            True,
            "--allow-discards --key-file='/etc/it'\\''s' ",
            f"{NEW_LINE}/etc/it's luks,discard,no-write-workqueue",
        ),
        ("vault UUID=1 /key keyscript=/a,header=/h,no-write-workqueue\n", False, "--header='/h' ", ""),
    ],
)
def test_the_fix_for_dm_crypt_keeps_what_the_device_has(sound, crypttab, discards, flags, rest):
    properties = {"SLICED_DM_TARGET": "crypt"} | ({"SLICED_DM_DISCARDS": "1"} if discards else {})
    layer(sound, "dm-0", "253:0", sound.partition, {"dm/name": "vault"}, **properties)
    sound.write("/etc/crypttab", crypttab)
    sound.start()
    status = run(sound, "status", "--full")
    assert "Disks:    Protected on sda." in status
    for text in status, run(sound, "doctor"):
        assert f"{REFRESH.format(flags)}{rest}\n" in text


def test_a_layer_gets_no_caps_above_a_disk_that_may_have_no_ceiling(sound):
    mapped(sound, "crypt")
    sliced = sound.start()
    assert sliced.disk("dm-0")["Activity"] == "watching"
    sliced.set_disk("sda", {"AutoTune": False})
    wait_for(lambda: sliced.disk("dm-0")["Activity"] == "none", "the layer to follow")
    assert "stack-shares-queue" in [cause["reason"] for cause in shortfalls(sound)[DISK]["causes"]]


def test_a_change_of_iostats_shows_without_a_reload(sound):
    sound.start()
    for value, expected in ("0", {DISK}), ("1", set()):
        sound.poke(sound.sda.sysfs / "queue/iostats", value)
        wait_for(lambda expected=expected: shortfalls(sound).keys() == expected, "status to follow")


def test_iostats_of_a_layer_is_no_gap(sound):
    mapped(sound, "crypt")
    sound.write("/sys/class/block/dm-0/queue/iostats", "0\n")
    assert sound.start().disk("dm-0")["IOStatistics"] is False
    assert "iostats-off" not in run(sound, "--json", "status") + run(sound, "--json", "doctor")


def test_protecting_a_service_does_not_make_up_for_swap(sound):
    sound.add_service("db.service")
    sound.systemctl("StartUnit", "ss", "db.service", "fail")
    sliced = sound.start()
    sliced.set("db.service", {"MemoryLow": "1G"})
    sliced.set("system", {"MemoryLow": "1G"})
    swap(sound)
    assert shortfalls(sound)[MEMORY]["reason"] == "swap-small"

    # Nothing makes the protection firm now.
    generational(sound, sdz=4 * GIB)
    wait_for(lambda: shortfalls(sound) == {}, "the slice's protection to reach the service")
    sliced.set("-", {"AutoProtect": False})
    assert shortfalls(sound)[MEMORY]["extent"] == "partial"


def test_a_protection_that_its_slice_cuts_down_is_partial(sound):
    sound.add_service("db.service")
    sound.systemctl("StartUnit", "ss", "db.service", "fail")
    sound.set_property("system.slice", True, MemoryLow=GIB)
    sound.start().set("db.service", {"MemoryLow": "1G"}, force=True)
    assert shortfalls(sound) == {}
    sound.set_property("system.slice", True, MemoryLow=1 << 20)
    entry = wait_for(lambda: shortfalls(sound).get(MEMORY), "status to follow")
    assert (entry["extent"], entry["reason"]) == ("partial", "limited-by-ancestor")


def test_a_layer_on_a_loop_device_is_listed(sound):
    vault = layer(
        sound, "dm-0", "253:0", sound.add_disk("loop0", "7:0"), {"dm/name": "vault"}, SLICED_DM_TARGET="crypt"
    )
    sound.kernel.mount("/data", "xfs", vault.number)
    sound.start()
    assert "stack-shares-queue" in [cause["reason"] for cause in shortfalls(sound)["io", "loop0"]["causes"]]


def test_status_does_not_wait_for_a_hung_disk(sound):
    uncapped(sound)
    sound.start()
    with sound.hung_queue("sda"), sound.hung_queue("dm-0"):
        assert shortfalls(sound)[DISK]["reason"] == "stack-shares-queue"
