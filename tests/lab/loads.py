"""Starts the programs of guest_loads.py, and other commands, as services."""

import shlex
from pathlib import Path

from .guest import Guest

VICTIM, CULPRIT, ACCOMPLICE = "test-database.service", "test-backup.service", "test-scan.service"


def write_loads(guest: Guest) -> None:
    guest.write("/run/loads.py", Path(__file__).with_name("guest_loads.py").read_text())


def run_service(guest: Guest, unit: str, command: str, *properties: str) -> None:
    options = shlex.join(f"--property={setting}" for setting in ("KillSignal=SIGKILL", *properties))
    guest.run(f"systemd-run -q --collect --unit={unit} {options} {command}")


def run_load(guest: Guest, unit: str, arguments: str, *properties: str) -> None:
    write_loads(guest)
    run_service(guest, unit, f"python3 /run/loads.py {arguments}", *properties)
