"""The CPUs are shared by rank on a real kernel, with no config. The bounds only tell protection from none."""

from lab import product
from lab.loads import ACCOMPLICE, CULPRIT, VICTIM, run_service
from lab.users import spin


def await_weight(guest, unit, weight):
    product.await_cgroup_file(guest, f"system.slice/{unit}/cpu.weight", str(weight))


def share_of_victim(guest):
    count = f"grep -ohP 'usage_usec \\K.*' {product.CGROUP}/system.slice/{{{VICTIM},{CULPRIT}}}/cpu.stat"
    victim, culprit, victim_later, culprit_later = map(int, guest.run(f"{count}; sleep 3; {count}").stdout.split())
    return (victim_later - victim) / (victim_later - victim + culprit_later - culprit)


def own_weight(guest, unit):
    return guest.run(f"systemctl show -P CPUWeight {unit}").stdout.strip()


def test_a_job_yields_until_the_daemon_dies_and_real_time_tasks_go_on(host):
    run_service(host, ACCOMPLICE, "sleep 1d", "CPUSchedulingPolicy=fifo")
    spin(host, VICTIM, 4)
    spin(host, CULPRIT, 8, "Type=oneshot")
    await_weight(host, CULPRIT, 8)
    assert 0.75 < share_of_victim(host) < 0.98
    host.wait_for(
        f"slicectl status --full | grep '{VICTIM} waited for a CPU .* while {CULPRIT} .* sliced held it back'"
    )
    host.wait_for(f"slicectl top --batch | grep 'CPUs: holding {CULPRIT} back for'")
    assert "SCHED_FIFO" in host.run(f"chrt -p $(systemctl show -P MainPID {ACCOMPLICE})").stdout
    host.run("systemd-run -q --wait -p CPUSchedulingPolicy=fifo true; systemctl daemon-reload")
    await_weight(host, CULPRIT, 8)

    host.write("/etc/systemd/system/sliced.service.d/lab.conf", "[Service]\nRestart=no\n")
    host.run("systemctl daemon-reload; systemctl kill --signal=KILL sliced")
    host.wait_for("systemctl is-failed sliced", timeout=120)
    host.run(f"rm -r /etc/systemd/system/sliced.service.d; systemctl kill --signal=STOP {VICTIM} {CULPRIT}")
    assert own_weight(host, CULPRIT) == "[not set]"
    host.run("systemctl daemon-reload; systemctl start sliced")


def test_threads_do_not_outvote_a_service_and_protect_puts_it_first(host):
    spin(host, VICTIM, 2)
    spin(host, CULPRIT, 16)
    # On Debian 13 the quota of xfs_scrub has turned the controller on already, which leaves sliced nothing to do.
    await_weight(host, CULPRIT, 100)
    assert 0.35 < share_of_victim(host) < 0.65

    host.run(f"slicectl protect {VICTIM}")
    await_weight(host, VICTIM, 1200)
    host.run(f"systemctl set-property --runtime {VICTIM} CPUWeight=300")
    assert share_of_victim(host) < 0.85 and own_weight(host, VICTIM) == "300"

    host.run(f"systemctl kill --signal=STOP {VICTIM} {CULPRIT}")
    host.wait_for(f"systemctl show -P CPUWeight {CULPRIT} | grep 'not set'", timeout=60)


def test_a_nice_service_stays_behind_and_a_weight_in_the_kernel_stays(host):
    spin(host, VICTIM, 4)
    spin(host, CULPRIT, 4, "Nice=19")
    # Delegate= turns the cpu controller on, and sets no weight.
    write = f"ExecStartPre=sh -c 'echo 7 >{product.CGROUP}/system.slice/{ACCOMPLICE}/cpu.weight'"
    spin(host, ACCOMPLICE, 4, "Type=oneshot", "Delegate=cpu", write)
    await_weight(host, CULPRIT, 1)
    assert share_of_victim(host) > 0.9
    assert product.cgroup_file(host, f"system.slice/{ACCOMPLICE}/cpu.weight") == "7"
    assert own_weight(host, ACCOMPLICE) == "[not set]"
