"""Real LXC containers, laid out as LXC and as Proxmox do it, and a real guest of libvirt."""

import shlex

import pytest

from lab import CappedDisk, fio
from lab.product import await_cgroup_file, cgroup_file, device_number, query, reads_per_second

pytestmark = pytest.mark.slow

ROOT = "/run/container"
# At each tick of its clock, it has the BIOS read 4 KiB from the disk.
BOOT_SECTOR = (
    bytes.fromhex("31c0 8ed8 fb be167c c744020800 b280 b442 cd13 f4 ebef 1000 0800 00000010").ljust(510, b"\0")
    + b"\x55\xaa"
)
DOMAIN = """<domain type='qemu'><name>mail_2</name><memory unit='MiB'>32</memory><os><type>hvm</type></os><devices>
<disk type='block'><driver name='qemu' type='raw' cache='none'/><source dev='{}'/><target dev='vda'/></disk>
</devices></domain>"""


def start_container(guest, name, job, proxmox):
    config = [f"lxc.rootfs.path = dir:{ROOT}", "lxc.net.0.type = empty", "lxc.mount.auto = proc sys"]
    config += ["lxc.mount.entry = /usr usr none rbind,create=dir 0 0", "lxc.cgroup2.memory.max = 200M"]
    config += [f"lxc.mount.entry = {job.target} {job.target[1:]} none bind,create=file 0 0"]
    if proxmox:
        config += [f"lxc.cgroup.dir.monitor = lxc.monitor/{name}", f"lxc.cgroup.dir.container = lxc/{name}"]
        config += ["lxc.cgroup.dir.container.inner = ns"]
    guest.write(f"/var/lib/lxc/{name}/config", "\n".join(config) + "\n")
    guest.run(f"mkdir -p {ROOT}/{{dev,proc,sys,tmp}}; ln -sf usr/{{bin,lib,lib64}} {ROOT}")
    guest.run(f"lxc-start -n {name} -- {shlex.join(fio.command(job, 600))}")


def assert_protected(guest, node, cgroup, victim, flood, start_flood):
    number = device_number(guest, node)
    guest.wait_for(f"grep -E '{number} .* rios=[0-9]{{3}}' {shlex.quote(f'/sys/fs/cgroup/{cgroup}/io.stat')}", 120)
    [apart] = reads_per_second(guest, number, [cgroup], 4)
    start_flood()
    guest.wait_for(f"slicectl disks {node} | tr -s '\\n ' ' ' | grep 'holding {flood} to .* for {victim}'")
    guest.run("sleep 4")
    [beside] = reads_per_second(guest, number, [cgroup])
    print(f"{victim}: {apart:.1f} reads a second apart, and {beside:.1f} beside the flood")
    assert beside > 0.7 * apart
    assert (victim, flood) in [(i["victim"], i["culprit"]) for i in query(guest, "incidents")["Incidents"]]


@pytest.fixture
def node(host):
    yield host.plug(CappedDisk("tenants", iops=300))
    host.run("for name in $(lxc-ls); do lxc-stop -k -n $name; done; rm -rf /var/lib/lxc/* /var/lib/sliced/learned")


@pytest.mark.parametrize("cgroup", ["lxc.payload.100", "lxc/100"])
def test_containers_are_told_apart_and_take_settings_by_name(host, node, cgroup):
    proxmox = "/" in cgroup
    reader = fio.Job("reads", node, depth=1, rate_iops=40)
    start_container(host, "100", reader, proxmox)

    def flood():
        start_container(host, "101", fio.hog(node), proxmox)

    assert_protected(host, node, cgroup, "container:100", "container:101", flood)

    host.run(f"slicectl set container:100 MemoryLow=64M CPUQuota=150% 'IOReadIOPSMax={node} 20'")
    assert "lxc" in host.run("slicectl set container:100 MemoryMax=1G", check=False).stderr
    host.run("systemctl daemon-reload; lxc-stop -k -n 100")
    start_container(host, "100", reader, proxmox)
    await_cgroup_file(host, f"{cgroup}/io.max", ".* riops=20 .*")
    assert cgroup_file(host, f"{cgroup}/cpu.max") == "150000 100000"
    host.wait_for("slicectl --json slices container:100 | grep -E '\"EffectiveMemoryLow\": ?67108864'")
    host.run("slicectl freeze container:101 --for=1min; slicectl thaw container:101; slicectl reset container:100")
    values = [cgroup_file(host, f"{cgroup}/{name}") for name in ("io.max", "cpu.max", "memory.low", "memory.max")]
    assert values == ["", "max 100000", "0", str(200 << 20)]


def test_a_virtual_machine_is_protected_and_takes_settings_by_name(host, node):
    host.write("/run/boot-sector", BOOT_SECTOR)
    host.write("/run/domain.xml", DOMAIN.format(node))
    host.run(f"dd if=/run/boot-sector of={node} conv=fsync; systemctl start virtlogd.socket libvirtd")
    host.run("virsh create /run/domain.xml", timeout=300)
    try:
        cgroup = query(host, "explain vm:mail_2")["ControlGroup"][1:]
        assert_protected(
            host,
            node,
            cgroup,
            "vm:mail_2",
            "test-backup.service",
            lambda: fio.start(host, fio.hog(node, name="backup")),
        )
        host.run("slicectl protect vm:mail_2")
        assert host.run(f"cat {shlex.quote(f'/sys/fs/cgroup/{cgroup}/io.weight')}").stdout == "default 1000\n"
        host.run("slicectl unprotect vm:mail_2")
    finally:
        host.run("virsh destroy mail_2; systemctl stop 'libvirtd*' 'virtlogd*'")
