#!/bin/sh
# Runs inside the new root file system, once its packages are installed.
set -eu
export PATH=/usr/sbin:/usr/bin LC_ALL=C.UTF-8

echo lab >/etc/hostname
echo '127.0.0.1 localhost lab' >/etc/hosts
: >/etc/resolv.conf
useradd --create-home --shell /bin/bash alice
echo lab >/etc/mailname
sed -i "s/^dc_other_hostnames=.*/dc_other_hostnames='lab'/" /etc/exim4/update-exim4.conf.conf
update-exim4.conf

cp /lab/lab-agent.service /etc/systemd/system/
systemctl enable lab-agent.service
systemctl set-default multi-user.target
systemctl disable systemd-oomd.service systemd-oomd.socket postgresql.service prometheus-node-exporter.service etcd.service
systemctl disable docker.service docker.socket containerd.service exim4.service
systemctl disable cron.service rsyslog.service redis-server.service lxc.service lxc-net.service lxc-monitord.service
find /etc/systemd/system -type l \( -name 'podman*' -o -name 'netavark*' -o -name '*virt*' -o -name 'earlyoom*' \) -delete

# These cost seconds under emulation, or would wake up in the middle of a measurement.
for timer in /usr/lib/systemd/system/*.timer; do
    systemctl mask "${timer##*/}"
done
systemctl mask getty.target getty-static.service serial-getty@.service e2scrub_reap.service \
    lvm2-monitor.service blk-availability.service modprobe@.service systemd-pstore.service \
    systemd-binfmt.service proc-sys-fs-binfmt_misc.automount systemd-random-seed.service \
    systemd-firstboot.service systemd-update-utmp.service systemd-update-utmp-runlevel.service \
    dev-hugepages.mount dev-mqueue.mount sys-kernel-tracing.mount sys-fs-fuse-connections.mount \
    ldconfig.service systemd-hwdb-update.service systemd-sysusers.service grub-common.service
mkdir -p /etc/systemd/system-generators
for generator in cryptsetup gpt-auto hibernate-resume integritysetup rc-local ssh sysv tpm2 veritysetup; do
    ln -s /dev/null "/etc/systemd/system-generators/systemd-$generator-generator"
done
ln -s /dev/null /etc/systemd/system-generators/podman-system-generator
ln -s /dev/null /etc/systemd/system-generators/postgresql-generator
printf 'blacklist %s\n' floppy ata_piix ata_generic i2c_piix4 pcspkr psmouse evdev serio_raw joydev \
    kvm_amd kvm_intel qemu_fw_cfg >/etc/modprobe.d/lab.conf
journalctl --update-catalog

release=$(ls /usr/lib/modules)

# QEMU boots a plain ELF kernel directly, which saves unpacking it under emulation at every boot.
python3 - "/boot/vmlinuz-$release" <<'PYTHON'
import struct, subprocess, sys

image = open(sys.argv[1], "rb").read()
offset, length = struct.unpack_from("<II", image, 0x248)  # the boot protocol's payload_offset and payload_length
payload = image[(image[0x1F1] + 1) * 512 + offset :][: length - 4]
with open("/lab/vmlinux", "wb") as kernel:
    subprocess.run(["xz" if payload.startswith(b"\xfd7zXZ") else "zstd", "-dc"], input=payload, stdout=kernel, check=True)
PYTHON

# The initrd holds only what mounts the root disk and reaches the agent.
staging=$(mktemp -d)
cd "$staging"
mkdir bin dev modules root
cp /bin/busybox bin/
install -m 755 /lab/init.sh init
modprobe --set-version "$release" --show-depends --all virtio_pci virtio_blk virtio_console crc32c_generic ext4 |
    awk '$1 == "insmod" && !seen[$2]++ { printf "%02d %s\n", NR, $2 }' |
    while read -r order module; do
        xz -dcf "$module" >"modules/$order.ko"
    done
find . | cpio --quiet -o -H newc >/lab/initrd
cd /
rm -r "$staging"
