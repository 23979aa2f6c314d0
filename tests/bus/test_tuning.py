"""What the daemon does around the tuner: waking, reporting, remembering and lifting. tests/unit has its decisions."""

import signal
import threading
import time

import pytest

from fakehost import kernel
from fakehost.disks import MODEL
from fakehost.waiting import wait_for

TUNE = "[Disk tuned]\nMatchModel=Acme*\nAutoTune=yes\n"
LEARNED = "/var/lib/sliced/learned/Acme_SSD_900%20S1"
PROFILE_IOPS = 30000
PROFILE = "rbps=1250000000 rseqiops=30000 rrandiops=30000 wbps=1250000000 wseqiops=30000 wrandiops=30000"
REMEMBERED = f"[Learned]\nFormat=1\nBase={PROFILE}\nCapacity={MODEL}\n"


def iops(model):
    return int(kernel.fields(model)["rrandiops"])


@pytest.fixture
def hog(host, disk):
    """Saturates the disk, which does 1000 IOPS, unless the model in the kernel holds it back."""
    done = threading.Event()
    host.write(f"{disk.syspath}/stat", "0")
    host.write("/sys/fs/cgroup/io.stat", f"{disk.number} cost.vrate=100.00 cost.usage=0")

    def run():
        requests = waited = usage = 0
        start = last = time.monotonic()
        while not done.wait(0.005):
            with host.server.lock:
                allowed = iops(disk.model) if disk.model else PROFILE_IOPS
            step = time.monotonic() - last
            last += step
            requests += min(allowed, 1000) * step
            usage += min(1000 / allowed, 1) * step
            waited += (64 if allowed >= 1000 else 0.5) * step
            stat = f"{requests:.0f} 0 {requests * 8:.0f} {waited * 1000:.0f} 0 0 0 0 0 {(last - start) * 1000:.0f}"
            kernel.store(disk.sysfs / "stat", stat)
            kernel.store(host.kernel.cgroups / "io.stat", f"8:0 cost.vrate=100.00 cost.usage={usage * 1e6:.0f}")

    thread = threading.Thread(target=run)
    thread.start()
    yield
    done.set()
    thread.join()


def learn(host, sliced):
    wait_for(lambda: host.server.fire_triggers() or sliced.disk("sda")["LearnedModel"], "a capacity")
    return sliced.disk("sda")


def remember(host, text=REMEMBERED):
    host.write(LEARNED, text)


def test_by_default_it_only_reports(host, disk, sliced, hog):
    report = learn(host, sliced)
    assert (report["AutoTune"], report["ModelSource"], report["LearnedConfidence"]) == ("observe", "class", "low")
    assert 800 < iops(report["LearnedModel"]) < 1200 and iops(disk.model) == PROFILE_IOPS
    assert "learned, " in host.slicectl("disks").stdout and not host.path(LEARNED).exists()


def test_it_learns_under_pressure_and_the_next_start_is_tuned(host, disk, hog):
    # A setting that fails must not stop it.
    host.configure(TUNE + "Scheduler=cfq\n")
    sliced = host.start()
    report = learn(host, sliced)
    assert (report["ModelSource"], report["LastAdjustment"]) == ("learned", "learned")
    assert abs(report["LastAdjustmentUSec"] / 1e6 - time.time()) < 60
    assert iops(disk.model) < 1200

    wait_for(host.path(LEARNED).exists)
    report = host.restart().disk("sda")
    assert (report["ModelSource"], report["LastAdjustment"]) == ("learned", "restored")


def test_without_pressure_the_tick_finds_a_queue(host, disk, hog):
    sliced = host.start(WATCHDOG_USEC="2000000")
    wait_for(lambda: sliced.disk("sda")["LearnedModel"], "a capacity")


@pytest.mark.parametrize("end", [signal.SIGTERM, signal.SIGKILL])
def test_the_ceiling_is_lifted_after_the_daemon(host, disk, end):
    host.configure(TUNE)
    remember(host)
    host.start()
    assert (iops(disk.model), disk.qos["max"]) == (0.95 * iops(MODEL), "100.00")
    assert [change for change in host.json("plan")["Changes"] if change["subject"] == "sda"] == []

    # Not while the daemon looks after it, and by the record alone.
    host.product.run("sliced", "--lift-ceilings")
    assert iops(disk.model) < PROFILE_IOPS
    host.stop(end)
    host.write("/run/sliced/restarting", "")
    host.product.run("sliced", "--lift-ceilings")
    assert iops(disk.model) < PROFILE_IOPS
    host.path("/run/sliced/restarting").unlink()
    host.configure("broken")
    host.product.run("sliced", "--lift-ceilings")
    assert (iops(disk.model), disk.qos["max"], disk.iocost) == (PROFILE_IOPS, "10000.00", True)
    assert kernel.read(disk.sysfs / "queue/wbt_lat_usec") == "2000"


def test_turning_it_off_restores_the_profile_and_leaves_nothing_to_lift(host, disk):
    host.configure(TUNE)
    remember(host)
    host.start().set_disk("sda", {"AutoTune": False, "CostModel": MODEL, "Scheduler": "cfq"})
    host.stop()
    host.product.run("sliced", "--lift-ceilings")
    assert disk.model == MODEL


def test_a_disk_with_a_model_is_tuned_only_if_asked(host, disk):
    remember(host)
    host.configure(f"[Disk known]\nMatchModel=Acme*\nCostModel={MODEL}\n")
    sliced = host.start()
    assert (sliced.disk("sda")["AutoTune"], host.server.triggers()) == ("no", [])

    # What was learned from the profile does not outrank a model that came later.
    assert sliced.set_disk("sda", {"AutoTune": True})["AutoTune"] == "enforced"
    assert (sliced.disk("sda")["ModelSource"], disk.model, len(host.server.triggers())) == ("file", MODEL, 1)


@pytest.mark.parametrize("text", ["\0\xff", REMEMBERED.replace("Format=1", "Format=2"), "[Learned]\nFormat=1\n"])
def test_a_file_that_cannot_be_used_is_no_harm(host, disk, text):
    host.configure(TUNE)
    remember(host, text)
    sliced = host.start()
    assert (sliced.state(), sliced.disk("sda")["LearnedConfidence"], iops(disk.model)) == (
        ("active",),
        "none",
        PROFILE_IOPS,
    )


def test_a_deleted_model_does_not_come_back(host, disk):
    host.configure(TUNE)
    remember(host)
    sliced = host.start()
    assert sliced.disk("sda")["ModelSource"] == "learned"

    host.path(LEARNED).unlink()
    sliced.set_disk("sda", {"AutoTune": False})
    sliced.reset_disk("sda")
    assert (sliced.disk("sda")["AutoTune"], sliced.disk("sda")["ModelSource"]) == ("yes", "class")
