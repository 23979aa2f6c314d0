"""From a path down to its disks, through real storage stacks and from inside the daemon's sandbox."""

import pytest

from lab import NamedDisk, PlainDisk, product, writes
from lab.product import await_cgroup_file, cgroup_file, device_number, query, setting

MIB = 1 << 20
LUKS = "--batch-mode --key-file=/etc/os-release"

# Each makes /mnt/data out of $a and $b, and names the disks that it uses.
STACKS = {
    "lvm-on-luks-on-partition": (
        f"""echo ,512M | sfdisk -q $a; udevadm settle
        cryptsetup {LUKS} --pbkdf=pbkdf2 --pbkdf-force-iterations=1000 luksFormat ${{a}}1
        cryptsetup {LUKS} open ${{a}}1 vault; vgcreate -q vg /dev/mapper/vault; lvcreate -q -L 400M -n data vg
        mkfs.xfs -q /dev/vg/data; mount /dev/vg/data /mnt/data""",
        "a",
    ),
    "md": (
        """mdadm --create /dev/md0 --run --level=1 --raid-devices=2 --size=400M --assume-clean $a $b
        mkfs.ext4 -q /dev/md0; mount /dev/md0 /mnt/data""",
        "ab",
    ),
    "btrfs-subvolume": (
        "mkfs.btrfs -q $a $b; mount $b /mnt/low; btrfs subvolume create /mnt/low/sub; mount -o subvol=sub $a /mnt/data",
        "ab",
    ),
    "overlay": (
        """mkfs.ext4 -q $b; mount $b /mnt/low; mkdir /mnt/low/{up,work}
        mount -t overlay -o lowerdir=/usr,upperdir=/mnt/low/up,workdir=/mnt/low/work overlay /mnt/data""",
        "b",
    ),
}


def capped(guest):
    return {line.split()[0] for line in cgroup_file(guest, "backup.slice/io.max").splitlines()}


def build_stack(guest, name):
    nodes = {letter: guest.plug(PlainDisk(letter)) for letter in "ab"}
    script, used = STACKS[name]
    guest.run(f"set -e; a={nodes['a']} b={nodes['b']}; mkdir -p /mnt/data /mnt/low\n{script}", timeout=120)
    return [nodes[letter] for letter in used]


@pytest.mark.parametrize(
    "stack", [pytest.param(name, marks=[pytest.mark.slow] if index else []) for index, name in enumerate(STACKS)]
)
def test_a_cap_lands_on_the_disks_beneath_and_holds(host, stack):
    nodes = build_stack(host, stack)
    host.run("slicectl set backup IOWriteBandwidthMax='/mnt/data 2MiB'")
    entry = setting(host, "backup", "IOWriteBandwidthMax")
    assert (entry["state"], entry["disks"]) == ("enforced", [node[5:] for node in nodes])
    assert capped(host) == {device_number(host, node) for node in nodes}

    # 12 MiB take 6 s at the cap, or 3 s if they are spread over two disks; without a cap, far less.
    write = "dd if=/dev/zero of=/mnt/data/file bs=1M count=12 conv=fsync"
    report = host.run(f"systemd-run -qP --slice=backup.slice {write}").stderr
    assert float(report.split("copied, ")[1].split()[0]) > (2.5 if stack == "btrfs-subvolume" else 5)


@pytest.mark.parametrize("direct", [False, pytest.param(True, marks=pytest.mark.slow)], ids=["buffered", "direct"])
def test_a_write_cap_holds_at_the_device(host, direct):
    node = host.plug(PlainDisk("cap"))
    host.run(f"mkfs.ext4 -q -E lazy_itable_init=0 {node}; mkdir -p /mnt/data; mount {node} /mnt/data")
    assert "fsync()" in host.run("slicectl set backup IOWriteBandwidthMax='/mnt/data 10MiB/s'").stdout

    writes.start_writer(host, "backup.slice", "/mnt/data/file", direct)
    rate = writes.device_rate(host, node, seconds=5)
    host.run("slicectl reset backup")
    writes.stop_writer(host, "/mnt/data/file")
    assert 5 * MIB < rate < 11 * MIB


@pytest.mark.slow
def test_paths_follow_hotplug_and_mounts(host):
    host.run("mkdir -p /mnt/data")
    product.configure(
        host, "[Slice backup]\nIOReadIOPSMax=/dev/disk/by-id/virtio-late 500\nIOWriteIOPSMax=/mnt/data 300\n"
    )
    assert setting(host, "backup", "IOReadIOPSMax")["reason"] == "path-missing"
    assert capped(host) == {device_number(host, "/dev/vda")}

    late = PlainDisk("late")
    node = host.plug(late)
    number = device_number(host, node)
    await_cgroup_file(host, "backup.slice/io.max", f"{number} rbps=max wbps=max riops=500 wiops=max")
    host.run(f"mkfs.ext4 -q {node}; mount {node} /mnt/data")
    await_cgroup_file(host, "backup.slice/io.max", f"{number} rbps=max wbps=max riops=500 wiops=300")
    # systemd writes one disk's line after the other.
    host.wait_for(f"! grep -v '^{number} ' {product.CGROUP}/backup.slice/io.max", timeout=5)

    host.run("umount /mnt/data")
    host.unplug(late)
    assert host.plug(PlainDisk("stranger")) == node
    host.wait_for("slicectl --json slices backup | grep path-missing")
    host.run("systemctl daemon-reload")
    assert not capped(host)


def test_the_sandbox_sees_users_paths(host):
    host.run(
        "mkdir -p -m 700 ~alice/private /var/tmp/private; mkdir -p ~alice/private/x; ln -sfn ~alice /tmp/link",
        user="alice",
    )
    for path in "/home/alice/private/x", "/tmp/link/private", "/var/tmp/private", "/root":
        result = query(host, f"set --dry-run backup IOReadIOPSMax='{path} 100'")
        assert result["settings"][0]["disks"] == ["vda"], path


def test_what_cannot_be_enforced_says_so(host):
    result = query(host, "set backup IOWriteBandwidthMax='/dev/shm 10M' IOReadBandwidthMax='/srv 10M'")
    assert (result["IOWriteBandwidthMax"], result["IOReadBandwidthMax"]) == ("unsupported", "enforced")
    assert "cannot be enforced here" in setting(host, "backup", "IOWriteBandwidthMax")["message"]

    refusal = host.run("slicectl set backup IOReadBandwidthMax='/var 20M'", check=False)
    assert refusal.returncode == 1 and all(part in refusal.stderr for part in ("/srv 10M", "/var 20M", "vda"))


@pytest.mark.slow
def test_a_dead_mount_stalls_nothing_else(host):
    # A FUSE mount whose server never answers.
    server = (
        "exec 3<>/dev/fuse; mount -i -t fuse -o fd=3,rootmode=40000,user_id=0,group_id=0 dead /mnt/dead; sleep 1000"
    )
    host.run(f"modprobe fuse; mkdir -p /mnt/dead; systemd-run --unit=test-dead bash -c '{server}'")
    host.wait_for("grep /mnt/dead /proc/mounts")

    product.configure(host, "[Slice backup]\nIOReadIOPSMax=/mnt/dead/x 100\nIOReadIOPSMax=/srv 200\n")
    assert setting(host, "backup", "IOReadIOPSMax")["reason"] == "path-unresponsive"
    assert "riops=200" in cgroup_file(host, "backup.slice/io.max")
    host.run("systemctl restart sliced; slicectl set system IOWeight=60")

    # Detached, it still hangs for whoever is in it.
    host.wait_for("slicectl --json slices backup | grep path-unresponsive")
    host.run("umount --lazy --no-canonicalize /mnt/dead")
    host.wait_for("slicectl --json slices backup | grep path-missing")


@pytest.mark.slow
def test_a_cap_returns_with_a_disk_that_was_away_for_a_moment(host):
    node = host.plug(NamedDisk("blink"))
    host.run(f"slicectl set backup IOReadIOPSMax='{node} 500'")
    host.run(f"""systemctl kill --signal=STOP sliced
        echo 1 >/sys/block/{node[5:]}/device/delete; echo '- - -' | tee /sys/class/scsi_host/*/scan; udevadm settle
        systemctl kill --signal=CONT sliced""")
    await_cgroup_file(host, "backup.slice/io.max", f"{device_number(host, node)} .* riops=500 .*")


@pytest.mark.slow
def test_a_conflict_that_a_mount_has_made_blocks_no_reload(host):
    node = host.plug(PlainDisk("data"))
    host.run(f"mkfs.ext4 -q {node}; mkdir -p /mnt/data; mount {node} /mnt/data")
    host.run("slicectl set backup IOReadIOPSMax='/mnt/data 500' IOReadIOPSMax='/srv 900'; umount /mnt/data")
    host.run("mount --bind /opt /mnt/data")
    host.wait_for("slicectl status --full | grep 'both lie on vda'")
    product.configure(host, "[Slice workload]\nIOWeight=700\n")
    assert cgroup_file(host, "workload.slice/io.weight") == "default 700"
