"""The words for a host, apart from its storage, and the small daemons that every host has."""

from dataclasses import dataclass

from lab import Guest, leaks
from lab.loads import run_load

from .word import Feature, Site, Word


@dataclass(frozen=True)
class Release(Word):
    suite: str


@dataclass(frozen=True)
class Amount(Word):
    count: int


@dataclass(frozen=True)
class Trait(Word):
    # It has the victim's directory in $data.
    script: str = ""
    cmdline: str = ""


RELEASES = {"debian13": Release("trixie"), "debian12": Release("bookworm")}
MEMORIES = {"1GiB": Amount(1024), "8GiB": Amount(8192, lacks=(Feature.LITTLE_RAM,))}
CPUS = {"2cpus": Amount(2), "1cpu": Amount(1), "8cpus": Amount(8, lacks=(Feature.REAL_CORES,))}

SWAPS = {
    "no-swap": Trait(),
    "swap": Trait(leaks.SWAP_SCRIPTS["disk"], needs=(Feature.FILES,)),
    "zram": Trait(leaks.SWAP_SCRIPTS["zram"]),
}

ODDITIES = {
    "plain": Trait(),
    # Each has a process. An emulated systemd would take minutes to start as many units.
    "1000-cgroups": Trait(
        """busybox sh -c 'for group in $(seq -f /sys/fs/cgroup/system.slice/idle-%g.service 1000); do
            mkdir $group; (echo 0 >$group/cgroup.procs; exec busybox sleep 1d) & done'"""
    ),
    "no-psi": Trait(cmdline="psi=0"),
    "no-iocost": Trait(cmdline="initcall_blacklist=ioc_init"),
    # Set to kill on swap use and on memory pressure, as Fedora has it.
    "oomd": Trait(
        "systemctl start systemd-oomd; systemctl set-property --runtime -- -.slice ManagedOOMSwap=kill\n"
        "systemctl set-property --runtime system.slice ManagedOOMMemoryPressure=kill"
    ),
}


def add_trait(guest: Guest, trait: Trait, site: Site) -> None:
    guest.run(f"set -e; data={site.directory}\n{trait.script}", timeout=300)


def start_system_daemons(guest: Guest) -> None:
    guest.run("systemctl enable --now rsyslog cron")


def start_small_daemons(guest: Guest, site: Site) -> None:
    """A program that logs, and one that saves samples. They, the journal and rsyslog write to the victim's disk."""
    if site.directory:
        guest.run(
            f"set -e; cp -a /var/log {site.directory}; rm -r {site.directory}/log/journal/*\n"
            f"mount --bind {site.directory}/log /var/log\n"
            "systemctl restart systemd-journald rsyslog; journalctl --flush"
        )
    run_load(guest, "web-app.service", "chatter")
    run_load(guest, "metrics-agent.service", "save_samples /var/log/samples")
