"""The rivals. Slices and memory protection are the same under all of them; only the disk's control differs."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from lab import Guest, fio, product
from lab.disks import Disk
from lab.product import CGROUP

from .. import tools

NONE, BFQ, CAPS, BARE = RIVALS = "none", "BFQ", "io.max", "IOCost on"
DEFAULT, CALIBRATED = SLICED = "sliced", "calibrated"
CONTROLS = RIVALS + SLICED
TWO_TO_ONE = {"high": 200, "low": 100}


def settling(control: str) -> int:
    """The seconds before a load counts. sliced has to notice it and find a ceiling, while the rivals act at once."""
    return 10 if control in SLICED else 2


def _share(name: str, weights: Mapping[str, int]) -> float:
    parent = name.rpartition("-")[0]
    siblings = sum(weight for other, weight in weights.items() if other.rpartition("-")[0] == parent)
    return weights[name] / siblings * (_share(parent, weights) if parent else 1)


def _cgroup(name: str) -> str:
    parts = name.split("-")
    return "/".join([CGROUP, *("-".join(parts[: n + 1]) + ".slice" for n in range(len(parts)))])


def _io_weight_for_bfq(weight: int) -> int:
    """systemd squeezes weights over 100 elevenfold for BFQ, and each of its writes drops a weight set for one disk."""
    return max(weight, 100 + 11 * (weight - 100))


@dataclass
class Bench:
    """A disk with XFS on it, and what calibration has found."""

    guest: Guest
    disk: Disk
    iops: float
    bps: float
    node: str = ""
    directory: str = ""
    calibration: dict = field(default_factory=dict)
    bfq_weights: Mapping[str, int] = field(default_factory=dict)
    # Another disk of the same kind.
    twin: str = ""
    needs_reset: bool = True
    baselines: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.node = self.guest.plug(self.disk)
        self.directory = self.guest.mount(self.node, f"/mnt/{self.disk.serial}", "xfs")

    def calibrate(self) -> dict:
        product.configure(self.guest, "")
        return json.loads(self.guest.run(f"slicectl calibrate --json --no-save {self.directory}", timeout=400).stdout)

    def begin_experiment(self) -> None:
        self.needs_reset = True
        self.baselines.clear()

    def baseline(self, name: str, measure: Callable[[], float]) -> float:
        """Taken without control, once for all controls in a run of an experiment."""
        if name not in self.baselines:
            self.control(NONE, TWO_TO_ONE)
            self.baselines[name] = measure()
        return self.baselines[name]

    def control(self, control: str, weights: Mapping[str, int], more: str = "", merging: bool = False) -> None:
        """`more` is config that has the last word."""
        queue = f"/sys/block/{PurePosixPath(self.node).name}/queue"
        number = product.device_number(self.guest, self.node)
        disk = f"[Disk bench]\nMatchSerial={self.disk.serial}\n"
        if self.needs_reset:
            product.configure(self.guest, disk + "Manage=no\n")
            self._forget_capacity()
        self.needs_reset = control in SLICED
        # fio would count merged requests twice. Swap, unmerged, goes out a page at a time.
        self.guest.run(f"echo none >{queue}/scheduler; echo {0 if merging else 2} >{queue}/nomerges")
        if control == BARE:
            self._reset_vrate(number)
        self.guest.run(f"echo {number} enable={int(control == BARE)} ctrl=auto >{CGROUP}/io.cost.qos")

        text = "".join(
            f"[Slice {name}]\nIOWeight={_io_weight_for_bfq(weight) if control == BFQ else weight}\n"
            + (self._caps(name, weights) if control == CAPS else "")
            for name, weight in weights.items()
        )
        if control in RIVALS:
            disk += "Manage=no\n"
        elif control == CALIBRATED and self.calibration:
            disk = self.calibration["DropIn"]
        product.configure(self.guest, text + disk + more)

        if control == BFQ:
            # low_latency would overrule the weights.
            self.guest.run(f"echo bfq >{queue}/scheduler && echo 0 >{queue}/iosched/low_latency")
        self.bfq_weights = weights if control == BFQ else {}
        self._check_bfq_weights()

    def _forget_capacity(self) -> None:
        """Each run meets a disk that sliced has never seen."""
        self.guest.run("systemctl stop sliced; rm -rf /var/lib/sliced/learned; systemctl reset-failed sliced")
        self.guest.run("systemctl start sliced")

    def _reset_vrate(self, number: str) -> None:
        """The kernel keeps the rate of the run before, and heeds new bounds only while it misses a target."""
        self.guest.run(f"echo {number} enable=1 rpct=99 rlat=1 wpct=99 wlat=1 min=100 max=100 >{CGROUP}/io.cost.qos")
        self.guest.wait_for(
            f"dd if={self.node} of=/dev/null bs=4k count=200 iflag=direct;"
            f" grep -E '{number} .*vrate=100.00 ' {CGROUP}/io.stat"
        )

    def _check_bfq_weights(self) -> None:
        for name, weight in self.bfq_weights.items():
            found = self.guest.run(f"cat {_cgroup(name)}/io.bfq.weight").stdout.strip()
            if found != f"default {weight}":
                raise RuntimeError(f"BFQ's weight of {name} is {found!r}, not {weight}")

    def stop_jobs(self) -> None:
        self.guest.run("systemctl stop 'test-*.service'")

    def contend(self, jobs: Sequence[fio.Job], seconds: int, ramp: int) -> list[float]:
        """Each job's IOPS by the kernel's count. fio's own would include time alone, since jobs start unevenly."""
        for job in jobs:
            fio.start(self.guest, job)
        number = product.device_number(self.guest, self.node)
        cgroups = " ".join(_cgroup(job.slice.removesuffix(".slice")) for job in jobs)
        rates = tools.script(self.guest, "rates", f"{number} {ramp} {seconds} {cgroups}", timeout=seconds + 90)
        self._check_bfq_weights()
        self.stop_jobs()
        return [float(rate) for rate in rates.split()]

    def _caps(self, name: str, weights: Mapping[str, int]) -> str:
        share = 0.95 * _share(name, weights)
        limits = {"IOPS": self.iops, "Bandwidth": self.bps}
        force = "Force=yes\n" if name == "hostcritical" else ""
        return force + "".join(
            f"IO{way}{kind}Max={self.node} {round(share * limit)}\n"
            for way in ("Read", "Write")
            for kind, limit in limits.items()
        )
