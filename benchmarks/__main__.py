"""Run the benchmarks, or those that are named, on Linux: `python -m benchmarks [NAME…]`."""

import importlib
import os
import platform
import sqlite3
import sys

NAMES = ("peers", "commands", "growth", "web", "absence", "scale", "pressure", "soak", "flood", "machines")


def show(figures, depth=1):
    for name, value in figures.items():
        print(f"{'  ' * depth}{name}:", *(() if isinstance(value, dict) else (value,)), flush=True)
        if isinstance(value, dict):
            show(value, depth + 1)


def main(names):
    if set(names) - set(NAMES):
        sys.exit(f"Choose among: {', '.join(NAMES)}")
    print(f"{os.cpu_count()} cores, {platform.machine()}", end=", ")
    print(f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}")
    for name in names or NAMES:
        print(name, flush=True)
        show(importlib.import_module(f"benchmarks.{name}").measure())


if __name__ == "__main__":
    main(sys.argv[1:])
