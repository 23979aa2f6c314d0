"""Who has which rank, and how an administrator changes that. tests/unit has what a rank does on a disk."""

import pytest

from fakehost.loads import running_service


def start(host, unit, settings=""):
    if unit.endswith(".scope"):
        host.systemd.control("StartScope", "ss", unit, "system.slice")
    else:
        host.add_service(unit, settings)
        host.systemctl("StartUnit", "ss", unit, "replace")
    running_service(host, unit)


def rank(host, unit):
    found = host.json("explain", unit)["Rank"]
    return found["rank"], found["reason"]


@pytest.mark.parametrize(
    ("unit", "settings", "config", "expected"),
    [
        ("db.service", "", "", ("service", "long-running")),
        ("db.service", "", "[Unit db]\nBackground=yes\nIOWeight=50", ("service", "long-running")),
        ("session-5.scope", "", "", ("job", "login")),
        ("cron.service", "", "", ("job", "cron")),
        ("dump.service", "Type=oneshot", "", ("job", "oneshot")),
        ("dump.service", "TriggeredBy=dump.timer", "", ("job", "timer")),
        ("dump.service", "Type=oneshot", "[Unit dump]\nBackground=no", ("service", "not-background")),
        ("dump.service", "Type=oneshot", "[Unit dump]\nProtect=yes", ("protected", "protect")),
        ("db.service", "", "[Slice system]\nBackground=yes", ("background", "background")),
        ("db.service", "", "[Slice system]\nBackground=yes\n[Unit db]\nBackground=no", ("service", "not-background")),
        ("db.service", "", "[Slice system]\nProtect=yes\n[Unit db]\nBackground=yes", ("background", "background")),
    ],
)
def test_explain_gives_the_rank_and_its_reason(host, disk, unit, settings, config, expected):
    host.configure(f"{config}\n")
    start(host, unit, settings)
    assert rank(host, unit) == expected
    assert f"Rank:    {expected[0]}, as " in host.slicectl("explain", unit).stdout


def test_background_is_set_and_taken_back(host, sliced):
    start(host, "scan.service")
    assert host.json("background", "scan.service")["changed"]
    assert rank(host, "scan.service") == ("background", "background")
    assert not host.json("background", "scan.service")["changed"]
    host.slicectl("reset", "scan.service", "Background")
    assert rank(host, "scan.service") == ("service", "long-running")


@pytest.mark.parametrize("earlier", ["Protect=yes", "IOWeight=300"])
def test_background_says_when_it_does_nothing(host, sliced, earlier):
    start(host, "db.service")
    host.slicectl("set", "db.service", earlier)
    result = host.slicectl("background", "db.service", status=1)
    assert "comes first" in result.stdout + result.stderr


def test_background_refuses_what_stands_for_nothing_or_for_everything(host, sliced):
    host.slicectl("background", "no-such.service", status=1)
    assert "is all of it" in host.slicectl("background", "--", "-.slice", status=1).stderr
