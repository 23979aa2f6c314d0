"""The on-disk cache that all checkouts and test runs of one user share."""

import fcntl
import hashlib
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path


def folder() -> Path:
    path = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sliced-lab"
    path.mkdir(parents=True, exist_ok=True)
    return path


def progress(message: str) -> None:
    print(f"lab: {message}", file=sys.stderr, flush=True)


def entry(name: str, recipe: bytes, make: Callable[[Path], None]) -> Path:
    """Return the folder cached for this recipe; if there is none, `make` fills one first."""
    final = folder() / f"{name}-{hashlib.sha256(recipe).hexdigest()[:12]}"
    if final.exists():
        return final
    with open(folder() / f"{name}.lock", "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            progress(f"waiting for another process to finish {name}")
            fcntl.flock(lock, fcntl.LOCK_EX)
        if not final.exists():
            # A fixed name, so that what a killed build left behind goes at the next attempt.
            partial = folder() / f"{name}.partial"
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            make(partial)
            partial.rename(final)
    return final
