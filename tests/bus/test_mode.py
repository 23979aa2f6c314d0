"""Mode=observe. tests/vm/test_trial.py has it under load."""

import pytest

from fakehost.client import refused
from fakehost.loads import Leak

PERSISTENT = "/etc/sliced/persistent.conf"


def settings(host):
    costs = [line for line in host.path("/sys/fs/cgroup/io.cost.qos").read_text().splitlines() if "enable=1" in line]
    return costs, host.control_files(), sorted(host.path("/run/systemd/generator").glob("*/*.conf"))


UNTOUCHED = ([], [], [])


def test_a_trial_begins_with_the_first_start_and_each_switch_is_exact(host, disk):
    host.enable()
    assert host.json("mode", "observe") == {"Mode": "observe", "changed": True}
    assert host.json("mode", "observe")["changed"] is False
    plan = host.slicectl("plan").stdout
    assert "I/O accounting" in plan and "This is a trial" in plan and "IOCost" not in plan
    assert "Turn on IOCost" in host.slicectl("mode", "protect", "--dry-run").stdout

    sliced = host.start()
    sliced.set("workload", {"IOWeight": 800})
    assert settings(host) == UNTOUCHED and sliced.state() == ("active",)
    assert host.slicectl("status").stdout.startswith("This is a trial.")
    assert host.slicectl("status", "--brief").stdout.split()[1:3] == ["active", "observing"]

    host.slicectl("mode", "protect")
    assert all(settings(host)) and host.weight("workload.slice") == 800
    host.slicectl("mode", "observe")
    assert settings(host) == UNTOUCHED and host.weight("workload.slice") == 100
    host.restart()
    assert host.slicectl("mode").stdout == "observe\n" and settings(host) == UNTOUCHED


@pytest.mark.parametrize(
    "text",
    [
        "[Host]\nMode=observ\n",
        "[Host]\nMdoe=observe\n",
        "[Hots]\nMode=observe\n",
        "Mode=observe\n",
        "[Slice a]\nMode=observe\n",
        "[Host]\nMode=observe\n[Slice a]\nIOWeight=x\n",
    ],
)
def test_a_typo_does_not_turn_a_first_trial_into_the_real_thing(host, disk, text):
    host.configure(text)
    assert host.start().state() == ("degraded", "config-invalid")
    assert settings(host) == UNTOUCHED


@pytest.mark.parametrize("text", ["[Hots]\nMode=protect\n", "[Disk sdz]\nAutoTun=observe\n"])
def test_another_typo_starts_no_trial(host, disk, text):
    host.configure(text)
    assert host.start().state() == ("degraded", "config-invalid")
    assert host.slicectl("status", "--brief", status=1).stdout.split()[2] != "observing"


def test_a_trial_records_what_it_would_have_done(host, sliced):
    host.slicectl("mode", "observe")
    with Leak(host, losing=True) as leak:
        leak.wait_for(lambda: any(one.get("intent") for one in sliced.manager("ListIncidents")), "an intent")
        assert "sliced would have" in host.slicectl("incidents").stdout
        assert settings(host) == UNTOUCHED and host.value("system.slice", "memory.low") == "0"
    with refused("NotFrozen", "observes"):
        sliced.manager("Freeze", "st", "workload", 1_000_000)


def test_a_switch_that_cannot_work_is_refused(host, sliced):
    assert "observe" in host.slicectl("mode", "watch", status=2).stderr
    host.write(PERSISTENT, text := "[Slice a]\nMemoryMin=2G\nMemoryMax=1G\n")
    assert "MemoryMax" in host.slicectl("mode", "observe", status=1).stderr
    assert host.path(PERSISTENT).read_text() == text

    host.path(PERSISTENT).unlink()
    host.slicectl("release")
    assert "slicectl reload" in host.slicectl("mode", "protect", status=1).stderr


def test_a_released_host_observes_only_after_a_reload(host, sliced):
    host.slicectl("release")
    assert "slicectl reload" in " ".join(host.slicectl("mode", "observe").stdout.split())

    host.slicectl("reload")
    assert "now only observes" in host.slicectl("mode", "observe").stdout
