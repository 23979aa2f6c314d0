"""Controllers, clouds and kernels that the guests do not have."""

import pytest

from fakehost import kernel
from fakehost.client import refused
from fakehost.disks import MODEL, OTHER_MODEL

GIB = 1 << 30


def test_a_replacement_volume_inherits_nothing_by_a_made_up_wwid(host):
    wwid = "nvme.1ae0-6e766d655f636172642d7064-6e766d655f636172642d7064-00000002"

    def plug():
        return host.add_disk(
            "nvme0n2", "259:1", {"wwid": wwid}, ID_MODEL="nvme_card-pd", ID_SERIAL_SHORT="nvme_card-pd"
        )

    first = plug()
    sliced = host.start()
    with refused("NoStableIdentity"):
        sliced.set_disk("nvme0n2", {"CostModel": MODEL}, persistent=True)
    sliced.set_disk("nvme0n2", {"CostModel": MODEL})

    first.remove()
    second = plug()
    sliced.reload()
    assert second.iocost and second.model != MODEL


@pytest.mark.parametrize(("option", "status"), [("", 1), (",memory_hugetlb_accounting", 0)])
def test_huge_pages_that_are_charged_may_be_protected(host, option, status):
    table = host.path("/proc/self/mountinfo")
    table.write_text(table.read_text().replace("memory_recursiveprot", f"memory_recursiveprot{option}"))
    pool = "HugePages_Total: 2048\nHugePages_Free: 48\nHugepagesize: 2048 kB\nHugetlb: 4194304 kB\n"
    host.write("/proc/meminfo", f"MemTotal: {kernel.RAM >> 10} kB\n{pool}")
    host.configure(f"[Slice workload]\nMemoryMin={5 * GIB}\n")
    host.slicectl("check", status=status)


def test_an_attached_model_stays_attached(host, disk):
    host.poke(host.kernel.cgroups / "io.cost.model", f"{disk.number} ctrl=user model=bpf")
    sliced = host.start()
    assert sliced.set_disk("sda", {"CostModel": MODEL})["CostModel"] == "overridden"
    sliced.manager("Release")
    assert host.kernel.costs("io.cost.model", disk.number)["model"] == "bpf"


def test_the_cost_of_flushes_is_kept_from_a_kernel_that_lacks_it(disk, sliced):
    assert sliced.set_disk("sda", {"CostModel": f"{MODEL} flushiops=300"})["CostModel"] == "enforced"
    assert disk.model == MODEL


def test_the_cost_of_flushes_reaches_a_kernel_that_has_it(monkeypatch, host, disk):
    monkeypatch.setitem(kernel.AUTOMATIC_COSTS["io.cost.model"], "flushiops", "0")
    sliced = host.start()
    for given, held in (f"{MODEL} flushiops=300",) * 2, (OTHER_MODEL, f"{OTHER_MODEL} flushiops=0"):
        assert (sliced.set_disk("sda", {"CostModel": given})["CostModel"], disk.model) == ("enforced", held)
