"""[Notify] up to systemd's door. tests/unit/test-notices.c has the decisions, and tests/vm the real servers."""

import json

from fakehost.client import refused
from fakehost.loads import Leak


def notices(host):
    calls = [arguments for arguments in host.systemd.calls("StartTransientUnit") if "notify" in arguments[0]]
    return [dict(arguments[2]) for arguments in calls]


def test_an_episode_is_told_once_and_names_no_process(host, sliced):
    host.configure("[Notify]\nExec=/bin/tell $SLICED_MESSAGE '$SLICED_HOST!'\nMinDuration=0\n")
    sliced.reload()
    with Leak(host) as leak:
        (unit,) = leak.wait_for(lambda: notices(host), "a notice")
        assert "leak.service (hungry" in " ".join(host.slicectl("status").stdout.split())
    told = json.loads(bytes(unit["StandardInputData"]))
    assert (told["Event"], told["Episode"]["victim"]) == ("began", "db.service")
    assert told["Message"].startswith(f"{told['Host']}: leak.service kept growing")
    assert list(unit["ExecStartEx"][0][1]) == ["/bin/tell", told["Message"], "$SLICED_HOST!"]
    assert "hungry" not in str([unit, told]) and len(notices(host)) == 1


def test_a_failure_is_reported_until_the_command_works(host, sliced, nobody):
    assert "Exec=" in host.slicectl("notify", "--test", status=1).stderr
    host.configure("[Notify]\nExec=/bin/good\nExec=/bin/bad secret\n")
    sliced.reload()
    host.systemd.control("EndJobsOf", "ss", "/bin/good", "done")
    host.systemd.control("EndJobsOf", "ss", "/bin/bad", "failed")

    complaint = host.slicectl("notify", "--test", status=1).stderr
    assert "/bin/bad has failed" in complaint and "/bin/good" not in complaint and len(notices(host)) == 2
    assert len(sliced.findings("notify-failed")) == 1 and "secret" not in str(nobody.findings("notify-failed"))
    with refused("AccessDenied", "Only root"):
        nobody.manager("Notify", "ssss", "test", "", "", "")

    host.systemd.control("EndJobsOf", "ss", "/bin/bad", "done")
    host.slicectl("notify", "--report")
    assert json.loads(bytes(notices(host)[-1]["StandardInputData"]))["Report"]["Episodes"] == []
    assert not sliced.findings("notify-failed") and sliced.state() == ("active",)
