"""Container runtimes, by name and with the shipped examples."""

import re

import pytest

from lab import CappedDisk, docs, kubelet, product, runtimes, writes
from lab.disks import MIB
from lab.product import await_cgroup_file, cgroup_file, query, setting

pytestmark = pytest.mark.slow


def use_example(guest, name):
    guest.run(f"install -Dt {product.DROP_INS} /usr/share/sliced/examples/{name}.conf && systemctl reload sliced")


def start(guest, name, options, script):
    run = f"podman run -d --name={name} --network=none --cgroup-parent=workload-{name}.slice {options}"
    guest.run(f"{run} localhost/busybox /bin/sh -c '{script}'", timeout=120)


def test_podman_containers_share_by_weight_and_keep_a_cap(host):
    volume = CappedDisk("volume", iops=400)
    node = host.plug(volume)
    host.mount(node, file_system="xfs")
    product.configure(host, product.true_section(volume))
    use_example(host, "podman")
    runtimes.import_image(host, "podman")
    try:
        # Without control, the one with more readers would win.
        for name, first, last in ("web", 1, 8), ("batch", 9, 24):
            read = f"dd if={node} of=/dev/null bs=4k iflag=direct skip=$((n * 32768))"
            start(host, name, f"--device={node}", f"for n in $(seq {first} {last}); do {read} & done; wait")
        host.run("sleep 3")
        groups = {group["cgroup"]: group for group in query(host, f"top {node} --delay=8s")["Groups"]}
        web, batch = (groups[f"/workload.slice/workload-{name}.slice"] for name in ("web", "batch"))
        print(f"IOPS: {web['read-iops']} against {batch['read-iops']}")
        assert 1.6 < web["read-iops"] / batch["read-iops"] < 2.4
        assert (web["due-percent"], batch["due-percent"]) == (66.67, 33.33)
        host.run("podman rm -aft0", timeout=120)

        host.run("slicectl set workload-batch IOWriteBandwidthMax='/mnt/data 5MiB'")
        start(host, "batch", "-v /mnt/data:/data", "dd if=/dev/zero of=/data/file bs=1M count=3000")
        assert "is a container" in host.run("slicectl set batch IOWeight=7", check=False).stderr
        rate = writes.device_rate(host, node, 8) / MIB
        print(f"Buffered writes: {rate:.2f} MiB/s")
        assert 3 < rate < 6
    finally:
        host.run("podman rm -aft0; rm -f /mnt/data/file", timeout=180)


def test_what_a_kubelet_sets_is_left_alone(host):
    host.run("systemctl set-property --runtime kubepods.slice CPUWeight=79 MemoryMax=900M MemoryLow=0")
    try:
        use_example(host, "kubernetes")
        host.run("systemctl set-property --runtime kubepods-besteffort.slice CPUWeight=1")
        await_cgroup_file(host, "kubepods.slice/kubepods-besteffort.slice/io.weight", "default 10")
        assert cgroup_file(host, "kubepods.slice/io.weight") == "default 500"
        status = query(host, "status")
        assert status["State"] == "active" and "overridden" not in [finding["reason"] for finding in status["Findings"]]

        host.run("slicectl release")
        assert cgroup_file(host, "kubepods.slice/memory.low") == "0"
        assert cgroup_file(host, "kubepods.slice/cpu.weight") == "79"
        assert cgroup_file(host, "kubepods.slice/memory.max") == str(900 * MIB)
    finally:
        host.run("rm -r /run/systemd/system.control/kubepods*; systemctl stop kubepods.slice; systemctl daemon-reload")


def cgroup_of(guest, name):
    return query(guest, f"explain container:{name}")["ControlGroup"][1:]


@pytest.mark.parametrize("runtime", runtimes.RUN)
def test_a_cap_follows_a_container_by_its_name(boot, runtime):
    cap, look, protect, remove = docs.how_to("control-containers")
    guest = boot(memory_mib=1280)
    node = guest.plug(CappedDisk("volume"))
    guest.mount(node, "/srv", "xfs")
    product.enable(guest)
    if runtime == "docker":
        runtimes.start_docker(guest, {"data-root": "/opt/docker"})
    runtimes.import_image(guest, runtime)
    run = f"{runtimes.RUN[runtime]} -d -v /srv:/data"

    docs.follow(guest, cap)
    assert setting(guest, "container:indexer", "IOWriteBandwidthMax")["reason"] == "not-running"
    for action in f"{run} --name=indexer {runtimes.IMAGE} sleep 600", f"{runtime} restart -t0 indexer":
        guest.run(action, timeout=120)
        await_cgroup_file(guest, f"{cgroup_of(guest, 'indexer')}/io.max", ".* wbps=10000000 .*")

    # The runtime is not needed for any of this.
    guest.run(f"{run} --name=db {runtimes.IMAGE} sleep 600; {runtime} kill indexer; {runtime} rm indexer", timeout=120)
    guest.run(f"{run} --name=indexer {runtimes.IMAGE} dd if=/dev/zero of=/data/file bs=1M count=3000", timeout=120)
    guest.run("pkill -STOP dockerd; systemctl restart sliced")
    assert 8.5e6 < writes.device_rate(guest, node, 25) < 11.5e6
    output = docs.follow(guest, look)
    assert re.search(r"^ indexer .* w[\d.]+M/10M ", output, re.MULTILINE) and "io.max of container:indexer" in output
    assert 'unit="container:db"' in guest.run("slicectl metrics").stdout
    assert "container:db\n" in guest.run("slicectl complete -- set container:", user="alice").stdout

    assert "container:db now has priority" in docs.follow(guest, protect)
    assert query(guest, "explain container:db")["Protection"][1]["effective"] > 200 * MIB
    docs.follow(guest, remove)
    assert not cgroup_file(guest, f"{cgroup_of(guest, 'indexer')}/io.max")
    assert cgroup_file(guest, f"{cgroup_of(guest, 'db')}/memory.low") == "0"


def test_what_docker_sets_wins(boot):
    guest = boot()
    product.enable(guest)
    product.configure(guest, "[Container *]\nIOWeight=7\nMemoryMax=300M\nCPUWeight=20\n")
    runtimes.start_docker(guest)
    runtimes.import_image(guest, "docker")
    guest.run(f"{runtimes.RUN['docker']} -d --name=web -m 100m --blkio-weight=300 {runtimes.IMAGE} sleep 600")
    cgroup = cgroup_of(guest, "web")

    await_cgroup_file(guest, f"{cgroup}/cpu.weight", "20")
    guest.wait_for("[[ $(slicectl slices 'container:*' | grep -c ' overridden ') == 2 ]]")
    assert cgroup_file(guest, f"{cgroup}/io.weight") == "default 2930"
    assert cgroup_file(guest, f"{cgroup}/memory.max") == str(100 * MIB)

    guest.run("docker rename web shop; slicectl set container:shop CPUWeight=30")
    assert [cgroup_file(guest, f"{cgroup}/{file}") for file in ("cpu.weight", "io.weight")] == ["30", "default 2930"]


def test_what_is_written_only_to_the_kernel_survives(boot):
    guest = boot()
    node = guest.plug(CappedDisk("volume"))
    runtimes.start_docker(guest)
    runtimes.import_image(guest, "docker")
    run = f"{runtimes.RUN['docker']} -d --memory=200m --memory-swap=200m"
    swap_limits = f"cat {product.CGROUP}/system.slice/docker-*.scope/memory.swap.max"
    guest.run(f"{run} --name=early {runtimes.IMAGE} sleep 600")
    product.enable(guest)
    assert guest.run(swap_limits).stdout.split() == ["0"]

    guest.run(f"{run} --name=late {runtimes.IMAGE} sleep 600; systemd-run -q --unit=test-app sleep 600")
    direct = {"memory.high": str(100 * MIB), "pids.max": "50", "io.weight": "default 7"}
    for file, value in direct.items():
        guest.run(f"echo {value} >{product.CGROUP}/system.slice/test-app.service/{file}")
    for command in (
        "protect container:late",
        f"set container:late IOWriteBandwidthMax='{node} 5M'",
        "set container:early CPUWeight=20",
        "reset container:early",
        "assign containerd.service workload",
        # It stops waiting before a busy host's systemd has reloaded, and then asks to be run again.
        "release || slicectl release",
    ):
        guest.run(f"slicectl {command}")
        assert guest.run(swap_limits).stdout.split() == ["0", "0"], command
        assert {file: cgroup_file(guest, f"system.slice/test-app.service/{file}") for file in direct} == direct, command


@pytest.mark.slow
def test_values_reach_a_container_only_once_runc_has_set_it_up(boot):
    guest = boot()
    product.enable(guest)
    product.configure(guest, "[Container *]\nCPUWeight=20\n")
    runtimes.start_docker(guest)
    runtimes.import_image(guest, "docker")
    guest.run(f"{runtimes.RUN['docker']} -d --name=web {runtimes.IMAGE} sleep 600")
    cgroup = cgroup_of(guest, "web")
    await_cgroup_file(guest, f"{cgroup}/cpu.weight", "20")

    # runc gives systemd the device rules just before it attaches its own filter.
    times = guest.run("stat -c %.3Y /run/systemd/transient/docker-*.d/50-{DeviceAllow,CPUWeight}.conf")
    filtered, weighted = map(float, times.stdout.split())
    assert filtered < weighted


@pytest.mark.kubelet
def test_a_guaranteed_pod_is_protected_from_a_best_effort_flood(boot, kubelet_program):
    guest = boot(memory_mib=1536)
    node = guest.plug(CappedDisk("volume", iops=400))
    kubelet.start(guest, kubelet_program)

    def readers(first, last):
        read = f"dd if={node} of=/dev/null bs=4k iflag=direct skip=$((n * 16384))"
        return f"for n in $(seq {first} {last}); do while :; do {read}; done & done; wait"

    def iops():
        groups = query(guest, f"top {node} --delay=10s")["Groups"]
        rates = {group.get("container"): group.get("read-iops") for group in groups}
        return rates["shop/db-lab"], rates["batch/scan-lab"]

    pod = kubelet.add_pod(guest, "db", "shop", readers(1, 4), guaranteed=True, device=node)
    kubelet.add_pod(guest, "scan", "batch", readers(5, 36), device=node)
    before = iops()
    product.enable(guest)
    use_example(guest, "kubernetes")
    guest.wait_for(f"slicectl disks {node} | grep 'holding container:batch/scan-lab.* for container:shop/db-lab'", 90)
    guest.run("sleep 5")
    after = iops()
    print(f"IOPS of the Guaranteed and the BestEffort pod: {before} without sliced, {after} with it")
    assert before[0] < 0.2 * sum(before) and after[0] > 0.6 * sum(before)

    guest.run("slicectl protect container:shop/db-lab")
    kubelet.restart(guest)
    assert query(guest, "explain container:shop/db-lab")["Protection"][1]["effective"] == 128 * MIB
    settings = [entry for target in query(guest, "slices")["Slices"] for entry in target["Settings"]]
    assert {entry["state"] for entry in settings if entry["source"] != "default"} == {"enforced"}

    kubelet.remove_pod(guest, pod)
    guest.wait_for("slicectl slices container:shop/db-lab | grep pending")
    assert query(guest, "status")["State"] == "active"
