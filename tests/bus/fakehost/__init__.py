"""A made-up host for the real binaries: a private bus, a fake root, and stand-ins for systemd, udev and the kernel."""
