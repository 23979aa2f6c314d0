#!/bin/sh
# Run by "meson install". Disks that udev saw before the rules were installed have no class.

if [ -z "$DESTDIR" ] && udevadm control --reload 2>/dev/null; then
    # A disk that hangs must not hold up the installation.
    timeout 30 udevadm trigger --settle --subsystem-match=block --property-match=DEVTYPE=disk || true
fi
