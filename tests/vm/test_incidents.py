"""Incidents on a real kernel. The benchmark "incidents" plays all scenes."""

import re

import pytest

from lab import CappedDisk, docs, product, scene, staged
from lab.loads import CULPRIT, VICTIM, run_load
from lab.scene import Volume

SCENES = {scene.name: scene for scene in staged.INCIDENTS}


def incidents(guest, options=""):
    return product.query(guest, f"incidents {options}")["Incidents"]


def test_a_flood_is_on_record_the_morning_after(boot):
    since, narrow, look, journal, hook = docs.how_to("find-out-what-happened")
    guest = boot()
    product.enable(guest)
    docs.follow(guest, hook)
    volume = Volume(guest.plug(CappedDisk("data")))
    scene.start_victim(guest, "reader", volume)
    scene.start_flood(guest, "random", volume)
    guest.wait_for(f"slicectl status | grep 'still going on: {VICTIM} .* sliced held it back'", timeout=90)
    assert f'victim="{VICTIM}",culprit="{CULPRIT}"' in guest.run("slicectl metrics").stdout
    scene.stop_flood(guest, volume)
    scene.stop_victim(guest)
    guest.wait_for(f"grep -F '{CULPRIT} (fio)' /var/log/incidents.log", timeout=60)
    assert re.search(r"has begun.*has ended", docs.follow(guest, journal), re.DOTALL)

    before = incidents(guest, VICTIM)
    guest.reboot()
    assert incidents(guest, VICTIM)[0] == before[0]
    expected = {"resource": "io", "disk": volume.node[5:], "culprit": CULPRIT, "process": "fio", "action": "held"}
    assert {key: before[0][key] for key in expected} == expected
    for block in since, narrow, look:
        assert f"{VICTIM} waited for" in docs.follow(guest, block)
    assert "100% |" in docs.follow(guest, look)
    shown = guest.run("slicectl --json incidents; slicectl incidents", user="alice").stdout
    assert CULPRIT in shown and "fio" not in shown


def test_a_kill_is_recorded_although_its_unit_is_gone(host):
    run_load(host, VICTIM, "leak 40", "MemoryMax=60M", "MemorySwapMax=0")
    host.wait_for(
        f"slicectl incidents | grep 'killed python3 in {VICTIM}, at the memory limit of {VICTIM}'", timeout=90
    )
    assert re.search(
        r'^sliced_oom_kills_total\{killer="kernel"\} [1-9]', host.run("slicectl metrics").stdout, re.MULTILINE
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", ["a RAID check", "thrashing at a limit", "a container"])
def test_other_causes(boot, name):
    product.enable(guest := boot())
    found = staged.play(guest, SCENES[name])
    assert any(map(SCENES[name].is_told_by, found)), found
