"""Services, templates, scopes and globs as targets."""

import os
import signal

import pytest

from fakehost import kernel
from fakehost.client import SECOND, refused
from fakehost.waiting import wait_for

MIB = 1 << 20


def start(host, name, text=None):
    if text is not None:
        host.add_service(name, text)
    host.systemctl("StartUnit", "ss", name, "replace")


def stop(host, name):
    host.systemctl("StopUnit", "ss", name, "replace")


def value(host, name, file, slice="system.slice"):
    return kernel.read(host.kernel.cgroup(slice) / name / file)


def await_value(host, name, file, expected):
    wait_for(lambda: value(host, name, file) == expected, f"{file} of {name} to be {expected}")


def files_of(host, name):
    # Unlike rglob(), this passes over a directory that goes meanwhile.
    paths = (os.path.join(folder, file) for folder, _, files in os.walk(host.path("/run")) for file in files)
    return [path for path in paths if name in path]


def test_a_running_service_has_an_object_like_a_slice(host, sliced):
    start(host, "web.service", "")
    result = sliced.set("web.service", {"IOWeight": 300, "IOWriteBandwidthMax": "/srv 5M"})
    assert (result["IOWeight"], result["IOWriteBandwidthMax"], result["changed"]) == ("enforced", "enforced", True)
    assert "wbps=5000000" in value(host, "web.service", "io.max")

    report, entry = sliced.slice("web.service"), sliced.setting("web.service", "IOWeight")
    assert (report["ControlGroup"], report["Unit"]) == ("/system.slice/web.service", "web.service")
    assert (entry["wanted"], entry["actual"], entry["source"]) == ("300", "300", "runtime")
    assert not sliced.set("web.service", {"IOWeight": 300})["changed"]

    sliced.reset("web.service")
    assert (value(host, "web.service", "io.weight"), value(host, "web.service", "io.max")) == ("default 100", "")
    assert "web.service" not in sliced.slices() and not files_of(host, "web.service.d")


def test_a_stopped_service_is_pending_and_never_started(host, sliced):
    host.add_service("web.service")
    assert host.json("set", "web.service", "CPUWeight=30")["CPUWeight"] == "pending"
    assert sliced.verdict("web.service", "CPUWeight") == ("pending", "not-running")
    assert "web.service" not in str(host.systemd.calls("StartUnit") + host.systemd.calls("SetUnitProperties"))
    assert sliced.state() == ("active",)

    for _ in range(2):
        start(host, "web.service")
        await_value(host, "web.service", "cpu.weight", "30")
        wait_for(lambda: sliced.verdict("web.service", "CPUWeight") == ("enforced", ""))
        stop(host, "web.service")
        wait_for(lambda: sliced.verdict("web.service", "CPUWeight") == ("pending", "not-running"))


def test_a_limit_is_no_surprise_to_a_unit_that_starts_under_it(host, sliced):
    host.add_service("leak.service")
    sliced.set("leak.service", {"MemoryMax": "64M"})
    with host.daemon_paused():
        start(host, "leak.service")
        host.write("/sys/fs/cgroup/system.slice/leak.service/memory.current", str(200 * MIB))
    await_value(host, "leak.service", "memory.max", str(64 * MIB))
    with refused("NeedsForce", "200M"):
        sliced.set("leak.service", {"MemoryMax": "32M"})


def test_the_higher_layer_wins_and_then_the_more_specific_name(host):
    host.add_service("job@.service")
    host.configure(
        "[Unit job@b]\nCPUWeight=3\n[Unit job@c]\nCPUWeight=\n[Unit job@]\nCPUWeight=2\n"
        "[Unit j*]\nCPUWeight=1\nMemoryHigh=1G\n[Unit jo?@*]\nMemoryHigh=2G\n"
    )
    names = [f"job@{instance}.service" for instance in "abc"]
    for name in names:
        start(host, name)
    sliced = host.start()
    assert [value(host, name, "cpu.weight") for name in names] == ["2", "3", "100"]
    assert {value(host, name, "memory.high") for name in names} == {str(2 << 30)}
    assert sliced.slice("job@.service")["RunningUnits"] == 3
    assert sliced.verdict("j*.service", "CPUWeight") == ("overridden", "superseded")

    assert sliced.set("j*.service", {"CPUWeight": 9})["CPUWeight"] == "enforced"
    assert {value(host, name, "cpu.weight") for name in names} == {"9"}

    for name in names:
        stop(host, name)
    wait_for(lambda: not [path for name in names for path in files_of(host, name)], "the instances' files to go")


def test_an_alias_stands_for_its_service_also_across_a_restart(host, sliced):
    start(host, "mariadb.service", "")
    host.link("/etc/systemd/system/mysql.service", "/usr/lib/systemd/system/mariadb.service")
    assert sliced.set("mysql.service", {"IOWeight": 300})["IOWeight"] == "enforced"

    calls = len(host.systemd.calls("SetUnitProperties"))
    assert host.restart().slice("mysql.service")["Unit"] == "mariadb.service"
    assert len(host.systemd.calls("SetUnitProperties")) == calls


def test_slips_and_hazards_are_refused(host, sliced):
    start(host, "postgresql.service", "CPUWeight=40\n")
    start(host, "ssh.service", "")
    for name, settings, error, piece in [
        ("postgresq.service", {"IOWeight": 300}, "NeedsForce", "did you mean postgresql.service"),
        ("postgresql.service", {"CPUWeight": 30}, "Overridden", "/usr/lib/systemd/system/postgresql.service"),
        ("postgresql.service", {"Units": "a"}, "InvalidSetting", "a key of slices"),
        ("ssh.service", {"MemoryMax": "4M"}, "NeedsForce", "could starve SSH"),
        ("container:web", {"IOReadIOPSMax": "/srvv 100"}, "NeedsForce", "did you mean /srv"),
        ("container:a b", {}, "InvalidName", "container name"),
        ("../a.service", {}, "InvalidName", "service name"),
        ("-", {"Protect": True}, "InvalidSetting", "all of it"),
    ]:
        with refused(error, piece):
            sliced.set(name, settings)

    assert sliced.set("*.service", {"MemoryMax": "4M"})["MemoryMax"] == "failed"
    assert value(host, "ssh.service", "memory.max") == "max"


@pytest.mark.parametrize("daemon_runs", [True, False])
def test_a_release_undoes_it(host, sliced, daemon_runs):
    start(host, "web.service", "")
    sliced.set("w*.service", {"CPUWeight": 30, "Protect": True})
    if not daemon_runs:
        host.stop(signal.SIGKILL)
    host.slicectl("release")
    assert [value(host, "web.service", file) for file in ("cpu.weight", "memory.low")] == ["100", "0"]
    assert host.control_files() == []


def test_a_temporary_setting_ends_without_the_daemon(host, sliced):
    start(host, "web.service", "")
    sliced.set("web.service", {"CPUWeight": 30}, persistent=True)
    sliced.set("w*.service", {"CPUWeight": 60}, expire_usec=2 * SECOND)
    host.stop()
    assert value(host, "web.service", "cpu.weight") == "60"
    wait_for(lambda: host.product.run("sliced", "--expire") and value(host, "web.service", "cpu.weight") == "30")


def test_plan_and_check_know_the_sections(host):
    start(host, "web.service", "")
    host.configure("[container /db]\nProtect=yes\n[unit web]\nIOWeight=300\n")
    assert "[Unit web.service]\nIOWeight=300\n\n[Container db]\nProtect=yes\n" in host.slicectl("check").stdout
    assert {"subject": "web.service", "key": "IOWeight", "from": "100", "to": "300"} in host.json("plan")["Changes"]


def test_pressure_and_a_watch_follow_a_service(host):
    sliced = host.start()
    host.add_service("web.service")
    with refused("NoSuchSlice", "not running"):
        sliced.pressure("web.service")
    sliced.watch("web.service")

    start(host, "web.service")
    file = "/sys/fs/cgroup/system.slice/web.service/io.pressure"
    wait_for(lambda: [path for path, _ in host.server.triggers() if path.endswith(file)])
    host.poke(host.path(file), "some avg10=1.00 avg60=0.00 avg300=0.00 total=77")
    assert host.json("pressure", "web.service")["Pressure"][0]["io"]["some-total"] == 77


def test_protect_sizes_itself_and_unprotect_restores(host, sliced):
    start(host, "db.service", "")
    host.write("/sys/fs/cgroup/system.slice/db.service/memory.current", str(3200 * MIB))
    host.write("/proc/swaps", "Filename Type Size Used Priority\n/swap file 9000000 0 -2\n")
    before = {path: path.read_text() for path in host.control_files()}

    output = host.slicectl("protect", "db.service").stdout
    assert "db.service now has priority for I/O, and keeps up to 4G of memory" in output
    assert all(f"\n{name} " in output for name in ("system.slice", "workload.slice"))
    assert (host.weight("system.slice"), host.value("system.slice", "memory.low")) == (500, str(4 << 30))
    assert sliced.setting("system.slice", "MemoryLow")["protects"] == "db.service"
    assert "What runs in db.service keeps" in host.slicectl("status", "--full").stdout
    assert not host.json("protect", "db.service")["changed"]

    # What a leak has taken from it must not lower its protection.
    host.write("/sys/fs/cgroup/system.slice/db.service/memory.current", str(100 * MIB))
    assert host.restart().slice("db.service")["EffectiveMemoryLow"] == 4 << 30

    assert host.json("unprotect", "db.service")["changed"]
    assert {path: path.read_text() for path in host.control_files()} == before
    assert (host.weight("system.slice"), value(host, "db.service", "memory.low")) == (50, "0")


def test_protection_follows_a_start_and_the_use_of_memory(host, sliced):
    host.add_service("db.service")
    assert "pending" in host.slicectl("protect", "db.service").stdout and host.weight("system.slice") == 50

    start(host, "db.service")
    await_value(host, "db.service", "memory.low", str(256 * MIB))
    host.write("/sys/fs/cgroup/system.slice/db.service/memory.current", str(3200 * MIB))
    wait_for(lambda: sliced.slice("db.service")["EffectiveMemoryLow"] == 4 << 30)

    stop(host, "db.service")
    wait_for(lambda: host.weight("system.slice") == 50 and host.value("system.slice", "memory.low") == "0")


def test_a_restart_of_the_daemon_does_not_inflate_a_protection(host, sliced):
    start(host, "db.service", "")
    host.write("/sys/fs/cgroup/system.slice/db.service/memory.current", str(50 * MIB))
    host.slicectl("protect", "db.service")
    for _ in range(2):
        assert host.restart().slice("db.service")["EffectiveMemoryLow"] == 256 * MIB


def test_protect_claims_no_priority_that_it_has_not_given(host, sliced):
    start(host, "db.service", "")
    sliced.set("db.service", {"IOWeight": 10})
    output = host.slicectl("protect", "db.service").stdout
    assert "Its own IOWeight= stays" in output and "priority" not in output


def test_protect_says_when_it_cannot_do_its_job(host, sliced):
    start(host, "db.service", "")
    host.set_property("system.slice", False, MemoryLow=0)
    assert "void, because system.slice has no MemoryLow" in host.slicectl("protect", "db.service", status=1).stdout
    assert "db.service" in host.slicectl("protect", "db", status=1).stderr
    assert "Nothing is called" in host.slicectl("protect", "nothing", status=1).stderr

    host.configure("[Unit d*]\nProtect=yes\n")
    sliced.reload()
    assert "still protected, by Protect=yes (/etc" in host.slicectl("unprotect", "db.service", status=1).stdout
