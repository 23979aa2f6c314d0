"""The lab itself: other tests' figures mean nothing unless its disks behave as they claim."""

import time
from collections.abc import Callable, Iterator

import pytest

from bench.scenes.hosts import RELEASES
from bench.scenes.scene import Scene
from bench.scenes.score import score
from bench.scenes.stage import Stage
from lab import CappedDisk, CommandError, Disk, Guest, LabTimeout, NamedDisk, PlainDisk, SeekingDisk, fio

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def bare_guest(suite: str) -> Iterator[Guest]:
    with Guest(suite) as guest:
        yield guest


@pytest.fixture
def guest(bare_guest: Guest) -> Iterator[Guest]:
    yield bare_guest
    for disk in bare_guest.disks:
        bare_guest.unplug(disk)


def test_boots_cleanly(guest: Guest) -> None:
    assert guest.run("systemctl --failed --no-legend").stdout == ""
    assert f"VERSION_CODENAME={guest.suite}" in guest.read("/etc/os-release")
    assert ".slice" not in guest.read("/proc/self/cgroup")


def test_commands(guest: Guest) -> None:
    result = guest.run("cat; id -un >&2; exit 3", check=False, user="alice", input="hello")
    assert (result.stdout, result.stderr, result.returncode) == ("hello", "alice\n", 3)
    assert guest.run("sleep 30 & echo left", timeout=10).stdout == "left\n"
    with pytest.raises(CommandError, match="status 1"):
        guest.run("false")
    with pytest.raises(LabTimeout):
        guest.run("sleep 30", timeout=0.2)


@pytest.mark.parametrize(
    "disk",
    [
        PlainDisk("plain"),
        CappedDisk("capped"),
        SeekingDisk("seeking"),
        NamedDisk("scsi", bus="scsi"),
        NamedDisk("sata", bus="sata"),
        NamedDisk("nvme", bus="nvme"),
    ],
    ids=lambda disk: disk.serial,
)
def test_plug_and_unplug(guest: Guest, disk: Disk) -> None:
    node = guest.plug(disk)
    guest.run(f"dd of={node} conv=fsync", input="stored")
    assert guest.run(f"dd if={node} iflag=direct count=1").stdout.startswith("stored")
    guest.unplug(disk)
    assert guest.run(f"test -e {node}", check=False).returncode == 1


def test_named_disk_has_its_identity(guest: Guest) -> None:
    node = guest.plug(NamedDisk("named", model="Acme SSD 900", firmware="2B6Q"))
    assert guest.run(f"lsblk -dnro MODEL,REV,ROTA {node}").stdout.split() == [r"Acme\x20SSD\x20900", "2B6Q", "0"]


def test_cap_holds_and_can_change(guest: Guest) -> None:
    disk = CappedDisk("volume")
    node = guest.plug(disk)
    assert 250 < fio.alone(guest, node, seconds=2, ramp=1).iops < 1100
    guest.set_cap(disk, iops=200)
    assert 50 < fio.alone(guest, node, seconds=2, ramp=1).iops < 250
    assert "rrandiops=200 " in disk.true_model


def test_seeking_disk_keeps_to_its_model(guest: Guest) -> None:
    disk = SeekingDisk("spindle")
    model = dict(pair.split("=") for pair in disk.true_model.split())
    stats = fio.run(guest, [fio.Job("random", guest.plug(disk), depth=4)], seconds=3, ramp=1)["random"]
    # A busy host can only make it slower.
    assert 0.3 < stats.iops / int(model["rrandiops"]) < 1.1


def test_many_disks_at_once(guest: Guest) -> None:
    assert len({guest.plug(PlainDisk(f"many{number}")) for number in range(10)}) == 10


def test_reboot_keeps_files_and_boot_disks(boot: Callable[..., Guest]) -> None:
    disk = NamedDisk("sata", bus="sata", model="Acme SSD 900 EVO 500GB")
    guest = boot(install=False, disks=[disk])
    guest.write("/etc/lab/kept", "kept")
    guest.reboot(cmdline=["lab.rebooted=1"])
    assert guest.read("/etc/lab/kept") == "kept"
    assert "lab.rebooted=1" in guest.read("/proc/cmdline")
    assert "ID_MODEL=Acme_SSD_900_EVO_500GB" in guest.run(f"udevadm info {guest.device(disk)}").stdout
    guest.unplug(disk)


def test_a_slowed_guest_goes_on_from_a_checkpoint(suite: str) -> None:
    with Guest(suite, slowdown=4) as guest:
        disks = CappedDisk("volume", iops=200), SeekingDisk("spindle")
        nodes = [guest.plug(disk, limited=False) for disk in disks]
        guest.run(f"echo before | tee /run/mark /root/mark | dd of={nodes[0]} conv=fsync")
        saved = guest.checkpoint()
        for _ in range(2):
            guest.rewind(saved)
            marks = guest.run(f"cat /run/mark /root/mark; dd if={nodes[0]} iflag=direct count=1 | head -1").stdout
            assert marks == "before\n" * 3
            guest.run(f"echo after | tee /run/mark /root/mark | dd of={nodes[0]} conv=fsync")

        started = time.monotonic()
        guest.run("sleep 1")
        assert time.monotonic() - started > 3.9
        guest.limit_disks()
        jobs = [fio.Job(disk.serial, node, depth=4) for disk, node in zip(disks, nodes, strict=True)]
        # Both would be four times as fast if they kept the host's time. A busy host can only make them slower.
        assert all(50 < stats.iops < 250 for stats in fio.run(guest, jobs, seconds=2, ramp=1).values())


def test_a_scene_is_played_without_sliced_and_with_it(suite: str) -> None:
    release = next(word for word, release in RELEASES.items() if release.suite == suite)
    scene = Scene.parse(f"reader random hard-disk {release}")
    with Stage() as stage:
        result = score(scene, stage.play(scene))
    assert result.aided.level > 2 * result.unaided.level
    assert result.incident == "right"
