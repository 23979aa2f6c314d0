"""The only way in which tests start the product: always inside the fake host."""

import contextlib
import fcntl
import os
import pty
import re
import signal
import struct
import subprocess
import termios

from fakehost.bus import UMOCKDEV
from fakehost.waiting import PATIENCE

COMPLAINT = re.compile(r"Sanitizer|runtime error:|CRITICAL|Not confined")
_SANITIZER_OPTIONS = "exitcode=98:halt_on_error=1:print_stacktrace=1"


class Product:
    def __init__(self, build, shim, root, bus):
        assert root.name.startswith("umockdev.") and shim.is_file()
        self.programs = build / "src"
        self.log_file = root / "log"
        self.log_file.touch()
        self.daemon = None
        # Nothing is inherited. The shim ends any process whose root or bus is another one.
        self.environment = {
            "SLICED_ROOT": str(root),
            "UMOCKDEV_DIR": str(root),
            "DBUS_SYSTEM_BUS_ADDRESS": bus.address,
            "FAKE_HOST_SOCKETS": str(bus.directory),
            "LD_PRELOAD": f"{shim}:{UMOCKDEV}",
            "ASAN_OPTIONS": f"{_SANITIZER_OPTIONS}:verify_asan_link_order=0",
            "UBSAN_OPTIONS": _SANITIZER_OPTIONS,
            "G_DEBUG": "fatal-criticals",
            "G_SLICE": "always-malloc",
            "LC_ALL": "C.UTF-8",
        }

    def log(self):
        return self.log_file.read_text(errors="replace")

    def run(self, program, *arguments, status=0, timeout=PATIENCE):
        result = subprocess.run(
            [self.programs / program, *arguments],
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        assert not COMPLAINT.search(result.stderr), result.stderr
        assert status in (None, result.returncode), result.stdout + result.stderr
        return result

    def screen(self, *arguments):
        """The lines that slicectl shows in a terminal of 80 by 24."""
        ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
        environment = self.environment | {"NO_COLOR": "1", "PAGER": "cat"}
        shown = b""
        with subprocess.Popen(
            [self.programs / "slicectl", *arguments], env=environment, stdin=subprocess.DEVNULL, stdout=theirs
        ):
            os.close(theirs)
            # A terminal that nobody holds open gives an error in place of its end.
            with contextlib.suppress(OSError):
                while part := os.read(ours, 65536):
                    shown += part
        os.close(ours)
        return shown.decode().splitlines()

    def start_daemon(self, **environment):
        assert not self.daemon
        with self.log_file.open("a") as log:
            self.daemon = subprocess.Popen(
                [self.programs / "sliced"], env=environment | self.environment, stdin=subprocess.DEVNULL, stderr=log
            )

    def stop_daemon(self, how=signal.SIGTERM):
        daemon, self.daemon = self.daemon, None
        daemon.send_signal(how)
        try:
            status = daemon.wait(PATIENCE)
        finally:
            daemon.kill()
        assert status == (-how if how == signal.SIGKILL else 0), f"sliced ended with {status}:\n{self.log()}"
