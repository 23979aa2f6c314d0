"""A slip of the finger stops no disk and locks nobody out, whether it comes from the bus or from a file."""

import pytest

from fakehost.client import refused
from fakehost.disks import MODEL
from fakehost.host import DROP_IN
from fakehost.waiting import wait_for

NO_UNITS = "rbps=480 rseqiops=8900 rrandiops=8500 wbps=420 wseqiops=28000 wrandiops=21000"
MIB = 1 << 20


def run_in(host, slice, unit):
    host.kernel.make_cgroup(host.kernel.cgroup(slice) / unit)


def use(host, slice, total, **stat):
    directory = host.kernel.cgroup(slice)
    host.kernel.make_cgroup(directory)
    (directory / "memory.current").write_text(f"{total}\n")
    (directory / "memory.stat").write_text("".join(f"{name} {size}\n" for name, size in stat.items()))


@pytest.mark.parametrize(
    ("key", "value", "hint"),
    [
        ("CostModel", NO_UNITS, "did you mean 480M?"),
        ("CostModel", MODEL.replace("400000000", "400K"), "is a unit missing?"),
        ("CostModel", MODEL.replace("rrandiops=8000", "rrandiops=8"), "is a K missing?"),
        ("CostModel", MODEL.replace("400000000", "400Mb/s"), "may mean bits"),
        ("CostQoS", "rpct=95 rlat=5 wpct=95 wlat=5", "rlat=5ms or rlat=5us"),
        ("CostQoS", "wpct=95 wlat=250", "wlat=250ms or wlat=250us"),
    ],
)
def test_a_value_that_would_stop_a_disk_is_refused(host, disk, sliced, key, value, hint):
    before = disk.model, disk.qos
    with refused("InvalidSetting", hint):
        sliced.set_disk("sda", {key: value}, force=True)

    host.configure(f"[Disk acme]\nMatchModel=Acme*\n{key}={value}\n")
    assert hint in host.slicectl("check", status=1).stderr
    with refused("InvalidConfig", f"{DROP_IN}:3", hint):
        sliced.reload()
    assert (disk.model, disk.qos) == before


def test_a_short_latency_with_its_unit_is_taken_and_kept(host, disk, sliced):
    sliced.set_disk("sda", {"CostQoS": "rpct=95 rlat=50us wpct=95 wlat=300 min=50"}, persistent=True)
    assert host.restart().state() == ("active",)
    assert (disk.qos["rlat"], disk.qos["wlat"]) == ("50", "300")


def test_a_short_latency_that_the_first_release_stored_is_kept(host, disk):
    qos = "rpct=95.00 rlat=500 wpct=0.00 wlat=25000 min=1.00 max=10000.00"
    host.write("/etc/sliced/persistent.conf", f"[Disk S1]\nMatchSerial=S1\nCostQoS={qos}\n")
    assert host.start().state() == ("active",) and disk.qos["rlat"] == "500"


def test_the_value_beneath_a_skipped_one_applies(host, disk):
    host.configure("[Slice user]\nMemoryMax=4G\nIOWeight=1\n")
    host.write("/etc/sliced/persistent.conf", "[Slice user]\nMemoryMax=32M\n")
    host.start()
    assert (host.weight("user.slice"), host.value("user.slice", "memory.max")) == (50, str(4 << 30))

    host.configure("[Slice user]\nMemoryMax=4G\nIOWeight=1\nForce=yes\n")
    assert host.json("reload")["changed"] and host.weight("user.slice") == 1


def test_a_restart_does_not_lift_a_low_cap_on_a_data_disk(host, sliced):
    sliced.set("user", {"IOWriteBandwidthMax": "/srv 500K"})
    calls = host.systemd.calls("SetUnitProperties")
    assert host.restart().state() == ("active",) and host.systemd.calls("SetUnitProperties") == calls


def test_a_qos_may_not_hold_a_model_under_the_floor(host, disk, sliced):
    slow = "rbps=40M rseqiops=900 rrandiops=900 wbps=40M wseqiops=900 wrandiops=900"
    sliced.set_disk("sda", {"CostModel": slow})
    with refused("InvalidSetting", "max counts in percent"):
        sliced.set_disk("sda", {"CostQoS": "min=1 max=1"})

    sliced.reset_disk("sda")
    host.configure(f"[Disk acme]\nMatchModel=Acme*\nCostModel={slow}\nCostQoS=min=1 max=1\n")
    assert "max counts in percent" in host.slicectl("check", status=1).stderr
    assert host.restart().state() == ("degraded", "value-skipped")
    assert disk.qos["max"] == "95.00"


@pytest.mark.parametrize("rate", ["100Mb/s", "100 Mb", "1Gib/s"])
def test_a_rate_that_may_be_in_bits_is_refused(sliced, rate):
    with refused("InvalidSetting", "may mean bits"):
        sliced.set("backup", {"IOWriteBandwidthMax": f"/srv {rate}"})


@pytest.mark.parametrize("option", ["--bps=125", "--iops=3"])
def test_a_promise_without_its_unit_is_refused_at_once(host, option):
    assert "is a unit missing" in host.slicectl("calibrate", "/srv", option, status=2).stderr


def test_stored_slips_are_skipped_and_the_rest_is_in_force(host, disk):
    host.configure(
        "[Slice backup]\nIOWeight=7\nIOWriteBandwidthMax=/srv 100Mb/s\n"
        "[Slice user]\nMemoryMax=4M\nIOWeight=60\n[Slice hostcritical]\nCPUQuota=50%\n"
    )
    persistent = "/etc/sliced/persistent.conf"
    host.write(persistent, f"[Disk S1]\nMatchSerial=S1\nCostModel={NO_UNITS}\nCostQoS=min=50 max=50\nScheduler=none\n")
    sliced = host.start()

    assert set(sliced.state()) == {"degraded", "value-skipped", "needs-force"}
    assert (host.weight("backup.slice"), host.weight("user.slice"), disk.scheduler) == (7, 60, "none")
    assert (host.value("backup.slice", "io.max"), host.value("user.slice", "memory.max")) == ("", "max")
    assert host.value("hostcritical.slice", "cpu.max").startswith("max")
    assert (sliced.disk("sda")["ModelSource"], disk.qos["max"]) == ("class", "10000.00")

    # Nothing is lost, and nothing else is blocked.
    sliced.set("other", {"IOWeight": 9}, persistent=True)
    sliced.reload()
    assert NO_UNITS in host.path(persistent).read_text()


def test_a_section_without_a_match_key_gives_its_model_to_the_disk_that_it_names(host, disk):
    other = host.add_disk("sdb", "8:16")
    host.configure(f"[Disk sdb]\nCostModel={MODEL}\n[Disk sdz]\nManage=no\n")
    sliced = host.start()
    assert (other.model, sliced.disk("sda")["ModelSource"]) == (MODEL, "class")

    host.configure(f"[Disk fast]\nCostModel={MODEL}\nCostQoS=min=50 max=50\n[Slice backup]\nIOWeight=7\n")
    sliced.reload()
    assert {report["ModelSource"] for report in sliced.disks().values()} == {"class"}
    assert (disk.qos["max"], host.weight("backup.slice")) == ("10000.00", 7)
    assert "MatchPath=*" in sliced.findings("matches-no-disk")[0]


STARVING = [
    {"MemoryHigh": "4M"},
    {"MemoryMax": "20M"},
    {"CPUQuota": "1%"},
    {"CPUWeight": "idle"},
    {"IOWeight": 1},
    {"IOWriteBandwidthMax": "/var 50K"},
    {"IOReadIOPSMax": "/var 5"},
    {"ManagedOOMMemoryPressure": "kill"},
]


@pytest.mark.parametrize("settings", STARVING, ids=lambda settings: next(iter(settings)))
def test_a_slice_is_judged_by_what_runs_in_it(host, disk, settings):
    host.kernel.mount("/var", "xfs", disk.number)
    sliced = host.start()
    sliced.set("system", settings, dry_run=True)

    run_in(host, "system-remote.slice", "ssh.service")
    with refused("NeedsForce", "SSH"):
        sliced.set("system", settings)
    (key,) = settings
    assert sliced.set("system", settings, force=True)[key] in ("enforced", "pending")


def test_ordinary_limits_beside_ssh_need_no_force(host, sliced):
    run_in(host, "system.slice", "ssh.service")
    result = sliced.set("system", {"MemoryMax": "2G", "IOWriteBandwidthMax": "/srv 50K", "CPUQuota": "50%"})
    assert (result["MemoryMax"], result["IOWriteBandwidthMax"], result["CPUQuota"]) == ("enforced",) * 3


def test_less_than_a_block_a_second_needs_force_anywhere(sliced):
    with refused("NeedsForce", "is a unit missing?"):
        sliced.set("backup", {"IOWriteBandwidthMax": "/srv 50"})


def test_a_limit_under_the_use_of_a_slice_with_ssh_needs_force(host, sliced):
    run_in(host, "system.slice", "ssh.service")
    use(host, "system.slice", 500 * MIB, inactive_file=200 * MIB)
    with refused("NeedsForce", "300M"):
        sliced.set("system", {"MemoryHigh": "310M"})
    assert sliced.set("system", {"MemoryHigh": "400M"})["MemoryHigh"] == "enforced"


def test_a_limit_is_compared_with_what_cannot_be_reclaimed(host, sliced):
    use(host, "backup.slice", 120 * MIB, inactive_file=118 * MIB)
    assert sliced.set("backup", {"MemoryMax": "64M"})["MemoryMax"] == "enforced"

    use(host, "other.slice", 120 * MIB, inactive_file=118 * MIB, file_dirty=100 * MIB)
    with refused("NeedsForce"):
        sliced.set("other", {"MemoryMax": "64M"})


def test_ssh_cannot_be_assigned_to_a_starved_slice(host, sliced):
    host.add_service("ssh.service")
    sliced.set("tiny", {"MemoryMax": "8M"})
    for slice in "tiny", "tiny-below":
        assert "could starve SSH" in host.slicectl("assign", "ssh", slice, status=1).stderr


def test_a_skipped_value_applies_once_ssh_has_left(host, disk):
    run_in(host, "system.slice", "dbus.service")
    host.configure("[Slice system]\nManagedOOMSwap=kill\n")
    assert "kill the system bus" in host.slicectl("check", status=1).stderr
    sliced = host.start()
    assert sliced.verdict("system", "ManagedOOMSwap") == ("failed", "needs-force")

    host.kernel.remove_cgroup(host.kernel.cgroup("system.slice") / "dbus.service")
    wait_for(lambda: sliced.state() == ("active",), "the value to apply")
