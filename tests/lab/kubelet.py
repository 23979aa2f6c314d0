"""A real kubelet without a cluster: it runs static pods, through containerd and the systemd cgroup driver."""

import json
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import runtimes
from .guest import Guest

_MANIFESTS = "/etc/kubernetes/manifests"
_TIMEOUT_S = 180

# Version 2 of this format is the one that both suites read.
_CONTAINERD_CONFIG = f"""version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{runtimes.IMAGE}:latest"
disable_apparmor = true
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = {{ SystemdCgroup = true }}
"""
_SETTINGS = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "cgroupDriver": "systemd",
    "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
    "staticPodPath": _MANIFESTS,
    "failSwapOn": False,
    "makeIPTablesUtilChains": False,
    # Its server would need an API server to check callers.
    "enableServer": False,
    "authentication": {"webhook": {"enabled": False}},
    "authorization": {"mode": "AlwaysAllow"},
}
# The guest has no network from which the kubelet could pick an address.
_SERVICE = """[Unit]
Wants=containerd.service
After=containerd.service

[Service]
Type=notify
ExecStart=/usr/local/bin/kubelet --config=/etc/kubernetes/kubelet.json --node-ip=192.0.2.1
"""


@dataclass(frozen=True)
class Pod:
    name: str
    namespace: str
    uid: str
    # Like the next, relative to /sys/fs/cgroup.
    cgroup: str
    container_cgroup: str

    @property
    def slice(self) -> str:
        return self.cgroup.rpartition("/")[2]

    @property
    def scope(self) -> str:
        return self.container_cgroup.rpartition("/")[2]


def start(guest: Guest, program: Path, settings: dict[str, Any] | None = None) -> None:
    """Install `program` and run it as kubelet.service, with `settings` added to its config."""
    guest.write("/etc/containerd/config.toml", _CONTAINERD_CONFIG)
    runtimes.start_containerd(guest)
    _import_image(guest)
    guest.run("install /dev/stdin /usr/local/bin/kubelet", input=program.read_bytes(), timeout=_TIMEOUT_S)
    guest.write("/etc/kubernetes/kubelet.json", json.dumps(_SETTINGS | (settings or {})))
    guest.write("/etc/systemd/system/kubelet.service", _SERVICE)
    guest.run(f"mkdir -p {_MANIFESTS} && busybox ip address replace 192.0.2.1/32 dev lo && systemctl daemon-reload")
    restart(guest)


def restart(guest: Guest) -> None:
    """Return once the kubelet has set up its slices, which is well after it tells systemd that it is ready."""
    guest.run("systemctl restart kubelet", timeout=_TIMEOUT_S)
    log = "journalctl _SYSTEMD_INVOCATION_ID=$(systemctl show -P InvocationID kubelet) -o cat"
    guest.wait_for(f"sleep 1; {log} | grep 'Starting.*Kubelet Plugin Manager' || {{ {log} -n 20; false; }}", _TIMEOUT_S)


def add_pod(
    guest: Guest,
    name: str,
    namespace: str,
    script: str,
    guaranteed: bool = False,
    directory: str | None = None,
    device: str | None = None,
    resources: dict[str, Any] | None = None,
) -> Pod:
    """Run a shell script in a pod's container "main", and return once that has started.

    The pod is best-effort, unless it is `guaranteed` or has `resources`. It sees `directory` as /data, and `device`
    under the same path as the host does. The kubelet appends the node's name to the pod's: NAME-lab.
    """
    if guaranteed:
        resources = {"limits": {"cpu": "500m", "memory": "128Mi"}}
    paths = {"/data": directory, device: device}
    mounts = {f"volume{number}": (inside, path) for number, (inside, path) in enumerate(paths.items()) if path}
    container = {
        "name": "main",
        "image": runtimes.IMAGE,
        "imagePullPolicy": "Never",
        # Kubernetes would turn the shell's $$ into $.
        "command": ["/bin/sh", "-c", script.replace("$", "$$")],
        "resources": resources or {},
        # No other container may open a device of the host.
        "securityContext": {"privileged": device is not None},
        "volumeMounts": [{"name": volume, "mountPath": inside} for volume, (inside, _) in mounts.items()],
    }
    uid = str(uuid.uuid4())
    manifest = {
        "apiVersion": "v1",
        "kind": "Pod",
        # A UID of the form that an API server gives, because its dashes show in the slice's name.
        "metadata": {"name": name, "namespace": namespace, "uid": uid},
        "spec": {
            "hostNetwork": True,
            "terminationGracePeriodSeconds": 1,
            "containers": [container],
            "volumes": [{"name": volume, "hostPath": {"path": path}} for volume, (_, path) in mounts.items()],
        },
    }
    # The kubelet ignores a hidden file, so it never reads half of one.
    guest.write(f"{_MANIFESTS}/.new", json.dumps(manifest))
    guest.run(f"mv {_MANIFESTS}/.new {_manifest(name, namespace)}")

    # The link to a container's log is made once it has started, and holds its ID.
    link = guest.wait_for(f"sleep 1; ls /var/log/containers/{name}-lab_{namespace}_main-*.log", _TIMEOUT_S).stdout
    scope = f"cri-containerd-{link.split()[0].removesuffix('.log').rpartition('-')[2]}.scope"
    found = guest.run(f"find /sys/fs/cgroup -name '*-pod{uid.replace('-', '_')}.slice' -printf %P").stdout
    return Pod(name, namespace, uid, found, f"{found}/{scope}")


def remove_pod(guest: Guest, pod: Pod) -> None:
    """Return once the pod's slice is gone."""
    guest.run(f"rm {_manifest(pod.name, pod.namespace)}")
    guest.wait_for(f"sleep 1; test ! -e /sys/fs/cgroup/{pod.cgroup}", _TIMEOUT_S)
    # The kubelet takes its time over these, and add_pod would mistake them for a namesake's.
    guest.run(f"rm -f /var/log/containers/{pod.name}-lab_{pod.namespace}_*")


def _manifest(name: str, namespace: str) -> str:
    return f"{_MANIFESTS}/{namespace}_{name}.json"


def _import_image(guest: Guest) -> None:
    """containerd takes only whole images. This one sleeps by default, so it also serves as the pods' pause image."""
    layer = guest.run(f"{runtimes.PACK_BUSYBOX.strip()} && sha256sum </run/busybox.tar").stdout.split()[0]
    config = {
        "architecture": "amd64",
        "os": "linux",
        "config": {"Env": ["PATH=/bin"], "Cmd": ["/bin/sleep", "2147483647"]},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{layer}"]},
    }
    manifest = [{"Config": "config.json", "RepoTags": [f"{runtimes.IMAGE}:latest"], "Layers": ["busybox.tar"]}]
    guest.write("/run/pause/config.json", json.dumps(config))
    guest.write("/run/pause/manifest.json", json.dumps(manifest))
    guest.run(
        "tar -c -C /run busybox.tar -C pause config.json manifest.json | ctr --namespace k8s.io images import -",
        timeout=_TIMEOUT_S,
    )
