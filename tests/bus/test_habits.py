"""Help, colour and completion."""

import os
import pty
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from fakehost.waiting import PATIENCE, wait_for

DATA = Path(__file__).parents[2] / "data"


def complete(host, *words):
    return host.slicectl("complete", "--", *words).stdout.split()


def test_the_help_fits_a_terminal_and_agrees_with_the_manual(host):
    manual = (DATA / "man/slicectl.1.scd").read_text()
    overview, verbs = host.slicectl("--help").stdout, complete(host, "")
    assert {"status", "top", "verify"} <= set(verbs)
    assert "\nFind a fault:\n  doctor " in overview and "--thorough" not in overview
    for verb in verbs:
        text = host.slicectl(verb, "--help").stdout
        assert f"\n  {verb} " in overview and f"\n  slicectl {verb}" in text and f"*{verb}*" in manual
        assert all(f"*{option}*" in manual for option in re.findall(r"--[a-z-]+", text))
        assert max(map(len, (text + overview).splitlines())) <= 80


@pytest.mark.parametrize(("variables", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)])
def test_colour_needs_a_terminal_that_wants_it(host, sliced, variables, coloured):
    assert "\033" not in host.slicectl("--full").stdout
    ours, theirs = pty.openpty()
    environment = host.product.environment | {"TERM": "xterm"} | variables
    subprocess.run(
        [host.product.programs / "slicectl", "--full"], env=environment, stdout=theirs, timeout=PATIENCE, check=True
    )
    assert (b"\033[" in os.read(ours, 4096)) == coloured
    os.close(ours)
    os.close(theirs)


def test_the_examples_are_valid(host):
    examples = list((DATA / "examples").glob("*.conf"))
    assert len(examples) >= 5
    for example in examples:
        assert host.json("check", example)["Findings"] == [], example


def test_candidates_follow_the_verb(host, disk):
    host.configure("[Slice workshop]\nIOWeight=1\n")
    host.add_service("postgresql@.service")
    assert complete(host, "set", "work") == ["workload.slice", "workshop.slice"]
    assert complete(host, "--for", "1h", "set", "workload", "IOWeight=1", "MemoryL") == ["MemoryLow="]
    assert complete(host, "reset", "workload", "MemoryL") == ["MemoryLow"]
    assert complete(host, "set-disk", "") == ["sda"]
    assert complete(host, "disks", "sda", "/dev/disk/") == ["/dev/disk/by-id/ata-acme"]
    assert complete(host, "set-disk", "sda", "M") == ["Manage="]
    assert complete(host, "set-disk", "sda", "AutoTune=o") == ["AutoTune=observe"]
    assert {"postgresql@.service", "workload.slice"} <= set(complete(host, "assign", "a", ""))
    assert complete(host, "top", "--so") == ["--sort="] and complete(host, "status", "--so") == []
    assert complete(host, "calibrate", "") == [":directories", "sda"]
    assert complete(host, "status", "") == complete(host, "nonsense", "") == complete(host, "set", "--for", "") == []


@pytest.mark.parametrize(
    ("shell", "setup"),
    [
        ("bash --norc", f". {DATA}/completion/slicectl.bash"),
        ("zsh -f", f"fpath=({DATA}/completion $fpath); autoload compinit; compinit -uD"),
    ],
    ids=["bash", "zsh"],
)
def test_a_real_shell_completes(host, disk, tmp_path, shell, setup):
    def tmux(*arguments):
        command = ["tmux", "-S", tmp_path / "tmux", "-f", "/dev/null", *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    variables = shlex.join(f"{name}={value}" for name, value in host.product.environment.items())
    (tmp_path / "slicectl").write_text(f'#!/bin/sh\nexec env -i {variables} {host.product.programs}/slicectl "$@"\n')
    (tmp_path / "slicectl").chmod(0o755)
    (tmp_path / "folder").mkdir()
    host.configure("[Slice system-a\\x2db]\nIOWeight=1\n")
    tmux("new-session", "-d", "-x", "300", "-c", tmp_path, f"HISTFILE= {shell}")
    try:
        tmux("send-keys", f"PATH={tmp_path}:$PATH; {setup}", "Enter")
        for typed, completed in [
            ("set work\tIOWe\t5", "set workload.slice IOWeight=5"),
            ("set-d\ts\tAutoT\ty\t", "set-disk sda AutoTune=yes"),
            ("top --sor\tpr\t/dev/s\t", "top --sort=pressure /dev/sda"),
            ("reset system-a\t", r"reset system-a\\x2db.slice"),
            ("probe fol\t", "probe folder/"),
        ]:
            tmux("send-keys", "C-u", f"slicectl {typed}")
            wait_for(lambda line=completed: f"slicectl {line}" in tmux("capture-pane", "-p"), completed)
    finally:
        tmux("kill-server")
