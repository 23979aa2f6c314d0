"""Containers by name. The runtimes are only their files here; tests/vm has the real ones."""

import json
import time

import pytest

from fakehost import kernel
from fakehost.client import refused
from fakehost.waiting import wait_for

FIRST, SECOND = "a" * 64, "b" * 64
TASKS = "/run/containerd/io.containerd.runtime.v2.task"


def start_scope(host, name, slice):
    host.systemd.control("StartScope", "ss", name, slice)
    return host.kernel.cgroup(slice) / name


def docker(host, id, name, root="/var/lib/docker"):
    host.write(f"{root}/containers/{id}/config.v2.json", json.dumps({"Name": f"/{name}"}))
    return start_scope(host, f"docker-{id}.scope", "system.slice")


def moved_docker(host, id, name):
    mounts = [{"destination": "/proc"}, {"source": f"/srv/docker/containers/{id}/hostname"}]
    host.write(f"{TASKS}/moby/{id}/config.json", json.dumps({"mounts": mounts}))
    return docker(host, id, name, "/srv/docker")


def podman(host, id, name, root="/var/lib/containers/storage"):
    host.write(f"{root}/overlay-containers/volatile-containers.json", json.dumps([{"id": id, "names": [name]}]))
    return start_scope(host, f"libpod-{id}.scope", "machine.slice")


def moved_podman(host, id, name):
    host.write("/etc/containers/storage.conf", '[storage]\n# graphroot = "/old"\ngraphroot = "/srv/podman"\n')
    return podman(host, id, name, "/srv/podman")


def snap_docker(host, id, name):
    return docker(host, id, name, "/var/snap/docker/common/var-lib-docker")


def transient_podman(host, id, name):
    return podman(host, id, name, "/run/containers/storage")


def podman_moved_by_a_drop_in(host, id, name):
    host.write("/etc/containers/storage.rootful.conf.d/disk.conf", '[storage]\ngraphroot = "/srv/podman"\n')
    return podman(host, id, name, "/srv/podman")


def await_cap(cgroup):
    wait_for(lambda: "wbps=5000000" in kernel.read(cgroup / "io.max"), "the cap")


@pytest.mark.parametrize(("name", "name_then"), [("memfd:runc_clon", "nginx"), ("6", "nginx"), ("runc:[2:INIT]",) * 2])
def test_values_wait_for_runc_but_not_for_ever(host, sliced, name, name_then):
    host.write("/proc/77/comm", f"{name}\n")
    cgroup = docker(host, FIRST, "web")
    (cgroup / "cgroup.procs").write_text("77\n")
    sliced.set("container:web", {"IOWriteBandwidthMax": "/srv 5M"})
    time.sleep(1)
    assert not kernel.read(cgroup / "io.max")
    host.write("/proc/77/comm", f"{name_then}\n")
    time.sleep(0 if name_then == "nginx" else 5)
    await_cap(cgroup)


@pytest.mark.parametrize(
    "runtime", [docker, moved_docker, snap_docker, podman, moved_podman, transient_podman, podman_moved_by_a_drop_in]
)
def test_a_setting_follows_the_name_to_a_new_container(host, sliced, runtime):
    assert sliced.set("container:web", {"IOWriteBandwidthMax": "/srv 5M"})["IOWriteBandwidthMax"] == "pending"
    for id in FIRST, FIRST, SECOND:
        await_cap(cgroup := runtime(host, id, "web"))
        wait_for(lambda: sliced.slice("container:web")["State"] == "enforced")
        assert sliced.slice("container:web")["Unit"] == cgroup.name
        host.systemctl("StopUnit", "ss", cgroup.name, "replace")
        wait_for(lambda: sliced.slice("container:web")["State"] == "pending")
    wait_for(lambda: not list(host.path("/run/sliced").rglob("*-[ab]*.scope")), "the containers' files to go")
    assert sliced.state() == ("active",)


def test_the_daemon_does_not_wait_for_a_runtime_s_files(host, sliced):
    docker(host, FIRST, "web")
    assert sliced.set("container:web", {"IOWeight": 7})["IOWeight"] == "enforced"
    with host.hung_reads("/var/lib/docker/") as hang:
        calls = len(host.systemd.calls("SetUnitProperties"))
        sliced = host.restart()
        hang.await_caller()
        assert sliced.slice("container:web")["State"] == "enforced"
        assert len(host.systemd.calls("SetUnitProperties")) == calls
        assert sliced.set("workload", {"IOWeight": 800})["IOWeight"] == "enforced"


def test_what_the_runtime_writes_to_the_kernel_wins(host, sliced):
    cgroup = docker(host, FIRST, "web")
    sliced.set("container:web", {"IOWriteBandwidthMax": "/srv 5M", "IOWeight": 7})
    host.poke(cgroup / "io.max", "8:0 rbps=1000000")
    wait_for(lambda: sliced.verdict("container:web", "IOWriteBandwidthMax") == ("overridden", "set-by-runtime"))
    assert kernel.read(cgroup / "io.max") == "8:0 rbps=1000000 wbps=max riops=max wiops=max"

    host.poke(cgroup / "io.weight", "default 2930")
    wait_for(lambda: sliced.verdict("container:web", "IOWeight") == ("overridden", "set-by-runtime"))
    with refused("Overridden", "io.weight"):
        sliced.set("container:web", {"IOWeight": 8})
    sliced.reset("container:web")
    assert kernel.read(cgroup / "io.weight") == "default 2930"


@pytest.mark.parametrize(("key", "file"), [("MemorySwapMax", "memory.swap.max"), ("MemoryHigh", "memory.high")])
def test_a_limit_of_the_runtime_s_is_not_loosened(host, sliced, key, file):
    cgroup = docker(host, FIRST, "web")
    sliced.set("container:*", {key: "1G"})
    host.poke(cgroup / file, "1048576")
    wait_for(lambda: sliced.verdict("container:*", key) == ("overridden", "set-by-runtime"))
    assert kernel.read(cgroup / file) == "1048576"


def test_a_swap_limit_that_systemd_was_not_told_outlasts_any_reload(host, disk):
    cgroups = docker(host, FIRST, "web"), docker(host, SECOND, "db")
    for cgroup in cgroups:
        host.set_property(cgroup.name, True, MemoryMax=200 << 20)
    host.poke(cgroups[0] / "memory.swap.max", "0")
    for _ in range(2):
        host.systemctl("Reload")
        assert [kernel.read(cgroup / "memory.swap.max") for cgroup in cgroups] == ["0", "max"]


def test_a_swap_limit_from_a_drop_in_goes_with_it(host, disk):
    drop_in = f"/etc/systemd/system/docker-{FIRST}.scope.d/limits.conf"
    host.write(drop_in, "[Scope]\nMemorySwapMax=0\nMemoryMax=1G\n")
    cgroup = docker(host, FIRST, "web")
    assert kernel.read(cgroup / "memory.swap.max") == "0"
    host.path(drop_in).unlink()
    host.systemctl("Reload")
    assert kernel.read(cgroup / "memory.swap.max") == "max"


@pytest.mark.parametrize("tasks", [TASKS, TASKS.replace("/run", "/run/k3s", 1)], ids=["containerd", "k3s"])
def test_a_pod_has_its_namespace_and_name(host, sliced, tasks):
    slice = "kubepods-besteffort-pod12_34.slice"
    sliced.set("container:shop/*", {"IOWeight": 300})
    sliced.set("container:*", {"CPUWeight": 7})
    host.systemctl("StartUnit", "ss", slice, "replace")

    host.path("/var/log/pods/shop_db-0_12-34").mkdir(parents=True)
    notes = {"sandbox-namespace": "shop", "sandbox-name": "db-0", "container-name": "main"}
    spec = {"annotations": {f"io.kubernetes.cri.{key}": text for key, text in notes.items()}}
    host.write(f"{tasks}/k8s.io/{FIRST}/config.json", json.dumps(spec))
    cgroup = start_scope(host, f"cri-containerd-{FIRST}.scope", slice)

    wait_for(lambda: host.weight(slice) == 300)
    assert [kernel.read(cgroup / file) for file in ("io.weight", "cpu.weight")] == ["default 100", "100"]
    assert host.json("explain", "container:shop/db-0/main")["ControlGroup"].endswith(cgroup.name)
    assert slice not in sliced.slices() and "sliced-io@kubepods" not in str(host.systemd.calls("StartTransientUnit"))


def test_names_show_wherever_a_hash_would(host, sliced):
    cgroup = docker(host, FIRST, "web")
    groups = host.json("top", "--delay=100ms")["Groups"]
    assert [group["cgroup"] for group in groups if group.get("container") == "web"] == [f"/system.slice/{cgroup.name}"]
    assert "\n web " in host.slicectl("top", "--delay=100ms").stdout
    assert "Name:    container:web\n" in host.slicectl("explain", "container:web").stdout
    assert 'sliced_unit_memory_bytes{unit="container:web"} 0' in host.slicectl("metrics").stdout
    assert host.slicectl("complete", "--", "protect", "cont").stdout == "container:web\n"


@pytest.mark.parametrize("name", ["a\033[2Jb", 'a"b', "a b", "*", "x" * 500])
def test_a_name_that_no_runtime_would_give_is_not_shown(host, sliced, name):
    cgroup = docker(host, FIRST, name)
    assert sliced.set("container:*", {"CPUWeight": 7})["CPUWeight"] == "pending"
    assert host.json("explain", cgroup.name)["Container"] == ""
