"""Freezes and OnPressure=, with the real freezer and the real systemd."""

import time

import pytest

from lab import docs, product
from lab.loads import CULPRIT, VICTIM, run_load, run_service

EVENTS = f"/sys/fs/cgroup/system.slice/{CULPRIT}/cgroup.events"
SPIN = "sh -c 'for n in $(seq 16); do while :; do :; done & done; wait'"


def await_frozen(guest, frozen=True, timeout=60):
    # Polling from outside would make the lab's agent a user of the CPUs too.
    guest.run(f"until grep -qx 'frozen {frozen:d}' {EVENTS}; do sleep 0.5; done", timeout=timeout)


def freeze(guest):
    """It ends on SIGTERM, but only if it gets to run."""
    guest.write("/run/polite.sh", "trap exit TERM; sleep 9999 & wait\n")
    guest.run(f"systemctl -q is-active {CULPRIT} || systemd-run --unit={CULPRIT} sh /run/polite.sh")
    guest.run(f"slicectl freeze {CULPRIT} --for=1h")
    await_frozen(guest)


def test_a_freeze_always_ends(host):
    for end in (
        f"slicectl thaw {CULPRIT}",
        f"systemctl thaw {CULPRIT}; echo 0 >{EVENTS.replace('events', 'freeze')}",
        f"slicectl freeze {CULPRIT} --for=1s",
        "systemctl restart sliced",
        "slicectl release && slicectl reload",
        f"systemctl restart {CULPRIT}",
        "systemctl kill --signal=KILL sliced",
    ):
        freeze(host)
        host.run(end)
        await_frozen(host, False)
    host.wait_for("slicectl status")

    freeze(host)
    host.run(f"systemctl stop {CULPRIT}")
    assert "timed out" not in host.run(f"journalctl -u {CULPRIT}").stdout


def test_what_keeps_the_host_reachable_and_the_callers_shell_are_refused(host):
    for target in "ssh.service", "dbus.service", "systemd-journald.service", "sliced.service", "user.slice":
        assert "does not freeze" in host.run(f"slicectl freeze {target} --for=1min", check=False).stderr
    own = f"systemd-run -qP --collect --unit={CULPRIT} slicectl freeze {CULPRIT} --for=1min"
    assert "calling from within" in host.run(own, check=False).stderr


def test_no_timer_of_systemd_kills_a_frozen_unit(host):
    for options in "-p Type=oneshot -p TimeoutStartSec=1h", "-p RuntimeMaxSec=1h":
        host.run(f"systemd-run -q --no-block --collect --unit={CULPRIT} --slice=timed {options} sleep 999")
        host.wait_for(f"grep . /sys/fs/cgroup/timed.slice/{CULPRIT}/cgroup.procs")
        for target in CULPRIT, "timed.slice":
            assert "Sec=1h could run out" in host.run(f"slicectl freeze {target} --for=2h", check=False).stderr
        host.run(f"slicectl freeze {CULPRIT} --for=10min && systemctl stop {CULPRIT}")

    host.run(f"systemd-run -q --collect --unit={CULPRIT} --slice=timed sleep 999")
    host.run("slicectl freeze timed.slice --for=10min")
    host.run("systemd-run -q --collect --slice=timed -p Type=oneshot -p TimeoutStartSec=30 true")
    host.run("systemctl stop timed.slice")


def test_a_frozen_unit_does_not_delay_a_shutdown(boot):
    product.enable(guest := boot())
    freeze(guest)
    started = time.monotonic()
    guest.run("systemctl poweroff &")
    guest.await_power_off()
    # systemd would wait for 90 seconds before it kills the unit.
    assert time.monotonic() - started < 60


def start_hog(guest, action):
    guest.run(f"slicectl set --runtime --force {CULPRIT} OnPressure={action}")
    run_load(guest, VICTIM, "work 30")
    run_service(guest, CULPRIT, SPIN, "CPUWeight=5000")


def test_a_culprit_is_paused_and_gets_turns(host):
    start_hog(host, "freeze")
    for frozen in True, False, True:
        await_frozen(host, frozen, 120)
    host.wait_for(f"slicectl incidents --since=-5s {VICTIM} | grep 'sliced paused it, with regular turns'", timeout=120)


@pytest.mark.slow
def test_one_that_holds_the_victims_lock_is_thawed(host):
    run_load(host, VICTIM, "need_lock /run/lock/shared")
    run_load(host, CULPRIT, "hold_lock /run/lock/shared", "CPUWeight=5000")
    host.run(f"slicectl set --runtime {CULPRIT} OnPressure=freeze", timeout=120)
    host.wait_for(f"journalctl -u sliced | grep 'Thawed {CULPRIT}, as {VICTIM} stood still'", timeout=240)
    await_frozen(host, False)


@pytest.mark.slow
def test_a_culprit_is_killed_after_a_signal(host):
    run_service(host, "test-hook.service", "dbus-monitor --system member=KillImminent", "StandardOutput=file:/run/hook")
    start_hog(host, "kill")
    host.wait_for(f"grep -F {CULPRIT} /run/hook", timeout=180)
    host.wait_for(f"! systemctl is-active {CULPRIT}", timeout=60)
    host.wait_for(f"slicectl incidents --since=-1min {VICTIM} | grep 'sliced killed it'")


@pytest.mark.slow
def test_the_how_to(host):
    *_, pause, resume, on_pressure = docs.how_to("cap-a-backup")
    run_service(host, "backup.service", "sleep 999")
    try:
        assert "backup.service is frozen" in docs.follow(host, pause)
        assert "is frozen" not in docs.follow(host, resume)
        docs.follow(host, on_pressure)
        assert product.setting(host, "backup.service", "OnPressure")["state"] == "enforced"
    finally:
        host.run("systemctl stop backup")
