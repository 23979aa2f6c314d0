"""Runs in the guest and executes the host's commands, several at a time.

A message is one line of JSON, followed by the byte strings whose lengths it lists under "sizes".
"""

import glob
import json
import os
import pwd
import select
import signal
import subprocess
import threading
import time
from typing import IO, Any

# Only the agent is exempt from the OOM killer, not what it starts.
PRELUDE = "echo 0 >/proc/self/oom_score_adj; "


def memory_file(content: bytes = b"") -> IO[bytes]:
    """Unlike a pipe, a file need not be read to its end, which a background child would put off for ever."""
    file = os.fdopen(os.memfd_create("lab"), "w+b")
    file.write(content)
    file.seek(0)
    return file


def content_of(file: IO[bytes]) -> bytes:
    return os.pread(file.fileno(), os.fstat(file.fileno()).st_size, 0)


def identity(name: str | None) -> dict[str, Any]:
    account = pwd.getpwnam(name or "root")
    env = {
        "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin",
        "LANG": "C.UTF-8",
        "HOME": account.pw_dir,
        "USER": account.pw_name,
        "LOGNAME": account.pw_name,
    }
    options = {"env": env, "cwd": account.pw_dir if os.path.isdir(account.pw_dir) else "/"}
    if name:
        groups = os.getgrouplist(name, account.pw_gid)
        options.update(user=account.pw_uid, group=account.pw_gid, extra_groups=groups)
    return options


def execute(request: dict[str, Any], data: bytes) -> tuple[dict[str, Any], list[bytes]]:
    argv = ["/bin/bash", "-c", PRELUDE + request["command"]]
    with memory_file(data) as stdin, memory_file() as stdout, memory_file() as stderr:
        process = subprocess.Popen(
            argv, stdin=stdin, stdout=stdout, stderr=stderr, start_new_session=True, **identity(request["user"])
        )
        pidfd = os.pidfd_open(process.pid)
        ended, _, _ = select.select([pidfd], [], [], request["timeout"])
        os.close(pidfd)
        if not ended:
            # Not waited for: it may be stuck on a disk.
            os.killpg(process.pid, signal.SIGKILL)
        return {"returncode": process.wait() if ended else None}, [content_of(stdout), content_of(stderr)]


class Port:
    def __init__(self) -> None:
        while not (nodes := glob.glob("/dev/vport*p1")):
            time.sleep(0.05)
        descriptor = os.open(nodes[0], os.O_RDWR)
        self.reader = os.fdopen(descriptor, "rb")
        self.writer = os.fdopen(descriptor, "wb", closefd=False)
        self.lock = threading.Lock()

    def send(self, header: dict[str, Any], parts: list[bytes]) -> None:
        line = json.dumps({**header, "sizes": [len(part) for part in parts]})
        with self.lock:
            self.writer.write(b"".join([line.encode(), b"\n", *parts]))
            self.writer.flush()

    def answer(self, request: dict[str, Any], data: bytes) -> None:
        try:
            header, parts = execute(request, data)
        except (KeyError, OSError, ValueError) as error:
            header, parts = {"error": str(error)}, []
        self.send({"id": request["id"], **header}, parts)

    def serve(self) -> None:
        self.send({"id": 0}, [])
        for line in self.reader:
            request = json.loads(line)
            data = self.reader.read(request["sizes"][0])
            threading.Thread(target=self.answer, args=(request, data), daemon=True).start()


if __name__ == "__main__":
    Port().serve()
