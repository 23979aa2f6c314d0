"""How long each verb takes on a small host and on a crowded one. The guest's clock counts instructions."""

import re

from lab import Guest, product, staged
from lab.loads import CULPRIT, VICTIM, run_service

from . import Rows, judged, tools

COUNT = 1000
# Each change is followed by what takes it back.
VERBS = (
    *("status", "status --brief", "status --full", "status --json", "report", "report --since=-90d --full"),
    *("incidents", "incidents --json", "slices", "disks", "pressure", "metrics"),
    *("check", "plan", "migrate --dry-run", "explain idle.service /", "run true", "notify --test", "notify --report"),
    *("protect idle.service", "unprotect idle.service"),
    *("background idle.service", "set idle.service CPUWeight=50", "reset idle.service"),
    *("freeze idle.service --for=1min", "thaw idle.service", "set-disk vda Headroom=20%", "reset-disk vda"),
    *("assign idle.service workload", "unassign idle.service", "mode observe", "mode protect", "release", "reload"),
)
# These watch the host for a second by design.
WATCHING = "top --batch", "doctor"
# A verb that moves services has to wait for this.
RELOAD = "systemctl daemon-reload"


def _time_all(guest: Guest) -> dict[str, float]:
    times = {RELOAD: float(guest.run(f"TIMEFORMAT=%R; time {RELOAD}", timeout=600).stderr)}
    for verb in *WATCHING, *VERBS:
        result = guest.run(f"sleep 1; TIMEFORMAT=%R; time slicectl {verb} >/dev/null", check=False, timeout=600)
        if result.returncode != 0 and verb != "doctor":
            raise RuntimeError(f"slicectl {verb}: {result.stderr}")
        times[verb] = float(result.stderr.split()[-1])
    return times


def _fill_record(guest: Guest) -> None:
    """Copies of a real incident, within the last day and between many units, and a history of three months."""
    staged.play(guest, staged.INCIDENTS[0])
    guest.run("systemctl stop sliced")
    rest = guest.run("grep disk-time /var/lib/sliced/incidents | tail -1").stdout.split(",", 1)[1]
    now = int(guest.run("date +%s").stdout)

    def incident(number: int) -> str:
        text = re.sub(r"(?<=uint64 )\d{16}", lambda time: str(int(time[0]) - (COUNT - number) * 80_000_000), rest)
        text = text.replace(VICTIM, f"victim-{number % 300}.service").replace(CULPRIT, f"job-{number % 101}.service")
        return f"{number} {{'id': <uint64 {number}>,{text}"

    hours = range(now - 90 * 86400, now, 3600)
    spells = [f"watched io:sd{disk} {hours[0]} {now}\n" for disk in "abcd"]
    spells += [f"full io:sd{disk} {hour} {hour + 60} 60 0 0 0 60 job.service\n" for hour in hours for disk in "abc"]
    guest.run("rm /var/lib/sliced/incidents*")
    guest.write("/var/lib/sliced/incidents", "".join(map(incident, range(1, COUNT + 1))))
    guest.write("/var/lib/sliced/fullness", "".join(spells))
    guest.run("systemctl start sliced")
    if len(product.query(guest, "incidents", 600)["Incidents"]) != COUNT:
        raise RuntimeError("some incidents are missing")


def _prepare(guest: Guest) -> None:
    guest.write(f"{product.DROP_INS}/notify.conf", "[Notify]\nExec=true\n")
    product.enable(guest)
    run_service(guest, "idle", "sleep 1d")


def _crowd(guest: Guest) -> None:
    _fill_record(guest)
    tools.script(guest, "crowd", str(COUNT), 7200)
    guest.wait_for(f"(($(ls -d {product.CGROUP}/system.slice/many-* | wc -l) == {COUNT})) && sleep 10", timeout=600)


def run(guest: Guest) -> Rows:
    _prepare(guest)
    small = _time_all(guest)
    _crowd(guest)
    for verb, seconds in _time_all(guest).items():
        most = 2 if verb in WATCHING else 1
        yield (
            verb,
            f"{small[verb]:.2f} s; {seconds:.2f} s",
            "" if verb == RELOAD else judged(f"{most} s", seconds < most),
        )
