"""A guest that the emulator has frozen is told from one that hangs by itself, and only the second fails a test."""

import subprocess
import sys
from pathlib import Path

import pytest

from lab import EmulatorFault, LabTimeout

pytestmark = pytest.mark.slow

_INNER = """
from pathlib import Path
from lab import EmulatorFault
import pytest

@pytest.fixture(scope="session")
def shared():
    return []

def test_once(suite, shared):
    shared.append(suite)
    if not (marker := Path(__file__).with_name("tried")).exists():
        marker.touch()
        raise EmulatorFault("frozen")
    assert shared == [suite]

def test_always(suite):
    raise EmulatorFault("frozen")

def test_wrong(suite):
    with Path(__file__).with_name("runs").open("a") as runs:
        runs.write("run")
    assert not suite
"""


def test_a_guest_that_hangs_by_itself_is_not_the_emulators_fault(boot):
    guest = boot(install=False)
    guest.run("(sleep 1; kill -STOP $PPID) &")
    with pytest.raises(LabTimeout, match="did not answer"):
        guest.run("sleep 2", timeout=3)


def test_a_stray_breakpoint_in_the_kernel_is_the_emulators_fault(boot):
    guest = boot(install=False)
    with pytest.raises(EmulatorFault if guest.accel == "tcg" else LabTimeout):
        guest.run("echo '<0>int3: 0000 [#1]' >/dev/kmsg; sleep 30", timeout=2)


def test_only_that_fault_repeats_a_test_and_with_new_fixtures(suite, tmp_path):
    (tmp_path / "test_inner.py").write_text(_INNER)
    command = [sys.executable, "-m", "pytest", "-p", "conftest", "-rA", f"--suite={suite}", tmp_path]
    output = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, text=True, check=False).stdout

    assert "2 failed, 1 passed" in output and "::test_once" in output.split("PASSED ")[1].split("\n")[0], output
    assert (tmp_path / "runs").read_text() == "run"
