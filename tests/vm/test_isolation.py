"""That control really happens. The bounds only tell control from none; tests/bench has the figures."""

from lab import CappedDisk, fio, product


def test_weights_split_a_described_disk(host):
    volume = CappedDisk("volume", iops=500)
    product.configure(host, product.true_section(volume) + "[Slice high]\nIOWeight=200\n[Slice low]\nIOWeight=100\n")
    node = host.plug(volume)
    product.await_iocost(host, node)

    # Without control the shorter queue gets a quarter of the other's share.
    high, low = fio.split(host, node, "high.slice", "low.slice", seconds=5)
    assert 1.4 < high.iops / low.iops < 2.8


def test_services_in_one_slice_share_a_described_disk_evenly(host):
    volume = CappedDisk("volume", iops=500)
    product.configure(host, product.true_section(volume))
    node = host.plug(volume)
    product.await_iocost(host, node)

    short_queue, long_queue = fio.split(host, node, "system.slice", "system.slice", seconds=5)
    assert 0.7 < short_queue.iops / long_queue.iops < 1.4
