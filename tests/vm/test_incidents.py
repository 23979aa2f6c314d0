"""Incidents on a real kernel. The benchmark "incidents" plays all scenes."""

import re
import shlex

import pytest

from lab import CappedDisk, docs, fio, leaks, product, staged, users
from lab.loads import CULPRIT, VICTIM, run_load, run_service
from lab.users import Volume

SCENES = {scene.name: scene for scene in staged.INCIDENTS}


def incidents(guest, options=""):
    return product.query(guest, f"incidents {options}")["Incidents"]


def test_a_flood_is_on_record_the_morning_after(boot):
    report, since, narrow, look, journal = docs.how_to("find-out-what-happened")
    guest = boot()
    product.enable(guest)
    volume = Volume(guest.plug(CappedDisk("data")))
    users.start_victim(guest, "reader", volume)
    users.start_flood(guest, "random", volume)
    guest.wait_for(f"slicectl status --full | grep 'still going on: {VICTIM} .* sliced held it back'", timeout=90)
    assert f'victim="{VICTIM}",culprit="{CULPRIT}"' in guest.run("slicectl metrics").stdout
    guest.wait_for(f"slicectl report | grep '^Since .*: {CULPRIT}'")
    users.stop_flood(guest, volume)
    users.stop_victim(guest)
    guest.wait_for("journalctl -u sliced | grep 'Incident 1 has ended'", timeout=60)
    assert re.search(r"has begun.*has ended", docs.follow(guest, journal), re.DOTALL)
    for unit in VICTIM, CULPRIT:
        assert re.search(
            r"Incident 1 has begun.*Incident 1 has ended", guest.run(f"journalctl -u {unit}").stdout, re.DOTALL
        )

    before = incidents(guest, VICTIM)
    guest.reboot()
    assert incidents(guest, VICTIM)[0] == before[0]
    expected = {"resource": "io", "disk": volume.node[5:], "culprit": CULPRIT, "process": "fio", "action": "held"}
    assert {key: before[0][key] for key in expected} == expected
    for block in report, since, narrow, look:
        assert f"{VICTIM} waited for" in " ".join(docs.follow(guest, block).split())
    assert "100% |" in docs.follow(guest, look)
    shown = guest.run("slicectl --json incidents; slicectl incidents", user="alice").stdout
    assert CULPRIT in shown and "fio" not in shown


# As cron or sshd does, a large and idle process of root's starts the work. It gives its children their user.
LAUNCHER = """import subprocess, sys
ballast = b"x" * (40 << 20)
subprocess.run(["sh", "-c", sys.argv[1]], user="alice")
"""
READ = "if={node} of=/dev/null iflag=direct status=none"
WORK = {
    "one reader": ("disk-time", "fio", "{fio}"),
    "short-lived readers": (
        "disk-time",
        "dd",
        f"for n in $(seq 8); do while :; do dd {READ} bs=1M count=1; done & done; wait",
    ),
    "short-lived computers": (
        "cpu-time",
        "expr",
        "for n in $(seq 16); do while :; do expr 1 >/dev/null; done & done; wait",
    ),
    "a leak": ("memory-growth", "awk", "awk 'BEGIN {{ s = sprintf(\"%4000s\", 1); for (;;) a[++n] = s n }}'"),
}


@pytest.mark.parametrize(
    "work", [pytest.param(name, marks=[] if "short" in name else pytest.mark.slow) for name in WORK]
)
def test_the_process_that_does_the_work_is_named_with_its_user(host, work):
    cause, process, script = WORK[work]
    known, node, properties = len(incidents(host)), "", []
    if cause == "disk-time":
        node = host.plug(CappedDisk("data", bps=10 << 20))
        host.run(f"chmod o+r {node}")
        users.start_victim(host, "reader", Volume(node))
    elif cause == "cpu-time":
        run_load(host, VICTIM, "work 30")
        properties = ["CPUWeight=5000"]
    else:
        leaks.add_swap(host, "disk", leaks.start_service(host, 400))
    host.write("/run/launcher.py", LAUNCHER)
    script = script.format(node=node, fio=shlex.join(fio.command(fio.hog(node), 600)))
    run_service(host, CULPRIT, f"python3 /run/launcher.py {shlex.quote(script.replace('$', '$$'))}", *properties)

    host.wait_for(
        f"slicectl incidents | tail -n+{known + 1} | grep -F '{VICTIM}' | grep -F '{CULPRIT} ({process}, user alice)'",
        timeout=120,
    )
    assert any((incident["cause"], incident["user"]) == (cause, "alice") for incident in incidents(host)[known:])


def test_a_kill_is_recorded_although_its_unit_is_gone(host):
    run_load(host, VICTIM, "leak 40", "MemoryMax=60M", "MemorySwapMax=0")
    host.wait_for(
        f"slicectl incidents | grep 'killed python3 in {VICTIM}, at the memory limit of {VICTIM}'", timeout=90
    )
    host.wait_for(f"journalctl -u {VICTIM} | grep 'Incident [0-9]*.*: The kernel killed python3'")
    assert re.search(
        r'^sliced_oom_kills_total\{killer="kernel"\} [1-9]', host.run("slicectl metrics").stdout, re.MULTILINE
    )


KILL = "systemd-run -q --collect --wait --unit=test-{} -p MemoryMax=8M -p MemorySwapMax=0 tail /dev/zero"


def test_every_kill_around_a_restart_is_recorded_once(host):
    def await_kill(name):
        host.wait_for(f"slicectl incidents test-{name} | grep 'killed tail'")

    before, during, after, crash, last = names = "before", "during", "after", "crash", "last"
    host.run(f"{KILL.format(before)}; systemctl stop sliced; {KILL.format(during)}; systemctl start sliced")
    host.run(KILL.format(after), check=False)
    await_kill(after)
    host.wait_for(f"grep -q test-{after} /var/lib/sliced/incidents")
    host.run(f"systemctl kill --signal=KILL sliced; {KILL.format(crash)}; systemctl start sliced")
    await_kill(crash)
    host.run("systemctl reset-failed; systemctl restart sliced")
    host.run(KILL.format(last), check=False)
    await_kill(last)
    for name in names:
        assert [(found["kills"], found["user"]) for found in incidents(host, f"test-{name}")] == [(1, "root")], name

    host.run("systemctl stop sliced; rm -f {/run,/var/lib}/sliced/incidents*; systemctl start sliced")
    host.run(KILL.format(last), check=False)
    await_kill(last)
    assert [(found["victim"], found["kills"]) for found in incidents(host) if "kills" in found] == [
        (f"test-{last}.service", 1)
    ]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["a RAID check", "thrashing at a limit", "a container"])
def test_other_causes(boot, name):
    product.enable(guest := boot())
    found = staged.play(guest, SCENES[name])
    assert any(map(SCENES[name].is_told_by, found)), found
