"""Each pattern's folder gets a page, made of its README, its recorded run and its `graph.py`.

One more page sets their options side by side.
"""

import ast
import re
from collections import Counter
from pathlib import Path

from diagrams import patterns

from patternbook.app.catalogue import Pattern, hyphenated

PICTURE = re.compile(r"!\[[^\]]*\]\(graph\.svg\)")
AFTER_THE_GRAPH = re.compile(r"^(?=## Where it fits)|\Z", re.MULTILINE)

IN_EVERY_PATTERN = ("budget", "checkpointer")
SHARED_OPTIONS = {  # each with the page that explains it
    "prompt": "prompts.md",
    "tools": "tools.md",
    "approval": "approval.md#in-a-graph",
    "tool_timeout": "limits.md#budgets",
    "check": "limits.md#checking-the-answer",
    "response_format": "limits.md#typed-answers",
    "context": "limits.md#context",
}
OPTIONS = """\
# Options by pattern

Every `build_graph` takes a `model`, a [`budget`](../limits.md#budgets) and a `checkpointer`. These
tables show its other arguments, and are made from its signature.

## Shared options

Each heading links to the page that explains it.

{shared}

## Each pattern's own

An argument is shown with its default. One without a default is required. The pattern's page says
what each one means, and [Steps](../steps.md) says which of them take a function or a graph.

{own}
"""


def by_kind() -> dict[str, list[Pattern]]:
    """Under a heading for each kind. Those that others are most often related to come first."""
    found = patterns()
    mentions = Counter(name for pattern in found for name in pattern.related)
    kinds: dict[str, list[Pattern]] = {}
    for pattern in sorted(found, key=lambda pattern: -mentions[pattern.name]):
        kinds.setdefault(f"{pattern.kind.capitalize()}s", []).append(pattern)
    return kinds


def address(pattern: Pattern) -> str:
    return address_of_folder(pattern.folder.name)


def address_of_folder(name: str) -> str:
    return f"patterns/{hyphenated(name)}.md"


def page(pattern: Pattern, has_run: bool) -> str:
    graph = f"<!-- graph: {pattern.name} -->"
    text, pictures = PICTURE.subn(graph, _read(pattern, "README.md"))
    added = "" if pictures else f"\n{graph}\n\n"
    if has_run:
        added += f"\n## Step through a run\n\n<!-- run: {pattern.name} -->\n\n"
    text = AFTER_THE_GRAPH.sub(added, text, count=1)
    return f"{text}\n## graph.py\n\n````python\n{_read(pattern, 'graph.py')}\n````\n"


def options() -> str:
    shared = [["Pattern", *(f"[`{name}`](../{page})" for name, page in SHARED_OPTIONS.items())]]
    own = [["Pattern", "Arguments"]]
    for pattern in patterns():
        link, arguments = f"[{pattern.name}](../{address(pattern)})", _arguments_of(pattern)
        shared.append([link, *("Yes" if name in arguments else "No" for name in SHARED_OPTIONS)])
        names = [name for name in arguments if name not in (*SHARED_OPTIONS, *IN_EVERY_PATTERN)]
        own.append([link, ", ".join(f"`{arguments[name]}`" for name in names) or "None"])
    return OPTIONS.format(shared=_table(shared), own=_table(own))


def _arguments_of(pattern: Pattern) -> dict[str, str]:
    """Each keyword of its `build_graph`, with the default as the source spells it."""
    functions = ast.parse(_read(pattern, "graph.py")).body
    (takes,) = [f.args for f in functions if type(f) is ast.FunctionDef and f.name == "build_graph"]
    return {
        one.arg: f"{one.arg}={ast.unparse(default)}" if default else one.arg
        for one, default in zip(takes.kwonlyargs, takes.kw_defaults, strict=True)
    }


def _table(rows: list[list[str]]) -> str:
    heading, *body = rows
    return "\n".join(f"| {' | '.join(row)} |" for row in [heading, ["---"] * len(heading), *body])


def _read(pattern: Pattern, name: str) -> str:
    return Path(pattern.folder, name).read_text("utf-8")
