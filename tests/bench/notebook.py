"""Keeps each result in build/bench as soon as it is measured, so that an interrupted benchmark can be resumed."""

import functools
import hashlib
import inspect
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lab import Guest
from lab.build import DEFAULT_BUILD_DIR

FOLDER = DEFAULT_BUILD_DIR.parent / "bench"


def processor() -> str:
    return re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[1]


def _conditions() -> dict[str, str]:
    daemon = (DEFAULT_BUILD_DIR / "src/sliced").read_bytes()
    return {"processor": processor(), "build of sliced": hashlib.sha256(daemon).hexdigest()}


class Notebook:
    def __init__(self, name: str, resume: bool) -> None:
        self._path = FOLDER / f"{name}.json"
        self._conditions = _conditions()
        self._asked: Counter[str] = Counter()
        self._results: dict[str, list[Any]] = {}
        if resume and self._path.exists():
            stored = json.loads(self._path.read_text())
            for what, value in self._conditions.items():
                if stored[what] != value:
                    raise SystemExit(f"{self._path} was measured with another {what}. Run it without --resume.")
            self._results = stored["results"]

    def runs(self, what: str) -> list[Any]:
        return self._results.get(what, [])

    def forget(self, what: str) -> None:
        del self._results[what]

    def keep(self, what: str, measure: Callable[[], Any]) -> Any:
        """To ask for the same thing again is to ask for its next run."""
        run = self._asked[what]
        self._asked[what] += 1
        if run == len(self.runs(what)):
            self._results[what] = [*self.runs(what), measure()]
            self._save()
        return self._results[what][run]

    def _save(self) -> None:
        FOLDER.mkdir(exist_ok=True)
        draft = self._path.with_suffix(".new")
        draft.write_text(json.dumps({**self._conditions, "results": self._results}, indent=1))
        draft.replace(self._path)


_open: list[Notebook] = []


@contextmanager
def opened(name: str, resume: bool) -> Iterator[Notebook]:
    _open.append(Notebook(name, resume))
    try:
        yield _open[-1]
    finally:
        _open.pop()


def kept(step: Callable[..., Any]) -> Callable[..., Any]:
    """Marks a step that leaves the guest as it found it, so that a resumed run can skip it."""

    @functools.wraps(step)
    def keep(guest: Guest, *arguments: object) -> Any:
        def measure() -> Any:
            result = step(guest, *arguments)
            return list(result) if inspect.isgenerator(result) else result

        what = " ".join(getattr(part, "__name__", str(part)) for part in (step, *arguments))
        return _open[-1].keep(what, measure)

    return keep
