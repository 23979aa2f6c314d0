"""Placing services in slices."""

import pytest

from lab import product
from lab.product import query

UNITS = "/etc/systemd/system"
SLEEPER = "[Service]\nExecStart=sleep 1000\n"


def members(guest):
    return {entry["unit"]: entry for entry in query(guest, "slices workload")["Slices"][0]["Members"]}


def cgroup_of(guest, service):
    return guest.run(f"systemctl show --value -p ControlGroup {service}").stdout.strip()


def test_assign_takes_hold_at_the_next_start(host):
    host.write(f"{UNITS}/test-db.service", SLEEPER)
    host.run("systemctl daemon-reload; systemctl start test-db")
    pid = host.run("systemctl show -p MainPID test-db").stdout

    assert "moves when it is restarted" in host.run("slicectl assign test-db workload").stdout
    assert host.run("systemctl show -p MainPID test-db").stdout == pid
    host.run("systemctl restart test-db")
    assert cgroup_of(host, "test-db") == "/workload.slice/test-db.service"
    host.wait_for("slicectl slices workload | grep 'test-db.*enforced'")
    assert "workload-empty" not in [finding["reason"] for finding in query(host, "status")["Findings"]]

    host.run("slicectl reset workload Units; systemctl restart test-db")
    assert cgroup_of(host, "test-db") == "/system.slice/test-db.service"


@pytest.mark.slow
def test_templates_instances_aliases_and_empty_shells(host):
    host.write(f"{UNITS}/test-pg@.service", SLEEPER)
    host.write(f"{UNITS}/test-web.service", SLEEPER)
    host.write(f"{UNITS}/test-pg.service", "[Service]\nType=oneshot\nExecStart=true\nRemainAfterExit=yes\n")
    host.write(f"{UNITS}/test-own.service", SLEEPER + "Slice=user.slice\n")
    host.run(f"ln -s test-web.service {UNITS}/test-www.service")
    product.configure(
        host,
        "[Slice workload]\nUnits=test-pg@, test-www, test-pg, test-own\n[Slice workload-test]\nUnits=test-pg@test\n",
    )
    host.run("systemctl start test-pg@main test-pg@test test-web test-pg test-own")

    assert cgroup_of(host, "test-pg@main") == "/workload.slice/test-pg@main.service"
    assert cgroup_of(host, "test-pg@test") == "/workload.slice/workload-test.slice/test-pg@test.service"
    assert cgroup_of(host, "test-web") == "/workload.slice/test-web.service"
    assert cgroup_of(host, "test-own") == "/user.slice/test-own.service"
    host.wait_for("slicectl status --full | grep 'test-pg.service: it is active but has no processes'")
    found = members(host)
    assert set(found) == {"test-pg@main.service", "test-web.service", "test-pg.service", "test-own.service"}
    assert found["test-own.service"]["overridden-by"] == f"{UNITS}/test-own.service"


@pytest.mark.slow
def test_only_a_change_of_units_reloads_systemd(host):
    def last_reload():
        return host.run("systemctl show -p UnitsLoadTimestampMonotonic; stat -c %z /run/systemd/generator").stdout

    before = last_reload()
    product.configure(host, "[Slice workload]\nIOWeight=700\n")
    host.run("slicectl set system MemoryLow=10M; slicectl reset system; systemctl restart sliced")
    assert last_reload() == before
    host.run("slicectl assign --runtime ssh system")
    assert last_reload() != before


def test_a_masked_slice_keeps_no_service_from_starting(host):
    host.write("/etc/systemd/system/test-app.service", "[Service]\nExecStart=sleep 999\n")
    host.run("slicectl assign test-app gone-deep && systemctl mask --runtime --now gone.slice")
    try:
        host.run("systemctl start test-app")
        host.wait_for("slicectl status --full | grep 'gone.slice is masked'")
        for slice in "gone", "gone-other":
            refusal = host.run(f"slicectl assign test-app {slice}", check=False)
            assert refusal.returncode == 1 and "systemctl unmask gone.slice" in refusal.stderr
    finally:
        host.run("systemctl unmask --runtime gone.slice")
    host.run("systemctl restart test-app; test -e /sys/fs/cgroup/gone.slice/gone-deep.slice/test-app.service")
