#!/bin/bash
# small_image.sh IMAGE_FILES TARGET: writes vmlinuz, initrd and root.img. See small_image.py.
set -euo pipefail
export PATH=$PATH:/usr/sbin:/sbin LC_ALL=C
umask 022
files=$1
cd "$2"

# The cloud kernel is a quarter of the size, and has ext4 built in.
packages=(linux-image-cloud-amd64 tiny-initramfs busybox-static systemd-sysv udev dbus python3 e2fsprogs
    base-files base-passwd bash coreutils dash grep libc-bin mount sed tar util-linux
    libglib2.0-0 libjson-c5 libmount1 libncursesw6 libsmartcols1)
mkdir -p debs/partial
# With no status, apt fetches every dependency, and not only those that the host lacks.
apt-get install -qq --download-only --no-install-recommends -o Dir::State::status=/dev/null -o Debug::NoLocking=true \
    -o Dir::Cache="$PWD/debs" -o Dir::Cache::archives="$PWD/debs" "${packages[@]}"

mkdir -p tree/usr/{bin,sbin,lib,lib64} tree/{dev,proc,sys,lab}
ln -s usr/{bin,sbin,lib,lib64} tree/
# shellcheck disable=SC2016
printf '%s\0' debs/*.deb | xargs -0 -n 1 -P "$(nproc)" bash -o pipefail -c 'dpkg-deb --fsys-tarfile "$0" |
    tar -xC tree --keep-directory-symlink --no-same-owner --no-same-permissions --exclude=./usr/share/{doc,locale,man}'

# What the packages' scripts would have done, as far as the guest needs it.
cp tree/usr/share/base-passwd/passwd.master tree/etc/passwd
cp tree/usr/share/base-passwd/group.master tree/etc/group
echo lab >tree/etc/hostname
tr -d - </proc/sys/kernel/random/uuid >tree/etc/machine-id
release=$(ls tree/usr/lib/modules)
# Under emulation, compiling Python's library would take longer than the boot.
/usr/bin/python3 -m compileall -q -l -j 0 -s tree -p / tree/usr/lib/python3.*/{.,collections,email,encodings,http,json,re,urllib}

units=tree/etc/systemd/system
mkdir -p $units/sysinit.target.wants
cp "$files/agent.py" tree/lab/
cp "$files/lab-agent.service" $units/
ln -s ../lab-agent.service $units/sysinit.target.wants/
ln -s /usr/lib/systemd/system/multi-user.target $units/default.target
# These cost seconds under emulation.
for unit in getty.target {ldconfig,modprobe@,systemd-{binfmt,firstboot,hwdb-update,logind,random-seed}}.service \
    {dev-hugepages,dev-mqueue,sys-kernel-debug,sys-kernel-tracing}.mount; do
    ln -s /dev/null "$units/$unit"
done
rm tree/usr/lib/systemd/system-generators/*

mkdir -p staging/{bin,dev,modules,root}
busybox=$PWD/tree/usr/bin/busybox
cp "$busybox" staging/bin/
install -m 755 "$files/init.sh" staging/init
order=10
# Each after those that it needs. Newer kernels have some of them built in.
for module in virtio{_ring,,_pci_legacy_dev,_pci_modern_dev,_pci,_blk,_console}; do
    file=$(find "tree/usr/lib/modules/$release" -name "$module.ko*")
    case $file in
    *.xz) "$busybox" xzcat "$file" >staging/modules/$order.ko ;;
    *.ko) cp "$file" staging/modules/$order.ko ;;
    esac
    order=$((order + 1))
done
(cd staging && find . | "$busybox" cpio -o -H newc) >initrd
mv "tree/boot/vmlinuz-$release" vmlinuz
rm -r tree/usr/lib/modules

# Under fakeroot, the user's files are root's.
fakeroot mke2fs -q -t ext4 -E lazy_itable_init=0 -d tree root.img 1G
rm -rf debs staging tree
