"""slicectl run and ionice. The bounds only tell yielding from sharing; tests/bench has the figures."""

import re

import pytest

from lab import CappedDisk, product, yielding
from lab.product import CGROUP, await_cgroup_file, cgroup_file

WHERE = "sh -c 'cut -d: -f3 /proc/self/cgroup; ionice'"
# It is no shell, so what it starts is not its service's own command.
DAEMON = "python3 -c 'import subprocess, sys; sys.exit(subprocess.call(sys.argv[1:]))'"
SERVICE = "systemd-run -q --collect --unit=test-job"
JOB = "system.slice/test-job.service"
SPIN = "sh -c 'for n in 1 2 3 4; do while :; do :; done & done; wait'"


def as_alice(host, options, command, check=True):
    return host.run(
        f"systemd-run -qP --wait --collect --unit=test-caller --uid=alice {options} {DAEMON} {command}", check
    )


def run_and_read_log(host, options, command):
    """The command lasts until the journal has surely seen who it is."""
    start = host.run("date +%s.%6N").stdout.strip()
    script = 'sh -c "cut -d: -f3 /proc/self/cgroup; sleep 1; echo repo is locked >&2; sleep 1; exit 3"'
    assert host.run(f"{SERVICE} --wait {options} {command.format(script)}", check=False).returncode != 0
    log = f"journalctl -o cat --since=@{start} _SYSTEMD_UNIT=test-job.service"
    return host.wait_for(f"{log} | grep -B1 'repo is locked'").stdout.split()[0]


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
    host.run(f"{SERVICE} {DAEMON} slicectl run sleep 600")
    await_cgroup_file(host, "background.slice/io.weight", "default 5")
    await_cgroup_file(host, "background.slice/cpu.weight", "1")
    host.run("systemctl stop test-job")
    host.wait_for(f"test ! -e {CGROUP}/background.slice")


def test_a_command_that_follows_another_at_once_finds_its_slice(host):
    result = host.run("for i in $(seq 20); do slicectl run cut -d/ -f2 /proc/self/cgroup; done")
    assert (result.stdout.split(), result.stderr) == (["background.slice"] * 20, "")
    host.wait_for(f"test ! -e {CGROUP}/background.slice")


@pytest.mark.slow
def test_a_command_runs_during_a_shutdown_and_does_not_cancel_it(boot):
    # A guest of its own, since a reboot moves sshd, and other tests need it in system.slice.
    product.enable(host := boot())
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
    moved = as_alice(host, "--slice=user-1000", f"slicectl run {WHERE}")
    assert re.fullmatch(r"/user.slice/user-1000.slice/background-1000-sh-\w+.scope\nidle\n", moved.stdout)

    limits = ["MemoryMax=200M", "IPAddressDeny=any", "TasksMax=20"]
    if host.suite != "bookworm":
        limits += ["MemoryZSwapMax=1M", "MemoryZSwapWriteback=no", "NFTSet=cgroup:inet:filter:jobs"]
    for limit in limits:
        stayed = as_alice(host, f"-p {limit}", f"slicectl run {WHERE}")
        # The idle class would make the daemon yield too.
        assert stayed.stdout.startswith("/system.slice/test-caller.service\n") and "idle" not in stayed.stdout
        assert f"test-caller.service has {limit.split('=')[0]}=" in stayed.stderr
    refused = as_alice(host, "-p MemoryMax=200M", "slicectl run -p CPUQuota=50% true", check=False)
    assert refused.returncode == 1 and "test-caller.service has MemoryMax=" in refused.stderr

    assert "only root" in as_alice(host, "", "slicectl run -p IOWeight=50 true", check=False).stderr
    host.run("slicectl set --runtime --force test-caller.service MemoryHigh=200M")
    assert as_alice(host, "", f"slicectl run {WHERE}").stdout.startswith("/system.slice/test-caller.service\n")

    # Nor does it outlive its service.
    host.run(f"{SERVICE} --uid=alice {DAEMON} slicectl run slicectl run sleep 601")
    host.wait_for("pgrep -xf 'sleep 601'")
    host.run("systemctl stop test-job")
    host.wait_for("! pgrep -xf 'sleep 601'")


def test_a_services_own_command_stays_in_it(host):
    for options, command in [
        ("", "slicectl run {}"),
        ("--uid=alice", "slicectl run {}"),
        ("", "flock /run/lock/test sh -c 'slicectl run {}; exit'"),
        ("-p Type=oneshot", f"{DAEMON} slicectl run {{}}"),
    ]:
        assert run_and_read_log(host, options, command) == f"/{JOB}"


def test_a_command_that_has_to_leave_its_service_keeps_its_log(host):
    assert run_and_read_log(host, "", f"{DAEMON} slicectl run {{}}").startswith("/background.slice/")
    limited = run_and_read_log(host, "--slice=machine", "slicectl run -p MemoryMax=64M {}")
    assert limited.startswith("/machine.slice/background-0-test-job.service-")

    # What the command leaves running does not hold up the stop.
    host.run(f"{SERVICE} -p TimeoutStopSec=infinity slicectl run -p MemoryMax=64M sh -c 'sleep 604 & wait'")
    host.wait_for("pgrep -xf 'sleep 604'")
    host.run("systemctl stop test-job")
    host.wait_for("! pgrep -xf 'sleep 604'")


def test_a_service_yields_only_while_its_own_command_runs(host):
    host.run(f"{SERVICE} -p CPUQuota=900% sh -c 'slicectl run sleep 605; sleep 606'")
    await_cgroup_file(host, f"{JOB}/cpu.weight", "1")
    assert "sleep 605" in host.run("systemd-cgls -u test-job.service").stdout
    host.run("systemctl daemon-reload")
    await_cgroup_file(host, f"{JOB}/cpu.weight", "1")
    host.run("kill $(pgrep -xf 'sleep 605')")
    await_cgroup_file(host, f"{JOB}/cpu.weight", "100")


def test_a_daemon_does_not_yield_for_its_preparation(host):
    prepare = "-p ExecStartPre='/usr/bin/slicectl run cp /proc/self/cgroup /run/test-cgroup'"
    host.run(f"{SERVICE} {prepare} sleep 600")
    assert "/background.slice/" in host.run("cat /run/test-cgroup; rm /run/test-cgroup").stdout
    asked = as_alice(
        host,
        "",
        "busctl call org.sliced.Sliced1 /org/sliced/Sliced1 org.sliced.Sliced1.Manager YieldInPlace",
        check=False,
    )
    assert "no service's own command" in asked.stderr


@pytest.mark.parametrize("options", ["", "-p CPUQuota=900%"])
def test_a_services_own_command_yields_the_cpus(host, options):
    """A quota turns the cpu controller on, which otherwise depends on what else runs."""
    host.write("/run/spin.sh", SPIN)
    host.run(f"{SERVICE} {options} sh -c 'slicectl run sh /run/spin.sh; true'")
    host.wait_for("[[ $(ps -eo cls | grep -c IDL) -ge 5 ]]")
    host.run("systemd-run -q --collect --unit=test-normal sh /run/spin.sh")
    usage = f"awk '/usage_usec/ {{ print $2 }}' {CGROUP}/system.slice/test-{{job,normal}}.service/cpu.stat"
    job, normal, job_later, normal_later = map(int, host.run(f"sleep 1; {usage}; sleep 4; {usage}").stdout.split())
    print(job_later - job, normal_later - normal)
    assert normal_later - normal > 5 * (job_later - job)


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
    [
        pytest.param(name, marks=() if name in ("ionice -c3", "slicectl run") else pytest.mark.slow)
        for name in yielding.LAUNCHERS
    ],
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
