"""What several experiments need in the guest."""

import tempfile
from pathlib import Path

from lab import Guest, process

HERE = Path(__file__).parent


def install_client(guest: Guest) -> None:
    """client.c, as /usr/local/bin/client."""
    with tempfile.TemporaryDirectory() as folder:
        process.call(["cc", "-O2", "-Wall", "-Werror", "-o", f"{folder}/client", HERE / "client.c", "-lsystemd"])
        guest.write("/usr/local/bin/client", Path(folder, "client").read_bytes())
    guest.run("chmod +x /usr/local/bin/client")


def script(guest: Guest, name: str, arguments: str = "", timeout: float = 1800, user: str | None = None) -> str:
    """Run one of the programs in guest/, and return what it prints."""
    text = (HERE / "guest" / f"{name}.py").read_text()
    return guest.run(f"python3 - {arguments}", input=text, timeout=timeout, user=user).stdout.strip()


def status_field(guest: Guest, unit: str, *fields: str) -> int:
    """The sum of some lines in /proc/PID/status of a service."""
    lines = guest.run(f"cat /proc/$(systemctl show --value -p MainPID {unit})/status").stdout.splitlines()
    return sum(int(line.split()[1]) for line in lines if line.split(":")[0] in fields)
