"""SetSlicePolicy and ResetSlicePolicy."""

import errno
import shutil

import pytest
from gi.repository import GLib

from fakehost.client import MANAGER, NAME, PATH, SECOND, refused
from fakehost.kernel import RAM
from fakehost.waiting import wait_for

PERSISTENT = "/etc/sliced/persistent.conf"


def on_srv(number):
    return GLib.Variant("a(st)", [("/srv", number)])


def io_max(**limits):
    return "8:0 " + " ".join(f"{name}={limits.get(name, 'max')}" for name in ("rbps", "wbps", "riops", "wiops"))


@pytest.mark.parametrize(
    ("key", "typed", "text", "file", "expected"),
    [
        ("IOWeight", GLib.Variant("u", 800), "800", "io.weight", "default 800"),
        ("IODeviceWeight", on_srv(70), "/srv 70", "io.weight", "default 100\n8:0 70"),
        ("IOReadBandwidthMax", on_srv(1 << 20), "/srv 1Mi", "io.max", io_max(rbps=1 << 20)),
        ("IOWriteBandwidthMax", on_srv(50_000_000), "/srv 50M", "io.max", io_max(wbps=50_000_000)),
        ("IOReadIOPSMax", on_srv(2000), "/srv 2K", "io.max", io_max(riops=2000)),
        ("IOWriteIOPSMax", on_srv(300), "/srv 300", "io.max", io_max(wiops=300)),
        ("IODeviceLatencyTargetSec", on_srv(25_000), "/srv 25ms", "io.latency", "8:0 target=25000"),
        ("MemoryMin", 64 << 20, "64M", "memory.min", 64 << 20),
        ("MemoryLow", RAM // 16, "6.25%", "memory.low", RAM // 16),
        ("MemoryHigh", 3 << 29, "1.5G", "memory.high", 3 << 29),
        ("MemoryMax", 1 << 30, "1GiB", "memory.max", 1 << 30),
        ("MemorySwapMax", 0, "0", "memory.swap.max", 0),
        ("CPUWeight", 20, "20", "cpu.weight", 20),
        ("CPUQuota", 150, "150 %", "cpu.max", "150000 100000"),
    ],
)
def test_a_key_reaches_the_kernel_and_leaves_it(host, sliced, key, typed, text, file, expected):
    host.systemctl("StartUnit", "ss", "backup.slice", "fail")
    before = host.value("backup.slice", file), host.control_files()

    for value in (typed, text):
        assert sliced.set("backup", {key: value})[key] == "enforced"
        assert host.value("backup.slice", file) == str(expected)
        assert sliced.reset("backup", key)[key] == "enforced"
        assert (host.value("backup.slice", file), host.control_files()) == before
        assert "backup.slice" not in sliced.slices()


def test_oom_keys_wait_for_systemd_oomd(sliced):
    result = sliced.set("backup", {"ManagedOOMMemoryPressure": "kill", "ManagedOOMMemoryPressureLimit": "40%"})
    assert [(entry["actual"], entry["reason"]) for entry in result["settings"]] == [
        ("kill", "oomd-not-running"),
        ("40%", "oomd-not-running"),
    ]
    sliced.call("org.freedesktop.DBus", "/", "org.freedesktop.DBus", "RequestName", "su", "org.freedesktop.oom1", 0)
    wait_for(lambda: sliced.slice("backup")["State"] == "enforced")


def test_a_refused_call_names_its_error_and_changes_nothing(host, sliced):
    sent = len(host.systemd.calls("SetUnitProperties"))
    for name, settings, options, error, piece in [
        ("workload.timer", {}, {}, "InvalidName", "not a slice"),
        ("a--b", {}, {}, "InvalidName", "dash"),
        ("workload", {"MemoryHihg": "1G"}, {}, "InvalidSetting", "did you mean MemoryHigh"),
        ("workload", {"CPUWeight": 0}, {}, "InvalidSetting", "CPUWeight"),
        ("workload", {"CPUWeight": GLib.Variant("i", -1)}, {}, "InvalidSetting", "CPUWeight"),
        ("workload", {"CPUWeight": GLib.Variant("d", 1.5)}, {}, "InvalidSetting", "type d"),
        ("workload", {"IOReadIOPSMax": 100}, {}, "InvalidSetting", "type t"),
        ("workload", {"Scheduler": "none"}, {}, "InvalidSetting", "[Disk]"),
        ("workload", {"MemoryMin": "2G", "MemoryMax": "1G"}, {}, "Conflict", "is above"),
        ("workload", {"Units": [f"u{n}.service" for n in range(1100)]}, {}, "QuotaExceeded", "1024"),
        ("workload", {"CPUWeight": GLib.Variant("ay", bytes(100_000))}, {}, "QuotaExceeded", "1024"),
        ("workload", {}, {"dryrun": True}, "InvalidArgs", "Unknown option"),
        ("workload", {}, {"force": "yes"}, "InvalidArgs", "type b"),
        ("workload", {}, {"expire_usec": 0}, "InvalidArgs", "above 0"),
        ("workload", {}, {"expire_usec": SECOND, "persistent": True}, "InvalidArgs", "runtime"),
    ]:
        with refused(error, piece):
            sliced.set(name, {"IOWeight": 800} | settings, **options)
    with refused("InvalidSetting"):
        sliced.reset("workload", "IOWeight", "Nonsense")

    assert len(host.systemd.calls("SetUnitProperties")) == sent
    assert host.restart().setting("workload", "IOWeight")["source"] == "default"


def test_a_reset_does_not_overtake_a_cap_that_waits_for_its_path(host, sliced):
    cap = sliced.begin(
        NAME, PATH, MANAGER, "SetSlicePolicy", "sa{sv}a{sv}", "workload", {"IOReadIOPSMax": on_srv(100)}, {}
    )
    sliced.reset("workload", "IOReadIOPSMax")
    cap()
    assert "IOReadIOPSMax" not in [setting["key"] for setting in sliced.slice("workload")["Settings"]]


def test_a_change_does_not_wait_behind_a_large_reload(host, sliced):
    host.write("/etc/sliced/sliced.conf.d/many.conf", "".join(f"[Slice many{n}]\nIOWeight=7\n" for n in range(200)))
    sent = len(host.systemd.calls("SetUnitProperties"))
    reloaded = sliced.begin(NAME, PATH, MANAGER, "Reload")
    assert sliced.set("workload", {"IOWeight": 800})["IOWeight"] == "enforced"
    assert sum(name.startswith("many") for name in sliced.slices()) < 200
    reloaded()
    order = [call[0] for call in host.systemd.calls("SetUnitProperties")[sent:]]
    assert order.index("workload.slice") < 100 < len(order)


def test_a_call_that_cannot_be_stored_changes_nothing(host, sliced):
    sliced.set("workload", {"IOWeight": 600})
    with host.hung_stores("/etc/sliced") as stores, refused("StorageFailed", PERSISTENT):
        stores.end(errno.EIO)
        sliced.set("workload", {"IOWeight": 800}, persistent=True)
    assert host.restart().slice("workload")["IOWeight"] == 600


def test_a_dry_run_shows_the_difference_and_stores_nothing(host, sliced):
    result = sliced.set("workload", {"IOWeight": 800}, dry_run=True, persistent=True)
    assert result["IOWeight"] == "pending"
    assert result["changes"] == [{"subject": "workload.slice", "key": "IOWeight", "from": "500", "to": "800"}]
    assert not host.path(PERSISTENT).exists()
    assert host.weight("workload.slice") == 500


def test_runtime_ranks_above_persistent_above_files(host, sliced):
    def in_force(client):
        return host.weight("workload.slice"), client.setting("workload", "IOWeight")["source"]

    host.configure("[Slice workload]\nIOWeight=200\n")
    sliced.set("workload", {"IOWeight": 300}, persistent=True)
    sliced.set("workload", {"IOWeight": 400})
    sliced.reload()
    sliced = host.restart()
    assert in_force(sliced) == (400, "runtime")
    sliced.reset("workload")
    assert in_force(sliced) == (300, "persistent")
    sliced.reset("workload", persistent=True)
    assert in_force(sliced) == (200, "file")


def test_only_persistent_changes_outlast_a_reboot(host, sliced):
    sliced.set("workload", {"IOWeight": 300}, persistent=True)
    sliced.set("system", {"IOWeight": 30})
    sliced.manager("Release")
    host.stop()
    shutil.rmtree(host.path("/run/sliced"))
    host.start()
    assert (host.weight("workload.slice"), host.weight("system.slice")) == (300, 50)


def test_a_persistent_change_keeps_what_was_edited_by_hand(host, sliced):
    host.write(PERSISTENT, "[Slice system]\nIOWeight=33\n")
    sliced.set("workload", {"IOWeight": 300}, persistent=True)
    assert "IOWeight=33" in host.path(PERSISTENT).read_text()

    host.write(PERSISTENT, "[Slice system]\nIOWeight=many\n")
    with refused("InvalidConfig", f"{PERSISTENT}:2"):
        sliced.set("workload", {"IOWeight": 400}, persistent=True)


def test_the_lower_source_returns_at_expiry(host, sliced):
    sliced.set("workload", {"IOWeight": 300}, persistent=True)
    sliced.set("system", {"IOWeight": 30}, expire_usec=3600 * SECOND)
    assert sliced.set("workload", {"IOWeight": 800}, expire_usec=SECOND)["settings"][0]["actual"] == "800"
    wait_for(lambda: host.weight("workload.slice") == 300)
    assert host.weight("system.slice") == 30


def test_an_expiry_outlasts_a_restart(host, sliced):
    sliced.set("system", {"IOWeight": 30}, expire_usec=3600 * SECOND)
    sliced.set("workload", {"IOWeight": 800}, expire_usec=SECOND)
    host.restart()
    wait_for(lambda: host.weight("workload.slice") == 500)
    assert host.weight("system.slice") == 30


def test_a_hard_limit_on_hostcritical_needs_force(host, sliced):
    with refused("NeedsForce"):
        sliced.set("hostcritical", {"CPUQuota": "50%"})
    sliced.set("hostcritical", {"CPUQuota": "50%"}, force=True)
    assert host.value("hostcritical.slice", "cpu.max") == "50000 100000"
    assert host.restart().state() == ("active",)


def test_a_memory_limit_below_current_use_needs_force(host, sliced):
    host.poke(host.kernel.cgroup("system.slice") / "memory.current", str(2 << 30))
    with refused("NeedsForce", "2G"):
        sliced.set("system", {"MemoryMax": "1G"})
    assert host.value("system.slice", "memory.max") == "max"
    sliced.set("system", {"MemoryMax": "1G"}, force=True)
    assert host.value("system.slice", "memory.max") == str(1 << 30)


def test_protection_names_the_ancestor_that_limits_it(sliced):
    (entry,) = sliced.set("apps-db", {"MemoryLow": "1G"})["settings"]
    assert (entry["state"], entry["effective"], entry["limited-by"]) == ("pending", 0, "apps.slice")
    sliced.set("apps", {"MemoryLow": "512M"})
    wait_for(lambda: sliced.slice("apps-db")["EffectiveMemoryLow"] == 512 << 20)


def test_a_path_waits_for_its_disk(host, sliced):
    (entry,) = sliced.set("backup", {"IOReadIOPSMax": "/data 100"})["settings"]
    assert (entry["state"], entry["reason"]) == ("pending", "path-missing")
    host.kernel.mount("/data", "xfs", "8:16")
    host.add_disk("sdb", "8:16")
    wait_for(lambda: sliced.setting("backup", "IOReadIOPSMax")["disks"] == ["sdb"])
    assert host.value("backup.slice", "io.max") == "8:16 rbps=max wbps=max riops=100 wiops=max"


def test_a_cap_on_nfs_is_unsupported_and_the_rest_applies(host, sliced):
    host.kernel.mount("/net", "nfs4", "0:50")
    result = sliced.set("backup", {"IOReadIOPSMax": "/net 100", "IOWeight": 10})
    assert (result["IOReadIOPSMax"], result["IOWeight"]) == ("unsupported", "enforced")


def test_a_runtime_value_hides_no_contradiction_beneath_it(host, sliced):
    host.configure("[Slice db]\nMemoryMax=2G\n")
    sliced.reload()
    sliced.set("db", {"MemoryMax": "8G"})
    with refused("Conflict", "MemoryMax"):
        sliced.set("db", {"MemoryLow": "4G"}, persistent=True)
    host.configure("[Slice db]\nMemoryMax=2G\nMemoryLow=4G\n")
    with refused("InvalidConfig", "MemoryMax"):
        sliced.reload()
