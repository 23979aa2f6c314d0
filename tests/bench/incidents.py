"""Whether the record of incidents names the right units, and stays empty where nobody is hurt."""

from lab import Guest, product, staged

from . import Rows, judged
from .notebook import kept


def _tell(incidents: list[dict]) -> str:
    return " ".join(incident["message"] for incident in incidents) or "no incident"


@kept
def _play(guest: Guest, name: str) -> list[dict]:
    return staged.play(guest, next(scene for scene in staged.HARMLESS + staged.INCIDENTS if scene.name == name))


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
