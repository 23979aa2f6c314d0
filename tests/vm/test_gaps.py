"""What defeats a protection on a real kernel, as an ordinary user and the metrics' own service see it."""

import json

import pytest

from lab import PlainDisk
from lab.product import await_iocost

METRICS = "/run/lab.prom"
PASSPHRASE = "--key-file=/etc/hostname"


def verdicts(guest):
    status = json.loads(guest.run("udevadm settle; runuser -u alice -- slicectl --json status").stdout)
    return {e["subject"] or e["resource"]: (e["extent"], e["reason"]) for e in status["Protection"]}


def plug(guest, serial):
    node = guest.plug(PlainDisk(serial))
    await_iocost(guest, node)
    return node, node[5:]


def test_the_fix_for_luks_on_a_partition_works_as_it_is_given(host):
    node, name = plug(host, "luks")
    host.run(f"""set -e; echo , | sfdisk -q {node}; udevadm settle
        cryptsetup luksFormat -q --pbkdf=pbkdf2 --pbkdf-force-iterations=1000 {PASSPHRASE} {node}1
        cryptsetup open --allow-discards {PASSPHRASE} {node}1 vault
        echo vault {node}1 /etc/hostname luks,discard,noauto >/etc/crypttab
        dmsetup create top --table '0 131072 linear /dev/mapper/vault 0'""")
    host.mount("/dev/mapper/top")
    found = verdicts(host)
    assert (found[name], found["vda"]) == (("full", "stack-shares-queue"), ("full", ""))

    host.run(f"echo METRICS_FILE={METRICS} >/run/lab.env; mkdir -p /run/systemd/system/sliced-metrics.service.d")
    host.write("/run/systemd/system/sliced-metrics.service.d/lab.conf", "[Service]\nEnvironmentFile=/run/lab.env\n")
    host.run(
        "systemctl daemon-reload; systemctl start sliced-metrics; rm -r /run/systemd/system/sliced-metrics.service.d"
    )
    assert f'sliced_protected{{resource="io",disk="{name}"}} 1' in host.read(METRICS)

    fix = host.run("slicectl status --full | grep -Po 'Fix: \\Kcryptsetup[^,]*'").stdout.strip()
    host.run(f"rm /etc/crypttab; {fix}")
    assert "allow_discards no_write_workqueue" in host.run("dmsetup table vault").stdout
    assert verdicts(host)[name] == ("full", "")


def test_a_disk_that_is_not_counted_is_not_protected(host):
    _, name = plug(host, "uncounted")
    for value, start in ("0", "NOT protected"), ("1", "Protected"):
        host.run(f"echo {value} >/sys/block/{name}/queue/iostats")
        host.wait_for(f"runuser -u alice -- slicectl status --full | grep '^Disks: *{start} on [a-z, ]*{name}'")


@pytest.mark.slow
def test_thin_pools_and_parity_raid_are_told_from_their_plain_kin(host):
    node, name = plug(host, "stacked")
    host.run(f"printf ',64M\\n,64M\\n,64M\\n' | sfdisk -q {node}; udevadm settle")
    array = "mdadm --create /dev/md0 --run --assume-clean"
    for create, verdict in (
        (f"dmsetup create pool --table '0 65536 thin-pool {node}1 {node}2 128 0'", ("full", "stack-shares-queue")),
        (f"dmsetup create plain --table '0 65536 linear {node}1 0'", ("full", "")),
        (
            f"dmsetup create raid --table '0 131072 raid raid5_ls 2 128 nosync 3 - {node}1 - {node}2 - {node}3'",
            ("full", "stack-loses-owner"),
        ),
        (f"{array} --level=5 --raid-devices=3 {node}[123]", ("full", "stack-loses-owner")),
        (f"{array} --level=1 --raid-devices=2 {node}[12]", ("full", "")),
    ):
        host.run(create)
        host.wait_for("slicectl disks | grep -E '^(dm-0|md0) '")
        assert verdicts(host)[name] == verdict, create
        host.run("dmsetup remove_all; mdadm --stop --scan; udevadm settle")


@pytest.mark.slow
def test_memory_is_protected_only_with_swap_but_also_without_a_trigger(host):
    assert verdicts(host)["memory"] == ("partial", "swap-small")
    node, _ = plug(host, "swap")
    host.run(f"mkswap {node} && swapon {node}")
    assert verdicts(host)["memory"] == ("full", "")

    drop_in = "/run/systemd/system/sliced.service.d"
    host.write(f"{drop_in}/lab.conf", "[Service]\nReadOnlyPaths=/proc/pressure\n")
    host.run(f"systemctl daemon-reload; systemctl restart sliced; rm -r {drop_in}; systemctl daemon-reload")
    found = verdicts(host)
    assert found["memory"] == found["vda"] == ("full", "")
    assert "pressure-trigger-refused" in host.run("slicectl doctor", check=False).stdout
