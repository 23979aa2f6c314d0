"""Defaults, config files, reloading, and starting with a broken config."""

import shutil
import signal

import pytest

from fakehost.client import refused
from fakehost.host import DROP_IN
from fakehost.kernel import RAM
from fakehost.waiting import wait_for

VENDOR, RUNTIME, LOCAL = (f"{top}/sliced/sliced.conf.d" for top in ("/usr/lib", "/run", "/etc"))


def weight(number):
    return f"[Slice workload]\nIOWeight={number}\n"


def test_defaults_are_in_force_when_the_name_appears(host, disk, sliced):
    weights = {name: host.weight(f"{name}.slice") for name in ("workload", "hostcritical", "system", "user")}
    assert weights == {"workload": 500, "hostcritical": 100, "system": 50, "user": 50}
    assert int(host.value("workload.slice", "memory.low")) == RAM * 3 // 4
    assert int(host.value("hostcritical.slice", "memory.low")) == 768 << 20
    assert int(host.value("user.slice", "memory.low")) == RAM // 20 // 4096 * 4096
    assert int(host.value("init.scope", "memory.min")) == 16 << 20
    assert "io" in host.value("system.slice", "cgroup.subtree_control")
    assert disk.iocost
    assert sliced.state() == ("active",)
    assert sliced.findings("workload-empty")


def test_a_restart_writes_nothing(host, sliced):
    before = len(host.systemd.calls("SetUnitProperties")), len(host.server.writes)
    assert all(before)
    assert host.restart().state() == ("active",)
    assert (len(host.systemd.calls("SetUnitProperties")), len(host.server.writes)) == before
    assert host.systemd.calls("Reload") == []


def test_files_apply_in_order_of_name_and_mask_by_directory(host, sliced):
    steps = [
        ("/etc/sliced/sliced.conf", 201, 201),
        (f"{VENDOR}/50-a.conf", 202, 202),
        (f"{RUNTIME}/50-a.conf", 203, 203),
        (f"{LOCAL}/50-a.conf", 204, 204),
        (f"{LOCAL}/10-early.conf", 205, 204),
        (f"{VENDOR}/90-late.conf", 206, 206),
        (f"{LOCAL}/99-z.conf~", 207, 206),
        (f"{LOCAL}/99-z.conf.dpkg-old", 208, 206),
    ]
    for path, number, expected in steps:
        host.write(path, weight(number))
        sliced.reload()
        assert host.weight("workload.slice") == expected, path

    entry = sliced.setting("workload", "IOWeight")
    assert (entry["source"], entry["file"], entry["line"]) == ("file", f"{VENDOR}/90-late.conf", 2)


@pytest.mark.parametrize("mask", [lambda path: path.touch(), lambda path: path.symlink_to("/dev/null")])
def test_a_vendor_file_can_be_masked(host, mask):
    host.write(f"{VENDOR}/50-a.conf", weight(202))
    sliced = host.start()
    assert host.weight("workload.slice") == 202
    host.path(LOCAL).mkdir(parents=True)
    mask(host.path(f"{LOCAL}/50-a.conf"))
    sliced.reload()
    assert host.weight("workload.slice") == 500


def test_an_empty_value_unmanages_a_default(host, sliced):
    host.configure("[Slice system]\nIOWeight=\n")
    sliced.reload()
    assert host.weight("system.slice") == 100
    assert not host.path("/run/systemd/system.control/system.slice.d").exists()
    assert "io" not in host.value("system.slice", "cgroup.subtree_control")


def test_sighup_reloads(host, sliced):
    host.configure(weight(300))
    host.product.daemon.send_signal(signal.SIGHUP)
    wait_for(lambda: host.weight("workload.slice") == 300)


@pytest.mark.parametrize(
    ("line", "cause"),
    [("IOWieght=5", "did you mean IOWeight"), ("CPUWeight=10001", "10000"), ("MemoryMax=1G\nMemoryMin=2G", "is above")],
)
def test_a_bad_reload_keeps_the_old_policy(host, sliced, line, cause):
    host.configure(weight(300) + line + "\n")
    with refused("InvalidConfig", f"{DROP_IN}:3", cause):
        sliced.reload()
    assert host.weight("workload.slice") == 500
    assert sliced.state() == ("active",)
    assert sliced.findings("config-invalid")

    host.configure(weight(300))
    sliced.reload()
    assert host.weight("workload.slice") == 300
    assert not sliced.findings("config-invalid")


def test_the_last_good_policy_stands_in_at_start(host, disk):
    host.configure(weight(300))
    host.start()
    host.slicectl("release")
    host.stop()
    shutil.rmtree(host.path("/run/sliced"))
    assert host.weight("workload.slice") == 100

    host.configure(weight("lots"))
    sliced = host.start()
    assert host.weight("workload.slice") == 300
    assert sliced.state() == ("degraded", "config-invalid")
    assert f"{DROP_IN}:2" in host.product.log()

    host.configure(weight(400))
    sliced.reload()
    assert sliced.state() == ("active",)


def test_the_defaults_stand_in_when_there_never_was_a_good_config(host):
    host.configure("[Slice workload\n")
    assert host.start().state() == ("degraded", "config-invalid")
    assert host.weight("workload.slice") == 500


def test_what_leaves_the_policy_while_the_daemon_is_down_is_restored(host):
    host.configure("[Slice backup]\nMemoryHigh=1G\n")
    host.start()
    host.stop(signal.SIGKILL)
    assert host.value("backup.slice", "memory.high") == str(1 << 30)

    host.configure("")
    assert "backup.slice" not in host.start().slices()
    assert host.value("backup.slice", "memory.high") == "max"
