"""Whether the record of incidents names the right units, and stays empty where nobody is hurt."""

from statistics import median

from lab import Guest, product, staged

from . import Rows, judged
from .notebook import kept

# Each night's backup hurts this many services.
NIGHTS, VICTIMS = 31, 5


def _tell(incidents: list[dict]) -> str:
    return " ".join(incident["message"] for incident in incidents) or "no incident"


@kept
def _play(guest: Guest, name: str) -> list[dict]:
    return staged.play(guest, next(scene for scene in staged.HARMLESS + staged.INCIDENTS if scene.name == name))


def _list_seconds(guest: Guest, count: int) -> float:
    """The log is filled with copies of a real incident."""
    sample = "grep -m1 disk-time /var/lib/sliced/incidents"
    if guest.run(sample, check=False).returncode != 0:
        staged.play(guest, staged.INCIDENTS[0])
    rest = guest.run(sample).stdout.split(",", 1)[1]
    guest.run("systemctl stop sliced; rm /var/lib/sliced/incidents*")
    guest.write("/var/lib/sliced/incidents", "".join(f"{n} {{'id': <uint64 {n}>,{rest}" for n in range(1, count + 1)))
    guest.run("systemctl start sliced")
    output = guest.run("TIMEFORMAT=%R; { time slicectl incidents | wc -l; } 2>&1").stdout.split()
    if int(output[0]) < count:
        raise RuntimeError(f"only {output[0]} of {count} incidents were listed")
    return float(output[1])


def run(guest: Guest) -> Rows:
    product.enable(guest)
    for scene in staged.HARMLESS:
        found = _play(guest, scene.name)
        yield scene.name, _tell(found), judged("none", not found)
    for scene in staged.INCIDENTS:
        found = _play(guest, scene.name)
        blamed = {incident["culprit"] for incident in found} - {""}
        right = any(map(scene.is_told_by, found)) and blamed <= set(scene.culprits)
        yield scene.name, _tell(found), judged("the right victim and culprit", right)
    seconds = median(_list_seconds(guest, NIGHTS * VICTIMS) for _ in range(3))
    yield (
        f"Listing a month of nightly backups, {NIGHTS * VICTIMS} incidents",
        f"{seconds:.2f} s",
        judged("1 s", seconds < 1),
    )
    yield "Listing the 1,000 that are kept at most", f"{_list_seconds(guest, 1000):.2f} s", ""
