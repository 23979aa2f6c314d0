"""Placing services in slices."""

from lab import product
from lab.product import query

UNITS = "/etc/systemd/system"
SLEEPER = "[Service]\nExecStart=sleep 1000\n"


def members(guest):
    return {entry["unit"]: entry for entry in query(guest, "slices workload")["Slices"][0]["Members"]}


def cgroup_of(guest, service):
    return guest.run(f"systemctl show --value -p ControlGroup {service}").stdout.strip()


def test_assign_takes_hold_at_the_next_start(host):
    host.write(f"{UNITS}/lab-db.service", SLEEPER)
    host.run("systemctl daemon-reload; systemctl start lab-db")
    pid = host.run("systemctl show -p MainPID lab-db").stdout

    assert "moves when it is restarted" in host.run("slicectl assign lab-db workload").stdout
    assert host.run("systemctl show -p MainPID lab-db").stdout == pid
    host.run("systemctl restart lab-db")
    assert cgroup_of(host, "lab-db") == "/workload.slice/lab-db.service"
    host.wait_for("slicectl slices workload | grep 'lab-db.*enforced'")
    assert "workload-empty" not in [finding["reason"] for finding in query(host, "status")["Findings"]]

    host.run("slicectl reset workload Units; systemctl restart lab-db")
    assert cgroup_of(host, "lab-db") == "/system.slice/lab-db.service"


def test_templates_instances_aliases_and_empty_shells(host):
    host.write(f"{UNITS}/lab-pg@.service", SLEEPER)
    host.write(f"{UNITS}/lab-web.service", SLEEPER)
    host.write(f"{UNITS}/lab-pg.service", "[Service]\nType=oneshot\nExecStart=true\nRemainAfterExit=yes\n")
    host.write(f"{UNITS}/lab-own.service", SLEEPER + "Slice=user.slice\n")
    host.run(f"ln -s lab-web.service {UNITS}/lab-www.service")
    product.configure(
        host, "[Slice workload]\nUnits=lab-pg@, lab-www, lab-pg, lab-own\n[Slice workload-test]\nUnits=lab-pg@test\n"
    )
    host.run("systemctl start lab-pg@main lab-pg@test lab-web lab-pg lab-own")

    assert cgroup_of(host, "lab-pg@main") == "/workload.slice/lab-pg@main.service"
    assert cgroup_of(host, "lab-pg@test") == "/workload.slice/workload-test.slice/lab-pg@test.service"
    assert cgroup_of(host, "lab-web") == "/workload.slice/lab-web.service"
    assert cgroup_of(host, "lab-own") == "/user.slice/lab-own.service"
    host.wait_for("slicectl status | grep 'lab-pg.service: it is active but has no processes'")
    found = members(host)
    assert set(found) == {"lab-pg@main.service", "lab-web.service", "lab-pg.service", "lab-own.service"}
    assert found["lab-own.service"]["overridden-by"] == f"{UNITS}/lab-own.service"


def test_only_a_change_of_units_reloads_systemd(host):
    def last_reload():
        return host.run("systemctl show -p UnitsLoadTimestampMonotonic; stat -c %z /run/systemd/generator").stdout

    before = last_reload()
    product.configure(host, "[Slice workload]\nIOWeight=700\n")
    host.run("slicectl set system MemoryLow=10M; slicectl reset system; systemctl restart sliced")
    assert last_reload() == before
    host.run("slicectl assign --runtime ssh system")
    assert last_reload() != before
