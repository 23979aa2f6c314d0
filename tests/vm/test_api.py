"""The bus API on the real system bus, with real polkit and real pressure."""

import json
from pathlib import Path

import pytest

from lab import CappedDisk, leaks, product
from lab.product import CGROUP, MANAGER, await_cgroup_file, cgroup_file

SET_WEIGHT = f"busctl call {MANAGER} SetSlicePolicy 'sa{{sv}}a{{sv}}' workload.slice 1 IOWeight t 800 0"
CLIENT = Path(__file__).with_name("bus_client.py")


def busctl(guest, arguments, user="alice"):
    verb, _, rest = arguments.partition(" ")
    return json.loads(guest.run(f"busctl --json=short {verb} {MANAGER} {rest}", user=user).stdout)["data"]


def start_client(guest, arguments, user="alice"):
    guest.write("/run/bus_client.py", CLIENT.read_text())
    guest.run("rm -f /run/client.log")
    service = f"--unit=test-client --uid={user} -p StandardOutput=truncate:/run/client.log"
    guest.run(f"systemd-run {service} python3 -u /run/bus_client.py {arguments}")
    guest.wait_for("grep ready /run/client.log")


def test_anyone_may_read(host):
    assert busctl(host, "get-property CgroupMode") == "unified"
    assert busctl(host, "get-property State") == "active"
    assert "workload.slice" in dict(busctl(host, "call ListSlices")[0])
    path = dict(busctl(host, "call ListDisks")[0])["vda"]
    assert (
        host.run(f"busctl get-property org.sliced.Sliced1 {path} org.sliced.Sliced1.Disk WeightControl").stdout
        == 's "iocost"\n'
    )
    for slice in "''", "system":
        assert busctl(host, f"call GetPressure ss {slice} cpu")[0]["some-total"]["data"] > 0
    for verb in "status", "slices", "disks", "pressure", "check", "plan":
        assert json.loads(host.run(f"slicectl {verb} --json", user="alice").stdout)


def test_root_may_change(host):
    assert '"IOWeight" s "enforced"' in host.run(SET_WEIGHT).stdout
    assert cgroup_file(host, "workload.slice/io.weight") == "default 800"
    host.wait_for("journalctl -n 5 SLICED_SUBJECT=workload.slice | grep 'root has set IOWeight=800'")


def test_polkit_decides_for_others(host):
    others = ["set workload IOWeight=700", "set-disk --runtime vda Scheduler=none", "reload", "release"]
    for command in [
        SET_WEIGHT,
        "slicectl set --runtime --dry-run system IOWeight=9",
        *(f"slicectl {verb}" for verb in others),
    ]:
        result = host.run(command, user="alice", check=False)
        assert result.returncode == 1 and "needs root" in result.stderr, command
    assert cgroup_file(host, "workload.slice/io.weight") == "default 500"

    host.write(
        "/etc/polkit-1/rules.d/10-lab.rules",
        'polkit.addRule(function(action, subject) { if (subject.user == "alice")'
        ' return action.id == "org.sliced.Sliced1.set-runtime" ? "yes" : "no"; });',
    )
    host.run("systemctl restart polkit")
    host.run(SET_WEIGHT, user="alice")
    assert cgroup_file(host, "workload.slice/io.weight") == "default 800"
    for verb in others:
        assert "polkit does not allow" in host.run(f"slicectl {verb}", user="alice", check=False).stderr


@pytest.mark.parametrize("slice", ["busy", pytest.param("", marks=pytest.mark.slow)], ids=["slice", "host"])
def test_a_watch_reports_pressure_and_recovery(host, slice):
    node = host.plug(CappedDisk("slow", iops=50))
    reader = f"systemd-run --unit=test-reader --slice=busy.slice dd if={node} of=/dev/null bs=4k iflag=direct"
    triggers = "ls -l /proc/$(systemctl show --value -p MainPID sliced)/fd | grep -c pressure"
    host.run("systemctl start busy.slice")
    # Self-tuning has one of its own.
    others = int(host.run(triggers, check=False).stdout)
    start_client(host, f"watch '{slice}'")
    assert int(host.run(triggers).stdout) == others + 1

    def await_events(*events):
        host.wait_for(f"cat /run/client.log; [[ $(xargs </run/client.log) == 'ready {' '.join(events)}' ]]")

    host.run(reader)
    await_events("above")
    host.run("systemctl stop test-reader")
    await_events("above", "recovered")

    if slice:
        host.run(f"systemctl stop busy.slice; test ! -e {CGROUP}/busy.slice && {reader}")
        await_events("above", "recovered", "above")
        host.run("systemctl stop busy.slice")
        await_events("above", "recovered", "above", "gone")
        host.run("systemctl start busy.slice")
        host.wait_for(f"(( $({triggers}) == {others + 1} ))")

    host.run("systemctl stop test-client")
    host.wait_for(f"(( $({triggers}) == {others} ))")


def test_a_lent_disk_returns_when_its_borrower_is_killed(host):
    number = product.device_number(host, "/dev/vda")
    start_client(host, "borrow vda", user="root")
    host.run(f"echo '{number} enable=0' >{CGROUP}/io.cost.qos; echo 2 >/sys/block/vda/queue/nomerges; sleep 1")
    assert f"{number} enable=0" in cgroup_file(host, "io.cost.qos")
    assert product.disk_report(host, "vda")["Reason"] == "lent"

    host.run("systemctl kill --signal=KILL test-client")
    await_cgroup_file(host, "io.cost.qos", f"{number} enable=1 .*")
    assert host.read("/sys/block/vda/queue/nomerges") == "0\n"


def test_a_loop_over_hosts_gives_a_line_for_each(host):
    host.run("rm -f ~/.ssh/id_ed25519*")
    leaks.allow_login(host)
    host.run("ssh-keyscan localhost 127.0.0.1 >~/.ssh/known_hosts")
    loop = "printf '%s\\n' localhost root@127.0.0.1:22 | while read name; do slicectl -H $name status --brief; done"
    assert [line.split()[:2] for line in host.run(loop).stdout.splitlines()] == [["lab", "active"]] * 2
    assert host.run("slicectl -H localhost mode nonsense", check=False).returncode == 2
