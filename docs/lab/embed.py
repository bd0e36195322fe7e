"""Put recorded runs in a page, as HTML that assets/lab.js brings to life."""

import html
import inspect
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from patternbook.kit import Graph

FORMAT = 1
RECORDINGS = Path(__file__).with_name("recordings")
QUESTIONS = Path(__file__).with_name("questions.jsonl")
FAULTS = {"loop": "A loop", "quoted-argument": "A quoted argument"}

Purposes = dict[str, str]  # what each node is for, which is shown at a step that has no message


def purposes_in(graph: Graph) -> Purposes:
    """The first paragraph of each node's docstring."""
    purposes = {}
    for name, node in graph.builder.nodes.items():
        function = getattr(node.runnable, "afunc", None)
        if function and (docstring := inspect.getdoc(function)):
            purposes[name] = " ".join(docstring.partition("\n\n")[0].split())
    return purposes


def player_for(pattern_name: str, svg: str, purposes: Purposes | None = None) -> str:
    """The player of a pattern's recorded run, or nothing if it has none."""
    name = pattern_name.replace("_", "-")
    file = RECORDINGS / "patterns" / f"{name}.json"
    return _lab({"runs": [_read(file)]}, [_figure(name, svg, purposes)]) if file.is_file() else ""


def react_lab(svg_for: Callable[[str], str], purposes_for: Callable[[str], Purposes]) -> str:
    """The player with every golden question and planted fault. `svg_for` draws a pattern."""
    questions = [json.loads(line) for line in QUESTIONS.read_text("utf-8").splitlines()]
    runs = [_read(file) for file in sorted(RECORDINGS.glob("questions/*.json"))]
    runs += [
        _read(RECORDINGS / "faults" / f"{name}.json") | {"fault": title}
        for name, title in FAULTS.items()
    ]
    patterns = sorted({run["pattern"] for run in runs})
    figures = [_figure(name, svg_for(name), purposes_for(name)) for name in patterns]
    return _lab({"questions": questions, "runs": runs}, figures)


def _read(file: Path) -> dict[str, Any]:
    recording: dict[str, Any] = json.loads(file.read_text("utf-8"))
    if recording.get("format") != FORMAT:
        raise ValueError(f"{file.name} is not in format {FORMAT}: run python -m docs.lab.record")
    return recording


def _figure(pattern: str, svg: str, purposes: Purposes | None) -> str:
    return (
        f'<div class="lab-graph" data-pattern="{html.escape(pattern)}" '
        f'data-purposes="{html.escape(json.dumps(purposes or {}))}">{svg}</div>'
    )


def _lab(data: dict[str, Any], figures: list[str]) -> str:
    # With no "<" in it, no text can end the script element.
    as_json = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    return (
        '<div class="lab" data-search-exclude>'
        f'<script type="application/json">{as_json}</script>{"".join(figures)}'
        "<noscript data-search-exclude>The recorded run needs JavaScript.</noscript></div>"
    )
