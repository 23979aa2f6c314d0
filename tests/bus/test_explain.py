"""slicectl explain: from a unit to its share, caps and protection."""

import pytest

from fakehost.disks import BIO_BASED, MODEL

GIB = 1 << 30
DB = "/workload.slice/db.service"


@pytest.fixture
def db(host, disk):
    host.configure(f"[Disk acme]\nMatchModel=Acme*\nCostModel={MODEL}\n")
    for name, slice in ("db", "workload"), ("web", "workload"), ("backup", "system"):
        host.add_service(f"{name}.service", f"Slice={slice}.slice\n")
        host.systemctl("StartUnit", "ss", f"{name}.service", "fail")
        host.write(f"/sys/fs/cgroup/{slice}.slice/{name}.service/cgroup.events", "populated 1\n")
    return host.start()


def protection(explanation):
    return next(entry for entry in explanation["Protection"] if entry["key"] == "MemoryLow")


def test_a_share_is_the_product_over_running_siblings(host, db):
    host.write(f"/sys/fs/cgroup{DB}/io.weight", "default 100\n8:0 300\n")
    host.stop()
    (share,) = host.json("explain", "db", "/srv")["Shares"]
    assert [(level["weight"], level["total"]) for level in share["levels"]] == [(500, 550), (300, 400)]
    assert (share["enforced-by"], share["reason"]) == ("iocost", "")
    assert share["percent"] == round(100 * 500 / 550 * 300 / 400, 2)

    output = host.slicectl("explain", "db.service", "/srv").stdout
    assert "xfs /srv > sda1 > sda" in output and "sda: 68.2%, enforced by IOCost" in output


def test_a_unit_without_the_controller_has_its_slices_share(host, db):
    host.path(f"/sys/fs/cgroup{DB}/io.weight").unlink()
    assert "all of workload.slice shares that as one group" in host.slicectl("explain", "db").stdout


def test_the_tightest_cap_and_limit_count(host, db):
    db.set("workload", {"IOWriteBandwidthMax": "/srv 5M", "IOReadIOPSMax": "/srv 100", "MemoryMax": "7G"})
    host.write(f"/sys/fs/cgroup{DB}/io.max", "8:0 rbps=max wbps=9000000 riops=50 wiops=max\n")
    explanation = host.json("explain", "db")
    limits = {e["key"]: (e["value"], e["cgroup"]) for e in explanation["Caps"] + explanation["MemoryLimits"]}
    assert limits == {
        "IOWriteBandwidthMax": (5_000_000, "/workload.slice"),
        "IOReadIOPSMax": (50, DB),
        "MemoryMax": (7 * GIB, "/workload.slice"),
    }


def test_protection_is_own_shared_limited_or_out_of_reach(host, db):
    shared = protection(host.json("explain", "db"))
    assert (shared["effective"], shared["set-by"], shared["shared"]) == (6 * GIB, "workload.slice", True)
    assert protection(host.json("explain", "backup"))["reason"] == "not-set"

    host.kernel.make_cgroup(host.kernel.cgroup("workload-a.slice") / "a.service")
    host.write("/sys/fs/cgroup/workload.slice/workload-a.slice/a.service/memory.low", f"{GIB}\n")
    host.write("/sys/fs/cgroup/workload.slice/workload-a.slice/a.service/memory.max", f"{2 * GIB}\n")
    passed_down = protection(host.json("explain", "a"))
    assert (passed_down["effective"], passed_down["set-by"]) == (2 * GIB, "workload.slice")

    host.write("/sys/fs/cgroup/system.slice/backup.service/memory.low", f"{GIB}\n")
    void = protection(host.json("explain", "backup"))
    assert (void["enforced-by"], void["reason"]) == ("none", "limited-by-ancestor") and "system.slice" in void[
        "message"
    ]

    mounts = host.path("/proc/self/mountinfo")
    mounts.write_text(mounts.read_text().replace(",memory_recursiveprot", ""))
    assert protection(host.json("explain", "db"))["reason"] == "protection-not-recursive"


def test_the_first_reason_why_nothing_is_enforced(host, db):
    host.kernel.mount("/tank", "zfs", "0:50")
    assert "does not pass the io controller" in host.slicectl("explain", "db", "/tank").stdout

    host.add_disk("nvme0n1", "259:0", BIO_BASED)
    db.set_disk("sda", {"Manage": False})
    reasons = {share["disk"]: (share["enforced-by"], share["reason"]) for share in host.json("explain", "db")["Shares"]}
    assert reasons == {"sda": ("none", "manage-no"), "nvme0n1": ("none", "nvme-multipath")}


def test_subjects(host, db):
    host.write("/proc/42/cgroup", f"0::{DB}\n")
    host.link("/etc/systemd/system/alias.service", "/usr/lib/systemd/system/db.service")
    for subject, cgroup in ("42", DB), ("alias", DB), (DB, DB), ("workload", "/workload.slice"):
        assert host.json("explain", subject)["ControlGroup"] == cgroup

    host.kernel.make_cgroup(host.kernel.cgroups / "system.slice/postgresql@15.service")
    assert "did you mean postgresql@15.service" in host.slicectl("explain", "postgresql", status=1).stderr
    assert "no process 43" in host.slicectl("explain", "43", status=1).stderr
    assert "not running" in host.slicectl("explain", "../..", status=1).stderr
    assert "No such file" in host.slicectl("explain", "db", "/gone", status=1).stderr


def test_a_services_own_settings_count(host, db):
    host.write("/etc/systemd/system/db.service.d/own.conf", "[Service]\nIOWeight=300\nMemoryLow=1G\n")
    host.systemctl("Reload")
    explanation = host.json("explain", "db", "/srv")
    assert explanation["Shares"][0]["levels"][-1]["weight"] == 300
    assert host.path(f"/sys/fs/cgroup{DB}/memory.low").read_text() == f"{GIB}\n"
