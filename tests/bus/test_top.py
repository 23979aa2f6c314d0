"""slicectl top, on counters that the test moves between its two samples."""

import json
import subprocess
from pathlib import Path

import pytest

from fakehost.waiting import PATIENCE, wait_for

HOG, DATABASE = "/system.slice/backup.service", "/workload.slice/db.service"
SECONDS = 2


class Scene:
    def __init__(self, host):
        self.host = host
        self.changes = {}
        for cgroup in HOG, DATABASE:
            host.kernel.make_cgroup(host.kernel.cgroups / cgroup[1:])
            self.set(cgroup, "cgroup.events", "populated 1")
        self.set("", "io.stat", "8:0 cost.vrate=95.00 cost.usage=0")
        host.write("/sys/class/block/sda/stat", "0 " * 17)

    def set(self, cgroup, file, text):
        self.host.write(f"/sys/fs/cgroup{cgroup}/{file}", text + "\n")

    def then(self, cgroup, file, text):
        self.changes[f"/sys/fs/cgroup{cgroup}/{file}"] = text + "\n"

    def reads(self, unit, iops, latency_ms=40):
        """On a disk that does 1000 a second."""
        total = 1000 * SECONDS
        self.changes["/sys/class/block/sda/stat"] = f"{total} 0 16000 {total * latency_ms} 0 0 0 0 0 {total} 0"
        for cgroup in unit, unit.rsplit("/", 1)[0]:
            self.set(cgroup, "io.stat", "")
            count = iops * SECONDS
            self.then(
                cgroup, "io.stat", f"8:0 rbytes={count * 4096} wbytes=0 rios={count} wios=0 cost.usage={count}000"
            )

    def stalls(self, unit, resource, share):
        self.then(unit, f"{resource}.pressure", f"some avg10=0.00 total={int(share * SECONDS * 1e6)}")

    def top(self, *options):
        command = [self.host.product.programs / "slicectl", "top", f"--delay={SECONDS}s", *options]
        with subprocess.Popen(command, env=self.host.product.environment, stdout=subprocess.PIPE, text=True) as process:
            wait_for(lambda: "nanosleep" in Path(f"/proc/{process.pid}/wchan").read_text(), "the first sample")
            for path, text in self.changes.items():
                self.host.write(path, text)
            output = process.communicate(timeout=PATIENCE)[0]
        assert process.returncode == 0
        return json.loads(output) if "--json" in options else output


@pytest.fixture
def scene(host, sliced):
    host.stop()
    return Scene(host)


def test_shares_are_set_against_weights_and_the_hog_is_named(scene):
    scene.reads(HOG, 980)
    scene.reads(DATABASE, 20)
    scene.stalls(DATABASE, "io", 0.9)
    frame = scene.top("--json")
    hog, database = ({group["cgroup"]: group for group in frame["Groups"]}[name] for name in (HOG, DATABASE))

    assert (hog["due-percent"], database["due-percent"]) == (9.09, 90.91)
    assert hog["time-percent"] / database["time-percent"] == pytest.approx(49, rel=0.02)
    assert hog["read-iops"] == pytest.approx(980, rel=0.3)
    assert (frame["Disk"], frame["Disks"][0]["vrate-percent"]) == ("sda", 95)
    assert frame["Blames"] == [{"cause": "disk-time", "victim": DATABASE, "culprit": HOG}]


def test_one_that_only_waits_for_its_own_requests_is_no_victim(scene):
    scene.reads(HOG, 750, latency_ms=2)
    scene.reads(DATABASE, 200, latency_ms=2)
    scene.stalls(DATABASE, "io", 0.35)
    scene.stalls(HOG, "io", 1)
    assert scene.top("--json")["Blames"] == []


def test_a_cap_and_a_leak_show_in_the_text(scene):
    scene.set("/system.slice", "io.max", "8:0 rbps=max wbps=max riops=100 wiops=50")
    scene.reads(HOG, 130)
    scene.stalls(HOG, "io", 0.9)
    scene.then(HOG, "memory.current", str(200 << 20))
    scene.stalls(DATABASE, "memory", 0.5)
    lines = scene.top("--sort=memory").splitlines()

    assert lines[1].startswith("backup stalls") and lines[1].endswith("at the cap of system.slice.")
    assert lines[2].startswith("db stalls") and "on memory while backup grows by" in lines[2]
    rows = {line.split()[0]: line for line in lines[3:] if line}
    assert "/100 " in rows["system.slice"] and " 200M" in rows["backup"] and " 0/6.0G" in rows["workload.slice"]
    assert rows["backup"].index("  200M") == rows["SLICE"].index("MEMORY")


def test_the_only_instance_of_a_template_shows_the_io_of_its_slice(scene):
    instance = "/system.slice/system-pg.slice/pg@main.service"
    for cgroup in instance.rsplit("/", 1)[0], instance:
        scene.host.kernel.make_cgroup(scene.host.kernel.cgroups / cgroup[1:])
        scene.set(cgroup, "cgroup.events", "populated 1")
    scene.host.path(f"/sys/fs/cgroup{instance}/io.stat").unlink(missing_ok=True)
    scene.reads(instance.rsplit("/", 1)[0], 900)
    scene.stalls(instance, "io", 0.5)
    rows = {line.split()[0]: line.split()[1:] for line in scene.top().splitlines() if line}
    time_and_iops = slice(3, 5)
    assert rows["pg@main"][time_and_iops] == rows["system-pg.slice"][time_and_iops]
    assert int(rows["pg@main"][4]) == pytest.approx(900, rel=0.3)


def test_a_value_may_follow_its_letter_directly(host):
    assert host.slicectl("top", "-bn2", "-d0.1").stdout.count("SLICE OR UNIT") == 2


def test_bad_input_is_refused(host, disk):
    for option, piece in (
        ("--sort=size", "pressure"),
        ("--delay=0", "100ms"),
        ("--delay=soon", "--delay"),
        ("--iterations=-1", "--iterations"),
    ):
        assert piece in host.slicectl("top", option, status=2).stderr
    assert "sdz" in host.slicectl("top", "sdz", status=1).stderr


@pytest.mark.kernel(mode="legacy")
def test_cgroup_v1_is_pointed_to_migrate(host):
    assert "slicectl migrate" in host.slicectl("top", status=1).stderr


@pytest.mark.parametrize(("limit", "cause"), [("max", "memory-use"), (str(2 << 30), "memory-limit")])
def test_protected_memory_is_never_to_blame(scene, limit, cause):
    for cgroup, gib in (HOG, 2), (DATABASE, 5), ("/workload.slice", 5):
        scene.set(cgroup, "memory.current", str(gib << 30))
    scene.set(HOG, "memory.high", limit)
    scene.stalls(HOG, "memory", 0.5)
    assert scene.top("--json")["Blames"] == [{"cause": cause, "victim": HOG, "culprit": HOG}]
