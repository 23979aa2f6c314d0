"""The objects on the bus and their signals, and the data files that describe the daemon."""

import re
from xml.etree import ElementTree

from fakehost.bus import SOURCE_TREE
from fakehost.client import DISK, NAME, PATH, SLICE, refused
from fakehost.waiting import wait_for


def members(xml):
    """Each interface of ours as {name: signature}. Only the order of arguments counts."""

    def arguments(member):
        default = "in" if member.tag == "method" else "out"
        return [(arg.get("name"), arg.get("type"), arg.get("direction", default)) for arg in member.iter("arg")]

    return {
        interface.get("name"): {
            (m.tag, m.get("name")): (m.get("type"), m.get("access"), arguments(m)) for m in interface
        }
        for interface in ElementTree.fromstring(xml).iter("interface")
        if interface.get("name").startswith(NAME)
    }


def test_the_xml_equals_the_live_introspection(sliced):
    live = {}
    for path in (PATH, *sliced.objects()):
        live |= members(sliced.call(NAME, path, "org.freedesktop.DBus.Introspectable", "Introspect"))
    assert len(live) == 3
    assert live == members((SOURCE_TREE / f"data/{NAME}.xml").read_text())


def test_the_catalog_has_exactly_the_message_ids():
    defined = re.findall(r'#define MESSAGE_\w+ "(\w+)"', (SOURCE_TREE / "src/base/log.h").read_text())
    explained = re.findall(r"^-- (\w+)$", (SOURCE_TREE / "data/sliced.catalog").read_text(), re.MULTILINE)
    assert defined
    assert sorted(set(defined)) == sorted(defined) == sorted(explained)


def test_the_polkit_policy_has_exactly_the_actions():
    defined = re.findall(
        r'#define POLKIT_\w+ SLICED_BUS_NAME "(.+)"', (SOURCE_TREE / "src/daemon/api/polkit.h").read_text()
    )
    policy = ElementTree.parse(SOURCE_TREE / f"data/{NAME}.policy.in")
    declared = [action.get("id") for action in policy.iter("action")]
    assert defined
    assert sorted(NAME + suffix for suffix in defined) == sorted(declared)


def test_lists_lookups_and_the_object_manager_agree(sliced):
    objects = sliced.objects()
    for interface, lister, getter in ((SLICE, "ListSlices", "GetSlice"), (DISK, "ListDisks", "GetDisk")):
        listed = dict(sliced.manager(lister))
        assert listed
        assert listed == {o[interface]["Name"]: path for path, o in objects.items() if interface in o}
        for name, path in listed.items():
            assert sliced.manager(getter, "s", name) == path
            assert sliced.properties(path, interface) == objects[path][interface]

    with refused("NoSuchSlice"):
        sliced.slice("backup")
    with refused("NoSuchDisk"):
        sliced.manager("GetDisk", "s", "sdz")


def test_objects_are_announced_and_withdrawn(host, sliced):
    added, removed = sliced.listen(NAME, "InterfacesAdded"), sliced.listen(NAME, "InterfacesRemoved")
    sliced.set("backup", {"IOWeight": 10})
    disk = host.add_disk("sdb", "8:16")
    wait_for(lambda: len(added()) == 2)
    (_, slice_path, slice_object), (_, disk_path, disk_object) = added()
    assert (slice_object[SLICE]["IOWeight"], disk_object[DISK]["DeviceNumber"]) == (10, "8:16")

    wait_for(lambda: sliced.disk("sdb")["State"] == "enforced")
    sliced.reset("backup")
    disk.remove()
    wait_for(lambda: len(removed()) == 2)
    assert [path for _, path, _ in removed()] == [slice_path, disk_path]
    with refused("UnknownObject"):
        sliced.properties(slice_path, SLICE)


def test_change_signals_keep_a_copy_current(sliced):
    def everything():
        ours = {path: o.get(SLICE) or o[DISK] for path, o in sliced.objects().items() if SLICE in o or DISK in o}
        return ours | {PATH: sliced.properties()}

    def copy_is_current():
        for path, _interface, values, invalidated in signals():
            assert not invalidated
            copy[path] |= values
        return copy == everything()

    signals = sliced.listen(NAME, "PropertiesChanged")
    copy = everything()
    sliced.set("workload", {"IOWeight": 800})
    assert [(path, set(values)) for path, _, values, _ in wait_for(signals)] == [
        (sliced.slices()["workload.slice"], {"IOWeight", "Settings"})
    ]

    sliced.set_disk("sda", {"Scheduler": "none"})
    sliced.manager("Release")
    wait_for(copy_is_current)
    assert copy[PATH]["State"] == "released"


def test_every_reason_is_in_a_manual():
    tokens = re.findall(r'\] = \{"([a-z0-9-]+)"', (SOURCE_TREE / "src/base/reason.c").read_text())
    manuals = "".join(page.read_text() for page in SOURCE_TREE.glob("data/man/*.scd"))
    assert len(tokens) > 50
    assert [token for token in tokens if f"*{token}*" not in manuals] == []
