"""What cannot take effect says so, and status opens with what is protected."""

import json

import pytest

from fakehost.client import refused
from fakehost.disks import MODEL
from fakehost.host import DROP_IN
from fakehost.waiting import wait_for

CAP = "IOWriteBandwidthMax"


def protection(host):
    return {(entry["resource"], entry["subject"]): entry["protected"] for entry in host.json("status")["Protection"]}


def test_status_opens_with_what_is_protected(host, disk):
    host.write("/proc/swaps", "Filename Type Size Used Priority\n/swap file 4000000 0 -2\n")
    host.enable()
    for service in "ssh.service", "db.service":
        host.add_service(service)
    host.systemctl("StartUnit", "ss", "ssh.service", "fail")
    sliced = host.start()

    assert host.slicectl("status").stdout.startswith("Disks:    Protected on sda. A flood is held back")
    assert "\nMemory:   Protected. A service that begins to lose" in host.slicectl("status").stdout
    sliced.set("-", {"AutoProtect": False})
    sliced.set_disk("sda", {"AutoTune": False})
    lines = host.slicectl("status", "--full").stdout.splitlines()
    assert lines[0].startswith("Disks:    NOT protected on sda.") and "AutoTune=yes" in lines[0]
    assert lines[1].startswith("Memory:   NOT protected.") and "slicectl protect" in lines[1]
    assert lines[2].startswith("Logins:   NOT protected.") and "own protection at the next reboot" in lines[2]
    assert '"slicectl doctor" says how' in host.slicectl("status").stdout
    assert 'sliced_protected{resource="io",disk="sda"} 0' in host.slicectl("metrics").stdout

    sliced.set_disk("sda", {"CostModel": MODEL})
    sliced.set("workload", {"Units": "db"})
    host.systemctl("StopUnit", "ss", "ssh.service", "fail")
    for service in "ssh.service", "db.service":
        host.systemctl("StartUnit", "ss", service, "fail")
    expected = {("io", "sda"): True, ("memory", ""): True, ("login", ""): True}
    wait_for(lambda: protection(host) == expected, "all to be protected")
    assert 'sliced_protected{resource="io",disk="sda"} 1' in host.slicectl("metrics").stdout

    host.slicectl("release")
    assert host.slicectl("status", "--full", status=1).stdout.count("NOT protected") == 3


def test_status_names_release_while_the_daemon_is_down(host, sliced):
    host.stop()
    assert "slicectl release" in host.slicectl("status", status=1).stderr
    host.slicectl("release")
    assert "slicectl release" not in host.slicectl("status", status=1).stderr


@pytest.mark.parametrize(
    ("path", "text", "other_spelling"),
    [
        ("/usr/lib/systemd/system/web.service", "[Service]\n", "web.service"),
        ("/usr/lib/systemd/system/web@.service", "[Service]\n", "web@.service"),
        (
            "/var/lib/containers/storage/overlay-containers/containers.json",
            '[{"id":"c1","names":["web"]}]',
            "container:web",
        ),
        ("/var/lib/docker/containers/d1/config.v2.json", '{"Name":"/web"}', "container:web"),
    ],
)
def test_a_bare_name_does_not_make_an_empty_namesake(host, sliced, path, text, other_spelling):
    host.write(path, text)
    complaint = host.slicectl("set", "web", f"{CAP}=/srv 5M", status=1).stderr
    assert "web.slice" in complaint and other_spelling in complaint and "web.slice" not in sliced.slices()

    assert "web.slice is empty" in host.slicectl("set", "web.slice", f"{CAP}=/srv 5M").stdout
    assert sliced.findings("slice-empty")
    host.slicectl("set", "web", "IOWeight=7")


@pytest.mark.parametrize(
    ("path", "text"),
    [("/etc/fstab", "/dev/sdb /lv/ xfs noauto 0 0\n"), ("/etc/systemd/system/lv.mount", "[Mount]\nWhere=/lv\n")],
)
def test_a_cap_waits_for_a_known_mount_point(host, disk, path, text):
    host.path("/lv").mkdir()
    host.write(
        "/proc/self/mountinfo",
        host.path("/proc/self/mountinfo").read_text().replace("0:1 / / rw - tmpfs", "8:0 / / rw - xfs"),
    )
    host.write(path, text)
    sliced = host.start()

    host.slicectl("set", "backup", f"{CAP}=/lv 5M")
    assert (sliced.verdict("backup", CAP), host.value("backup.slice", "io.max")) == (("pending", "not-mounted"), "")


def test_a_near_miss_is_refused_with_the_right_name(host, sliced):
    host.enable()
    host.add_service("postgresql.service")
    assert "did you mean postgresql.service?" in host.slicectl("assign", "postgress", "workload", status=1).stderr
    assert "did you mean /srv?" in host.slicectl("set", "backup", f"{CAP}=/srvv 5M", status=1).stderr
    assert not host.path("/etc/sliced/persistent.conf").exists()
    host.slicectl("assign", "postgress", "workload", "--force")


@pytest.mark.parametrize(
    "arguments",
    [
        ("set", "backup", f"{CAP}=/absent 5M"),
        ("set", "backup", "ManagedOOMSwap=kill"),
        ("set", "system-below", "MemoryLow=1G"),
    ],
)
def test_a_change_without_effect_exits_with_1(host, sliced, arguments):
    host.enable()
    assert "has no effect" in host.slicectl(*arguments, status=1).stderr
    host.slicectl(*arguments, "--force")


@pytest.fixture
def debian(host):
    """It runs one cluster of PostgreSQL."""
    host.enable()
    host.add_service("postgresql.service", "Type=oneshot\nExecStart=/bin/true\nRemainAfterExit=on\n")
    host.add_service("postgresql@.service")
    host.systemctl("StartUnit", "ss", "postgresql@17-main.service", "fail")


@pytest.mark.parametrize("command", ["protect {}", "set {} IOWeight=7", "assign {} workload", "set workload Units={}"])
def test_a_name_that_stands_for_nothing_is_refused_with_the_one_that_was_meant(host, debian, sliced, command):
    host.path("/etc/systemd/system/old.service").symlink_to("/dev/null")
    meant = "did you mean postgresql@17-main.service, or postgresql@.service for all instances?"
    for name, complaint in [
        ("postgresql@15-main.service", f"There is no postgresql@15-main.service; {meant}"),
        ("postgresql.service", f"empty shell that runs no program of its own; {meant}"),
        ("postgres@17-main.service", "did you mean postgresql@17-main.service?"),
        ("old.service", "old.service is masked."),
        ("nosuch.service", "There is no nosuch.service."),
    ]:
        error = host.json(*command.format(name).split(), status=1)["Error"]
        assert complaint in error["message"] and error["name"].endswith("NeedsForce")
    assert not host.path("/etc/sliced/persistent.conf").exists()

    host.systemctl("StopUnit", "ss", "postgresql@17-main.service", "fail")
    assert (
        "postgresql@.service?" in host.slicectl(*command.format("postgresql@15-main.service").split(), status=1).stderr
    )

    host.slicectl(*command.format("nosuch.service").split(), "--force")
    assert "nosuch.service" in host.path("/etc/sliced/persistent.conf").read_text()


def test_a_scope_a_container_or_a_glob_can_stand_for_nothing_too(host, sliced):
    host.add_service("postgresql-16.service")
    host.write("/var/lib/docker/containers/d1/config.v2.json", '{"Name":"/db"}')
    for name in "postgresql.service", "postgresql@.service":
        assert "did you mean postgresql-16.service?" in host.slicectl("protect", name, status=1).stderr
    for name in "nosuch.scope", "container:nosuch", "mysql*.service":
        assert f"There is no {name}." in host.slicectl("protect", name, status=1).stderr
    host.slicectl("protect", "postgresql*.service", "container:db", "container:ci-*")


def test_a_service_that_merely_does_not_run_needs_no_force(host, debian, sliced):
    for name in "backup@.service", "dump@.service":
        host.add_service(name)
    host.link(
        "/run/systemd/generator/postgresql.service.wants/postgresql@16-old.service",
        "/usr/lib/systemd/system/postgresql@.service",
    )
    host.link("/etc/systemd/system/timers.target.wants/backup@home.timer", "/usr/lib/systemd/system/backup@.timer")
    host.systemctl("StartUnit", "ss", "backup@srv.service", "fail")
    for name in "postgresql@", "postgresql@16-old", "backup@home", "dump@any":
        host.slicectl("set", f"{name}.service", "IOWeight=7")


def test_a_target_that_runs_is_found_without_the_unit_files(host, debian, sliced):
    host.add_service("other.service")
    with host.hung_reads("/usr/lib/systemd/system/other.service"):
        host.slicectl("set", "--runtime", "postgresql@.service", "IOWeight=7")


def test_taking_back_a_name_that_stands_for_nothing_names_the_one_in_the_policy(host, debian, sliced):
    host.slicectl("protect", "postgresql@.service")
    for verb in "unprotect", "reset", "unassign", "thaw":
        assert "postgresql@.service" in host.slicectl(verb, "postgresql@15-main.service", status=1).stderr
    host.slicectl("protect", "gone.service", "--force")
    assert [host.json("unprotect", "gone.service")["changed"] for _ in range(2)] == [True, False]


def test_unassign_takes_back_one_service(host, sliced):
    host.enable()
    for name in "abc":
        host.add_service(f"{name}.service")
    host.slicectl("assign", "a", "b", "workload")
    host.slicectl("assign", "a", "other", "--runtime")

    assert [(row["subject"], row["to"]) for row in host.json("unassign", "a")["changes"]] == [("a.service", "")]
    assert [member["unit"] for member in sliced.slice("workload")["Members"]] == ["b.service"]
    assert not host.json("unassign", "a")["changed"]

    host.configure("[Slice workload]\nUnits=c\n")
    sliced.reload()
    assert f"{DROP_IN}:2" in host.slicectl("unassign", "c", status=1).stdout
    host.slicectl("unassign", "", status=1)


def test_a_template_with_its_own_slice_is_overridden(host, sliced):
    host.add_service("user@.service", "Slice=user-%i.slice\n")
    with refused("Overridden", "user@.service", "systemctl edit user@.service"):
        sliced.set("workload", {"Units": "user@.service"})


def test_protection_that_another_has_zeroed_is_a_warning(host, sliced):
    sliced.set("kubepods", {"MemoryLow": "10%"})
    host.set_property("kubepods.slice", True, MemoryLow=0)
    wait_for(lambda: sliced.findings("overridden"), "the override to be seen")
    assert [f["severity"] for f in sliced.properties()["Findings"] if f["reason"] == "overridden"] == ["warning"]


def test_a_key_from_a_newer_version_costs_only_its_line(host, disk):
    future = "[Slice new]\nFutureKey=1\nIOWeight=9\n[Disk some]\nMatchFuture=x\nScheduler=none\n"
    host.configure("[Slice backup]\nIOWeight=7\n")
    host.write("/etc/sliced/sliced.conf.d/60-new.conf", future)
    host.write("/var/lib/sliced/last-good-files.conf", future)
    sliced = host.start()

    assert (host.weight("backup.slice"), host.weight("new.slice"), disk.scheduler) == (7, 9, "mq-deadline")
    messages = json.dumps(sliced.findings("config-invalid"))
    assert "without its bad lines" in messages and "last good one is in force" not in messages


def test_lines_under_a_broken_header_reach_no_other_section(host, disk):
    host.configure("[Slice backup]\nIOWeight=7\n[Slice other\nIOWeight=9\n")
    host.start()
    assert host.weight("backup.slice") == 7
