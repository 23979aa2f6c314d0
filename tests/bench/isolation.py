"""The capped volume without sliced, and under a fixed ceiling from its true model."""

from dataclasses import astuple
from statistics import median

from lab import CappedDisk, Guest, fio, product

from . import Rows, judged

WEIGHTS = "[Slice high]\nIOWeight=200\n[Slice low]\nIOWeight=100\n"


def _describe(reader: fio.Stats) -> str:
    return f"{reader.iops:.1f} reads/s, p99 {reader.p99_ms:.1f} ms"


def _both_in_system(guest: Guest, node: str) -> fio.Stats:
    runs = [fio.reader_beside_hog(guest, node)[0] for _ in range(3)]
    return fio.Stats(*(median(figures) for figures in zip(*map(astuple, runs), strict=True)))


def run(guest: Guest) -> Rows:
    volume = CappedDisk("volume")
    node = guest.plug(volume)

    raw = fio.alone(guest, node).iops
    yield "no sliced: a lone job", f"{raw:.0f} IOPS", ""
    yield "no sliced: the reader alone", _describe(fio.run(guest, [fio.reader(node)])["reader"]), ""
    unprotected = _both_in_system(guest, node)
    yield "no sliced: the reader beside the hog", _describe(unprotected), ""

    product.enable(guest)
    product.configure(guest, product.true_section(volume) + WEIGHTS)
    high, low = fio.split(guest, node, "high.slice", "low.slice")
    ratio = high.iops / low.iops
    figure = f"{high.iops:.0f} : {low.iops:.0f} = {ratio:.2f}"
    yield "true model: weights 200:100", figure, judged("2:1 within 5%", abs(ratio / 2 - 1) <= 0.05)
    lone = fio.alone(guest, node).iops
    yield "true model: a lone job", f"{lone:.0f} IOPS, {lone / raw:.0%}", judged("90%", lone >= 0.9 * raw)
    reader, _ = fio.reader_beside_hog(guest, node, "workload.slice", "system.slice")
    yield "true model: the reader in workload.slice beside the hog", _describe(reader), ""
