"""A job's stream and a quiet service's page cache, on a real kernel and with no config."""

import shlex

import pytest

from lab import CappedDisk, leaks, product
from lab.disks import GIB, MIB
from lab.loads import CULPRIT, VICTIM, run_service
from lab.users import Volume

DISK = CappedDisk("data", iops=4000, bps=100 * MIB, size=8 * GIB)


def start_quiet_service(guest):
    """Returns the volume, which also has a file `large` that is larger than the RAM."""
    node = guest.plug(DISK, limited=False)
    volume = Volume(node, guest.mount(node))
    leaks.fill(guest, f"{volume.directory}/set", 300)
    leaks.fill(guest, f"{volume.directory}/large", 1100)
    leaks.start_server(guest, f"serve_quietly {volume.directory}/set")
    guest.limit_disks()
    product.enable(guest)
    return volume


def run_job(guest, volume, script):
    script = shlex.quote(f"cd {volume.directory}; {script}")
    guest.run(f"systemd-run -q --collect --unit={CULPRIT} -p Type=oneshot sh -c {script}", timeout=300)


def cached_mib(guest):
    return int(guest.run(f"grep -oP '^file \\K.*' {product.CGROUP}/system.slice/{VICTIM}/memory.stat").stdout) // MIB


def evicted_by_kernel_mib(guest):
    return int(guest.run("grep -oP '^pgsteal_kswapd \\K.*' /proc/vmstat").stdout) * 4096 // MIB


def test_a_service_keeps_its_cache_unless_it_is_told_not_to(boot):
    volume = start_quiet_service(guest := boot())
    run_service(
        guest,
        CULPRIT,
        f"--no-block cat {volume.directory}/set {volume.directory}/large",
        "Type=oneshot",
        "StandardOutput=null",
    )
    guest.wait_for(f"slicectl top --batch | grep 'Cache: holding {CULPRIT} back for {VICTIM}'", timeout=60)
    guest.wait_for(f"! test -d {product.CGROUP}/system.slice/{CULPRIT}", timeout=120)
    assert cached_mib(guest) >= 285
    assert f"{VICTIM} was about to lose its cache, while {CULPRIT} (cat" in guest.run("slicectl status --full").stdout

    # Left to the kernel, the service may still be lucky, so what tells is who has made the room.
    held = evicted_by_kernel_mib(guest)
    guest.run("slicectl set -- -.slice AutoProtect=no")
    run_job(guest, volume, "dd if=large of=copy bs=1M")
    assert evicted_by_kernel_mib(guest) - held > 600


@pytest.mark.slow
@pytest.mark.parametrize("generational", "yn")
def test_it_stays_through_a_checksum_and_a_copy_on_two_nights_with_swap(boot, generational):
    guest = boot()
    guest.run(f"echo {generational} >/sys/kernel/mm/lru_gen/enabled")
    leaks.add_swap(guest, "zram", volume := start_quiet_service(guest))
    for night in "cat large large >/dev/null", "dd if=large of=copy bs=1M":
        run_job(guest, volume, night)
        assert cached_mib(guest) >= 285


@pytest.mark.slow
def test_a_job_that_rereads_its_files_gets_the_cache_for_them(boot):
    volume = start_quiet_service(guest := boot())
    passes = "for pass in 1 2 3 4 5 6 7 8; do head -c 450M large >/dev/null; done"
    run_job(
        guest, volume, f"{passes}; grep -oP 'rbytes=\\K\\d+' {product.CGROUP}/system.slice/{CULPRIT}/io.stat >/run/read"
    )
    assert max(map(int, guest.read("/run/read").split())) < 3 * 450 * MIB
