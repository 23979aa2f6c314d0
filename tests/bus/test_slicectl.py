"""slicectl's output and exit status."""

from fakehost.disks import MODEL
from fakehost.host import DROP_IN


def test_json_holds_what_the_bus_does(host, sliced):
    slices, disks = [sliced.slice(name) for name in sliced.slices()], [sliced.disk("sda")]
    status = host.json("status")
    assert status == host.json() and status.pop("Protection")
    assert status == sliced.properties() | {
        "Slices": slices,
        "Disks": disks,
        "Incidents": [],
        "Episodes": [],
        "Frozen": [],
    }
    assert host.json("slices") == {"Slices": slices}
    assert host.json("slices", "workload") == {"Slices": [sliced.slice("workload")]}
    assert host.json("disks") == host.json("disks", "/dev/disk/by-id/ata-acme") == {"Disks": disks}
    assert host.json("reload") == {**sliced.properties(), "changed": False, "changes": []}

    host.poke(host.path("/proc/pressure/io"), "some avg10=1.25 avg60=0.50 avg300=0.10 total=77")
    readings = host.json("pressure")["Pressure"]
    assert [reading["slice"] for reading in readings] == ["", *(s["Name"] for s in slices if s["ControlGroup"])]
    assert readings[0]["io"] == sliced.pressure("")


def test_a_slice_runs_as_soon_as_sliced_has_started_it(sliced):
    assert sliced.slice("workload")["RunningUnits"] == 1


def test_tables_show_the_facts(host, sliced):
    def row(output, *words):
        return any(set(words) <= set(line.split()) for line in output.splitlines())

    assert row(host.slicectl("--full").stdout, "workload.slice", "500", "6G", "enforced")
    assert row(host.slicectl("slices").stdout, "IOWeight", "500", "enforced", "default")
    assert row(host.slicectl("disks", "sda").stdout, "Serial", "S1")
    assert row(host.slicectl("pressure").stdout, "workload.slice", "0.00")


def test_changes_are_persistent_unless_told_otherwise(host, disk, sliced):
    for options, source in [(["--dry-run"], "default"), ([], "persistent"), (["--runtime"], "runtime")]:
        host.slicectl("set", "workload", "IOWeight=800", *options)
        assert sliced.setting("workload", "IOWeight")["source"] == source
    host.slicectl("reset", "workload")
    assert host.weight("workload.slice") == 500

    (entry,) = host.json("set", "backup", "IOWriteBandwidthMax=/srv 50M", "--for=6h")["settings"]
    assert (entry["state"], entry["source"], entry["disks"]) == ("enforced", "runtime", ["sda"])
    assert host.json("set-disk", "/dev/sda", f"CostModel={MODEL}")["CostModel"] == "enforced"
    assert disk.model == MODEL
    host.slicectl("reset-disk", "sda")
    assert disk.model != MODEL


def test_wrong_usage_exits_with_2(host):
    for arguments, piece in [
        (["staus"], "did you mean status"),
        (["--nonsense"], "--nonsense"),
        (["set", "workload", "IOWeight=1", "--dry"], "Unknown option --dry"),
        (["set", "workload", "IOWeight=1", "--force=no"], "takes no value"),
        (["top", "-bn"], "Missing argument"),
        (["set", "workload"], "Usage"),
        (["set", "workload", "IOWeight"], "KEY=VALUE"),
        (["set", "workload", "IOWeight=1", "--for=soon"], "--for"),
        (["status", "--dry-run"], "does not take --dry-run"),
        (["assign", "", "workload"], "empty"),
        (["calibrate", "/srv", "--solution=best"], "isolated-bandwidth"),
        (["calibrate", "/srv", "--iops=0"], "--iops"),
        (["verify", "/srv", "--thorough"], "does not take --thorough"),
        (["set", b"\xff", "IOWeight=1"], "UTF-8"),
    ]:
        result = host.slicectl(*arguments, status=2)
        assert piece in result.stderr and not result.stdout


def test_failures_exit_with_1(host, sliced):
    host.configure("[Slice workload]\nIOWeight=0\n")
    for arguments, piece in [
        (["set", "workload", "IOWeight=0"], "IOWeight"),
        (["set", "hostcritical", "CPUQuota=50%"], "--force"),
        (["slices", "backup"], "backup.slice"),
        (["disks", "sdz"], "sdz"),
        (["pressure", "backup"], "backup.slice"),
        (["reload"], f"{DROP_IN}:2"),
        (["check"], f"{DROP_IN}:2"),
        (["plan"], f"{DROP_IN}:2"),
    ]:
        assert piece in host.slicectl(*arguments, status=1).stderr
    assert host.json("check", status=1)["Valid"] is False
    assert host.json("set-disk", "sda", "Scheduler=cfq", status=1)["Scheduler"] == "failed"
    assert host.json("status", status=1)["State"] == "degraded"

    host.stop()
    assert "not running" in host.slicectl("status", status=1).stderr


def test_check_prints_slices_that_read_back_the_same(host):
    def printed_slices():
        return host.slicectl("check").stdout.split("[Disk ")[0]

    host.configure('\ufeff[slice Workload]\r\n\tioweight = 800 # more\r\nMemoryLow="50 %"\r\nUnits=a, \\\r\n b\r\n')
    printed = printed_slices()
    assert {"IOWeight=800", "MemoryLow=50%"} <= set(printed.splitlines())
    (workload,) = (section for section in host.json("check")["Slices"] if section["Name"] == "workload.slice")
    assert [entry["wanted"] for entry in workload["Settings"] if entry["key"] == "Units"] == ["a.service", "b.service"]

    host.configure(printed)
    assert printed_slices() == printed


def test_plan_foretells_the_start_and_changes_nothing(host, disk):
    changes = {(change["subject"], change["key"]): change["to"] for change in host.json("plan")["Changes"]}
    assert host.systemd.calls("SetUnitProperties") == host.server.writes == []

    host.start()
    assert changes["workload.slice", "IOWeight"] == str(host.weight("workload.slice"))
    assert changes["sda", "io.cost.model"].endswith(disk.model)
    assert host.json("plan")["Changes"] == []


def test_a_rate_at_its_floor_and_a_class_profile_are_pointed_out(host, disk, sliced):
    assert "weights do little" not in host.slicectl("status", "--full").stdout
    sliced.set_disk("sda", {"AutoTune": False})
    assert "weights do little on: sda" in host.slicectl("status", "--full").stdout
    sliced.set_disk("sda", {"CostModel": MODEL, "CostQoS": "min=50 max=100"})
    assert "weights do little" not in host.slicectl("status", "--full").stdout
    for vrate, warned in ("70.00", False), ("50.00", True):
        host.write("/sys/fs/cgroup/io.stat", f"(unknown) rbytes=1\n8:16  cost.vrate=50.00\n8:0  cost.vrate={vrate}\n")
        assert ("at its floor" in host.slicectl("disks").stderr) == warned
