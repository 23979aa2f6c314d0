"""Figures 14 to 19, and a real database: what services get beside a noisy neighbour."""

import re
from dataclasses import replace
from statistics import median

from lab import fio, product, writes

from .. import tools
from .controls import Bench, settling
from .sharing import DEFAULTS, SECONDS, Figures

SERVICE = "python3 /root/service.py"
PGBENCH = "runuser -u postgres -- pgbench"
LOGIN = "ssh -o StrictHostKeyChecking=no -o LogLevel=error localhost"
OTHER_DISK = "/mnt/other"


def prepare(bench: Bench) -> None:
    guest, directory = bench.guest, bench.directory
    guest.write("/root/service.py", (tools.HERE / "guest/service.py").read_text())
    script = f"""set -e; cd {directory}
        dd if=/dev/zero of=pages bs=1M count=400 oflag=direct
        fallocate -l 1200M swap; chmod 600 swap; mkswap swap
        mkdir profile; for n in {{1..30}}; do echo : >profile/$n; done
        ssh-keygen -qt ed25519 -N '' -f ~/.ssh/id_ed25519; cp ~/.ssh/id_ed25519.pub ~/.ssh/authorized_keys
        install -do postgres database; slicectl assign --runtime postgresql@.service workload
        pg_createcluster -d {directory}/database $(ls /etc/postgresql) bench --port 5433
        pg_ctlcluster $(ls /etc/postgresql) bench start; {PGBENCH} -qi -p 5433 -s 2
        pg_ctlcluster $(ls /etc/postgresql) bench stop; sync"""
    guest.run(script, timeout=900)
    # A cached file's writeback stays charged to the cgroup that first wrote it, and that was not the database's.
    guest.run("echo 3 >/proc/sys/vm/drop_caches")
    bench.twin = guest.plug(replace(bench.disk, serial="other"))
    guest.mount(bench.twin, OTHER_DISK, "xfs")


def _in_slice(slice: str, command: str) -> str:
    return f"systemd-run -qP --collect --slice={slice} {command}"


def _beside_leak(bench: Bench, service: str, leak: str, seconds: int) -> float:
    device = product.device_number(bench.guest, bench.node)
    script = f"""swapon {bench.directory}/swap; rm -f /run/warm
        systemd-run -q --collect --unit=test-rescue --slice=-.slice {SERVICE} rescue {device} {seconds + 2}
        {_in_slice("workload.slice", f"{SERVICE} {service}")} &
        until [[ -e /run/warm ]]; do sleep 0.2; done
        systemd-run -q --collect --unit=test-leak {SERVICE} {leak}
        wait; systemctl kill -s KILL test-leak; slicectl release >&2; systemctl stop 'test-*.service'; swapoff -a"""
    bench.needs_reset = True
    return float(bench.guest.run(script, timeout=400).stdout)


def leak(bench: Bench, control: str) -> Figures:
    for name, protection in ("protected", "75%"), ("partly protected", "35%"):
        bench.control(control, DEFAULTS, f"[Slice workload]\nMemoryLow={protection}\n", merging=True)
        yield name, _beside_leak(bench, f"serve {bench.directory}/pages 30", "leak 1100", 30)


def ramp(bench: Bench, control: str) -> Figures:
    bench.control(control, DEFAULTS, merging=True)
    yield "ramp", _beside_leak(bench, f"ramp {bench.directory}/pages", "thrash 800 16", 80)


def tenants(bench: Bench, control: str) -> Figures:
    quiet = [f"tenant{n}" for n in range(3)]
    bench.control(control, dict.fromkeys([*quiet, "noisy"], 100), merging=True)
    commands = [_in_slice(f"{name}.slice", f"{SERVICE} commit {bench.directory}/{name} 8 10 15") for name in quiet]
    commands.append(_in_slice("noisy.slice", f"{SERVICE} commit {bench.directory}/noisy 16384 4 15 >/dev/null"))
    misses = bench.guest.run(f"{' & '.join(commands)} & wait; rm {bench.directory}/noisy", timeout=300).stdout.split()
    yield "misses", sum(int(misses[n]) for n in range(len(quiet)))


def _login_seconds(bench: Bench) -> float:
    """The login reads 30 small files from the disk. The rest of what it needs is cached."""
    profile = f"{bench.directory}/profile/*"
    forget = f"python3 -c 'import os, sys; [os.posix_fadvise(os.open(f, 0), 0, 0, 4) for f in sys.argv[1:]]' {profile}"
    script = f"{forget}; TIMEFORMAT=%R; time {LOGIN} 'cat {profile}'"
    return median(float(bench.guest.run(script, timeout=120).stderr.split()[-1]) for _ in range(3))


def system_jobs(bench: Bench, control: str) -> Figures:
    weights = DEFAULTS | {"hostcritical": 100}
    bench.control(control, weights)
    jobs = [fio.Job(name, bench.node, f"{name}.slice", depth=64 if name == "workload" else 2) for name in weights]
    rates = bench.contend(jobs, SECONDS, settling(control))
    least = min(rate / weight for rate, weight in zip(rates, weights.values(), strict=True))
    yield "shares", 100 * least * sum(weights.values()) / sum(rates)

    bench.control(control, DEFAULTS | {"user": 50})
    idle = _login_seconds(bench)
    fio.start(bench.guest, fio.hog(bench.node, "workload.slice"))
    bench.guest.run(f"sleep {settling(control)}")
    loaded = _login_seconds(bench)
    bench.stop_jobs()
    yield "login", loaded / idle


def _transactions(bench: Bench, options: str) -> float:
    report = bench.guest.run(_in_slice("workload.slice", f"{PGBENCH} -p 5433 -c 2 {options}"), timeout=300).stdout
    return float(re.search(r"tps = ([\d.]+)", report)[1])


def _transactions_beside_backup(bench: Bench, directory: str) -> float:
    """At first the backup fills the page cache, which takes a whole CPU on either disk."""
    writes.start_writer(bench.guest, "system.slice", f"{directory}/backup")
    _transactions(bench, "--no-vacuum -T 10")
    rate = _transactions(bench, "--no-vacuum -T 15")
    writes.stop_writer(bench.guest, f"{directory}/backup")
    return rate


def database(bench: Bench, control: str) -> Figures:
    cluster = "pg_ctlcluster $(ls /etc/postgresql) bench"
    bench.control(control, DEFAULTS, merging=True)
    bench.guest.run(f"{cluster} start", timeout=180)
    _transactions(bench, "-T 3")
    # The backup on another disk takes as much of the emulated CPUs, which pgbench alone nearly fills.
    apart = _transactions_beside_backup(bench, OTHER_DISK)
    yield "pgbench", 100 * _transactions_beside_backup(bench, bench.directory) / apart
    bench.guest.run(f"{cluster} stop", timeout=180)
