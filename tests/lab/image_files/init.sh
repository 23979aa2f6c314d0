#!/bin/busybox sh
# shellcheck shell=dash
# PID 1 of the initrd.
for module in /modules/*.ko; do
    busybox insmod "$module"
done
busybox mount -t devtmpfs dev /dev
# The root disk has the lowest PCI address, so it is always vda.
busybox mount -t ext4 -o noatime /dev/vda /root
exec busybox switch_root /root /sbin/init
