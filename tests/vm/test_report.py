"""Too small, or a neighbour? Each case is staged on a real kernel, and judged by the report alone."""

import time

import pytest

from lab import CappedDisk, fio, leaks, product, users
from lab.loads import ACCOMPLICE, CULPRIT, VICTIM, run_load, run_service
from lab.users import Volume

JOB = "Type=oneshot"


def busy_services_on_a_disk(guest):
    volume = Volume(guest.plug(CappedDisk("data")))
    for unit in VICTIM, ACCOMPLICE:
        users.start_flood(guest, "random", volume, unit)


def a_job_on_a_disk(guest):
    users.start_victim(guest, "reader", volume := Volume(guest.plug(CappedDisk("data"))))
    run_service(guest, CULPRIT, "--no-block " + " ".join(fio.command(fio.hog(volume.node), 3600)), JOB)


def busy_services_on_the_cpus(guest):
    for unit in VICTIM, ACCOMPLICE:
        users.spin(guest, unit, 3)


def a_job_on_the_cpus(guest):
    run_load(guest, VICTIM, "work 30")
    users.spin(guest, CULPRIT, 8, JOB)


def services_that_outgrow_the_ram(guest):
    leaks.start_service(guest, 250)
    run_load(guest, ACCOMPLICE, "hold_all_but 100")


def a_job_that_takes_the_ram(guest):
    leaks.start_service(guest, 250)
    run_service(guest, CULPRIT, "--no-block python3 /run/loads.py hold_all_but 100", JOB)


CASES = {
    busy_services_on_a_disk: ("io", "too-small"),
    a_job_on_a_disk: ("io", "neighbour"),
    busy_services_on_the_cpus: ("cpu", "too-small"),
    a_job_on_the_cpus: ("cpu", "neighbour"),
    services_that_outgrow_the_ram: ("memory", "too-small"),
    a_job_that_takes_the_ram: ("memory", "neighbour"),
}


def fullest(guest, resource):
    found = [entry for entry in product.query(guest, "report")["Resources"] if entry["resource"] == resource]
    return max(found, key=lambda entry: entry["full-usec"])


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["protect", "observe"])
@pytest.mark.parametrize("stage", CASES, ids=lambda stage: stage.__name__)
def test_the_verdict_outlasts_a_reboot(boot, stage, mode):
    resource, verdict = CASES[stage]
    guest = boot(memory_mib=768)
    guest.run(f"slicectl mode {mode}; systemctl enable --now sliced")
    stage(guest)

    deadline = time.monotonic() + 150
    while fullest(guest, resource)["full-usec"] < 35e6 and time.monotonic() < deadline:
        time.sleep(5)
    print(guest.run("slicectl report").stdout)
    guest.run("systemctl kill --signal=KILL 'test-*'")
    guest.reboot()

    entry = fullest(guest, resource)
    assert entry["verdict"] == verdict
    assert (entry["unit"] == CULPRIT) == (verdict == "neighbour")
