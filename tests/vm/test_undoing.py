"""Stopping, expiring and freezing, under the real systemd."""

import pytest

from lab import PlainDisk, product
from lab.product import CGROUP, SNAPSHOT, await_cgroup_file, cgroup_file, query, setting


def test_a_stop_while_disabled_releases_the_host_and_nothing_else_does(boot):
    guest = boot()
    found = guest.run(SNAPSHOT).stdout

    def is_protected():
        return "enable=1" in cgroup_file(guest, "io.cost.qos") and cgroup_file(guest, "user.slice/memory.low") != "0"

    guest.run("systemctl start sliced; slicectl set backup IOWriteBandwidthMax='/ 50M'; systemctl restart sliced")
    guest.run("systemctl kill -s KILL sliced")
    guest.wait_for("slicectl status")
    assert "releases" not in guest.run("journalctl -u sliced").stdout

    guest.run("systemctl enable sliced; systemctl stop sliced")
    assert is_protected() and "slicectl release" in guest.run("slicectl status", check=False).stderr

    guest.run("systemctl start sliced; systemctl disable --now sliced")
    guest.wait_for(
        f"! systemctl list-units --all --no-legend 'sliced-*' | grep . && ! grep io {CGROUP}/cgroup.subtree_control"
    )
    assert guest.run(SNAPSHOT).stdout == found

    guest.run("slicectl release; systemctl enable --now sliced")
    assert is_protected() and query(guest, "status")["State"] == "active"


def test_temporary_settings_end_on_time_without_the_daemon(host):
    host.mount(host.plug(PlainDisk("volume")))
    host.run("""slicectl set backup IOWriteBandwidthMax='/mnt/data 10M' --runtime
        slicectl set backup IOWeight=7 --for=14s
        slicectl set backup IOWriteBandwidthMax='/mnt/data 200M' --for=8s
        systemctl stop sliced""")
    await_cgroup_file(host, "backup.slice/io.max", ".* wbps=10000000 .*")
    await_cgroup_file(host, "backup.slice/io.weight", "default 100")
    host.wait_for("! systemctl list-units --all --no-legend 'sliced-expire*' | grep .")
    assert host.run("systemctl is-active sliced", check=False).stdout == "inactive\n"


@pytest.mark.parametrize("frozen_first", [True, False])
def test_a_frozen_slice_is_pending_and_can_be_released(host, frozen_first):
    name = f"paused{frozen_first:d}"
    host.run(f"systemd-run -q --unit=test-sleeper --slice={name} sleep 999")
    steps = [f"systemctl freeze {name}.slice", f"slicectl set {name} IOWeight=7 MemoryMax=500M"]
    try:
        host.run(" && ".join(steps if frozen_first else reversed(steps)))
        expected = ("pending", "slice-frozen") if frozen_first else ("enforced", "")
        entry = setting(host, name, "IOWeight")
        assert (entry["state"], entry["reason"]) == expected and query(host, "status")["State"] == "active"

        host.run("slicectl release")
        assert "frozen 1" in cgroup_file(host, f"{name}.slice/cgroup.events")
        host.run(f"systemctl thaw {name}.slice")
        await_cgroup_file(host, f"{name}.slice/memory.max", "max")
        host.wait_for("! systemctl list-units --all --no-legend 'sliced-io*' | grep .")
    finally:
        host.run(f"systemctl thaw {name}.slice")
    host.run("slicectl reload")
    await_cgroup_file(host, f"{name}.slice/io.weight", "default 7")


def test_a_limit_that_is_reset_while_frozen_is_gone_after_the_thaw(host):
    host.run(
        "systemd-run -q --unit=test-sleeper --slice=paused sleep 999; slicectl set paused MemoryMax=500M IOWeight=7"
    )
    host.run(
        "systemctl freeze paused.slice; slicectl reset paused; status=$?; systemctl thaw paused.slice; exit $status"
    )
    await_cgroup_file(host, "paused.slice/memory.max", "max")
    host.wait_for("! systemctl list-units --all --no-legend 'sliced-io@paused*' | grep .")


def test_a_linked_persistent_file_is_written_through_the_sandbox(host):
    host.run(
        "install -Dm644 /dev/null /opt/config/sliced.conf && ln -sf /opt/config/sliced.conf /etc/sliced/persistent.conf"
    )
    host.run("slicectl set backup IOWeight=7 && test -L /etc/sliced/persistent.conf")
    assert "IOWeight=7" in host.run("cat /opt/config/sliced.conf; rm -r /opt/config").stdout


@pytest.mark.slow
def test_the_playbook_changes_nothing_the_second_time(boot):
    guest = boot()
    command = (
        "LC_ALL=C.UTF-8 ansible-playbook -i localhost, -c local /usr/share/sliced/examples/playbook.yml 2>&1 | cat"
    )
    first, second = (guest.run(command, timeout=600).stdout for _ in range(2))
    assert first.count("changed: [localhost]") == 5 and "failed=0" in first, first
    assert "ok=3    changed=0" in second and "failed=0" in second, second
    assert product.setting(guest, "backup", "IOWriteBandwidthMax")["state"] == "enforced"
