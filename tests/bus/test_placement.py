"""Units=, in the generator and in the daemon."""

import pytest

from fakehost.client import refused
from fakehost.waiting import wait_for

CONFIG = "[Slice workload]\nUnits=db@.service, web\n"


def generate(host):
    host.product.run("sliced-generator", "/normal", "/early", "/late")
    assert not host.path("/early").exists() and not host.path("/late").exists()
    files = host.path("/normal").glob("*.d/00-sliced.conf")
    return {file.parent.stem: file.read_text().split("[Service]\nSlice=")[1].strip() for file in files}


def member(client, unit):
    (entry,) = (entry for entry in client.slice("workload")["Members"] if entry["unit"] == unit)
    return entry["state"], entry["reason"]


def test_the_generator_places_services_templates_and_aliases(host):
    host.enable()
    host.configure(CONFIG + "Units=alias.service placed.service\n")
    host.add_service("real.service")
    host.link("/etc/systemd/system/alias.service", "/usr/lib/systemd/system/real.service")
    host.add_service("placed.service", "Slice=own.slice\n")

    placement = generate(host)
    in_workload = {name for name, where in placement.items() if where == "workload.slice"}
    assert in_workload == {"db@.service", "web.service", "real.service"}
    assert placement["systemd-journald.service"] == "hostcritical.slice"


@pytest.mark.parametrize("cause", ["disabled", "masked", "released", "command line"])
def test_the_generator_writes_nothing_unless_sliced_is_on(host, cause):
    if cause != "disabled":
        host.enable()
    if cause == "masked":
        host.path("/etc/systemd/system/sliced.service").symlink_to("/dev/null")
    if cause == "released":
        host.slicectl("release")
    if cause == "command line":
        host.write("/proc/cmdline", "sliced.enable=0\n")
    assert generate(host) == {}


def mask(host, slice, how="link"):
    if how == "link":
        host.path(f"/etc/systemd/system/{slice}").symlink_to("/dev/null")
    elif how == "empty file":
        host.write(f"/run/systemd/system/{slice}", "")
    else:
        host.write("/proc/cmdline", f"quiet systemd.mask={slice}\n")


@pytest.mark.parametrize("how", ["link", "empty file", "command line"])
def test_the_generator_places_nothing_in_or_below_a_masked_slice(host, how):
    host.enable()
    host.configure("[Slice gone]\nUnits=a\n[Slice gone-deep]\nUnits=b\n[Slice goner]\nUnits=c\n")
    mask(host, "gone.slice", how)
    assert generate(host).keys() & {"a.service", "b.service", "c.service"} == {"c.service"}
    assert host.slicectl("check").stderr.count("gone.slice is masked") == 2


@pytest.mark.parametrize("slice", ["gone", "gone-deep"])
def test_an_assignment_to_a_masked_slice_is_refused(host, sliced, slice):
    host.enable()
    host.add_service("app.service")
    mask(host, "gone.slice")
    for options in [], ["--force"]:
        assert "systemctl unmask gone.slice" in host.slicectl("assign", "app", slice, *options, status=1).stderr
    assert not host.path("/etc/sliced/persistent.conf").exists()


def test_a_later_mask_suspends_an_assignment(host, sliced):
    drop_in = host.path("/run/systemd/generator/web.service.d/00-sliced.conf")
    host.enable()
    host.add_service("web.service")
    host.slicectl("assign", "web", "workload")
    mask(host, "workload.slice")
    host.systemctl("Reload")
    assert not drop_in.exists()
    wait_for(lambda: member(sliced, "web.service") == ("failed", "slice-masked") and sliced.findings("slice-masked"))

    host.path("/etc/systemd/system/workload.slice").unlink()
    host.systemctl("Reload")
    assert drop_in.exists()
    wait_for(lambda: not sliced.findings("slice-masked"))


def test_the_generator_falls_back_on_the_last_good_config(host):
    host.enable()
    host.configure(CONFIG)
    host.start()
    host.stop()
    host.path("/run/sliced/assignments.conf").unlink()
    host.configure("[Slice workload]\nUnits=other.service\nNonsense\n")
    placement = generate(host)
    assert "web.service" in placement and "other.service" not in placement


def test_the_generator_ignores_edits_until_they_are_reloaded(host):
    host.enable()
    sliced = host.start()
    host.configure(CONFIG)
    assert "web.service" not in generate(host)
    sliced.reload()
    assert "web.service" in generate(host)


def test_an_assigned_service_moves_at_its_next_start(host):
    host.enable()
    host.add_service("web.service")
    host.systemctl("StartUnit", "ss", "web.service", "fail")
    sliced = host.start()
    reloads = len(host.systemd.calls("Reload"))

    assert "web.service" in host.slicectl("assign", "web", "workload").stdout
    assert member(sliced, "web.service") == ("pending", "restart-needed")
    sliced.set("workload", {"IOWeight": 800})
    sliced.reload()
    assert len(host.systemd.calls("Reload")) == reloads + 1
    assert host.systemd.calls("StopUnit") == []

    host.systemctl("StopUnit", "ss", "web.service", "fail")
    host.systemctl("StartUnit", "ss", "web.service", "fail")
    wait_for(lambda: member(sliced, "web.service") == ("enforced", ""))
    wait_for(lambda: not sliced.findings("workload-empty"))


def test_members_that_are_not_placed_say_why(host):
    host.enable()
    host.configure(CONFIG)
    host.add_service("db@.service")
    host.add_service("placed.service", "Slice=own.slice\n")
    host.systemctl("StartUnit", "ss", "db@main.service", "fail")
    sliced = host.start()

    assert member(sliced, "web.service") == ("pending", "unit-not-found")
    assert member(sliced, "db@main.service") == ("pending", "restart-needed")
    with refused("Overridden", "/usr/lib/systemd/system/placed.service"):
        sliced.set("workload", {"Units": "placed.service"})


def test_a_failed_question_to_systemd_is_not_taken_for_an_answer(host):
    host.enable()
    host.configure(CONFIG)
    host.add_service("web.service")
    sliced = host.start()
    host.systemctl("StartUnit", "ss", "web.service", "fail")
    wait_for(lambda: member(sliced, "web.service") == ("enforced", ""))
    host.stop()

    host.systemd.control("FailGets", "s", "web.service")
    sliced = host.start()
    reasons = {entry["reason"] for entry in sliced.slice("workload")["Members"] if entry["unit"] == "web.service"}
    assert not reasons & {"daemon-reload-needed", "unit-not-found", "not-running"}

    # No event follows, so only a retry can find this out.
    host.systemd.control("FailGets", "s", "")
    wait_for(
        lambda: ("web.service", "enforced") in [(m["unit"], m["state"]) for m in sliced.slice("workload")["Members"]]
    )
