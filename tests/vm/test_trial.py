"""Mode=observe on a real kernel: nothing changes, the record is kept, and a switch is exact under load."""

import re

import pytest

from lab import CappedDisk, docs, leaks, product, users
from lab.loads import CULPRIT, VICTIM, run_load
from lab.users import Volume

# The io controller brings files with it, which then have the kernel's defaults.
ACCOUNTING = re.compile(r"subtree_control|sliced-io@|io\.weight:default 100$")


def settings(guest):
    lines = guest.run(product.SNAPSHOT, check=False).stdout.splitlines()
    return [line for line in lines if not ACCOUNTING.search(line)]


def episode_of(guest, culprit):
    return next(episode for episode in product.query(guest, "report")["Episodes"] if episode["culprit"] == culprit)


def test_from_trying_through_watching_to_protecting(boot):
    begin, look, protect = docs.how_to("try-it-first")
    guest = boot()
    guest.plug(CappedDisk("data"))
    untouched = settings(guest)

    print(plan := docs.follow(guest, begin))
    assert "I/O accounting" in plan and "IOCost" not in plan
    assert settings(guest) == untouched
    guest.reboot()
    volume = Volume(guest.plug(CappedDisk("again")))
    assert settings(guest) == untouched
    print(guest.run("slicectl doctor").stdout)

    users.start_victim(guest, "reader", volume)
    users.start_flood(guest, "random", volume)
    guest.wait_for("slicectl report | grep -F 'Next: slicectl mode protect'", timeout=90)
    print(shown := docs.follow(guest, look))
    assert "This is a trial" in shown and settings(guest) == untouched
    expected = {"victim": VICTIM, "action": "none", "intent": "held", "saved-usec": 0}
    assert expected.items() <= episode_of(guest, CULPRIT).items()

    print(docs.follow(guest, protect))
    guest.wait_for(f"slicectl disks | grep 'holding {CULPRIT}'")
    guest.wait_for("slicectl report | tr -s '\\n ' ' ' | grep 'which saved about'")
    print(guest.run("slicectl status; slicectl report").stdout)
    guest.run("slicectl mode observe")
    assert settings(guest) == untouched

    guest.run("systemctl disable --now sliced")
    assert "sliced-io@" not in guest.run(product.SNAPSHOT, check=False).stdout


@pytest.mark.slow
def test_a_trial_leaves_the_cpus_and_the_oom_killer_alone(boot):
    guest = boot()
    guest.run("slicectl mode observe; systemctl enable --now sliced; slicectl set -- -.slice OnPressure=kill")
    untouched = settings(guest)

    users.spin(guest, VICTIM, 4)
    users.spin(guest, CULPRIT, 8, "Type=oneshot")
    guest.wait_for("slicectl incidents | grep 'waited for a CPU.* sliced would have held it back'")
    assert settings(guest) == untouched
    guest.run(f"systemctl stop {VICTIM} {CULPRIT}")

    leaks.start_server(guest, "serve_anonymous 500")
    run_load(guest, CULPRIT, "leak 100")
    # Whatever polls would keep the host thrashing, and put off the kill.
    guest.run(f"tail --pid=$(systemctl show -P MainPID {VICTIM}) -f /dev/null", timeout=180)
    guest.run(f"systemctl kill --signal=KILL {CULPRIT}", check=False)
    guest.wait_for(f"slicectl incidents | grep 'killed .* in {VICTIM}.* would have pointed it at {CULPRIT}'")
    print(guest.run("slicectl report").stdout)
    assert "Killing" not in guest.run("journalctl -u sliced").stdout
