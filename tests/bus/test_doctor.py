"""Each of the doctor's findings is raised by one fault on a healthy host, and by no host that only comes close."""

import contextlib
import errno
import json
import re
import threading
import time

import pytest

from fakehost import kernel
from fakehost.bus import HERE, SOURCE_TREE
from fakehost.disks import BIO_BASED, MODEL
from fakehost.loaders import V1
from fakehost.waiting import wait_for

CGROUPS = "/sys/fs/cgroup"
CPU = "/sys/devices/system/cpu/cpu0"
CALIBRATED = f"[Disk all]\nMatchModel=Acme*\nCostModel={MODEL}\n"
GIB = 1 << 30


@pytest.fixture
def healthy(host, disk):
    host.enable()
    host.configure(CALIBRATED)
    host.write("/srv/swap", "")
    swap(host, "/srv/swap", 4 * GIB)
    host.write("/proc/sys/kernel/osrelease", "6.1.0-59-amd64\n")
    host.sda = disk
    host.sliced = host.start()
    with contextlib.ExitStack() as host.lasting:
        yield host


def swap(host, path, size):
    host.write("/proc/swaps", f"Filename Type Size Used Priority\n{path}\tfile\t{size >> 10}\t0\t-2\n")


def doctor(host):
    result = host.product.run("slicectl", "doctor", "--json", status=None)
    findings = json.loads(result.stdout)["Findings"]
    assert result.returncode == any(finding["severity"] != "note" for finding in findings)
    return findings


def run_in(host, cgroup, **files):
    """A cgroup with a process. Dots in the names of its files are spelt as two underscores."""
    directory = host.kernel.cgroups / cgroup
    host.kernel.make_cgroup(directory)
    for name, text in ({"cgroup.events": "populated 1"} | files).items():
        (directory / name.replace("__", ".")).write_text(f"{text}\n")


def repeat(host, action):
    """In the background, until the test ends."""
    done = threading.Event()

    def run():
        while not done.wait(0.01):
            action()

    thread = threading.Thread(target=run)
    thread.start()
    host.lasting.callback(thread.join)
    host.lasting.callback(done.set)


def count(host, path, template):
    """Keeps a file's counters running. The template makes its text from the seconds so far."""
    host.write(path, template(0))
    start = time.monotonic()
    repeat(host, lambda: kernel.store(host.path(path), template(time.monotonic() - start)))


def load(host, vrate, busy, used=1, latency=0):
    def stat(t):
        return f"{t * used * 1000:.0f} 0 0 {t * used * latency * 1e6:.0f} 0 0 0 0 0 {t * busy * 1000:.0f} 0"

    count(host, f"{host.sda.syspath}/stat", stat)
    count(
        host,
        f"{CGROUPS}/io.stat",
        lambda t: f"7:0 8:0 rbytes=9 cost.vrate={vrate} cost.usage={t * used * 1e6:.0f}",
    )


def burn(host, unit, user, system):
    run_in(host, f"system.slice/{unit}")
    text = "user_usec {:.0f}\nsystem_usec {:.0f}".format
    count(host, f"{CGROUPS}/system.slice/{unit}/cpu.stat", lambda t: text(t * user * 1e6, t * system * 1e6))


def idle_state(host, number, latency, rate):
    host.write(f"{CPU}/cpuidle/state{number}/latency", f"{latency}\n")
    host.write(f"{CPU}/cpuidle/state{number}/name", f"C{number}\n")
    count(host, f"{CPU}/cpuidle/state{number}/usage", lambda t: f"{t * rate:.0f}")


def power_profile(host, profile):
    name, path = "net.hadess.PowerProfiles", "/net/hadess/PowerProfiles"
    mock = host.lasting.enter_context(host.bus.mock(HERE / "power_template.py", name, path))
    mock.control("SetProfile", "s", profile)


def stack(host, name, attributes, **properties):
    layer = host.add_disk(name, "9:0", BIO_BASED | attributes, **properties)
    host.link(f"{layer.syspath}/slaves/sda", host.sda.syspath)
    host.kernel.mount("/data", "xfs", layer.number)


def ssh(host, *commands):
    run_in(host, "hostcritical.slice/ssh.service", cgroup__procs="\n".join(map(str, range(1, len(commands) + 1))))
    for pid, command in enumerate(commands, 1):
        host.write(f"/proc/{pid}/comm", f"{command}\n")


def without_iocost(host):
    host.stop()
    host.slicectl("release")
    host.path("/run/sliced/released").unlink()


def fight(host):
    repeat(host, lambda: host.poke(host.kernel.cgroup("user.slice") / "io.weight", "default 9"))
    wait_for(lambda: host.sliced.verdict("user", "IOWeight")[1] == "second-writer", "repairs to slow down")


def replace(host, path, old, new):
    host.write(path, host.path(path).read_text().replace(old, new))


def hybrid(host, controllers):
    replace(host, "/proc/self/mountinfo", f"{CGROUPS} ", f"{CGROUPS}/unified ")
    host.write(f"{CGROUPS}/unified/cgroup.controllers", controllers)
    host.kernel.mount(f"{CGROUPS}/blkio", "cgroup", "0:3", "rw,blkio")


def override(host):
    host.set_property("workload.slice", False, IOWeight=7)
    wait_for(lambda: host.sliced.findings("overridden"), "the override")


def overcommit(host):
    for name in "ab":
        run_in(host, f"{name}.slice", memory__min=5 * GIB)


# reason, severity, the fault, a piece of the evidence, a piece of the fix
def stall(host, cgroup, resource, **files):
    run_in(host, cgroup, **files)
    count(host, f"{CGROUPS}/{cgroup}/{resource}.pressure", lambda t: f"some avg10=0.00 total={t * 9e5:.0f}")


def read(host, cgroup, iops):
    for each in cgroup, cgroup.rsplit("/", 1)[0]:
        run_in(host, each)
        text = "8:0 rbytes=0 rios={0:.0f} cost.usage={0:.0f}000".format
        count(host, f"{CGROUPS}/{each}/io.stat", lambda t, text=text: text(t * iops))


def capped(host):
    load(host, 95, 0.1, used=0.1)
    read(host, "system.slice/slow.service", 100)
    stall(host, "system.slice/slow.service", "io", io__max="8:0 riops=100")


def hog(host):
    load(host, 95, 1, latency=0.08)
    read(host, "system.slice/hog.service", 990)
    read(host, "workload.slice/db.service", 10)
    stall(host, "workload.slice/db.service", "io")


def leak(host):
    run_in(host, "system.slice/leak.service", memory__current=4 * GIB)
    stall(host, "system.slice/web.service", "memory", memory__current=1 << 20)


def raid_check(host, action="check"):
    array = host.add_disk("md0", "9:0", BIO_BASED | {"md/sync_action": action})
    host.link(f"{host.sda.syspath}/sda1/holders/md0", array.syspath)
    load(host, 80, 1)


def run_into(host, file, counter, rate, **files):
    run_in(host, "system.slice/web.service", **files)
    count(host, f"{CGROUPS}/system.slice/web.service/{file}", lambda t: f"{counter} {t * rate:.0f}")


FAULTS = [
    ("observing", "note", lambda h: h.slicectl("mode", "observe"), "", "slicectl mode protect"),
    ("raid-sync", "warning", raid_check, "md0/md/sync_action is check", "sync_speed_max"),
    ("raid-sync", "warning", lambda h: raid_check(h, "recover"), "is recover", "let it finish"),
    ("stalled-at-cap", "warning", capped, "IOReadIOPSMax=100", "set-property slow.service IOReadIOPSMax="),
    ("disk-hog", "warning", hog, "the other takes", "hog.service"),
    ("memory-shortage", "warning", leak, "holds 4G", "leak.service"),
    (
        "stalled-at-memory-limit",
        "warning",
        lambda h: stall(h, "system.slice/web.service", "memory", memory__current=GIB, memory__high=GIB),
        "limit of 1G",
        "set-property web.service MemoryHigh=",
    ),
    (
        "stalled-at-cpu-quota",
        "warning",
        lambda h: run_into(h, "cpu.stat", "throttled_usec", 9e5),
        "held back",
        "CPUQuota=",
    ),
    ("tasks-limit", "warning", lambda h: run_into(h, "pids.events", "max", 50, pids__max=5), "refusals", "TasksMax="),
    (
        "weight-under-implied-slice",
        "warning",
        lambda h: run_in(h, "vendor.slice/vendor-db.slice", io__weight="default 1000"),
        "under vendor.slice",
        "slicectl set vendor.slice IOWeight=1000",
    ),
    (
        "weight-only-for-bfq",
        "warning",
        lambda h: run_in(h, "workload.slice/docker-a.scope", io__bfq__weight="default 500"),
        "io.bfq.weight is 500",
        "docker-a.scope IOWeight=500",
    ),
    ("value-skipped", "error", lambda h: h.configure("[Slice a]\nIOReadBandwidthMax=/srv 1Mb/s\n"), "bits", "check"),
    (
        "cgroup-v1",
        "error",
        lambda h: hybrid(h, "memory"),
        "io is on v1 at /sys/fs/cgroup/blkio; memory is on v2",
        "migrate",
    ),
    ("cgroup-hybrid", "note", lambda h: hybrid(h, "io memory"), "io is on v2", "migrate"),
    (
        "io-controller-missing",
        "error",
        lambda h: h.write(f"{CGROUPS}/cgroup.controllers", "memory"),
        "quiet",
        "CONFIG_BLK_CGROUP",
    ),
    (
        "memory-controller-missing",
        "error",
        lambda h: (
            h.write(f"{CGROUPS}/cgroup.controllers", "io"),
            h.write("/boot/firmware/cmdline.txt", "rootwait"),
            h.write("/proc/cmdline", "cgroup_disable=memory"),
        ),
        "cgroup_disable=memory",
        "append cgroup_enable=memory to the single line",
    ),
    (
        "iocost-missing",
        "warning",
        lambda h: h.path(f"{CGROUPS}/io.cost.qos").unlink(),
        "io.cost.qos",
        "CONFIG_BLK_CGROUP_IOCOST",
    ),
    (
        "protection-not-recursive",
        "warning",
        lambda h: replace(h, "/proc/self/mountinfo", ",memory_recursiveprot", ""),
        "mountinfo",
        "remount",
    ),
    ("pressure-unavailable", "warning", lambda h: h.path("/proc/pressure/io").unlink(), "/proc/pressure", "psi=1"),
    (
        "pressure-unavailable",
        "warning",
        lambda h: h.path(f"{CGROUPS}/init.scope/io.pressure").unlink(),
        "init.scope",
        "cgroup_disable",
    ),
    ("system-time", "note", lambda h: burn(h, "proxy.service", 0.2, 0.4), "system mode", "perf record"),
    ("kernel-old", "note", lambda h: h.write("/proc/sys/kernel/osrelease", "5.14.0-427.el9.x86_64"), "5.14", "5.15"),
    (
        "limited-by-ancestor",
        "note",
        lambda h: run_in(h, r"workload.slice/workload-a\x2db.slice/a.service", memory__low=GIB),
        "low of 0",
        r"set 'workload-a\x2db.slice' ",
    ),
    ("reboot-pending", "warning", lambda h: h.write("/run/sliced/reboot-pending", ""), "reboot-pending", "reboot"),
    ("boot-argument-stale", "warning", lambda h: h.write("/proc/cmdline", V1), V1, "migrate"),
    ("kernel-old", "warning", lambda h: h.write("/proc/sys/kernel/osrelease", "5.4.0-9"), "5.4.0", "5.15"),
    ("not-running", "warning", lambda h: h.stop(), "org.sliced", "enable --now"),
    (
        "not-enabled",
        "warning",
        lambda h: h.path("/etc/systemd/system/multi-user.target.wants/sliced.service").unlink(),
        "target",
        "enable",
    ),
    ("released", "warning", lambda h: h.slicectl("release"), "released", "reload"),
    ("config-invalid", "error", lambda h: h.configure("[Slice a]\nIOWieght=1\n"), "50-test.conf:2", "check"),
    ("overridden", "note", override, "the kernel has 7", "50-IOWeight.conf"),
    ("overridden", "note", lambda h: (override(h), h.stop()), "the kernel has 7", "50-IOWeight.conf"),
    ("second-writer", "error", fight, "the kernel has 9", "user.slice/io.weight"),
    ("rival-manager", "warning", lambda h: run_in(h, "system.slice/rd-agent.service"), "rd-agent", "disable"),
    (
        "setting-not-enforced",
        "warning",
        lambda h: h.sliced.set("a", {"IOReadIOPSMax": "/gone 9"}),
        "/gone",
        "set a.slice IOReadIOPSMax=",
    ),
    ("disk-failed", "error", lambda h: h.sliced.set_disk("sda", {"Scheduler": "kyber"}), "kyber", "disks sda"),
    ("weights-not-enforced", "warning", without_iocost, "IOCost is off", "enable --now"),
    ("weights-not-enforced", "note", lambda h: h.sliced.set_disk("sda", {"Manage": False}), "Manage=no", "Manage=yes"),
    ("nvme-multipath", "warning", lambda h: h.add_disk("nvme0n1", "259:0", BIO_BASED), "head", "nvme_core.multipath=N"),
    (
        "bfq-with-iocost",
        "warning",
        lambda h: (
            h.write(f"{CGROUPS}/workload.slice/io.bfq.weight", "default 136"),
            h.sliced.set_disk("sda", {"Scheduler": "bfq"}),
        ),
        "500 counts as 136",
        "Scheduler=none",
    ),
    (
        "bfq-weight",
        "note",
        lambda h: (without_iocost(h), h.poke(h.sda.sysfs / "queue/scheduler", "bfq")),
        "bfq",
        "Scheduler=none",
    ),
    (
        "class-profile",
        "note",
        lambda h: (h.configure("[Disk sda]\nAutoTune=no\n"), h.sliced.reload()),
        "virtual",
        "AutoTune=yes",
    ),
    (
        "writeback-throttling",
        "warning",
        lambda h: (h.stop(), h.poke(h.sda.sysfs / "queue/wbt_lat_usec", "900")),
        "is 900",
        "echo 0",
    ),
    ("io-cap", "note", lambda h: h.sliced.set("a", {"IOReadIOPSMax": "/srv 9"}), "riops=9", "a.slice"),
    (
        "io-latency",
        "warning",
        lambda h: run_in(h, "a.slice", io__latency="8:0 target=900"),
        "target=900",
        "IODeviceLatency",
    ),
    ("vrate-at-floor", "warning", lambda h: load(h, 80, 1), "stays at 80%", "calibrate"),
    ("vrate-at-ceiling", "note", lambda h: load(h, 95, 0.05), "stays at 95%", "calibrate"),
    ("stacked", "note", lambda h: stack(h, "md0", {"md/level": "raid1"}), "md0 > sda", "verify /data"),
    (
        "stack-shares-queue",
        "warning",
        lambda h: stack(h, "dm-0", {}, SLICED_DM_TARGET="crypt"),
        "dm-0 > sda",
        "refresh",
    ),
    (
        "iostats-off",
        "warning",
        lambda h: (h.sliced.set_disk("sda", {"AutoTune": True}), h.write(f"{h.sda.syspath}/queue/iostats", "0")),
        "iostats is 0",
        "echo 1",
    ),
    (
        "pressure-trigger-refused",
        "warning",
        lambda h: (h.server.faults.update({"/proc/pressure/": errno.EPERM}), h.restart()),
        "not permitted",
        "CAP_SYS_RESOURCE",
    ),
    ("stack-loses-owner", "warning", lambda h: stack(h, "md0", {"md/level": "raid5"}), "md0 > sda", "plain disk"),
    (
        "stack-loses-owner",
        "warning",
        lambda h: stack(h, "dm-0", {"dm/uuid": "CRYPT-INTEGRITY-a"}),
        "dm-0",
        "plain disk",
    ),
    (
        "buffered-writes-escape",
        "warning",
        lambda h: h.kernel.mount("/d", "ext4", "8:0", "rw,data=journal"),
        "data=journal",
        "data=ordered",
    ),
    ("buffered-writes-escape", "warning", lambda h: h.kernel.mount("/d", "exfat", "8:0"), "exfat", "XFS"),
    ("filesystem-unsupported", "warning", lambda h: h.kernel.mount("/tank", "zfs", "0:50"), "zfs", "XFS"),
    ("filesystem-unsupported", "note", lambda h: h.kernel.mount("/net", "nfs4", "0:50"), "nfs4", "server"),
    (
        "sync-discard",
        "warning",
        lambda h: h.kernel.mount("/b", "btrfs", "0:50", "rw,discard"),
        "btrfs",
        "discard=async /b",
    ),
    (
        "limited-by-ancestor",
        "warning",
        lambda h: run_in(h, "system.slice/a.service", memory__low=GIB),
        "system.slice has memory.low of 0",
        f"set system.slice MemoryLow={GIB}",
    ),
    ("protection-overcommitted", "error", overcommit, "a.slice 5", "set a.slice MemoryMin="),
    (
        "protection-overcommitted",
        "warning",
        lambda h: [run_in(h, f"workload.slice/{name}.service", memory__low=4 * GIB) for name in "ab"],
        "b.service 4",
        f"set-property a.service MemoryLow={2 * GIB}",
    ),
    ("swap-small", "note", lambda h: h.write("/proc/swaps", "Filename\n"), "has 0", "swapon"),
    ("swap-small", "note", lambda h: swap(h, "/srv/swap", GIB), "has 1G, under 30%", "swapon"),
    (
        "memory-low-weak",
        "note",
        lambda h: (swap(h, "/dev/zram0", 4 * GIB), h.write("/sys/kernel/mm/lru_gen/enabled", "0x0007")),
        "4G in zram",
        "swapon",
    ),
    ("containers-outside-units", "warning", lambda h: run_in(h, "docker/web"), "1 such", "runtime"),
    ("swappiness-low", "note", lambda h: h.write("/proc/sys/vm/swappiness", "10\n"), "is 10", "sysctl"),
    ("swappiness-low", "warning", lambda h: h.write("/proc/sys/vm/swappiness", "0\n"), "is 0", "sysctl"),
    (
        "swap-uncontrolled",
        "warning",
        lambda h: h.sliced.set_disk("sda", {"Manage": False}),
        "/srv/swap",
        "IOCost on sda",
    ),
    (
        "oom-killers-compete",
        "warning",
        lambda h: [run_in(h, f"a.slice/{n}.service") for n in ("oomd", "earlyoom")],
        "oomd.service, early",
        "earlyoom",
    ),
    (
        "service-unprotected",
        "warning",
        lambda h: run_in(h, "system.slice/system-postgresql.slice/postgresql@15.service"),
        "system-postgresql",
        "protect postgresql@15.service",
    ),
    ("restart-needed", "note", lambda h: run_in(h, "system.slice/ssh.service"), "ssh.service", "restart"),
    (
        "restart-needed",
        "warning",
        lambda h: (h.sliced.set("workload", {"Units": "db"}), run_in(h, "system.slice/db.service")),
        "db.service",
        "restart",
    ),
    (
        "containers-unprotected",
        "warning",
        lambda h: run_in(h, "system.slice/docker-abc.scope"),
        "docker-abc",
        "protect container:",
    ),
    ("ssh-sessions-critical", "warning", lambda h: ssh(h, "sshd", "rsync"), "2 (rsync)", "UsePAM yes"),
    (
        "powersave-governor",
        "warning",
        lambda h: h.write(f"{CPU}/cpufreq/scaling_governor", "powersave\n"),
        "cpu0",
        "-g performance",
    ),
    ("deep-idle-states", "warning", lambda h: idle_state(h, 6, 170, 500), "C6 takes 170", "idle-set"),
    ("power-profile", "warning", lambda h: power_profile(h, "balanced"), "balanced", "set performance"),
    (
        "system-time",
        "warning",
        lambda h: burn(h, "log.service", 0.1, 0.9),
        "system mode",
        "-G system.slice/log.service ",
    ),
]


@pytest.mark.parametrize(("reason", "severity", "fault", "evidence", "fix"), FAULTS, ids=[row[0] for row in FAULTS])
def test_a_fault_is_found(healthy, reason, severity, fault, evidence, fix):
    fault(healthy)
    findings = doctor(healthy)
    (finding,) = (finding for finding in findings if finding["reason"] == reason)
    assert finding["severity"] == severity and evidence in finding["evidence"] and fix in finding["fix"], finding
    severities = [finding["severity"] for finding in findings]
    assert severities == sorted(severities, key=["error", "warning", "note"].index)


def test_every_documented_finding_has_a_fault():
    manual = (SOURCE_TREE / "data/man/slicectl.1.scd").read_text().split("\n# DOCTOR\n")[1].split("\n# ")[0]
    documented = {
        name
        for line in re.findall(r"^- (\*.*?\*):", manual, re.M | re.S)
        for name in re.findall(r"\*([a-z0-9-]+)\*", line)
    }
    # tests/vm has the one that needs a journal.
    assert documented == {row[0] for row in FAULTS} | {"killed-at-memory-limit"}


def test_the_true_cause_comes_first_and_the_model_is_not_blamed(healthy):
    raid_check(healthy)
    healthy.configure("broken")
    reasons = [finding["reason"] for finding in doctor(healthy)]
    assert reasons[0] == "raid-sync" and "config-invalid" in reasons and "vrate-at-floor" not in reasons
    assert "A RAID check of md0 keeps sda busy" in healthy.slicectl("top", "sda").stdout


def test_a_flood_on_two_disks_is_one_finding_that_names_the_service(healthy):
    other = healthy.add_disk("sdb", "8:16")
    load(healthy, 95, 1, latency=0.08)
    count(healthy, f"{other.syspath}/stat", lambda t: f"{t * 1e3:.0f} 0 0 {t * 8e4:.0f} 0 0 0 0 0 {t * 1e3:.0f} 0")
    rates = {"system.slice": 1000, "system.slice/hog.service": 990, "system.slice/system-pg.slice": 10}
    for cgroup, iops in rates.items():
        run_in(healthy, cgroup)
        text = "8:0 rios={0:.0f} cost.usage={0:.0f}000\n8:16 rios={0:.0f} cost.usage={0:.0f}000".format
        count(healthy, f"{CGROUPS}/{cgroup}/io.stat", lambda t, text=text, iops=iops: text(t * iops))
    for cgroup in "system.slice/system-pg.slice", "system.slice/system-pg.slice/pg@main.service":
        stall(healthy, cgroup, "io")
    healthy.path(f"{CGROUPS}/{cgroup}/io.stat").unlink(missing_ok=True)

    (finding,) = (finding for finding in doctor(healthy) if finding["reason"] == "disk-hog")
    assert finding["message"].startswith("pg@main.service waits")


def test_the_defaults_give_no_warning_before_or_after_the_first_reboot(healthy):
    healthy.add_service("systemd-oomd.service", f"MemoryMin={GIB}\n")
    for slice in "system.slice", "hostcritical.slice":
        run_in(healthy, f"{slice}/systemd-oomd.service", memory__min=GIB)
        assert {finding["severity"] for finding in doctor(healthy)} == {"note"}


def test_a_load_is_judged_alike_at_any_vrate(healthy):
    healthy.sliced.set_disk("sda", {"CostQoS": "min=10 max=20"})
    load(healthy, 10, 0.1, used=0.1)
    assert doctor(healthy) == []


def test_a_healthy_host_has_no_finding_and_is_only_read(healthy):
    writes = list(healthy.server.writes), healthy.systemd.calls("SetUnitProperties")
    assert doctor(healthy) == []
    assert (healthy.server.writes, healthy.systemd.calls("SetUnitProperties")) == writes


def test_a_host_that_comes_close_to_each_fault_has_no_finding(healthy):
    host = healthy
    # A Raspberry Pi whose own argument outweighs the firmware's.
    host.write("/proc/cmdline", "cgroup_disable=memory cgroup_enable=memory")
    host.write("/proc/sys/kernel/osrelease", "5.15.0")
    host.write("/proc/sys/vm/swappiness", "60")
    host.add_disk("zram0", "252:0", BIO_BASED)
    host.add_disk("loop0", "7:0")
    host.kernel.mount("/boot/efi", "vfat", "8:0")
    host.kernel.mount("/media", "iso9660", "7:0", "ro")
    host.kernel.mount("/b", "btrfs", "0:50", "rw,discard=async")
    host.kernel.mount("/run/user/0/gvfs", "fuse.gvfsd-fuse", "0:51")
    host.sliced.set("system", {"Units": "redis.service"})

    run_in(host, "system.slice/redis.service")
    run_in(host, "system.slice/mysql.service", cgroup__events="populated 0")
    run_in(host, "workload.slice/postgresql@15.service", memory__low=4 * GIB)
    run_in(host, "workload.slice/docker-abc.scope", memory__low=2 * GIB)
    run_in(host, "hostcritical.slice/systemd-oomd.service")
    run_in(host, "user.slice/user@1000.service/app.slice/a.service", memory__low=GIB)
    ssh(host, "sshd", "sshd-session")

    host.write(f"{CPU}/cpufreq/scaling_governor", "powersave\n")
    host.write(f"{CPU}/cpufreq/energy_performance_preference", "performance\n")
    idle_state(host, 1, 2, 500)
    idle_state(host, 6, 170, 0)
    power_profile(host, "performance")
    burn(host, "busy.service", 0.9, 0.5)
    burn(host, "light.service", 0.01, 0.05)
    load(host, 95, 1)
    assert doctor(host) == []


def test_a_lightly_used_disk_may_rest_at_its_floor(healthy):
    load(healthy, 80, 0.1, used=0.1)
    assert doctor(healthy) == []
