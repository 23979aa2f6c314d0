"""Recording, storing and reading incidents. tests/unit/test-ledger.c has the decisions."""

import contextlib
import json
import os
import signal
import time
from pathlib import Path

import pytest

from fakehost import kernel
from fakehost.client import NAME, SECOND
from fakehost.loads import Leak
from fakehost.record import LOG, line
from fakehost.waiting import wait_for

NOON = 1_700_049_600  # 2023-11-15 12:00 UTC


@pytest.fixture
def leak(host, sliced):
    with Leak(host) as leak:
        yield leak


def listed(host, *arguments):
    return [incident["id"] for incident in host.json("incidents", *arguments)["Incidents"]]


def test_an_incident_begins_and_ends_on_the_bus(host, sliced, nobody, leak):
    began, ended = nobody.listen(NAME, "IncidentBegan"), nobody.listen(NAME, "IncidentEnded")
    leak.await_incident(sliced)
    (incident,) = sliced.manager("ListIncidents")
    expected = {"id": 1, "end": 0, "resource": "memory", "cause": "memory-growth", "victim": "db.service"}
    expected |= {"culprit": "leak.service", "process": r"hungry\x1b[0m", "action": "none"}
    assert {key: incident[key] for key in expected} == expected
    assert incident["stall-percent"] == pytest.approx(50, abs=15)
    assert "still going on: db.service waited for memory" in host.slicectl("status", "--full").stdout
    assert 'victim="db.service",culprit="leak.service",action="none"} 1' in host.slicectl("metrics").stdout

    leak.done.set()
    wait_for(ended, "its end")
    assert [(signal[1]["id"], signal[1]["end"] > 0) for signal in began() + ended()] == [(1, False), (1, True)]
    assert "hungry" not in str([began(), ended(), nobody.manager("ListIncidents")])
    assert 'sliced_incidents_total{resource="memory",cause="memory-growth"} 1' in host.slicectl("metrics").stdout
    assert host.path(LOG).stat().st_mode & 0o777 == 0o600


def test_the_process_that_grows_is_named_and_only_root_learns_its_user(host, sliced, nobody):
    host.write("/etc/passwd", "root:x:0:0::/:\nal\x1bice:x:1000:1000::/:\n")
    leak, start = Leak(host), time.monotonic()
    (leak.culprit / "cgroup.procs").write_text("77\n78\n")
    host.write("/proc/78/comm", "small\n")
    host.write("/proc/78/statm", "900 0 0 0 0 0 0\n")
    host.write("/proc/78/status", "Uid:\t1000\t1000\t1000\t1000\n")

    def grow_and_list():
        kernel.store(host.path("/proc/78/statm"), f"900 {(time.monotonic() - start) * 20:.0f} 0 0 0 0 0")
        return [incident for incident in sliced.manager("ListIncidents") if incident["process"]]

    with leak:
        (incident,) = leak.wait_for(grow_and_list, "a process")
    assert r"leak.service (small, user al\x1bice)" in incident["message"]
    assert "ice)" not in str(shown := nobody.manager("ListIncidents")) and shown[0]["user"] == ""


def test_a_process_that_hangs_holds_up_no_incident(host, sliced):
    with host.hung_reads("/proc/77/") as hang, Leak(host) as leak:
        (incident,) = leak.await_incident(sliced)
        hang.await_caller()
        assert (incident["culprit"], incident["process"]) == ("leak.service", "")
        host.stop()


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_one_that_is_open_outlasts_the_daemon(host, sliced, leak, how):
    leak.await_incident(sliced)
    wait_for(lambda: host.path(LOG).exists() and host.path(LOG).read_text(), "the log")
    leak.done.set()
    host.stop(how)
    assert listed(host) == [1]
    (incident,) = host.start().manager("ListIncidents")
    assert incident["culprit"] == "leak.service" and incident["end"] > incident["start"]


def test_a_full_disk_loses_nothing_that_a_restart_would_keep(host, sliced, leak):
    host.path(LOG).symlink_to("/dev/full")
    leak.await_incident(sliced)
    leak.done.set()
    wait_for(lambda: "No space left" in host.product.log(), "a warning")
    host.stop()
    host.path(LOG).unlink()
    assert len(host.start().manager("ListIncidents")) == 1
    wait_for(lambda: host.path(LOG).exists() and "leak.service" in host.path(LOG).read_text(), "the log")


def test_a_line_in_plain_words_and_a_graph(host):
    host.product.environment["TZ"] = "UTC"
    host.write(LOG, line(3, NOON))
    text, *graph = host.slicectl("incidents").stdout.splitlines()
    assert text == (
        "#3 2023-11-15 12:00:00, for 10min: db.service waited for sda 90% of the time, while backup.service (tar) did "
        "98% of the disk's work, at 40 MB/s. sliced held it back, and the wait was then 10%."
    )
    assert graph[-1].split() == ["12:00:00", "12:10:00"]
    assert len(graph[2].rstrip()) == len("100% |") + 24


def test_an_action_that_has_not_helped_is_told_as_such(host):
    host.write(LOG, line(1, NOON).replace("<90.0>", "<50.0>").replace("<10.0>", "<48.0>") + line(2, NOON))
    assert "held it back, which did not help: the wait was then 48%." in host.slicectl("incidents").stdout
    sliced = host.start()
    with Leak(host, losing=True) as leak:
        leak.wait_for(lambda: "memory, which did not help" in host.slicectl("status", "--full").stdout, "a verdict")
        assert [incident["outcome"] for incident in sliced.manager("ListIncidents")] == ["no-help", "helped", "no-help"]
        assert 'outcome="no-help",victim="db.service"' in host.slicectl("metrics").stdout


def test_what_an_earlier_release_stored_opens_whole(host):
    stored = Path(__file__).parents[1] / "vm/release-d266e7d"
    for path in LOG, f"{LOG}.old", "/run/sliced/incidents":
        host.write(path, (stored / path.lstrip("/")).read_text())
    expected = json.loads((stored / "incidents.json").read_text())["Incidents"]
    for _ in "from the files", "from the daemon":
        shown = host.json("incidents")
        for then, now in zip(expected, shown["Incidents"], strict=True):
            assert now | then | {"message": now["message"]} == now
        assert not shown["Findings"]
        host.product.daemon or host.start()


def test_times_and_targets_choose(host):
    host.product.environment["TZ"] = "UTC"
    recently = int(time.time()) - 3600
    host.write(LOG, line(1, NOON) + line(2, NOON + 3600, "pg@15.service") + line(3, recently, culprit="container:web"))
    host.start()
    for arguments, expected in (
        ([], [1, 2, 3]),
        (["--since=2023-11-15 12:05"], [1, 2, 3]),
        (["--since=2023-11-15 12:11", "--until=2023-11-16"], [2]),
        (["-U", f"@{NOON}"], [1]),
        (["--since=-2h"], [3]),
        (["--since", "10 min ago"], []),
        (["--since=yesterday"], [3]),
        (["db"], [1, 3]),
        (["backup.service"], [1, 2]),
        (["pg@.service"], [2]),
        (["container:web"], [3]),
        (["system.slice"], [1, 2, 3]),
        (["workload"], []),
        (["--id=2"], [2]),
    ):
        assert listed(host, *arguments) == expected, arguments
    assert [incident["id"] for incident in host.json("status")["Incidents"]] == [3]


def test_a_service_s_command_that_has_a_scope_is_found_by_the_service(host):
    scopes = "background-0-restic.service-7b6a77.scope", "background-0-old-restic.service-7b6a77.scope"
    host.write(LOG, line(1, NOON, culprit=scopes[0]) + line(2, NOON, culprit=scopes[1]))
    assert listed(host, "restic.service") == listed(host, "restic") == [1]


def test_bad_input_is_refused(host):
    for option in "--since=soon", "--until=2023-02-30", "--since=25:00", "--since=", "--id=x":
        assert option.split("=")[0] in host.slicectl("incidents", option, status=2).stderr
    assert "after" in host.slicectl("incidents", "--since=now", "--until=yesterday", status=2).stderr
    assert "no incident 9" in host.slicectl("incidents", "--id=9", status=1).stderr


def test_damage_costs_only_its_own_lines(host):
    host.write(f"{LOG}.old", line(1, NOON) + line(2, NOON, seconds=5))
    host.write(LOG, f"\0\0\0\n{line(2, NOON, seconds=9)}{line(2, NOON)[:80]}\n7 {{}}\n{line(4, NOON)}")
    found = host.start().manager("ListIncidents")
    assert [(i["id"], i["duration-usec"] // SECOND) for i in found] == [(1, 600), (2, 9), (4, 600)]


def write_log(host, *pieces, path=LOG):
    """A number among the pieces is a hole of that size."""
    host.write(path, "")
    with host.path(path).open("wb") as file:
        for piece in pieces:
            if isinstance(piece, int):
                file.truncate(file.seek(piece, os.SEEK_CUR))
            else:
                file.write(piece.encode(errors="surrogateescape"))


ONE, TWO = line(1, NOON), line(2, NOON)
DAMAGE = {
    "5 MB of NULs": (ONE, "\0" * 5_000_000, TWO),
    "NULs for a line end": (ONE.strip(), "\0" * 9, TWO),
    "a hole of 100 GB": (ONE, 100 << 30, TWO, 100 << 30),
    "a line without end": (ONE, "x {\udcff" * 1_000_000, TWO),
    "a torn line before another": (ONE, line(3, NOON)[:150], TWO),
    "a torn last line": (ONE, TWO, line(3, NOON)[:150]),
    "a later state that does not parse": (ONE, TWO, TWO.replace("<4e7>", "<4?7>")),
    "a number that leaves no next": (ONE, TWO, line(2**64 - 1, NOON)),
    "no character": (ONE, TWO, line(3, NOON, r"\ud800"), line(4, NOON, r"\Uffffffff")),
    "deep nesting": (ONE, TWO, line(3, NOON).replace("<4e7>", "<" * 20000 + "1" + ">" * 20000)),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_hides_no_valid_line_and_is_warned_of(host, damage):
    write_log(host, *DAMAGE[damage])
    for _ in "from the file", "from the daemon":
        assert listed(host) == [1, 2]
        assert f"warning: Parts of {LOG} were damaged" in host.slicectl("incidents").stderr
        assert [finding["reason"] for finding in host.json("incidents")["Findings"]] == ["incidents-damaged"]
        host.product.daemon or host.start()
    assert f"Parts of {LOG} were damaged" in host.slicectl("status", "--full").stdout
    wait_for(lambda: "were damaged" in host.product.log(), "a warning in the journal")


@pytest.mark.parametrize(
    "pieces",
    [(ONE, TWO * 12000), (ONE.replace("\n", "\r\n"), "\n\n", TWO.strip()), (ONE.strip(), TWO)],
    ids=["5 MB of valid lines", "other line ends", "no line end"],
)
def test_a_file_that_has_lost_nothing_gives_no_warning(host, pieces):
    write_log(host, *pieces)
    assert listed(host) == [1, 2] and not host.slicectl("incidents").stderr


@pytest.mark.parametrize("path", [LOG, f"{LOG}.old", "/run/sliced/incidents"])
def test_a_damaged_file_is_mended_without_loss(host, disk, path):
    write_log(host, *DAMAGE["5 MB of NULs"], path=path)
    sliced = host.start()
    with Leak(host) as leak:
        leak.wait_for(lambda: len(sliced.manager("ListIncidents")) == 3, "an incident")
        leak.wait_for(lambda: is_stored(host, "leak.service"), "the log")
    host.restart()
    assert listed(host) == [1, 2, 3] and not host.slicectl("incidents").stderr


def is_stored(host, text):
    with contextlib.suppress(FileNotFoundError):
        return text in host.path(LOG).read_text()


def test_a_file_that_cannot_be_read_is_kept_and_so_are_later_incidents(host, disk):
    older = host.path(f"{LOG}.old")
    host.write(LOG, "\n" * (3 << 20))
    older.symlink_to(older.name)
    sliced = host.start()
    shown = host.slicectl("incidents")
    assert f"Cannot read {LOG}.old" in shown.stderr and "on record" not in shown.stdout
    with Leak(host) as leak:
        leak.await_incident(sliced)
        wait_for(lambda: is_stored(host, "leak.service"), "the log")
    host.stop()
    assert older.is_symlink()
    older.unlink()
    older.write_text(ONE)
    culprits = {incident["culprit"] for incident in host.start().manager("ListIncidents")}
    assert culprits == {"backup.service", "leak.service"}


def test_a_stored_name_or_value_does_no_harm(host):
    odd = "'other-culprits': <['a\\u202eb']>, 'x': <handle 1>, 'y': <@mi 5>, '\\u001b': <true>, 'rate': <nan>"
    stored = line(1, NOON, r"a\u001b[2J\nb").replace("'rate': <4e7>", odd) + line(2, NOON, "raw\x1b[2J\udcff")
    write_log(host, stored)
    for _ in "from the file", "from the daemon":
        first, second = host.json("incidents")["Incidents"]
        assert (first["victim"], second["victim"]) == (r"a\x1b[2J\x0ab", "raw\\x1b[2J\ufffd")
        assert first["other-culprits"] == [r"a\xe2\x80\xaeb"] and not {"x", "y", "\x1b", "rate"} & set(first)
        assert host.slicectl("incidents", "--id=1").stdout.replace("\n", "").isprintable()
        host.product.daemon or host.start()


def test_only_the_newest_are_kept(host, disk):
    host.write(f"{LOG}.old", "gone\n")
    host.write(LOG, "".join(line(n, NOON) for n in range(1, 1201)) + "\n" * 100 + "#" * (3 << 19) + "\n")
    sliced, older = host.start(), host.path(f"{LOG}.old")
    with Leak(host) as leak:
        leak.wait_for(lambda: "gone" not in older.read_text(), "a new file")
    assert [incident["id"] for incident in sliced.manager("ListIncidents")] == list(range(202, 1202))
    assert older.stat().st_mode & 0o777 == 0o600 and len(older.read_text().splitlines()) == 1000


def test_one_that_changes_all_the_time_pushes_out_no_other(host, disk):
    host.write(f"{LOG}.old", line(1, NOON))
    host.write(LOG, line(2, NOON) * 5000)
    host.start()
    with Leak(host) as leak:
        leak.wait_for(lambda: len(host.path(f"{LOG}.old").read_text().splitlines()) == 2, "a merge")
    host.stop()
    assert listed(host) == [1, 2, 3]
