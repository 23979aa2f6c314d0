"""The words for what is to be protected."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from lab import Guest, leaks, runtimes, users
from lab.loads import VICTIM, run_service

from .word import Feature, Site, Word

_FILES = (Feature.FILES,)
# A container sees the guest's own programs.
_ROOT = "/run/container"
_MAKE_ROOT = f"mkdir -p {_ROOT}/{{dev,proc,sys}}; ln -s usr/{{bin,lib,lib64}} {_ROOT}"
_SHARED = "/usr", "/mnt", "/run/client.py", users.LOG


@dataclass(frozen=True)
class Victim(Word):
    # It returns once the victim is at work.
    start: Callable[[Guest, Site], object]
    # Operations a second, or the MiB of its page cache.
    figure: Literal["rate", "cache"] | None = "rate"
    log: str = f"{users.LOG}/log*"
    # The part of each latency in the log in which the client was thinking.
    logged_pause: float = 0
    cgroup: str = f"system.slice/{VICTIM}"
    # An incident is about it if its victim's name has one of these.
    names: tuple[str, ...] = ("database",)
    # How long it is watched while undisturbed.
    seconds: int = 2
    # The item of `slicectl status` that promises it its memory.
    memory_item: str = "memory"


def _client(kind: str) -> Callable[[Guest, Site], None]:
    return lambda guest, site: users.start_victim(guest, kind, site.volume, think=site.think)


def _busy_reader(guest: Guest, site: Site) -> None:
    run_service(guest, VICTIM, users.client(guest, "reader", site.volume.node, 0, clients=16))
    users.await_victim(guest)


def _postgresql(think: float) -> Victim:
    def start(guest: Guest, site: Site) -> None:
        users.start_database(guest, site.volume)
        users.start_pgbench(guest, think)

    cgroup = "system.slice/system-postgresql.slice"
    return Victim(start, logged_pause=think, cgroup=cgroup, names=("postgresql",), needs=_FILES, slowdown=4)


def _redis(guest: Guest, site: Site) -> None:
    run_service(guest, VICTIM, f"redis-server --dir {site.directory} --appendonly yes --save ''")
    run_service(guest, "test-client.service", users.client(guest, "redis", "6379", 0.005))
    users.await_victim(guest)


def _login(guest: Guest, site: Site) -> None:
    leaks.allow_login(guest)
    run_service(guest, "test-client.service", users.client(guest, "login", "localhost", 0.1, clients=1))
    users.await_victim(guest)


def _server(load: str, file_mib: int = 0) -> Callable[[Guest, Site], None]:
    def start(guest: Guest, site: Site) -> None:
        if file_mib:
            leaks.fill(guest, f"{site.directory}/set", file_mib)
        leaks.start_server(guest, load.format(set=f"{site.directory}/set"))

    return start


def _container(guest: Guest, site: Site) -> None:
    command = users.client(guest, "committer", site.directory, site.think)
    mounts = " ".join(f"-v {path}:{path}" for path in _SHARED)
    guest.run(f"{_MAKE_ROOT}; {runtimes.RUN['podman']} -d --name=database {mounts} --rootfs {_ROOT} {command}")
    users.await_victim(guest)


def _lxc(guest: Guest, site: Site) -> None:
    command = users.client(guest, "committer", site.directory, site.think)
    config = [f"lxc.rootfs.path = dir:{_ROOT}", "lxc.net.0.type = empty", "lxc.mount.auto = proc sys"]
    for path in _SHARED:
        kind = "file" if path.endswith(".py") else "dir"
        config.append(f"lxc.mount.entry = {path} {path[1:]} none rbind,create={kind} 0 0")
    guest.write("/var/lib/lxc/database/config", "\n".join(config) + "\n")
    guest.run(f"{_MAKE_ROOT}; lxc-start -n database -- {command}")
    users.await_victim(guest)


VICTIMS = {
    "committer": Victim(_client("committer"), needs=_FILES),
    "reader": Victim(_client("reader")),
    "busy-reader": Victim(_busy_reader),
    "postgresql": _postgresql(0.02),
    # It wants all of the CPUs, so its rate is only as steady as the speed of the machine that runs the guest.
    "busy-postgresql": _postgresql(0),
    "etcd": Victim(_client("etcd"), needs=_FILES, slowdown=4),
    "redis": Victim(_redis, needs=_FILES, slowdown=4),
    "warm-cache": Victim(_server("serve_quietly {set}", 400), "cache", "/run/served", needs=_FILES),
    "mapped-file": Victim(_server("serve {set}", 400), log="/run/served", needs=_FILES),
    "in-memory": Victim(_server("serve_anonymous 450"), log="/run/served"),
    "login": Victim(
        _login,
        cgroup="system.slice/ssh.service",
        names=("ssh", "session-", "user", "test-client"),
        seconds=6,
        memory_item="login",
    ),
    "container": Victim(_container, cgroup="machine.slice/libpod-[0-9a-f]*[0-9a-f].scope", needs=_FILES),
    "lxc": Victim(_lxc, cgroup="lxc.payload.database", needs=_FILES),
    "nobody": Victim(lambda guest, site: None, None, "/dev/null", seconds=0),
}
