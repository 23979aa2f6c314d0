"""A fault that the host has brought about blocks neither other edits nor its own cure."""

from fakehost.waiting import wait_for

CAPS = "[Slice backup]\nIOReadIOPSMax=/srv 500\nIOReadIOPSMax=/data 900\n"


def test_a_conflict_that_has_moved_to_other_lines_blocks_no_reload(host, disk):
    other = host.add_disk("sdb", "8:16")
    host.kernel.mount("/data", "xfs", other.number)
    host.configure(CAPS)
    sliced = host.start()

    mounts = host.path("/proc/self/mountinfo")
    host.poke(mounts, mounts.read_text().replace("8:16 / /data", "8:1 /data /data"))
    other.change()  # the fake mount table gives no event
    wait_for(lambda: sliced.findings("conflict"))

    host.configure(f"# A comment.\n{CAPS}[Slice workload]\nIOWeight=700\n")
    sliced.reload()
    assert host.weight("workload.slice") == 700


def test_an_overcommitted_protection_can_be_lowered_part_of_the_way(host, sliced):
    for name in "db", "cache":
        sliced.set(name, {"MemoryMin": "3G"})
    host.poke(host.path("/proc/meminfo"), f"MemTotal: {4 << 20} kB")
    sliced.reload()
    assert any("MemoryMin" in message for message in sliced.findings("protection-overcommitted"))

    sliced.set("db", {"MemoryMin": "2G"})
    assert host.value("db.slice", "memory.min") == str(2 << 30)
