"""The report, and what else has to fit a screen. tests/unit/test-episodes.c has the decisions."""

import json
import subprocess
import time

import pytest

from fakehost.client import SECOND
from fakehost.loads import Leak
from fakehost.record import LOG, line

HOUR, DAY = 3600, 86400
FULLNESS = "/var/lib/sliced/fullness"


def words(host, *arguments):
    return " ".join(host.slicectl(*arguments).stdout.split())


@pytest.mark.parametrize("is_running", [False, True])
def test_a_week_of_backups_is_one_episode(host, disk, is_running):
    now = int(time.time())
    nights = [now - HOUR - day * DAY for day in range(6, -1, -1)]
    host.write(LOG, "".join(line(n + 1, start, outcome="helped") for n, start in enumerate(nights)))
    spells = [f"watched {subject} {now - 7 * DAY} {now}" for subject in ("io:sda", "memory", "cpu")]
    spells += [f"full io:sda {start} {start + 600} 600 0 0 0 600 backup.service" for start in nights]
    spells += [f"full cpu {now - 5 * HOUR} {now - HOUR} 0 0 {4 * HOUR} 0 0"]
    host.write(FULLNESS, "".join(f"{spell}\n" for spell in spells))
    if is_running:
        host.start()

    day = words(host, "report")
    assert "for 10min: backup.service (tar) flooded sda. db.service waited for 5min 30s." in day
    assert "sda: A neighbour. Full for 10min (0.7% of the time)" in day and "Mostly backup.service." in day
    assert "CPUs: Too small. Full for 4h (17% of the time)" in day and "Never seen full: RAM." in day
    (episode,) = host.json("report", "--since", "-7d")["Episodes"]
    assert (episode["times"], episode["saved-usec"], episode["next"]) == (7, 7 * 210 * SECOND, "")


def test_only_the_part_within_the_period_counts(host):
    host.write(LOG, line(1, int(time.time()) - 3 * DAY, seconds=2 * DAY + 1000))
    (episode,) = host.json("report")["Episodes"]
    assert episode["waited-usec"] == pytest.approx(550 * SECOND, rel=0.1)
    assert "sliced cannot tell" in words(host, "report")


def test_advice_on_a_disk_goes_once_it_is_followed(host, disk):
    host.configure("[Disk *]\nAutoTune=no\n")
    host.write(LOG, line(1, int(time.time()) - HOUR, action="none", reason="auto-tune-off"))
    host.start()
    (episode,) = host.json("report")["Episodes"]
    assert episode["next"] == "slicectl set-disk sda AutoTune=yes"

    host.slicectl(*episode["next"].split()[1:])
    assert host.json("report")["Episodes"][0]["next"] == ""


def test_a_crowded_host_fits_the_screen(host):
    now = int(time.time())
    names = [f"a-tenant-with-quite-a-long-name-{n}.service" for n in range(30)]
    host.write(LOG, "".join(line(n + 1, now - HOUR + n, culprit=name) for n, name in enumerate(names)))
    for n in range(20):
        host.add_disk(f"sd{chr(97 + n)}", f"8:{16 * n}")
    host.configure("".join(f"[Slice s{n}]\nUnits=missing-{n}.service\n" for n in range(20)))
    host.start()

    for verb in "status", "report":
        lines = host.product.screen(verb)
        assert len(lines) < 24 and max(map(len, lines)) <= 80, "\n".join(lines)
    assert "--full" in lines[-1]
    assert set(names) <= set(" ".join(host.product.screen("report", "--full")).split())
    assert host.slicectl("status", "--brief").stdout.endswith(" now=0 last-day=30\n")


def test_a_host_in_trouble_has_a_brief_line_too(host):
    assert host.slicectl("status", "--brief", status=1).stdout.split()[1:] == ["not-running", "unprotected"]
    host.start()
    host.product.environment["SYSTEMD_BUS_TIMEOUT"] = "1"
    with host.daemon_paused():
        assert host.slicectl("status", "--brief", status=1).stdout.split()[1:] == ["no-answer", "unknown"]


@pytest.mark.parametrize(
    "verb",
    [
        "status --full",
        "slices",
        "slices workload",
        "disks",
        "disks sda",
        "pressure",
        "incidents",
        "incidents --id 1",
        "plan",
        "plan --full",
        "doctor",
        "explain system.slice",
        "protect --force db.service",
        "set workload IOWeight=300 MemoryMax=7G",
        "notify",
    ],
)
def test_no_line_is_wider_than_the_terminal(host, disk, verb):
    host.write(LOG, line(1, int(time.time()) - HOUR))
    host.add_service("db.service")
    if not verb.startswith("plan"):
        host.start()
    lines = host.product.screen(*verb.split())
    assert lines and max(map(len, lines)) <= 80, "\n".join(lines)


def test_following_shows_the_past_and_then_the_news(host, disk):
    host.write(LOG, line(1, int(time.time()) - HOUR))
    sliced = host.start()
    command = [host.product.programs / "slicectl", "--json", "incidents", "--follow"]
    with subprocess.Popen(command, env=host.product.environment, stdout=subprocess.PIPE, text=True) as follower:
        try:
            shown = [json.loads(follower.stdout.readline())]
            with Leak(host) as leak:
                leak.wait_for(lambda: len(sliced.manager("ListIncidents")) > 1, "an incident")
            shown += [json.loads(follower.stdout.readline()) for _ in range(2)]
        finally:
            follower.kill()
    assert [(incident["id"], incident["end"] > 0) for incident in shown] == [(1, True), (2, False), (2, True)]


def test_a_remote_command_keeps_each_word(host):
    host.write("/bin/ssh", '#!/bin/sh\nfor last; do :; done; echo "$*"; eval "printf \'%s\\n\' $last"\n')
    host.path("/bin/ssh").chmod(0o755)
    host.product.environment["PATH"] = str(host.path("/bin"))
    hostile = "$(echo) 'a\" b"
    call, *arguments = host.slicectl("-H", "me@db1:2222", "--json", "incidents", hostile).stdout.splitlines()
    assert "-- ssh://me@db1:2222 " in call and arguments == ["slicectl", "--json", "--", "incidents", hostile]
    assert "HOST" in host.slicectl("--host=-oProxyCommand=x", "status", status=2).stderr
