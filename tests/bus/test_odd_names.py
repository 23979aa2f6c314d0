"""Names from users and from disks stay text wherever they go."""

from gi.repository import GLib

from fakehost.client import refused
from fakehost.disks import MODEL

ESCAPE = "\x1b"


def test_a_name_cannot_carry_a_path_or_a_line(host, sliced):
    for name in ("../../etc/x", "a\n[Slice system]", f"{ESCAPE}[2J", "a b", "%n", "x" * 300):
        with refused("InvalidName"):
            sliced.set(name, {"IOWeight": 10}, persistent=True)
    for settings in (
        {"Units": ["../x.service"]},
        {"Units": "a.service\nExecStart=/bin/true"},
        {"IOReadIOPSMax": GLib.Variant("a(st)", [("/srv\n[Slice system]\nIOWeight=1", 100)])},
    ):
        with refused("InvalidSetting"):
            sliced.set("backup", settings, persistent=True)
    assert not host.path("/etc/sliced/persistent.conf").exists()
    assert ESCAPE not in host.slicectl("set", f"{ESCAPE}[2J", "IOWeight=1", status=1).stderr


def test_an_odd_path_is_stored_as_it_is(host, sliced):
    paths = ["/srv/a b #c", "/srv/\"q\" 'r'", "/srv/%s%n;$x", "/srv/ü\\"]
    for path in paths:
        host.path(path).mkdir()
    limits = GLib.Variant("a(st)", [(path, 100) for path in paths])
    assert sliced.set("backup", {"IOReadIOPSMax": limits}, persistent=True)["IOReadIOPSMax"] == "enforced"

    settings = host.restart().slice("backup")["Settings"]
    assert {(entry["path"], entry["state"]) for entry in settings} == {(path, "enforced") for path in paths}
    assert not any("/srv" in file.read_text() for file in host.control_files())


def test_a_disks_labels_stay_text(host):
    model = r"\x1b[31m\xff%s\x0a[Slice\x20system]\x0aIOWeight=1\x20#\x22\x5c"
    disk = host.add_disk("sda", "8:0", ID_MODEL_ENC=model, ID_SERIAL_SHORT="*")
    sibling = host.add_disk("sdb", "8:16", ID_MODEL_ENC=model, ID_SERIAL_SHORT="S2")
    host.start().set_disk("sda", {"CostModel": MODEL}, persistent=True)

    assert host.restart().state() == ("active",)
    assert disk.model == MODEL != sibling.model
    assert host.weight("system.slice") == 50
    assert "%s [Slice system]" in host.json("disks")["Disks"][0]["Model"]
    outputs = [host.slicectl(*verb).stdout for verb in (["status"], ["disks", "sda"], ["check"])]
    assert not any(ESCAPE in text for text in [*outputs, host.product.log()])
