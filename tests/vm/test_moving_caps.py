"""Moving caps on a real kernel, with no config. The bounds only tell protection from none."""

from lab import CappedDisk, product, users
from lab.users import Volume

FLOOD = "system.slice/test-backup.service"


def test_a_flood_on_dm_crypt_is_capped_beside_other_caps_and_freed_when_the_daemon_dies(host):
    node = host.plug(CappedDisk("encrypted"))
    table = f"0 $(blockdev --getsz {node}) crypt cipher_null-ecb - 0 {node} 0"
    vault = host.run(f'dmsetup create vault --table "{table}"; udevadm settle; realpath /dev/mapper/vault').stdout
    volume = Volume(vault := vault.strip(), host.mount(vault))
    number = product.device_number(host, vault)

    def await_caps(rest):
        product.await_cgroup_file(host, f"{FLOOD}/io.max", f"{number} rbps=max wbps=max {rest}")

    users.start_victim(host, "committer", volume)
    users.start_flood(host, "writer", volume)
    holding = "holding test-backup.service to .* for test-database.service"
    host.wait_for(f"slicectl status --full | grep '^{vault[5:]}: {holding}'", timeout=90)
    await_caps("riops=max wiops=[0-9][0-9]*")

    host.run(f"echo {number} riops=777 >{product.CGROUP}/{FLOOD}/io.max; systemctl daemon-reload")
    await_caps("riops=777 wiops=[0-9][0-9]*")

    host.write("/etc/systemd/system/sliced.service.d/lab.conf", "[Service]\nRestart=no\n")
    host.run("systemctl daemon-reload; systemctl kill --signal=KILL sliced")
    host.run("rm -r /etc/systemd/system/sliced.service.d")
    await_caps("riops=777 wiops=max")

    users.stop_flood(host, volume)
    host.run("systemctl daemon-reload; systemctl start sliced; rm -rf /var/lib/sliced/learned")
