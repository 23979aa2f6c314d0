"""The daemon around its ceilings: waking, reporting, remembering and lifting. tests/unit has the decisions."""

import os
import signal
import threading
import time

import pytest

from fakehost import kernel
from fakehost.disks import MODEL
from fakehost.waiting import wait_for

LEARNED = "/var/lib/sliced/learned/Acme_SSD_900%20S1"
PROFILE_IOPS = 30000
PROFILE = "rbps=1250000000 rseqiops=30000 rrandiops=30000 wbps=1250000000 wseqiops=30000 wrandiops=30000"
REMEMBERED = f"[Learned]\nFormat=1\nBase={PROFILE}\nCapacity={MODEL}\n"
BACKUP, DATABASE = "system.slice/backup.service", "system.slice/system-db.slice"
BANDWIDTH, REQUEST = 100e6, 1 << 20


def number(model, key="rrandiops"):
    return int(kernel.fields(model)[key])


def queue(disk, name):
    return kernel.read(disk.sysfs / "queue" / name)


class Flood:
    """A backup that reads as much as the model in the kernel lets it, and a database in a template's slice."""

    def __init__(self, host, disk):
        self.host, self.disk = host, disk
        self.victim_rate, self.backup_runs, self.ceiling_helps = 50, True, True
        self.done = threading.Event()
        host.write(f"{disk.syspath}/stat", "0")
        for cgroup in "", "system.slice", BACKUP, DATABASE:
            host.kernel.make_cgroup(host.kernel.cgroups / cgroup)
            host.write(f"/sys/fs/cgroup/{cgroup}/io.stat", "")
        host.kernel.make_cgroup(host.kernel.cgroups / DATABASE / "db@main.service")

    def _store(self, cgroup, requests, moved, more=""):
        line = f"8:0 rbytes={moved:.0f} wbytes=0 rios={requests:.0f} wios=0 {more}"
        kernel.store(self.host.kernel.cgroups / cgroup / "io.stat", line)

    def run(self):
        moved = reads = waited = busy = usage = 0
        last = time.monotonic()
        while not self.done.wait(0.005):
            with self.host.server.lock:
                allowed = number(self.disk.model or PROFILE, "rbps")
            step = time.monotonic() - last
            last += step
            rate = min(allowed, BANDWIDTH) * self.backup_runs
            queued = rate == BANDWIDTH or not self.ceiling_helps
            moved += rate * step
            reads += self.victim_rate * step
            usage += rate / allowed * step
            waited += (rate / REQUEST + self.victim_rate) * (0.3 if queued else 0.001) * step
            busy += (1 if queued else 0.2) * step

            requests, total = moved / REQUEST + reads, moved + reads * 4096
            stat = f"{requests:.0f} 0 {total / 512:.0f} {waited * 1000:.0f} 0 0 0 0 0 {busy * 1000:.0f}"
            kernel.store(self.disk.sysfs / "stat", stat)
            self._store(BACKUP, moved / REQUEST, moved)
            self._store(DATABASE, reads, reads * 4096)
            self._store("system.slice", requests, total)
            self._store("", requests, total, f"cost.vrate=100.00 cost.usage={usage * 1e6:.0f}")


@pytest.fixture
def flood(host, disk):
    flood = Flood(host, disk)
    thread = threading.Thread(target=flood.run)
    thread.start()
    yield flood
    flood.done.set()
    thread.join()


def await_report(host, sliced, what, condition):
    wait_for(lambda: host.server.keep_firing_triggers() or condition(sliced.disk("sda")), what)
    return sliced.disk("sda")


def await_hold(host, sliced):
    # The flood gets 88 MB/s, and the figure is updated only when it is off by a tenth.
    return await_report(host, sliced, "a steady ceiling", lambda report: 76e6 < report["HeldBandwidth"] < 99e6)


def remember(host, text=REMEMBERED):
    host.write(LEARNED, text)


def test_by_default_it_holds_a_flood_back_and_says_so(host, disk, sliced, flood):
    report = await_hold(host, sliced)
    assert (report["Activity"], report["ModelSource"], report["Holds"]) == ("holding", "learned", 1)
    assert (report["HeldUnit"], report["ProtectedUnit"]) == ("backup.service", "db@main.service")
    assert 85e6 < number(disk.model, "rbps") < 97e6 and disk.qos["min"] == disk.qos["max"] == "100.00"
    assert (queue(disk, "max_sectors_kb"), queue(disk, "wbt_lat_usec")) == ("256", "2000")

    for verb in "status", "disks", "top":
        text = host.slicectl(verb).stdout
        assert "sda: holding backup.service to " in text and " MB/s for db@main.service." in text, verb
    assert "backup.service" in host.json("top")["ActivityMessage"]
    (row,) = (line for line in host.slicectl("top").stdout.splitlines() if line.startswith(">sda"))
    assert "held" in row.split()
    metrics = host.slicectl("metrics").stdout
    assert 'sliced_disk_activity{disk="sda",activity="holding"} 1' in metrics
    assert 'sliced_disk_held_bytes_per_second{disk="sda",unit="backup.service",for_unit="db@main.service"} ' in metrics
    assert [change for change in host.json("plan")["Changes"] if change["key"] == "max_sectors_kb"] == []


def test_the_calm_before_a_flood_is_no_part_of_its_incident(host, disk, flood):
    flood.backup_runs = False
    sliced = host.start()
    # A disk that is in use and has no queue is counted every 4 seconds.
    calm_until = time.time() + 7
    wait_for(lambda: host.server.keep_firing_triggers() or time.time() > calm_until, "the end of the calm")

    flood.backup_runs = True
    (incident,) = wait_for(lambda: sliced.manager("ListIncidents"), "an incident")
    assert incident["culprit"] == "backup.service" and incident["start"] / 1e6 > calm_until - 0.5


def test_headroom_lowers_a_ceiling_that_is_in_force(host, disk, sliced, flood):
    await_hold(host, sliced)
    assert sliced.set_disk("sda", {"Headroom": "30%"})["Headroom"] == "enforced"
    wait_for(lambda: 65e6 < number(disk.model, "rbps") < 76e6, "a lower ceiling")


@pytest.mark.parametrize("value", ["1%", "51%", "much"])
def test_headroom_has_bounds(host, sliced, value):
    assert "Headroom" in host.slicectl("set-disk", "sda", f"Headroom={value}", status=1).stderr


def test_a_lone_job_only_teaches(host, disk, flood):
    flood.victim_rate = 0
    sliced = host.start()
    report = await_report(host, sliced, "a capacity", lambda report: report["LearnedModel"])
    assert (report["Activity"], report["Holds"], report["LastAdjustment"]) == ("watching", 0, "learned")
    assert 90e6 < number(report["LearnedModel"], "rbps") < 115e6 and number(disk.model) == PROFILE_IOPS

    wait_for(host.path(LEARNED).exists)
    flood.backup_runs = False
    report = host.restart().disk("sda")
    assert (report["ModelSource"], report["LastAdjustment"]) == ("class", "restored")


def test_it_stands_back_where_a_ceiling_does_not_help(host, disk, sliced, flood):
    flood.ceiling_helps = False
    report = await_report(host, sliced, "a retreat", lambda report: report["Activity"] == "standing-back")
    assert "has not made the disk any quicker for db@main.service" in report["ActivityMessage"]
    wait_for(lambda: (number(disk.model), queue(disk, "max_sectors_kb")) == (PROFILE_IOPS, "1280"))
    assert "NOT protected on sda" in host.slicectl("status").stdout


@pytest.mark.parametrize("setting", ["AutoTune=observe", "Scheduler=bfq"])
def test_it_may_only_observe(host, disk, flood, setting):
    host.configure(f"[Disk all]\nMatchPath=*\n{setting}\n")
    report = await_report(host, host.start(), "a capacity", lambda report: report["LearnedModel"])
    assert (report["Activity"], report["Holds"], number(disk.model)) == ("none", 0, PROFILE_IOPS)


def test_without_pressure_the_tick_finds_a_queue(host, disk, flood):
    flood.victim_rate, flood.backup_runs = 0, False
    sliced = host.start(WATCHDOG_USEC="2000000")
    time.sleep(1)
    flood.victim_rate, flood.backup_runs = 50, True
    wait_for(lambda: sliced.disk("sda")["Holds"], "a ceiling")


@pytest.mark.parametrize("end", [signal.SIGTERM, signal.SIGKILL])
def test_the_ceiling_is_lifted_after_the_daemon(host, disk, sliced, flood, end):
    await_hold(host, sliced)

    # Not while the daemon looks after it, and by the record alone.
    host.product.run("sliced", "--lift-ceilings")
    assert number(disk.model) < PROFILE_IOPS
    host.stop(end)
    host.configure("broken")
    host.product.run("sliced", "--lift-ceilings")
    assert (number(disk.model), disk.qos["max"], disk.iocost) == (PROFILE_IOPS, "10000.00", True)
    assert (queue(disk, "max_sectors_kb"), queue(disk, "wbt_lat_usec")) == ("1280", "2000")


@pytest.mark.parametrize(("found", "writes"), [("1280", ["0"]), ("512", ["512"]), ("2048", ["0", "2048"])])
def test_only_a_request_size_that_someone_has_chosen_is_written_back(host, disk, flood, found, writes):
    host.poke(disk.sysfs / "queue/max_sectors_kb", found)
    await_hold(host, host.start())
    host.slicectl("release")
    sizes = [text.strip() for path, text in host.server.writes if path.endswith("max_sectors_kb")]
    assert (sizes[-len(writes) - 1 :], queue(disk, "max_sectors_kb")) == (["256", *writes], found)


def test_a_written_model_ends_the_ceiling_and_leaves_nothing_to_lift(host, disk, sliced, flood):
    await_hold(host, sliced)
    assert sliced.set_disk("sda", {"CostModel": MODEL})["CostModel"] == "enforced"
    assert (sliced.disk("sda")["AutoTune"], queue(disk, "max_sectors_kb")) == ("no", "1280")
    host.stop()
    host.product.run("sliced", "--lift-ceilings")
    assert disk.model == MODEL


def test_a_borrower_gets_the_disk_without_the_ceiling(host, disk, sliced, flood):
    await_hold(host, sliced)
    loan = sliced.manager("AcquireDisk", "st", "sda", 60_000_000)
    assert (number(disk.model), queue(disk, "max_sectors_kb")) == (PROFILE_IOPS, "1280")
    os.close(loan)


def test_a_calibration_is_a_starting_point_and_no_cap(host, disk):
    host.configure(f"[Disk known]\nMatchModel=Acme*\nCostModel={MODEL}\n")
    remember(host)
    sliced = host.start()
    assert (sliced.disk("sda")["AutoTune"], disk.model, sliced.disk("sda")["LearnedModel"]) == ("no", MODEL, "")

    assert sliced.set_disk("sda", {"AutoTune": True})["AutoTune"] == "enforced"
    report = sliced.disk("sda")
    assert (report["ModelSource"], number(disk.model), disk.qos["max"]) == ("file", 100 * number(MODEL), "10000.00")
    assert {(entry["state"], entry["reason"]) for entry in report["Settings"] if entry["key"] == "CostModel"} == {
        ("enforced", "starting-point")
    }
    # What was learned from the profile does not outrank a model that came later.
    assert (report["LearnedModel"], queue(disk, "wbt_lat_usec")) == ("", "2000")


@pytest.mark.parametrize("text", ["\0\xff", REMEMBERED.replace("Format=1", "Format=2"), "[Learned]\nFormat=1\n"])
def test_a_file_that_cannot_be_used_is_no_harm(host, disk, text):
    remember(host, text)
    sliced = host.start()
    assert (sliced.state(), sliced.disk("sda")["LearnedConfidence"], number(disk.model)) == (
        ("active",),
        "none",
        PROFILE_IOPS,
    )


def test_a_deleted_model_does_not_come_back(host, disk):
    remember(host)
    sliced = host.start()
    assert sliced.disk("sda")["LearnedModel"]

    host.path(LEARNED).unlink()
    sliced.set_disk("sda", {"AutoTune": False})
    sliced.reset_disk("sda")
    assert (sliced.disk("sda")["AutoTune"], sliced.disk("sda")["LearnedModel"]) == ("yes", "")
