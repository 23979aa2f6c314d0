"""A host in trouble: systemd, the root file system or a disk hangs. Run with -s to see the times."""

import json
from contextlib import contextmanager
from pathlib import Path

import pytest

from lab import CappedDisk, fio, product
from lab.product import CGROUP, await_cgroup_file, cgroup_file

READ_SECONDS, LIFT_SECONDS = 2, 5
CAP = "IOWriteBandwidthMax"
PERSISTENT = "/etc/sliced/persistent.conf"
MAIN_PID = "systemctl show --value -p MainPID sliced"


def start(host, command):
    """Returns the process ID. The output goes to /run, which never hangs."""
    return int(host.run(f"({command}) >>/run/stalls.log 2>&1 & echo $!").stdout)


def is_running(host, pid):
    return host.run(f"grep -E '^State:.[^Z]' /proc/{pid}/status", check=False).returncode == 0


def await_end(host, pid):
    host.wait_for(f"! grep -E '^State:.[^Z]' /proc/{pid}/status", timeout=120)


@contextmanager
def reads_answered(host, trouble):
    """The trouble has to start and end within the block."""
    daemon = host.run(MAIN_PID).stdout
    host.write("/run/reader.py", (Path(__file__).parent / "guest/reader.py").read_text())
    host.run("rm -f /run/reader.out")
    reader = start(host, "exec python3 -B /run/reader.py >/run/reader.out")
    try:
        host.wait_for("grep ready /run/reader.out")
        yield
    finally:
        host.run(f"kill {reader}", check=False)

    figures = json.loads(host.wait_for("grep reads /run/reader.out", timeout=150).stdout)
    print(f"\n{host.suite}, {trouble}: the slowest of {figures['reads']} reads took {figures['seconds']:.3f} s")
    assert figures["seconds"] < READ_SECONDS and not figures["errors"], figures
    assert host.run(MAIN_PID).stdout == daemon


@contextmanager
def frozen_root(host):
    host.run("fsfreeze --freeze /")
    try:
        yield
    finally:
        host.run("fsfreeze --unfreeze /")


@contextmanager
def hung(host, volume):
    """Someone's change of scheduler holds the queue's lock until the requests have drained, which takes minutes."""
    node = host.device(volume)
    sysfs = f"/sys/block/{node[5:]}"
    host.run(f"modprobe kyber-iosched; echo 2 >{sysfs}/queue/nomerges")
    fio.start(host, fio.Job("hog", node, depth=128))
    host.wait_for(f"(( $(cut -c-9 {sysfs}/inflight) > 100 ))")
    host.set_cap(volume, iops=1)
    try:
        writer = start(host, f"echo kyber >{sysfs}/queue/scheduler")
        host.run("sleep 1")
        yield
        assert is_running(host, writer), "the disk did not hang for long enough"
    finally:
        host.set_cap(volume, iops=1000)
        host.run("systemctl stop test-hog")


@pytest.fixture
def volume(host):
    volume = CappedDisk("hung")
    product.await_iocost(host, host.plug(volume))
    return volume


@pytest.mark.slow
def test_reads_are_answered_while_systemd_is_stuck_in_a_generator(host):
    generator = "/run/systemd/system-generators/stall"
    host.write(generator, "#!/bin/sh\nmkdir /run/stalled || exit 0\nsleep 60\n")
    try:
        with reads_answered(host, "a generator that takes 60 s"):
            reload = start(host, f"chmod +x {generator}; systemctl daemon-reload")
            host.wait_for("test -d /run/stalled")
            start(host, "slicectl set --runtime workload IOWeight=800")
            host.run("sleep 50", timeout=90)
            assert is_running(host, reload), "systemd was not stuck"
            await_end(host, reload)
    finally:
        host.run(f"rm -rf {generator} /run/stalled")
    await_cgroup_file(host, "workload.slice/io.weight", "default 800")


def test_reads_are_answered_while_the_root_file_system_is_frozen(host):
    with reads_answered(host, "a frozen root file system"), frozen_root(host):
        change = start(host, "slicectl set workload IOWeight=800")
        host.run("sleep 6")
        assert is_running(host, change), "the change was answered before it was stored"
    await_cgroup_file(host, "workload.slice/io.weight", "default 800")
    assert "IOWeight=800" in host.read(PERSISTENT)


@pytest.mark.slow
def test_reads_are_answered_while_a_disk_hangs(host, volume):
    node, model = host.device(volume), volume.true_model  # which follows the cap
    with reads_answered(host, "a hung disk"), hung(host, volume):
        start(host, f"busctl call {product.MANAGER} AcquireDisk st {node} 1000000")
        start(host, f"slicectl set-disk --runtime {node} CostModel='{model}'")
        start(host, "slicectl reload")
        host.run("sleep 12")
    host.wait_for(f'slicectl --json disks {node} | grep \'"ModelSource": "runtime"\' && slicectl status')
    number = product.device_number(host, node)
    await_cgroup_file(host, "io.cost.model", f"{number} ctrl=user .* rrandiops={volume.iops} .*")


@pytest.mark.parametrize(("verb", "last_words"), [("top --batch", "SLICE OR UNIT"), ("doctor", "Errors: ")])
def test_a_diagnosis_ends_while_a_disk_hangs(host, volume, verb, last_words):
    with hung(host, volume):
        # Through a pipe, which a helper that is stuck on the disk must not keep open.
        result = host.run(f"TIMEFORMAT=%R; time slicectl {verb} 2>&1 | cat", timeout=30)
    print(f"\n{host.suite}, a hung disk: {verb} took {result.stderr.strip()} s")
    assert last_words in result.stdout


@pytest.fixture
def capped(host):
    """backup.slice may write 200 kB a second to the root file system."""
    host.run(f"slicectl set backup {CAP}='/ 200K' CPUWeight=50")
    assert "wbps=200000" in cgroup_file(host, "backup.slice/io.max")
    yield
    host.run(f"echo $(mountpoint -d /) wbps=max >{CGROUP}/backup.slice/io.max || true")
    host.run("systemctl stop test-writer; rm -f /dump /etc/probe", timeout=120)


def time_reset(host, behind_another):
    """Returns the seconds from the start of slicectl until the kernel has no cap, or a little over 20."""
    if behind_another:
        earlier = start(host, "slicectl set workload IOWeight=800")
        host.run("sleep 2")
        assert is_running(host, earlier), "the earlier change was not stuck"
    script = f"""
        slicectl reset backup {CAP} >>/run/stalls.log 2>&1 &
        TIMEFORMAT=%R
        time while grep -qs wbps {CGROUP}/backup.slice/io.max && (( SECONDS <= 20 )); do sleep 0.05; done"""
    return float(host.run(script).stderr)


def assert_lifted(host, trouble, seconds, behind_another):
    print(f"\n{host.suite}, {trouble}{', behind another change' * behind_another}: the cap went after {seconds} s")
    assert seconds < LIFT_SECONDS
    host.wait_for(f"! grep {CAP} {PERSISTENT}", timeout=120)
    assert not host.run(f"cat {CGROUP}/backup.slice/io.max", check=False).stdout
    if behind_another:
        await_cgroup_file(host, "workload.slice/io.weight", "default 800")


def stalls_etc(host):
    """Flushing the capped file makes the journal wait for it, though only from some later commit on."""
    start(host, "sync /dump")
    host.run("sleep 3")
    probe = start(host, "date >/etc/probe; sync /etc/probe")
    host.run("sleep 3")
    return is_running(host, probe)


@pytest.mark.slow
@pytest.mark.parametrize("behind_another", [False, True], ids=["alone", "behind-another"])
def test_a_cap_is_lifted_while_it_stalls_the_file_system_of_etc(host, capped, behind_another):
    daemon = host.run(MAIN_PID).stdout
    host.run("systemd-run -q --unit=test-writer --slice=backup dd if=/dev/zero of=/dump bs=1M count=400; sleep 2")
    assert any(stalls_etc(host) for _ in range(10)), "the cap does not stall /etc"

    assert_lifted(host, "a cap that stalls ext4", time_reset(host, behind_another), behind_another)
    assert host.run(MAIN_PID).stdout == daemon


@pytest.mark.parametrize("behind_another", [False, True], ids=["alone", "behind-another"])
def test_a_cap_is_lifted_while_the_root_file_system_is_frozen(host, capped, behind_another):
    with frozen_root(host):
        seconds = time_reset(host, behind_another)
    assert_lifted(host, "a frozen root file system", seconds, behind_another)
