#!/usr/bin/python3
"""Checks that the includes in src lead only downwards, as docs/architecture.md describes."""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

SOURCES = Path(__file__).resolve().parent.parent / "src"
LAYERS = ["base", "loop", "config", "host", "disk", "unit", "policy", "monitor", "control"]
PROGRAMS = ["daemon", "generator", "cli"]
API_USERS = ["daemon/main", "daemon/manager"]


def read_graph() -> dict[str, set[str]]:
    """A source file and its header count as one module."""
    graph: dict[str, set[str]] = {}
    for path in sorted(SOURCES.rglob("*.[ch]")):
        module = str(path.relative_to(SOURCES).with_suffix(""))
        included = re.findall(r'^#include "(.+/.+)\.h"', path.read_text(), re.MULTILINE)
        graph.setdefault(module, set()).update(set(included) - {module})
    return graph


def may_include(module: str, other: str) -> bool:
    folder, other_folder = module.split("/")[0], other.split("/")[0]
    if other == "daemon/manager":
        return module == "daemon/main"
    if other.startswith("daemon/api/"):
        return module.startswith("daemon/api/") or module in API_USERS
    below = LAYERS if folder in PROGRAMS else LAYERS[: LAYERS.index(folder)]
    return other_folder == folder or other_folder in below


def find_faults(graph: dict[str, set[str]]) -> Iterator[str]:
    for module, others in graph.items():
        yield from (f"{module} may not include {other}.h" for other in sorted(others) if not may_include(module, other))
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        yield "These include each other in a circle: " + ", ".join(error.args[1])


if __name__ == "__main__":
    sys.exit("\n".join(find_faults(read_graph())) or 0)
