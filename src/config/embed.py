#!/usr/bin/env python3
"""Usage: embed.py NAME FILE...: prints a C header that holds the files' lines, less comments, as one string."""

import json
import sys
from pathlib import Path


def main() -> None:
    name, *files = sys.argv[1:]
    print(f'static const char {name}[] = ""')
    for file in files:
        for line in Path(file).read_text(encoding="utf-8").splitlines(keepends=True):
            if line.strip() and not line.startswith("#"):
                print("    " + json.dumps(line))
    print(";")


if __name__ == "__main__":
    main()
