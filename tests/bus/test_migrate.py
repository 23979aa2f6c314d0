"""slicectl migrate, against stand-ins for the boot loaders. tests/vm boots a real GRUB."""

import pytest

from fakehost import loaders
from fakehost.bus import SOURCE_TREE
from fakehost.loaders import V1, V2, grub_entries, grubby_entries
from fakehost.waiting import wait_for

pytestmark = pytest.mark.kernel(mode="hybrid")

DROP_IN = "/etc/default/grub.d/zz-sliced.cfg"


def messages(result, reason):
    return "\n".join(finding["message"] for finding in result["Findings"] if finding["reason"] == reason)


def test_grub_is_edited_once_and_restored(host, sliced):
    odd = 'dyndbg="file *.c +p"'
    loaders.install_grub(host, f"{odd}\tpsi=0", f"quiet {V1} cgroup_disable=memory,rdma -- init-argument")
    defaults = host.path("/etc/default/grub").read_text()

    assert "reboot" in host.slicectl("migrate", "--yes").stdout
    added = f"cgroup_disable=rdma {V2} {odd}"
    assert grub_entries(host) == [f"{added} quiet -- init-argument", f"single {added}"]
    assert host.path("/etc/default/grub").read_text() == defaults
    wait_for(lambda: sliced.findings("reboot-pending"), "the status to show the reboot")

    written = host.path(DROP_IN).read_text()
    again = host.json("migrate", "--yes")
    assert (again["Applied"], again["RebootPending"], host.path(DROP_IN).read_text()) == (False, True, written)

    assert not host.json("migrate", "--undo", "--yes")["RebootPending"]
    assert grub_entries(host)[0] == f"{odd} psi=0 quiet {V1} cgroup_disable=memory,rdma -- init-argument"
    assert not host.path(DROP_IN).exists()
    wait_for(lambda: not sliced.findings("reboot-pending"), "the status to drop the reboot")
    assert "nothing to undo" in host.slicectl("migrate", "--undo").stdout


def test_nothing_is_written_without_consent(host):
    loaders.install_grub(host)
    assert f"- {V1}\n  + {V2}" in host.slicectl("migrate", "--dry-run").stdout
    assert "--yes" in host.slicectl("migrate", status=1).stderr
    host.slicectl("migrate", "--undo", "--io-memory-only", status=2)
    assert not host.path(DROP_IN).exists() and grub_entries(host) == []


def test_another_goal_replaces_one_that_was_never_booted(host):
    loaders.install_grub(host)
    host.slicectl("migrate", "--yes")
    host.slicectl("migrate", "--yes", "--io-memory-only")
    assert grub_entries(host)[0] == f"cgroup_no_v1=blkio,memory quiet {V1}"
    host.slicectl("migrate", "--yes")
    assert grub_entries(host)[0] == f"{V2} quiet"


@pytest.mark.parametrize(
    ("path", "text", "complaint"),
    [
        ("/broken", "", "syntax error in a menu script"),
        ("/etc/default/grub.d/zzz.cfg", f"GRUB_CMDLINE_LINUX_DEFAULT={V1}", "did not get the arguments"),
    ],
)
def test_an_edit_that_does_not_reach_the_menu_is_taken_back(host, path, text, complaint):
    loaders.install_grub(host)
    host.write(path, text)
    assert complaint in host.slicectl("migrate", "--yes", status=1).stderr
    assert V2 not in str(grub_entries(host))
    assert not host.path(DROP_IN).exists() and not host.path("/run/sliced/reboot-pending").exists()


def test_an_interrupted_run_is_finished_by_the_next(host):
    loaders.install_grub(host)
    update_grub = host.path("/usr/sbin/update-grub").read_text()
    for arguments, expected in ((), f"{V2} quiet"), (("--undo",), f"quiet {V1}"):
        loaders.add_program(host, "update-grub", "#!/bin/sh\nkill -9 $PPID\n")
        host.slicectl("migrate", "--yes", *arguments, status=-9)
        loaders.add_program(host, "update-grub", update_grub)
        host.slicectl("migrate", "--yes", *arguments)
        assert grub_entries(host)[0] == expected


@pytest.mark.kernel(mode="unified")
def test_a_unified_host_needs_nothing(host):
    loaders.install_grub(host, normally="quiet")
    assert "nothing to change" in host.slicectl("migrate").stdout

    # Unless its next boot is to be v1 again.
    loaders.install_grub(host)
    host.add_service("db.service", "MemoryMax=2G\n")
    assert "db.service would lose" in host.slicectl("migrate", "--io-memory-only", "--yes", status=1).stdout


@pytest.mark.kernel(mode="unified")
def test_what_the_running_kernel_owes_to_an_undone_migration_is_added_again(host):
    loaders.install_grub(host, normally="quiet")
    owed = f"{V2} psi=1 cgroup_enable=memory"
    host.write("/proc/cmdline", f"BOOT_IMAGE=/vmlinuz {owed} quiet\n")
    host.slicectl("migrate", "--yes")
    assert grub_entries(host)[0] == f"{owed} quiet"

    # As after a reboot, when something turns out to need v1.
    assert not host.json("migrate")["RebootPending"]
    host.slicectl("migrate", "--yes", "--io-memory-only")
    assert sorted(grub_entries(host)[0].split()) == [
        "cgroup_enable=memory",
        "cgroup_no_v1=blkio,memory",
        "psi=1",
        "quiet",
    ]


ENTRIES = {"/boot/vmlinuz-6": f"ro {V1} quiet", "/boot/vmlinuz-5": "ro rescue", "/boot/vmlinuz-4": f"ro {V2}"}


def test_grubby_edits_every_entry_and_restores_each(host):
    loaders.install_grubby(host, ENTRIES)
    before = grubby_entries(host)
    assert host.json("migrate", "--yes")["Loader"] == "grubby"
    assert list(grubby_entries(host).values()) == [["quiet", "ro", V2], ["rescue", "ro", V2], ["ro", V2]]
    host.slicectl("migrate", "--yes", "--undo")
    assert grubby_entries(host) == before and not host.path("/var/lib/sliced/migration").exists()


def test_a_failure_of_grubby_between_entries_is_taken_back(host):
    loaders.install_grubby(host, ENTRIES)
    before = grubby_entries(host)
    host.write("/broken", "")
    assert "No space left" in host.slicectl("migrate", "--yes", status=1).stderr
    assert grubby_entries(host) == before


def test_grubby_is_not_let_drop_a_namesake(host):
    loaders.install_grubby(host, {"/boot/vmlinuz": "cgroup_disable=memory cgroup_disable=rdma"})
    assert "would drop cgroup_disable=rdma" in host.slicectl("migrate", "--yes", status=1).stderr
    assert grubby_entries(host) == {"/boot/vmlinuz": ["cgroup_disable=memory", "cgroup_disable=rdma"]}


@pytest.mark.parametrize("route", [(), ("--io-memory-only",)])
def test_a_mount_that_would_stop_the_boot_needs_force(host, route):
    loaders.install_grub(host)
    host.write("/etc/fstab", "cgroup /cgroup/memory cgroup memory 0 0\n")
    assert "and with it the boot" in host.slicectl("migrate", "--yes", *route, status=1).stdout
    assert not host.path(DROP_IN).exists()


EFI_VARIABLE = "/sys/firmware/efi/efivars/LoaderInfo-4a67b082-0a4c-41cf-b6c7-440b29bb8c4f"


@pytest.mark.parametrize(
    ("loader", "files", "steps"),
    [
        (
            "systemd-boot",
            {
                EFI_VARIABLE: "\6\0\0\0" + "".join(f"{letter}\0" for letter in "systemd-boot 252\0"),
                "/lib/modules/6.1/modules.dep": "",
                "/boot/vmlinuz-6.1": "",
            },
            [f"'{V2} root=/dev/sda1 quiet' >/etc/kernel/cmdline", "kernel-install add 6.1 /boot/vmlinuz-6.1"],
        ),
        (
            "raspberry-pi",
            {"/boot/firmware/cmdline.txt": f"console=tty1 {V1} rootwait\n", "/boot/cmdline.txt": "moved"},
            [f"'{V2} console=tty1 rootwait' >/boot/firmware/cmdline.txt"],
        ),
        ("ostree", {"/run/ostree-booted": ""}, [f"kargs --delete-if-present='{V1}' --append-if-missing='{V2}'"]),
        ("other", {}, [f"# remove {V1}", f"# add {V2}"]),
    ],
)
def test_other_loaders_get_steps_and_no_change(host, loader, files, steps):
    # GRUB is installed, and has not booted this kernel.
    loaders.install_grub(host)
    host.write("/proc/cmdline", f"initrd=\\initrd root=/dev/sda1 quiet {V1}\n")
    for path, text in files.items():
        host.write(path, text)

    assert host.json("migrate", "--dry-run")["Loader"] == loader
    output = host.slicectl("migrate", "--yes", status=1).stdout
    assert all(step in output for step in steps), output
    assert "cannot undo" in host.slicectl("migrate", "--undo", "--yes", status=1).stderr
    assert all(host.path(path).read_text() == text for path, text in files.items())
    assert not host.path(DROP_IN).exists() and not host.path("/etc/kernel").exists()


def test_a_container_is_sent_to_its_host(host):
    host.write("/run/systemd/container", "lxc\n")
    assert "Migrate the host" in host.slicectl("migrate", status=1).stderr


def test_what_would_break_is_listed(host):
    loaders.install_grub(host)
    assert host.json("migrate", "--dry-run")["Findings"] == []

    versions = {"dockerd": "19.03.15", "runc": "1.0.0~rc6", "containerd": "1.6.20", "podman": "10.0.1"}
    for program, version in versions.items():
        loaders.add_program(host, program, f"#!/bin/sh\necho '{program} version {version}, build 5eb3275'\n")
    host.add_service("old.service", "MemoryLimit=1G\nBlockIODeviceWeight=/dev/sda 1000\nCPUShares=512\n")
    host.add_service("new.service", "MemoryMax=1G\nExecStart=cat /sys/fs/cgroup/memory.stat\n")
    host.write("/etc/systemd/system/agent.service.d/a.conf", "[Service]\nExecStart=cat /sys/fs/cgroup/memory/tasks\n")
    host.write("/etc/fstab", "#none /old cgroup defaults\nnone /cgroup cgroup cpuset,nofail 0 0\n")
    host.kernel.mount("/dev/cpuset", "cgroup", "0:9", "rw,cpuset")
    for cgroup in ("memory/lxc", "blkio/lxc", "memory/system.slice"):
        host.path(f"/sys/fs/cgroup/{cgroup}").mkdir(exist_ok=True)

    result = host.json("migrate", "--dry-run")
    subjects = [finding["subject"].rsplit("/", 1)[-1] for finding in result["Findings"]]
    assert sorted(set(subjects)) == ["a.conf", "cpuset", "dockerd", "fstab", "lxc", "old.service", "runc"]
    for spelling in ("MemoryMax=1G", "IODeviceWeight=/dev/sda 200", "CPUWeight=50"):
        assert f"Write {spelling}." in messages(result, "v1-setting")
    assert "old.service:2: MemoryLimit" in messages(result, "v1-setting")
    assert "/lxc (in blkio memory)" in messages(result, "v1-user")


def test_io_and_memory_alone_need_force_where_limits_would_lapse(host, disk):
    loaders.install_grub(host)
    host.configure("[Slice ours]\nMemoryMax=1G\n")
    host.start()
    host.add_service("free.service", "MemoryMax=infinity\nMemoryLow=1G\nCPUQuota=50%\n")
    assert host.json("migrate", "--io-memory-only", "--dry-run")["Findings"] == []

    host.add_service("db.service", "MemoryMax=2G\n")
    host.write("/sys/fs/cgroup/memory/system.slice/db.service/memory.limit_in_bytes", f"{2 << 30}\n")
    host.write("/sys/fs/cgroup/blkio/docker/abc/blkio.throttle.write_bps_device", "8:0 1048576\n")
    result = host.json("migrate", "--io-memory-only", "--yes", status=1)
    assert [finding["subject"] for finding in result["Findings"]] == ["db.service", "/docker/abc"]
    assert not host.path(DROP_IN).exists()

    host.slicectl("migrate", "--io-memory-only", "--yes", "--force")
    assert grub_entries(host)[0] == f"cgroup_no_v1=blkio,memory quiet {V1}"


def test_proxmox_gets_its_boot_partitions_refreshed(host):
    loaders.install_grub(host)
    loaders.add_program(host, "proxmox-boot-tool", '#!/bin/sh\necho "$@" >"$SLICED_ROOT/called"\n')
    assert host.json("migrate", "--dry-run")["Steps"][-1] == "update-grub"

    host.write("/etc/kernel/proxmox-boot-uuids", "1234-ABCD\n")
    assert host.json("migrate", "--yes")["Steps"][-1] == "proxmox-boot-tool refresh"
    assert host.path("/called").read_text() == "refresh\n"

    host.path("/sys/firmware/efi/efivars").mkdir(parents=True)
    host.path("/sys/firmware/efi/efivars/LoaderInfo-4a67b082-0a4c-41cf-b6c7-440b29bb8c4f").write_bytes(
        bytes(4) + "systemd-boot 252".encode("utf-16-le")
    )
    steps = host.json("migrate", "--dry-run")["Steps"]
    assert steps[-1] == "proxmox-boot-tool refresh" and "kernel-install" not in str(steps)


def test_sliced_does_not_warn_of_its_own_unit(host):
    loaders.install_grub(host)
    name = "sliced-recursiveprot.service"
    host.write(f"/usr/lib/systemd/system/{name}", (SOURCE_TREE / "units" / name).read_text())
    assert host.json("migrate", "--dry-run")["Findings"] == []
