"""Faults. After each, the kernel has to match the policy, and a release has to restore the host."""

import shlex
from contextlib import contextmanager
from pathlib import Path

import pytest

from bench import tools
from lab import CappedDisk, Guest, product
from lab.product import CGROUP, SNAPSHOT, cgroup_file

pytestmark = pytest.mark.slow

RESTART_AT_ONCE = "[Unit]\nStartLimitIntervalSec=0\n[Service]\nRestartSec=0\n"
MAIN_PID = "systemctl show --value -p MainPID sliced"
DESCRIPTORS = f"ls /proc/$({MAIN_PID})/fd | wc -l"
VOLUME = CappedDisk("volume")


class Scene:
    """A guest of its own, since a fault may do it lasting harm. It is booted again after a test that has failed."""

    def __init__(self, guest, build_dir):
        self.guest = guest
        self.sound = True
        guest.install(build_dir)
        guest.write("/etc/systemd/system/sliced.service.d/lab.conf", RESTART_AT_ONCE)
        guest.run("systemctl daemon-reload")
        self.untouched = guest.run(SNAPSHOT).stdout
        product.enable(guest)
        guest.run("slicectl set kept IOWeight=33; sync")

    @contextmanager
    def fault(self):
        guest = self.guest
        if not self.sound:
            guest.cut_power()
        self.sound = False
        yield guest

        guest.wait_for("slicectl status && slicectl plan | grep -x 'Nothing would change.'", timeout=120)
        assert cgroup_file(guest, "kept.slice/io.weight") == "default 33"
        guest.run("slicectl release")
        guest.wait_for(f"({SNAPSHOT}) | diff <(echo -n {shlex.quote(self.untouched)}) -")
        guest.run("slicectl reload")
        self.sound = True


@pytest.fixture(scope="module")
def scene(suite, build_dir):
    with Guest(suite, disks=[VOLUME]) as guest:
        yield Scene(guest, build_dir)


@pytest.fixture
def guest(scene):
    """As a fixture, it has its journal shown when a test fails."""
    return scene.guest


def run_script(guest, name, arguments=""):
    text = (Path(__file__).parent / f"guest/{name}.py").read_text()
    guest.run(f"python3 - {arguments}", input=text, timeout=600)


@contextmanager
def no_growth(guest):
    def memory():
        return tools.status_field(guest, "sliced", "RssAnon")

    daemon, descriptors, before = guest.run(MAIN_PID).stdout, int(guest.run(DESCRIPTORS).stdout), memory()
    yield
    guest.wait_for(f"(( $({DESCRIPTORS}) <= {descriptors} ))")
    assert guest.run(MAIN_PID).stdout == daemon
    assert memory() - before <= 128, "KiB of private memory"


@contextmanager
def own_file_system(guest, directory):
    """/run has one already."""
    if directory == "/run":
        yield
        return
    mount = f"cp -a {directory} /root/saved && mount -t tmpfs -o size=1M,mode=755 tmpfs {directory}"
    guest.run(f"systemctl stop sliced && {mount} && cp -a /root/saved/. {directory} && systemctl start sliced")
    yield
    guest.run(f"systemctl stop sliced && umount {directory} && rm -r /root/saved && systemctl start sliced")


def test_a_persistent_change_survives_a_power_cut(scene, guest):
    with scene.fault():
        guest.run("sync; slicectl set kept CPUWeight=77")
        guest.cut_power()
        assert cgroup_file(guest, "kept.slice/cpu.weight") == "77"


@pytest.mark.parametrize(
    ("directory", "how", "outcome"),
    [
        ("/etc/sliced", "full", "refused"),
        ("/etc/sliced", "read-only", "refused"),
        ("/var/lib/sliced", "full", "taken"),
        ("/run", "full", "either"),
        ("/run", "immutable", "either"),
    ],
)
def test_a_change_that_cannot_be_written_is_taken_whole_or_refused_whole(scene, guest, directory, how, outcome):
    block, unblock = {
        "full": (f"cat /dev/zero >{directory}/filler; true", f"rm {directory}/filler"),
        "read-only": (f"mount -o remount,ro {directory}", f"mount -o remount,rw {directory}"),
        "immutable": ("find /run/sliced -type d | xargs chattr +i", "find /run/sliced -type d | xargs chattr -i"),
    }[how]
    with scene.fault(), own_file_system(guest, directory):
        guest.run(block)
        result = guest.run("slicectl set kept MemoryHigh=300M", check=False)
        guest.run(unblock)
        assert result.returncode == 0 or "cannot write" in (result.stdout + result.stderr).lower()

        # A change that is stored but cannot be recorded for undoing has "failed", and applies once it can.
        taken = result.returncode == 0 or "failed" in result.stdout
        assert outcome in ("either", "taken" if taken else "refused"), result
        guest.run("systemctl restart sliced")
        assert cgroup_file(guest, "kept.slice/memory.high") == (str(300 << 20) if taken else "max"), result
        guest.run("slicectl reset kept MemoryHigh")


@pytest.mark.parametrize(
    "files", ["/var/lib/sliced/*.conf /run/sliced/*.conf", "/run/sliced/record/*/*"], ids=["copies", "records"]
)
def test_corrupt_files_leave_the_policy_in_force(scene, guest, files):
    with scene.fault():
        garble = f"for file in {files}; do head -c 200 /dev/urandom >$file || exit; done"
        guest.run(f"systemctl stop sliced && {garble} && systemctl start sliced && slicectl reload")


def test_changes_hotplug_and_polkit_work_after_their_services_restart(scene, guest):
    with scene.fault():
        # The bus first: the daemon starts again with it, and then has to outlive the other two.
        guest.run("systemctl restart dbus")
        guest.wait_for("slicectl set --runtime kept CPUQuota=90%", timeout=120)
        assert "administrator's password" in guest.run("slicectl reload", check=False, user="alice").stderr

        guest.run("systemctl restart systemd-udevd polkit")
        late = CappedDisk("late")
        product.await_iocost(guest, guest.plug(late))
        guest.unplug(late)
        assert "administrator's password" in guest.run("slicectl reload", check=False, user="alice").stderr


def test_the_daemon_outlives_a_leak_that_exhausts_memory(scene, guest):
    with scene.fault():
        daemon = guest.run(MAIN_PID).stdout
        leak = "held = []\nwhile True: held.append(b'x' * (1 << 20))"
        guest.run(f"systemd-run -q --wait --unit=test-leak python3 -c {shlex.quote(leak)}", check=False, timeout=600)
        assert guest.run("systemctl show --value -p Result test-leak").stdout == "oom-kill\n"
        assert guest.run(MAIN_PID).stdout == daemon


def test_concurrent_changes_are_all_answered_and_stored(scene, guest):
    with scene.fault():
        start = "for n in {1..20}; do slicectl set crowd$n IOWeight=$n >/dev/null & pids+=($!); done"
        guest.run(f"{start}; for pid in ${{pids[@]}}; do wait $pid || exit; done")
        weights = guest.run(f"cat {CGROUP}/crowd{{1..20}}.slice/io.weight").stdout.split()[1::2]
        assert weights == [str(n) for n in range(1, 21)]
        assert guest.read("/etc/sliced/persistent.conf").count("crowd") == 20
        guest.run("sed -i '/crowd/,+1d' /etc/sliced/persistent.conf; slicectl reload")


def test_clients_that_vanish_or_never_read_leave_no_watch_or_loan(scene, guest):
    with scene.fault():
        guest.run("slicectl set --runtime vanished IOWeight=1")
        descriptors = int(guest.run(DESCRIPTORS).stdout)
        run_script(guest, "rude")
        guest.wait_for(f"(( $({DESCRIPTORS}) <= {descriptors} ))")


def test_a_call_that_kill_9_cuts_off_takes_effect_whole_or_not_at_all(scene, guest):
    with scene.fault():
        run_script(guest, "kill", f"10 {guest.device(VOLUME)}")


def test_disks_that_come_and_go_leave_nothing_behind(scene, guest):
    def plug(cycles):
        tools.script(guest, "plug", f"{cycles} rush")
        guest.run("udevadm settle")
        guest.wait_for("! ls /run/sliced/record/disks | grep ^sd")

    with scene.fault():
        guest.run("modprobe scsi_debug add_host=0 dev_size_mb=8 delay=0")
        plug(6)
        with no_growth(guest):
            plug(20)


def test_many_calls_leave_nothing_behind(scene, guest):
    with scene.fault():
        tools.install_client(guest)
        guest.run("client mixed 1000", timeout=600)
        with no_growth(guest):
            guest.run("client mixed 5000", timeout=600)
