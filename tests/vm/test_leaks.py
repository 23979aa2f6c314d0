"""A leak on a real kernel. The benchmarks "leaks" and those after it have the figures."""

import pytest

from lab import CappedDisk, docs, leaks, product
from lab.disks import MIB
from lab.loads import ACCOMPLICE, CULPRIT, VICTIM, run_load, run_service
from lab.product import cgroup_file


def protection(guest, unit=""):
    return int(cgroup_file(guest, f"system.slice/{unit}/memory.low")) // MIB


def test_a_service_keeps_its_memory_until_the_daemon_dies(boot):
    look, *_ = docs.how_to("survive-a-leak")
    guest = boot()
    guest.write("/run/systemd/system/sliced.service.d/50.conf", "[Service]\nRestart=no\n")
    product.enable(guest)
    leaks.add_swap(guest, "disk", leaks.start_service(guest, 400))
    run_load(guest, CULPRIT, "leak 40")
    guest.wait_for(f"slicectl incidents | grep '{VICTIM} .* while {CULPRIT} .* grew by .* protected the'", timeout=240)
    assert protection(guest) >= 100 and protection(guest, VICTIM) >= 350 and protection(guest, CULPRIT) == 0
    assert f"while {CULPRIT}" in docs.follow(guest, look)
    # Linux 6.12 would take nearly all of it by now, in spite of memory.low.
    guest.run("sleep 15", timeout=120)
    assert int(cgroup_file(guest, f"system.slice/{VICTIM}/memory.current")) > 100 * MIB

    # Once its ceiling is gone, a running leak can keep systemd from answering for minutes.
    guest.run(f"systemctl kill --signal=STOP {CULPRIT}", timeout=120)
    assert protection(guest, VICTIM) > 0
    guest.run("systemctl kill --signal=KILL sliced", timeout=120)
    guest.wait_for("systemctl is-failed sliced", timeout=240)
    assert protection(guest) == protection(guest, VICTIM) == 0
    assert cgroup_file(guest, "system.slice/memory.min") == "0"


@pytest.mark.slow
def test_only_the_leak_dies_if_its_slice_may_not_swap(boot):
    product.enable(guest := boot())
    guest.run("echo y >/sys/kernel/mm/lru_gen/enabled; systemctl set-property --runtime noswap.slice MemorySwapMax=0")
    leaks.add_swap(guest, "disk", leaks.start_service(guest, 520))
    run_load(guest, CULPRIT, "leak 20", "Slice=noswap.slice")
    least = f"{product.CGROUP}/system.slice/{VICTIM}/memory.min"
    watch = f"while [[ -e {least} && -d {product.CGROUP}/noswap.slice/{CULPRIT} ]]; do echo $(<{least}); sleep 1; done"
    assert set(guest.run(watch, timeout=400).stdout.split()) == {"0"}
    guest.run(f"systemctl is-active {VICTIM}", timeout=120)


@pytest.mark.slow
def test_jobs_gain_nothing_beside_a_service_that_loads_its_data(boot):
    product.enable(guest := boot())
    guest.run("echo y >/sys/kernel/mm/lru_gen/enabled")
    volume = leaks.uncapped_volume(guest)
    leaks.add_swap(guest, "disk", volume)
    leaks.allow_login(guest)
    loops = []
    for name, mib in ("login", 300), ("oneshot", 110), ("idle", 110):
        leaks.fill(guest, f"{volume.directory}/{name}", mib)
        loops.append(f"'while sleep 0.1; do cat {volume.directory}/{name} >/dev/null; done'")
    run_service(guest, "test-login", f"ssh -o StrictHostKeyChecking=no localhost {loops[0]}")
    run_service(guest, CULPRIT, f"--no-block sh -c {loops[1]}", "Type=oneshot")
    run_service(guest, ACCOMPLICE, f"sh -c {loops[2]}", "IOSchedulingClass=idle")
    guest.wait_for(f"(($(<{product.CGROUP}/user.slice/memory.current) > {300 * MIB}))")
    guest.limit_disks()

    run_load(guest, VICTIM, "load_and_serve 560")
    jobs = f"{{user.slice/user-0.slice/session-*,system.slice/{CULPRIT},system.slice/{ACCOMPLICE}}}"
    watch = f"cd {product.CGROUP}; for _ in {{1..45}}; do grep -H . {jobs}/memory.{{low,min}}; sleep 1; done"
    assert not [line for line in guest.run(watch, timeout=400).stdout.split() if not line.endswith(":0")]
    assert cgroup_file(guest, f"system.slice/{ACCOMPLICE}/io.weight").split()[1::2][:2] == ["100", "1"]


@pytest.mark.slow
def test_a_service_that_uses_what_it_has_loaded_is_no_leak(boot):
    product.enable(guest := boot())
    guest.run("echo y >/sys/kernel/mm/lru_gen/enabled")
    leaks.add_swap(guest, "disk", leaks.start_service(guest, 400))
    run_load(guest, CULPRIT, "load_and_serve 640")
    low = f"{product.CGROUP}/system.slice/{VICTIM}/memory.low"
    guest.wait_for(f"(($(<{low}) > 0))", timeout=240)
    # A leak that merely stands still keeps the blame for five minutes.
    guest.wait_for(f"(($(<{low}) == 0))", timeout=180)


@pytest.mark.slow
def test_beside_zram_and_the_classic_lru_a_service_keeps_its_cache(boot):
    guest = boot()
    # At the usual swappiness, the kernel sometimes spares the cache by itself, and sliced has nothing to do.
    guest.run("echo n >/sys/kernel/mm/lru_gen/enabled; echo 5 >/proc/sys/vm/swappiness")
    # No cgroup has a limit, so only a push reclaims from a single one.
    guest.run("mount -t tracefs none /sys/kernel/tracing")
    guest.run("echo 1 >/sys/kernel/tracing/events/vmscan/mm_vmscan_memcg_reclaim_begin/enable")
    product.enable(guest)
    leaks.add_swap(guest, "zram", leaks.start_service(guest, 300))
    run_load(guest, CULPRIT, "leak 10 300")
    leak = f"system.slice/{CULPRIT}"
    guest.wait_for(f"(($(<{product.CGROUP}/{leak}/memory.swap.current) > {400 * MIB}))", timeout=240)
    assert "mm_vmscan_memcg_reclaim_begin" in guest.run("head -20 /sys/kernel/tracing/trace").stdout
    # If a smaller unit loses pages first, the pushes begin before this one has lost any, and it needs no protection.
    kept = int(cgroup_file(guest, f"system.slice/{VICTIM}/memory.current")) // MIB
    assert kept > (200 if protection(guest, VICTIM) >= 250 else 290)


@pytest.mark.slow
def test_an_idle_service_that_is_swapped_out_is_no_victim(boot):
    product.enable(guest := boot())
    node = guest.plug(CappedDisk("data", iops=1000, bps=40 * MIB))
    guest.run(f"mkswap {node} && swapon {node}")
    run_load(guest, VICTIM, "page_out")
    guest.run(f"systemd-run --unit={CULPRIT} dd if={node} of=/dev/null bs=16M iflag=direct")
    guest.wait_for(f"(($(<{product.CGROUP}/system.slice/{VICTIM}/memory.swap.current) > {5 * MIB}))", timeout=120)
    log = guest.run("journalctl -u sliced").stdout
    assert "its capacity is now taken to be" in log
    assert VICTIM not in log


@pytest.mark.slow
def test_the_ways_to_end_a_leak(boot):
    _, kill, limit, hand_to_oomd, turn_off = docs.how_to("survive-a-leak")
    product.enable(guest := boot(memory_mib=768))
    guest.write("/run/systemd/system/leaky.service", "[Service]\nExecStart=python3 /run/loads.py leak 200\n")
    run_load(guest, VICTIM, "work 1")
    guest.run("systemctl start leaky; systemctl stop leaky")
    docs.follow(guest, limit + kill + turn_off)
    assert product.setting(guest, "-", "OnPressure")["wanted"] == "kill"
    assert "Memory:   NOT protected" in guest.run("slicectl status --full").stdout
    guest.run("slicectl reset leaky.service; slicectl reset -- -.slice OnPressure")

    swap = guest.plug(CappedDisk("swap", size=400 * MIB, iops=500, bps=10 * MIB))
    guest.run(f"mkswap {swap} && swapon {swap}")
    docs.follow(guest, hand_to_oomd)
    guest.wait_for("oomctl | grep 'Path: /system.slice/system-expendable.slice'")
    guest.run("systemctl start leaky")
    guest.wait_for("slicectl incidents | grep 'systemd-oomd killed leaky.service'", timeout=240)
    guest.run(f"systemctl is-active {VICTIM}")
