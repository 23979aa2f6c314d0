"""Docker and podman in a guest, with an image that needs no registry."""

import json
from typing import Any

from .guest import Guest

IMAGE = "localhost/busybox"
# Options go after these, then IMAGE and the command.
RUN = {runtime: f"{runtime} run --network=none --pull=never" for runtime in ("docker", "podman")}

# Leaves /run/busybox.tar, a root file system with all of busybox's tools in /bin.
PACK_BUSYBOX = """
mkdir -p /run/busybox/bin && cp /bin/busybox /run/busybox/bin && chroot /run/busybox /bin/busybox --install -s /bin &&
    tar -C /run/busybox -cf /run/busybox.tar . && rm -r /run/busybox
"""

_DOCKER_SETTINGS = {
    "exec-opts": ["native.cgroupdriver=systemd"],
    "bridge": "none",
    "iptables": False,
    "ip6tables": False,
}
# The kernel has AppArmor, but the guest lacks its tools. A runtime that believes it is in a container does without.
_NO_APPARMOR = "[Service]\nEnvironment=container=lab\n"


def start_containerd(guest: Guest) -> None:
    """Start containerd, or restart it with its present config. Containers live on."""
    guest.write("/etc/systemd/system/containerd.service.d/lab.conf", _NO_APPARMOR)
    guest.run("systemctl daemon-reload && systemctl restart containerd", timeout=120)


def start_docker(guest: Guest, settings: dict[str, Any] | None = None) -> None:
    """Start or restart Docker with the systemd cgroup driver, and with `settings` added to daemon.json."""
    guest.write("/etc/docker/daemon.json", json.dumps(_DOCKER_SETTINGS | (settings or {})))
    guest.write("/etc/systemd/system/docker.service.d/lab.conf", _NO_APPARMOR)
    guest.run("systemctl daemon-reload && systemctl reset-failed && systemctl restart docker", timeout=180)


def stop_docker(guest: Guest) -> None:
    """Remove Docker's containers and stop it. Its images stay."""
    guest.run("docker ps -aq | xargs -r docker rm -f; systemctl stop docker.socket docker containerd", timeout=180)


def import_image(guest: Guest, runtime: str) -> None:
    """Make IMAGE known to "docker", which has to be running, or to "podman"."""
    guest.run(PACK_BUSYBOX)
    guest.run(f"{runtime} import --change 'ENV PATH=/bin' - {IMAGE} </run/busybox.tar", timeout=120)
