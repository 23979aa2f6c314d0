"""That control really happens. The bounds only tell control from none; tests/bench has the figures."""

import pytest

from lab import CappedDisk, fio, product


def test_weights_split_a_described_disk(host):
    volume = CappedDisk("volume", iops=500)
    product.configure(host, product.true_section(volume) + "[Slice high]\nIOWeight=200\n[Slice low]\nIOWeight=100\n")
    node = host.plug(volume)
    product.await_iocost(host, node)

    # Without control the shorter queue gets a quarter of the other's share.
    high, low = fio.split(host, node, "high.slice", "low.slice", seconds=5)
    assert 1.4 < high.iops / low.iops < 2.8


@pytest.mark.slow
def test_services_in_one_slice_share_a_described_disk_evenly(host):
    volume = CappedDisk("volume", iops=500)
    product.configure(host, product.true_section(volume))
    node = host.plug(volume)
    product.await_iocost(host, node)

    short_queue, long_queue = fio.split(host, node, "system.slice", "system.slice", seconds=5)
    assert 0.7 < short_queue.iops / long_queue.iops < 1.4


@pytest.mark.slow
def test_a_bare_model_pulls_down_the_rate_of_an_earlier_qos(host):
    volume = CappedDisk("volume", iops=500)
    node = host.plug(volume)

    def vrate_after_load():
        fio.alone(host, node, seconds=4, ramp=0)
        line = host.run(f"grep '^{product.device_number(host, node)} ' {product.CGROUP}/io.stat").stdout
        return float(line.split("cost.vrate=")[1].split()[0])

    small_model = " ".join(f"{rw}bps=1M {rw}seqiops=50 {rw}randiops=50" for rw in "rw")
    # The kernel lowers a rate by 4% a period, so the time that it takes depends on where it starts.
    qos = "rlat=5000 wlat=5000 min=300 max=400"
    host.run(f"slicectl set-disk --runtime {node} CostModel='{small_model}' CostQoS='{qos}'")
    assert vrate_after_load() >= 300
    host.run(f"slicectl reset-disk {node}")
    product.configure(host, product.true_section(volume))
    assert 79 < vrate_after_load() < 96
