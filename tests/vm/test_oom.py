"""The kernel's OOM killer on a host without swap."""

import pytest

from lab import docs, leaks, product
from lab.loads import ACCOMPLICE, CULPRIT, VICTIM, run_load, run_service, write_loads

RAISED = "grep -lx 987 /proc/[0-9]*/oom_score_adj"


@pytest.fixture
def guest(boot):
    product.enable(guest := boot())
    leaks.start_server(guest, "serve_anonymous 500")
    return guest


def score(guest, unit):
    return int(guest.run(f"cat /proc/$(systemctl show -P MainPID {unit})/oom_score_adj").stdout)


def test_the_leak_dies_and_the_larger_service_lives(guest):
    # The same value, from an administrator.
    run_service(guest, ACCOMPLICE, "sleep 1d", "OOMScoreAdjust=987")
    for load in "leak 200", "leak_by_forking 60":
        run_load(guest, CULPRIT, load, "User=nobody")
        guest.wait_for(f"! systemctl is-active {CULPRIT}", timeout=120)
        guest.run(f"systemctl is-active {VICTIM}")
    guest.wait_for(f"slicectl incidents | grep 'killed python3 in {CULPRIT}.* away from {VICTIM}'", timeout=60)
    guest.wait_for(f"(($({RAISED} | wc -l) == 1))", timeout=60)
    assert score(guest, ACCOMPLICE) == 987

    run_load(guest, CULPRIT, "leak 2 200", "User=nobody")
    guest.wait_for(f"(($({RAISED} | wc -l) == 2))", timeout=60)
    guest.run(f"systemctl kill --signal=STOP {CULPRIT}; systemctl stop sliced")
    assert (score(guest, CULPRIT), score(guest, VICTIM), score(guest, ACCOMPLICE)) == (0, 0, 987)
    guest.run(f"systemctl stop {CULPRIT}; systemctl start sliced")

    docs.follow(guest, docs.how_to("survive-a-leak")[1])
    kills = guest.run("grep oom_kill /proc/vmstat").stdout
    run_load(guest, CULPRIT, "leak 40")
    guest.wait_for(f"slicectl incidents | grep '{VICTIM} .* {CULPRIT}.* grew by .* sliced killed it'", timeout=120)
    assert guest.run(f"systemctl -q is-active {VICTIM} && grep oom_kill /proc/vmstat").stdout == kills


@pytest.mark.slow
def test_a_job_goes_before_a_service_that_warms_up(boot):
    product.enable(guest := boot())
    write_loads(guest)
    run_service(guest, CULPRIT, "--no-block python3 /run/loads.py hold 300", "Type=oneshot")
    leaks.start_server(guest, "load_and_serve 560")
    guest.wait_for(f"slicectl incidents | grep 'killed python3 in {CULPRIT}.* away from {VICTIM}'", timeout=60)


@pytest.mark.slow
def test_a_slow_leak_is_announced_and_then_dies(guest):
    run_load(guest, CULPRIT, "leak_within 1320")
    guest.wait_for("slicectl incidents | grep 'memory will run out'", timeout=1400)
    (warning,) = product.query(guest, "incidents")["Incidents"]
    guest.run(f"journalctl -u sliced -p warning | grep '{CULPRIT} has grown by'")
    guest.wait_for(f"slicectl incidents | grep 'killed python3 in {CULPRIT}'", timeout=600)
    kill = next(one for one in product.query(guest, "incidents")["Incidents"] if one["cause"] == "oom-kill")
    warned = warning["start"] + warning["duration-usec"]
    print(guest.run("slicectl incidents").stdout, warning["exhaustion"] - warned, kill["start"] - warned)
    assert warning["exhaustion"] - warned == pytest.approx(kill["start"] - warned, rel=0.25)
    guest.run(f"systemctl is-active {VICTIM}")
