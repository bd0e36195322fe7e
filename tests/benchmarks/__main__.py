"""Measure the product beside its peers: python -m tests.benchmarks [NAME...]"""

import argparse
import os
import platform
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from multiprocessing import get_context
from pathlib import Path

from .table import HEADER, Skipped, rows_of

NAMES = ("rounds", "trust", "start", "branches", "load", "caching", "prompt_cache")
SETTINGS = ("LANGSMITH_", "LANGCHAIN_", "OTEL_", "OPENAI_", "PATTERNBOOK_MODEL")


def hardware():
    about = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", about.read_text()) if about.exists() else None
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    libraries = ", ".join(f"{name} {version(name)}" for name in ("langgraph", "langchain"))
    return (
        f"{named[1] if named else platform.machine()}, {cores} cores, {platform.system()}, "
        f"Python {platform.python_version()}, {libraries}"
    )


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(NAMES)}")
    names = parser.parse_args().names or NAMES
    if unknown := [name for name in names if name not in NAMES]:
        parser.error(f"There is no benchmark {unknown[0]}. There are: {', '.join(NAMES)}.")
    for variable in [name for name in os.environ if name.startswith(SETTINGS)]:
        del os.environ[variable]  # tracing would be timed too, and would send the runs away

    print(f"Hardware: {hardware()}.\n\n{HEADER}", flush=True)
    all_met, notes = True, []
    for name in names:
        # A process each, so that none inherits another's threads or memory.
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            try:
                rows = process.submit(rows_of, name).result()
            except Skipped as why:
                notes.append(f"Skipped {name}: {why}")
                continue
        print(*rows, sep="\n", flush=True)
        all_met &= all(row.is_met for row in rows)
    for note in notes:
        print(f"\n{note}")
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
