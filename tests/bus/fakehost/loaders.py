"""Stand-ins for update-grub and grubby. The product looks only under its root, so it never runs the real ones."""

import json
import sys

V1 = "systemd.unified_cgroup_hierarchy=0"
V2 = "systemd.unified_cgroup_hierarchy=1"

_UPDATE_GRUB = """#!/bin/sh
set -e
cd "$SLICED_ROOT"
if [ -e broken ]; then echo "syntax error in a menu script" >&2; exit 1; fi
for file in etc/default/grub etc/default/grub.d/*.cfg; do if [ -e "$file" ]; then . "./$file"; fi; done
printf '\\tlinux /vmlinuz root=/dev/sda1 %s\\n' "$GRUB_CMDLINE_LINUX $GRUB_CMDLINE_LINUX_DEFAULT" \\
    "single $GRUB_CMDLINE_LINUX" >boot/grub/grub.cfg
"""

_GRUBBY = """
import json, os, pathlib, sys
root = pathlib.Path(os.environ["SLICED_ROOT"])
entries = json.loads((root / "entries").read_text())
options = dict(argument.split("=", 1) for argument in sys.argv[1:])
for index, (kernel, line) in enumerate(entries.items()):
    if "--info" in options:
        print(f'index={index}\\nkernel="{kernel}"\\nargs="{line}"')
    elif options["--update-kernel"] in ("ALL", kernel):
        if index > 0 and (root / "broken").exists():
            (root / "broken").unlink()
            sys.exit("No space left on device")
        added = options.get("--args", "").split()
        replaced = {argument.split("=")[0] for argument in added}
        kept = [a for a in line.split() if a not in options.get("--remove-args", "").split()]
        entries[kernel] = " ".join([*(a for a in kept if a.split("=")[0] not in replaced), *added])
        (root / "entries").write_text(json.dumps(entries))
"""


def add_program(host, name, text):
    host.write(f"/usr/sbin/{name}", text)
    host.path(f"/usr/sbin/{name}").chmod(0o755)


def install_grub(host, always="", normally=f"quiet {V1}"):
    host.write("/proc/cmdline", f"BOOT_IMAGE=/vmlinuz root=/dev/sda1 {always} {normally}\n")
    host.write("/etc/default/grub", f"GRUB_CMDLINE_LINUX='{always}'\nGRUB_CMDLINE_LINUX_DEFAULT='{normally}'\n")
    host.write("/boot/grub/grub.cfg", "")
    add_program(host, "update-grub", _UPDATE_GRUB)


def grub_entries(host):
    """The arguments of the normal entry and of the recovery entry."""
    return [" ".join(line.split()[3:]) for line in host.path("/boot/grub/grub.cfg").read_text().splitlines()]


def install_grubby(host, entries):
    host.write("/proc/cmdline", f"BOOT_IMAGE=/vmlinuz {next(iter(entries.values()))}\n")
    host.write("/entries", json.dumps(entries))
    add_program(host, "grubby", f"#!{sys.executable} -IS{_GRUBBY}")


def grubby_entries(host):
    return {kernel: sorted(line.split()) for kernel, line in json.loads(host.path("/entries").read_text()).items()}
