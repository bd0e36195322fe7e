"""Give a copy what a server needs: a module for the pattern, and a `langgraph.json`."""

import json
from pathlib import Path

from ..catalogue import Pattern, hyphenated
from .sources import Sources

# Without these floors, a resolver may take an Aegra that has no workers, or one that can't start.
AEGRA = ["aegra-cli>=0.11,<0.12", "opentelemetry-instrumentation>=0.60b0"]
CONFIG = "langgraph.json"
MODULE = "served.py"
SOURCE = '''\
"""What `langgraph.json` points at. Servers load this file by its path, so imports are absolute."""

from {package}.kit.serving.graphs import served

graph = served("{package}.{pattern}"{price})
'''


def add_server(
    pattern: Pattern,
    folder: Path,
    package: str,
    price: tuple[float, float] | None,
    sources: Sources,
) -> None:
    """`package` is the name by which `folder` is imported."""
    name = pattern.folder.name
    sources.add_kit_module(["serving", "graphs"])
    sources.add_kit_module(["approval", "beside_postgres"])  # the ledger joins the server's threads
    sources.files[f"{name}/{MODULE}"] = SOURCE.format(
        package=package, pattern=name, price=f", price={price}" if price else ""
    ).encode()
    names = sorted({name, *(file.parent.name for file in folder.glob(f"*/{MODULE}"))})
    config = {
        "dependencies": ["/".join(".." for _ in package.split("."))],
        "graphs": {hyphenated(one): f"./{one}/{MODULE}:graph" for one in names},
        "auth": {"path": "./kit/serving/tokens.py:auth"},
    }
    sources.files[CONFIG] = f"{json.dumps(config, indent=2)}\n".encode()
