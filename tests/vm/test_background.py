"""slicectl run and ionice. The bounds only tell yielding from sharing; tests/bench has the figures."""

import re

import pytest

from lab import CappedDisk, product, yielding
from lab.product import CGROUP, await_cgroup_file, cgroup_file

WHERE = "sh -c 'cut -d: -f3 /proc/self/cgroup; ionice'"
AS_ALICE = "systemd-run -qP --collect --unit=test-caller --uid=alice"


def test_the_command_takes_the_place_of_slicectl(host):
    script = "echo $PPID $MARK $PWD $(cat) $*; exit 7"
    result = host.run(f"cd /etc; echo $$; echo in | MARK=kept slicectl run sh -c '{script}' sh --json -p; exit", False)
    shell, line = result.stdout.splitlines()
    assert (line, result.returncode, result.stderr) == (f"{shell} kept /etc in --json -p", 7, "")
    assert host.run("timeout -s INT --preserve-status 3 slicectl run sleep 60", check=False).returncode == 130
    assert host.run("slicectl run no-such-program", check=False).returncode == 127

    assert re.fullmatch(
        r"/background.slice/background-0-sh-\w+.scope\nidle\n", host.run(f"slicectl run {WHERE}").stdout
    )
    host.run("systemd-run -q --collect --unit=test-job slicectl run sleep 600")
    await_cgroup_file(host, "background.slice/io.weight", "default 5")
    await_cgroup_file(host, "background.slice/cpu.weight", "1")
    host.run("systemctl stop test-job")
    host.wait_for(f"test ! -e {CGROUP}/background.slice")


def test_a_command_that_follows_another_at_once_finds_its_slice(host):
    result = host.run("for i in $(seq 20); do slicectl run cut -d/ -f2 /proc/self/cgroup; done")
    assert (result.stdout.split(), result.stderr) == (["background.slice"] * 20, "")
    host.wait_for(f"test ! -e {CGROUP}/background.slice")


@pytest.mark.slow
def test_a_command_runs_during_a_shutdown_and_does_not_cancel_it(host):
    last_words = "/bin/sh -c 'slicectl run ionice >/var/tmp/last-words 2>&1'"
    host.run(f'systemd-run -q --unit=test-job -p After=dbus.service -p ExecStop="{last_words}" sleep 600')
    host.reboot()
    assert re.search(r"lowest priority.*destructive.*\nidle\n$", host.run("cat /var/tmp/last-words").stdout)


@pytest.mark.slow
def test_a_command_that_ends_while_its_slice_gets_values_leaves_no_cgroup(host):
    start = host.run("date +%s").stdout.strip()
    for milliseconds in range(0, 200, 10):
        host.run(f"slicectl run sleep {milliseconds / 1000}; sleep 1")
        host.wait_for(f"test ! -e {CGROUP}/background.slice")
    assert "not enabled" not in host.run(f"journalctl -u sliced --since=@{start}").stdout


def test_a_cap_is_there_before_the_command_starts(host):
    node = host.plug(CappedDisk("volume"))
    number, directory = product.device_number(host, node), host.mount(node)
    show = f"sh -c 'cd {CGROUP}$(cut -d: -f3 /proc/self/cgroup); cat io.max memory.max'"
    command = f"slicectl run -p IOWriteBandwidthMax='{directory} 5M' -p MemoryMax=64M {show}"

    for user in None, "alice":
        assert host.run(command, user=user).stdout == f"{number} rbps=max wbps=5000000 riops=max wiops=max\n67108864\n"
    for setting in "IOWeight=500", "MemoryLow=100M", f"IOWriteBandwidthMax='{directory} 10K'":
        refused = host.run(f"slicectl run -p {setting} echo ran", check=False, user="alice")
        assert (refused.returncode, refused.stdout) == (1, "") and "only root" in refused.stderr


def test_a_user_gets_out_of_no_limit(host):
    moved = host.run(f"{AS_ALICE} --slice=user-1000 slicectl run {WHERE}")
    assert re.fullmatch(r"/user.slice/user-1000.slice/background-1000-sh-\w+.scope\nidle\n", moved.stdout)

    for limit in "MemoryMax=200M", "IPAddressDeny=any", "TasksMax=20":
        stayed = host.run(f"{AS_ALICE} -p {limit} slicectl run {WHERE}")
        assert (stayed.stdout, stayed.stderr) == ("/system.slice/test-caller.service\nidle\n", "")
    refused = host.run(f"{AS_ALICE} -p MemoryMax=200M slicectl run -p CPUQuota=50% true", check=False)
    assert refused.returncode == 1 and "test-caller.service has MemoryMax=" in refused.stderr

    assert "only root" in host.run(f"{AS_ALICE} slicectl run -p IOWeight=50 true", check=False).stderr
    host.run("slicectl set --runtime --force test-caller.service MemoryHigh=200M")
    assert host.run(f"{AS_ALICE} slicectl run {WHERE}").stdout.startswith("/system.slice/test-caller.service\n")

    # Nor does it outlive its service.
    host.run("systemd-run -q --collect --unit=test-job --uid=alice sh -c 'slicectl run slicectl run sleep 601; true'")
    host.wait_for("pgrep -xf 'sleep 601'")
    host.run("systemctl stop test-job")
    host.wait_for("! pgrep -xf 'sleep 601'")


@pytest.mark.slow
def test_a_login_can_leave_a_command_running(host):
    """Through SSH and PAM, so that there is a real session."""
    host.run(
        "mkdir -p .ssh; ssh-keygen -qN '' -f .ssh/id_ed25519 -t ed25519 <<<y; cp .ssh/*.pub .ssh/authorized_keys",
        user="alice",
    )
    login = "ssh -o StrictHostKeyChecking=no localhost"
    assert "/user.slice/user-1000.slice/background-" in host.run(f'{login} "slicectl run {WHERE}"', user="alice").stdout

    host.run(f"{login} 'nohup slicectl run sleep 602 >/dev/null 2>&1 &'", user="alice")
    host.wait_for("! loginctl list-sessions | grep alice")
    host.run("kill $(pgrep -xf 'sleep 602')")

    host.run(f"{login} 'slicectl run sleep 603; true' >/dev/null 2>&1 &", user="alice")
    host.wait_for("pgrep -xf 'sleep 603'")
    host.run("loginctl terminate-session $(loginctl list-sessions | awk '/alice/ && !/manager/ { print $1 }')")
    host.wait_for("! pgrep -xf 'sleep 603'")


def test_a_command_runs_without_the_daemon(host):
    host.run("systemctl stop sliced")
    assert host.run(f"slicectl run {WHERE}").stdout.startswith("/background.slice/")
    result = host.run(f"slicectl run {WHERE}", user="alice")
    assert result.stdout.endswith("\nidle\n") and "sliced is not running" in result.stderr


@pytest.mark.parametrize(
    "launcher",
    [pytest.param(name, marks=() if name == "ionice -c3" else pytest.mark.slow) for name in yielding.LAUNCHERS],
)
def test_a_job_yields_under_a_fixed_model(host, launcher):
    volume = CappedDisk("volume", iops=500)
    node = host.plug(volume)
    product.configure(host, product.true_section(volume))
    assert yielding.normal_iops_beside(host, launcher, node, seconds=5) > 0.75 * volume.iops


def test_the_idle_policy_for_the_cpu_brings_the_idle_class(host):
    host.run("systemd-run -q --collect --unit=test-idle -p CPUSchedulingPolicy=idle sleep 600")
    await_cgroup_file(host, "system.slice/test-idle.service/io.weight", "[0-9]+:[0-9]+ 1")


@pytest.mark.slow
def test_only_a_running_daemon_keeps_a_unit_yielding(host):
    host.run("systemd-run -q --collect --unit=test-idle -p IOSchedulingClass=idle sleep 600")
    weight = "system.slice/test-idle.service/io.weight"
    await_cgroup_file(host, weight, "[0-9]+:[0-9]+ 1")
    host.run("systemctl stop sliced")
    assert cgroup_file(host, weight) == "default 100"
