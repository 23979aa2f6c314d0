"""Services by name, under a real systemd."""

import pytest

from lab import CappedDisk, fio, product
from lab.product import CGROUP, await_cgroup_file, cgroup_file, query, setting

UNITS = "/etc/systemd/system"
HOLDER = "python3 -c 'import time; held = b\"x\" * (300 << 20); time.sleep(600)'"


def add_service(guest, name, text="ExecStart=sleep 600", wanted=False):
    guest.write(f"{UNITS}/{name}", f"[Service]\n{text}\n")
    # systemd keeps a unit in memory while another wants it.
    keep = f"systemd-run -q --unit=test-keeper -p After={name} sleep 600" if wanted else ""
    guest.run(f"systemctl daemon-reload; {keep}")


def verdict(guest, target, key):
    entry = setting(guest, target, key)
    return entry["state"], entry["reason"]


def leftovers(guest):
    return guest.run("ls -d /run/systemd/system.control/test-* /run/sliced/record/slices/test-*", check=False).stdout


@pytest.mark.parametrize("wanted", [False, True], ids=["dropped-when-stopped", "kept-when-stopped"])
def test_a_setting_follows_a_service_that_is_never_started(host, wanted):
    add_service(host, "test-web.service", wanted=wanted)
    weight = "system.slice/test-web.service/io.weight"

    assert query(host, "set test-web.service IOWeight=300 MemoryMax=100M")["IOWeight"] == "pending"
    host.run(f"! systemctl is-active test-web && test ! -e {CGROUP}/system.slice/test-web.service")
    for action in "start", "restart", "stop test-web; sleep 1; systemctl start":
        host.run(f"systemctl {action} test-web")
        await_cgroup_file(host, weight, "default 300")
    host.wait_for("slicectl slices test-web.service | grep 'MemoryMax .* enforced'")

    host.run("systemctl restart sliced; systemctl daemon-reload")
    assert verdict(host, "test-web.service", "IOWeight") == ("enforced", "")

    # A limit that has killed a service must be gone before its next start.
    host.run("systemctl stop test-web; slicectl reset test-web.service")
    assert host.run("systemctl show -P MemoryMax test-web").stdout == "infinity\n"
    assert not leftovers(host)


def test_instances_of_a_template_come_and_go_without_a_trace(host):
    add_service(host, "test-job@.service")
    host.run("slicectl set test-job@.service CPUWeight=30; slicectl set test-job@b.service CPUWeight=60")
    host.run("systemctl start test-job@{a,b,c}")
    slice = "system.slice/system-test\\\\x2djob.slice"
    for instance, weight in ("a", "30"), ("b", "60"), ("c", "30"):
        await_cgroup_file(host, f"{slice}/test-job@{instance}.service/cpu.weight", weight)
    host.wait_for("slicectl --json slices test-job@.service | grep '\"RunningUnits\": 3'")
    assert "test-job@.service" in host.run("slicectl pressure test-job@.service").stdout

    host.run("systemctl stop test-job@{a,b,c}")
    host.wait_for("! ls -d /run/systemd/system.control/test-* && ! ls /run/sliced/record/slices/test-*")
    assert not host.run(f"find {CGROUP} -name 'test-job@*'").stdout


def test_a_unit_file_wins_and_a_release_undoes_the_rest(host):
    add_service(host, "test-web.service", "ExecStart=sleep 600\nCPUWeight=40")
    host.run("systemctl start test-web")
    assert f"{UNITS}/test-web.service" in host.run("slicectl set test-web.service CPUWeight=9", check=False).stderr

    host.run("slicectl set test-web.service MemoryHigh=200M; slicectl protect test-web.service")
    host.run("systemctl stop sliced; slicectl release")
    files = "cpu.weight", "memory.high", "memory.low"
    assert [cgroup_file(host, f"system.slice/test-web.service/{file}") for file in files] == ["40", "max", "0"]
    assert not leftovers(host)


def test_protect_works_in_place_and_unprotect_restores_every_value(host):
    cgroup = "system.slice/system-db.slice/test-db.service"
    host.run(f"systemd-run -q --collect --unit=test-db --slice=system-db {HOLDER}")
    host.wait_for(f"(($(<{CGROUP}/{cgroup}/memory.current) > 300 << 20))")
    state = f"""{product.SNAPSHOT}
        systemctl show -p MainPID -p IOWeight -p MemoryLow test-db system-db.slice workload.slice"""
    before = host.run(state).stdout

    assert "test-db.service now has priority" in host.run("slicectl protect test-db.service").stdout
    low = query(host, "explain test-db.service")["Protection"][1]
    assert (low["state"], low["reason"]) == ("enforced", "") and 300 << 20 < low["effective"] < 500 << 20
    assert [cgroup_file(host, f"{place}/io.weight") for place in ("system.slice", cgroup)] == [
        "default 500",
        "default 1000",
    ]
    assert "overcommitted" not in host.run("slicectl doctor", check=False).stdout

    host.run("slicectl unprotect test-db.service")
    assert host.run(state).stdout == before


@pytest.mark.slow
def test_a_protected_service_gets_most_of_a_contended_disk(host):
    node = host.plug(CappedDisk("volume", iops=500))
    host.run("slicectl protect --runtime --force test-favoured.service")
    fio.start(host, fio.hog(node, "user.slice"))
    fio.start(host, fio.Job("favoured", node, depth=16))
    host.wait_for(f"slicectl disks {node} | grep holding", timeout=90)
    rates = {group["cgroup"]: group.get("read-iops") for group in query(host, f"top {node} --delay=8s")["Groups"]}
    host.run("rm -rf /var/lib/sliced/learned")
    # Without sliced it gets a fifth, and without protection half.
    assert rates["/system.slice"] > 3 * rates["/user.slice"]
