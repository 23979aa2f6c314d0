"""Faults. After each, the kernel has to match the policy, and a release has to restore the host."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass

from lab import CappedDisk, Guest, LabError, fio, product

from . import Rows, judged, tools

RESTART_AT_ONCE = "[Unit]\nStartLimitIntervalSec=0\n[Service]\nRestartSec=0\n"
SCSI_DEBUG = "modprobe scsi_debug add_host=0 dev_size_mb=8 delay=0"


class Broken(Exception):
    pass


def insist(condition: object, fault: str) -> None:
    if not condition:
        raise Broken(fault)


@dataclass
class Scene:
    guest: Guest
    volume: CappedDisk

    @property
    def node(self) -> str:
        return self.guest.device(self.volume)

    def run(self, command: str, **options: object) -> str:
        return self.guest.run(command, **{"timeout": 300, **options}).stdout.strip()

    def cut_power(self) -> None:
        self.guest.cut_power()
        self.guest.plug(self.volume)

    def weight(self) -> int:
        return int(product.cgroup_file(self.guest, "kept.slice/io.weight").split()[1])

    def footprint(self) -> tuple[int, int]:
        return tools.status_field(self.guest, "sliced", "RssAnon"), tools.open_descriptors(self.guest)

    def insist_on_no_growth(self, before: tuple[int, int]) -> str:
        memory, descriptors = (now - then for now, then in zip(self.footprint(), before, strict=True))
        text = f"{memory:+} KiB, {descriptors:+} descriptors"
        insist(memory <= 128 and descriptors <= 0, text)
        return text


def kills(scene: Scene) -> str:
    return tools.script(scene.guest, "kill", f"200 {scene.node}", timeout=3600)


def power_cut(scene: Scene) -> str:
    scene.run("sync; slicectl set kept CPUWeight=77")
    scene.cut_power()
    insist(product.cgroup_file(scene.guest, "kept.slice/cpu.weight") == "77", "the change is lost")
    return "the change is in force after the boot"


def unwritable(directory: str, how: str) -> Callable[[Scene], str]:
    """The directory gets a small file system of its own, unless it is /run."""

    def fault(scene: Scene) -> str:
        own = f"cp -a {directory} /root/saved && mount -t tmpfs -o size=1M,mode=755 tmpfs {directory}"
        own += f" && cp -a /root/saved/. {directory}"
        if directory != "/run":
            scene.run(f"systemctl stop sliced && {own} && systemctl start sliced")
        block, unblock = {
            "full": (f"cat /dev/zero >{directory}/filler; true", f"rm {directory}/filler"),
            "read-only": (f"mount -o remount,ro {directory}", f"mount -o remount,rw {directory}"),
            "immutable": ("find /run/sliced -type d | xargs chattr +i", "find /run/sliced -type d | xargs chattr -i"),
        }[how]
        scene.run(block)
        try:
            result = scene.guest.run("slicectl set kept MemoryHigh=300M", check=False, timeout=120)
            insist(
                result.returncode == 0 or "cannot write" in (result.stdout + result.stderr).lower(),
                result.stdout + result.stderr,
            )
        finally:
            scene.run(unblock)
        scene.run("systemctl restart sliced")
        applied = product.cgroup_file(scene.guest, "kept.slice/memory.high") != "max"
        insist(applied == (result.returncode == 0 or "failed" in result.stdout), f"applied: {applied}; {result}")
        scene.run("slicectl reset kept MemoryHigh")
        if directory != "/run":
            scene.run(f"systemctl stop sliced && umount {directory} && rm -r /root/saved && systemctl start sliced")
        return (
            "a change is taken"
            if result.returncode == 0
            else "a change applies once it can"
            if applied
            else "a change is refused whole"
        )

    return fault


def corrupt(pattern: str) -> Callable[[Scene], str]:
    def fault(scene: Scene) -> str:
        garble = f"for file in {pattern}; do head -c 200 /dev/urandom >$file || exit; done"
        scene.run(f"systemctl stop sliced && {garble} && systemctl start sliced && slicectl reload")
        return "the policy is in force"

    return fault


def restart(command: str) -> Callable[[Scene], str]:
    def fault(scene: Scene) -> str:
        scene.run(f"systemctl {command}")
        scene.guest.wait_for("slicectl set --runtime kept CPUQuota=90%", timeout=120)
        late = CappedDisk("late")
        product.await_iocost(scene.guest, scene.guest.plug(late))
        scene.guest.unplug(late)
        refusal = scene.guest.run("slicectl reload", check=False, user="alice").stderr
        insist("administrator's password" in refusal, refusal)
        return "changes, hotplug and polkit work"

    return fault


def plugs(scene: Scene) -> str:
    scene.run(SCSI_DEBUG)
    tools.script(scene.guest, "plug", "10 rush")
    scene.run("udevadm settle; sleep 2")
    before = scene.footprint()
    tools.script(scene.guest, "plug", "500 rush", timeout=3600)
    scene.run("udevadm settle; sleep 2")
    insist("sd" not in scene.run("ls /run/sliced/record/disks"), "records are left")
    return scene.insist_on_no_growth(before)


def hung_disk(scene: Scene) -> str:
    node = scene.node
    scene.guest.set_cap(scene.volume, iops=1)
    fio.start(scene.guest, fio.hog(node))
    try:
        scene.run(f"until (( $(cut -c-9 /sys/block/{node[5:]}/inflight) > 50 )); do sleep 0.2; done")
        # A new scheduler has to wait for the queue to drain.
        scene.run(f"slicectl set-disk --runtime {node} Scheduler=kyber >/dev/null 2>&1 &")
        scene.guest.wait_for(f"slicectl --json disks {node} | grep disk-stuck")
        scene.run("timeout 10 slicectl set --runtime kept CPUQuota=80% && timeout 30 systemctl restart sliced")
    finally:
        scene.guest.set_cap(scene.volume, iops=1000)
        scene.run("systemctl stop test-hog")
    return "it is reported; other changes and a restart go on"


def out_of_memory(scene: Scene) -> str:
    pid = scene.run("pidof sliced")
    leak = "held = []\nwhile True: held.append(b'x' * (1 << 20))"
    scene.guest.run(f"systemd-run -q --wait --unit=test-leak python3 -c {shlex.quote(leak)}", check=False, timeout=600)
    insist(scene.run("systemctl show --value -p Result test-leak") == "oom-kill", "the kernel did not end the leak")
    insist(scene.run("pidof sliced") == pid, "the daemon has died")
    return "the kernel ends the leak, and the daemon lives"


def many_clients(scene: Scene) -> str:
    start = "for n in {1..50}; do slicectl set crowd$n IOWeight=$n >/dev/null & pids+=($!); done"
    scene.run(f"{start}; for pid in ${{pids[@]}}; do wait $pid || exit; done")
    weights = scene.run(f"cat {product.CGROUP}/crowd{{1..50}}.slice/io.weight").split()[1::2]
    insist(weights == [str(n) for n in range(1, 51)], f"the weights are {weights}")
    insist(scene.run("grep -c crowd /etc/sliced/persistent.conf") == "50", "changes are lost")
    scene.run("sed -i '/crowd/,+1d' /etc/sliced/persistent.conf; slicectl reload")
    return "all are answered and stored"


def rude_clients(scene: Scene) -> str:
    scene.run("slicectl set --runtime vanished IOWeight=1")
    descriptors = tools.open_descriptors(scene.guest)
    tools.script(scene.guest, "rude")
    scene.guest.wait_for(f"(( $(ls /proc/$(pidof -s sliced)/fd | wc -l) <= {descriptors} ))")
    return "others are answered; no watch or loan is left"


def many_calls(scene: Scene) -> str:
    tools.install_client(scene.guest)
    scene.run("client mixed 2000")
    before = scene.footprint()
    scene.run("client mixed 100000", timeout=3600)
    return scene.insist_on_no_growth(before)


FAULTS: dict[str, Callable[[Scene], str]] = {
    "a power cut after a persistent change": power_cut,
    **{f"a {how} /etc": unwritable("/etc/sliced", how) for how in ("full", "read-only")},
    **{f"a {how} /var": unwritable("/var/lib/sliced", how) for how in ("full", "read-only")},
    "a full /run": unwritable("/run", "full"),
    "an unwritable /run/sliced": unwritable("/run", "immutable"),
    "corrupt copies of the config": corrupt("/var/lib/sliced/*.conf /run/sliced/*.conf"),
    "corrupt undo records": corrupt("/run/sliced/record/*/*"),
    **{f"a restart of {unit}": restart(f"restart {unit}") for unit in ("dbus", "systemd-udevd", "polkit")},
    "daemon-reexec": restart("daemon-reexec"),
    "a hung disk": hung_disk,
    "a leak that exhausts memory": out_of_memory,
    "50 concurrent clients": many_clients,
    "clients that vanish or never read": rude_clients,
    "kill -9 at 200 random moments": kills,
    "500 plug and unplug cycles": plugs,
    "100,000 calls": many_calls,
}


def _judge(scene: Scene, fault: Callable[[Scene], str], untouched: str) -> str:
    guest = scene.guest
    outcome = fault(scene)
    guest.wait_for("slicectl status && slicectl plan | grep -x 'Nothing would change.'", timeout=120)
    insist(
        product.setting(guest, "kept", "IOWeight")["state"] == "enforced" and scene.weight() == 33,
        "a stored value is lost",
    )
    scene.run("slicectl release")
    guest.wait_for(f"({product.SNAPSHOT}) | diff <(echo -n {shlex.quote(untouched)}) -")
    scene.run("slicectl reload")
    return outcome


def run(guest: Guest) -> Rows:
    volume = CappedDisk("volume")
    guest.write("/etc/systemd/system/sliced.service.d/bench.conf", RESTART_AT_ONCE)
    # The snapshot lists the schedulers on offer.
    guest.run("systemctl daemon-reload; echo kyber-iosched >>/etc/modules; modprobe kyber-iosched; sync")
    guest.plug(volume)
    untouched = guest.run(product.SNAPSHOT).stdout
    product.enable(guest)
    guest.run("slicectl set kept IOWeight=33")

    for name, fault in FAULTS.items():
        try:
            yield name, _judge(Scene(guest, volume), fault, untouched), judged("restored", True)
        except (Broken, LabError) as error:
            yield name, " ".join(str(error).split())[-600:], judged("restored", False)
            Scene(guest, volume).cut_power()
