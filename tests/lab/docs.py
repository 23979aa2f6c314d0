"""The commands that the documentation shows, for tests to run."""

import re
from pathlib import Path

from .guest import Guest

TREE = Path(__file__).resolve().parents[2]
REBOOT = "systemctl reboot\n"


def _blocks(text: str, language: str) -> list[str]:
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)


def how_to(name: str) -> list[str]:
    return _blocks((TREE / "docs" / f"{name}.md").read_text(), "sh")


def manual(page: str, section: str = "EXAMPLES") -> list[str]:
    text = (TREE / "data/man" / f"{page}.scd").read_text().split(f"\n# {section}\n")[1]
    return [block.replace("\\\\", "\\") for block in _blocks(re.split(r"^# [A-Z]", text, flags=re.MULTILINE)[0], "")]


def follow(guest: Guest, block: str) -> str:
    """Run a block, whose every command has to succeed, and return what it prints."""
    output = guest.run(f"set -e\n{block.removesuffix(REBOOT)}", timeout=400).stdout
    if block.endswith(REBOOT):
        guest.reboot()
    return output
