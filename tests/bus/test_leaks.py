"""Shelters from a leak, and OnPressure=. tests/unit has the decisions."""

import signal
import subprocess
import time

import pytest

from fakehost import kernel
from fakehost.client import NAME, SECOND, refused
from fakehost.loads import Leak, running_service
from fakehost.waiting import wait_for

# The slice holds the leak too, and so gets little more than the victim uses.
SHELTER = str(1280 << 20), str(1152 << 20)
SWAPS = "Filename Type Size Used Priority\n/dev/zram0 partition 9000000 0 5\n/swap file 9000000 {} -2\n"


@pytest.fixture
def leak(host, disk):
    for name in "db.service", "leak.service":
        host.add_service(name)
        host.systemctl("StartUnit", "ss", name, "replace")
    with Leak(host, losing=True) as leak:
        yield leak


def low(directory):
    return kernel.read(directory / "memory.low")


def await_shelter(leak):
    leak.wait_for(lambda: (low(leak.victim), low(leak.victim.parent)) == SHELTER, "a shelter")


def keep_going(leak, seconds):
    end = time.monotonic() + seconds
    leak.wait_for(lambda: time.monotonic() > end, "the time to pass")


def test_the_victim_is_sheltered_until_the_leak_ends(host, leak):
    sliced = host.start()
    await_shelter(leak)
    assert low(leak.culprit) == "0" and sliced.state() == ("active",)
    (incident,) = leak.await_incident(sliced)
    assert (incident["action"], incident["culprit"]) == ("protected", "leak.service")
    assert incident["rate"] == pytest.approx(50 << 20, rel=0.3)

    host.systemctl("StopUnit", "ss", "leak.service", "replace")
    wait_for(lambda: low(leak.victim) == low(leak.victim.parent) == "0", "its end")
    wait_for(lambda: not [path for path in host.control_files() if "db.service" in str(path)], "no drop-in")


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_shelter_ends_with_the_daemon(host, leak, how):
    host.enable()
    host.start()
    await_shelter(leak)
    host.stop(how)
    host.product.run("sliced", "--after-stop")
    assert low(leak.victim) == low(leak.victim.parent) == "0"
    assert host.weight("workload.slice") == 500 and host.value("workload.slice", "memory.low") == str(6 << 30)


@pytest.mark.parametrize("section", ["Slice -", "Slice system", "Unit db.service"])
def test_one_key_turns_it_off(host, leak, section):
    host.configure(f"[{section}]\nAutoProtect=no\n")
    host.write("/proc/swaps", SWAPS.format(0))
    (incident,) = leak.await_incident(host.start())
    assert (incident["action"], incident["reason"], low(leak.victim)) == ("none", "not-protected", "0")
    assert ("Memory:   NOT protected" in host.slicectl("status", "--full").stdout) == section.startswith("Slice")


@pytest.fixture
def process_with():
    """Starts a real process under a launcher, and gives its ID once the launcher has done its work."""
    processes = []

    def start(launcher):
        processes.append(
            subprocess.Popen([*launcher.split(), "sh", "-c", "echo; exec sleep 600"], stdout=subprocess.PIPE)
        )
        processes[-1].stdout.readline()
        return processes[-1].pid

    yield start
    for process in processes:
        process.kill()
        process.communicate()


@pytest.mark.parametrize(
    ("victim", "settings", "launcher", "inner", "sheltered"),
    [
        ("session-5.scope", "", "", "", False),
        ("slicectl_7_plainservice.scope", "", "", "", False),
        ("cron.service", "", "", "", False),
        ("backup.service", "Type=oneshot", "", "", False),
        ("backup.service", "TriggeredBy=backup.timer", "", "", False),
        ("backup.service", "", "ionice -c3", "", False),
        ("backup.service", "", "chrt --idle 0", "", False),
        ("user@1000.service", "", "", "tmux-spawn-1.scope", False),
        ("user@1000.service", "", "", "redis.service", True),
        ("late.service", "Type=notify\nTriggeredBy=late.timer", "", "", True),
        ("legacy.service", "Type=oneshot\nRemainAfterExit=yes", "", "", True),
        ("db.service", "TriggeredBy=db.socket", "chrt --idle 0 ionice -c2", "", True),
    ],
)
def test_only_services_get_a_shelter(host, disk, process_with, victim, settings, launcher, inner, sheltered):
    if victim.endswith(".scope"):
        host.systemd.control("StartScope", "ss", victim, "system.slice")
    else:
        host.add_service(victim, settings)
        host.systemctl("StartUnit", "ss", victim, "replace")
    running_service(host, victim, cgroup_threads=process_with(launcher))
    if inner:
        running_service(host, f"{victim}/{inner}", memory_current=1 << 30)
    with Leak(host, losing=True, victim=victim) as leak:
        (incident,) = leak.await_incident(host.start())
        if sheltered:
            await_shelter(leak)
        else:
            assert (incident["action"], low(leak.victim), low(leak.victim.parent)) == ("none", "0", "0")
            assert kernel.read(leak.victim / "io.weight").startswith("default 100")


def test_a_shelter_lowers_nothing_that_was_written_directly(host, leak):
    host.poke(leak.victim / "memory.low", str(3 << 30))
    host.poke(leak.victim / "io.weight", "default 900")
    leak.await_incident(host.start())
    assert (low(leak.victim), kernel.read(leak.victim / "io.weight")) == (str(3 << 30), "default 900")


def test_the_administrators_value_stays(host, leak):
    host.set_property("db.service", True, MemoryLow=4096)
    sliced = host.start()
    leak.await_incident(sliced)
    assert low(leak.victim) == "4096" and sliced.state() == ("active",)


@pytest.mark.parametrize(("slices_own", "expected"), [(None, 1152), (2304, 256), (2048, 0)])
def test_it_takes_nothing_from_a_protected_sibling(host, leak, slices_own, expected):
    running_service(host, "cache.service", memory_low=str(2 << 30), memory_current=str(3 << 30))
    if slices_own:
        host.set_property("system.slice", True, MemoryLow=slices_own << 20)
    leak.await_incident(host.start())
    leak.wait_for(lambda: int(low(leak.victim)) >> 20 == expected, "what is left")
    assert int(low(leak.victim.parent)) >= (2 << 30) + int(low(leak.victim))


def least(leak):
    return [int(kernel.read(path / "memory.min")) >> 20 for path in (leak.victim, leak.victim.parent, leak.culprit)]


def start_firmly(host, leak):
    host.write("/proc/swaps", SWAPS.format(0))
    host.write("/sys/kernel/mm/lru_gen/enabled", "0x0007\n")
    sliced = host.start()
    leak.wait_for(lambda: least(leak) == [1152, 1152, 0], "MemoryMin")
    return sliced


@pytest.mark.parametrize("config", ["", "[Unit db.service]\nProtect=yes\n"])
def test_with_the_multi_generational_lru_it_is_firm_until_the_swap_is_full(host, leak, config):
    host.configure(config)
    assert start_firmly(host, leak).state() == ("active",)
    host.write("/proc/swaps", SWAPS.format(8900000))
    leak.wait_for(lambda: least(leak) == [0, 0, 0], "its end")
    assert int(low(leak.victim)) >= 1 << 30


@pytest.mark.parametrize("where", ["slice", "payload", "zswap"])
def test_it_is_not_firm_while_any_limit_keeps_the_leak_from_the_swap(host, leak, where):
    start_firmly(host, leak)
    if where == "slice":
        host.set_property("system.slice", True, MemorySwapMax=0)
    elif where == "payload":
        running_service(host, "leak.service/payload", memory_current=8 << 30, memory_swap_max=0)
    else:
        (leak.culprit / "memory.zswap.writeback").write_text("0\n")
    leak.wait_for(lambda: least(leak) == [0, 0, 0], "its end")


def test_with_zram_alone_the_leak_is_pushed_into_it(host, leak):
    host.write("/proc/swaps", "Filename Type Size Used Priority\n/dev/zram0 partition 9000000 8990000 5\n")
    for unit in leak.victim, leak.culprit:
        (unit / "memory.reclaim").touch()
    host.start()
    leak.wait_for(lambda: kernel.read(leak.culprit / "memory.reclaim") == str(10000 << 10), "a push that fills it")
    assert kernel.read(leak.victim / "memory.reclaim") == ""
    await_shelter(leak)


def test_status_tells_what_zram_alone_leaves_out(host, sliced):
    swaps = "Filename Type Size Used Priority\n/dev/zram0 partition 9000000 0 5\n"
    host.write("/proc/swaps", swaps)
    assert "gets to keep it" in host.slicectl("status", "--full").stdout
    host.write("/sys/kernel/mm/lru_gen/enabled", "0x0007\n")
    assert "PARTLY protected. A leak can take a service's page cache" in host.slicectl("status", "--full").stdout
    host.write("/proc/swaps", swaps + "/swap file 9000000 0 -2\n")
    assert "gets to keep it" in host.slicectl("status", "--full").stdout


def test_a_freeze_on_request_replaces_a_pause(host, leak):
    sliced = host.start()
    sliced.set("leak.service", {"OnPressure": "freeze"})
    keep_going(leak, 8)
    leak.wait_for(lambda: sliced.manager("ListFrozen"), "a pause")
    sliced.manager("Freeze", "st", "leak.service", 3600 * SECOND)
    sliced.reset("leak.service")
    keep_going(leak, 2)
    assert kernel.read(leak.culprit / "cgroup.freeze") == "1"


def test_by_default_nothing_is_frozen_or_killed(host, leak):
    sliced = host.start()
    leak.await_incident(sliced)
    keep_going(leak, 13)
    assert kernel.read(leak.culprit / "cgroup.freeze") == "0" and not host.systemd.calls("KillUnit")


def test_a_culprit_is_frozen_where_asked_for_and_thawed_when_the_key_goes(host, leak):
    sliced = host.start()
    sliced.set("leak.service", {"OnPressure": "freeze"})
    leak.await_incident(sliced)
    keep_going(leak, 5)
    leak.wait_for(lambda: kernel.read(leak.culprit / "cgroup.freeze") == "1", "a freeze")
    leak.wait_for(lambda: sliced.manager("ListIncidents")[0]["action"] == "froze", "the record")
    sliced.reset("leak.service")
    wait_for(lambda: kernel.read(leak.culprit / "cgroup.freeze") == "0", "the thaw")


def test_a_kill_is_announced_first(host, leak, nobody):
    sliced = host.start()
    sliced.set("leak.service", {"OnPressure": "kill"})
    warnings = nobody.listen(NAME, "KillImminent")
    leak.await_incident(sliced)
    keep_going(leak, 5)
    leak.wait_for(warnings, "the warning")
    assert warnings()[0][1:] == ("leak.service", "/system.slice/leak.service", 5 * SECOND) and leak.culprit.exists()
    leak.wait_for(lambda: sliced.manager("ListIncidents")[0]["action"] == "killed", "the kill")
    assert not leak.culprit.exists()


@pytest.mark.parametrize("target", ["ssh.service", "dbus.service", "sliced.service", "user@.service", "hostcritical"])
def test_what_keeps_the_host_reachable_takes_no_such_key(host, sliced, target):
    host.add_service(target)
    with refused("NeedsForce", "reachable"):
        sliced.set(target, {"OnPressure": "kill"}, force=True)
