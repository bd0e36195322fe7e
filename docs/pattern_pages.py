"""Each pattern's folder gets a page, made of its README, its recorded run and its source files.

One more page sets their options side by side.
"""

import ast
import re
from collections import Counter
from html import escape
from pathlib import Path

from diagrams import patterns

from patternbook.app.catalogue import Pattern, hyphenated

PICTURE = re.compile(r"!\[[^\]]*\]\(graph\.svg\)")
AFTER_THE_GRAPH = re.compile(r"^## The graph$.*?(?=^## )|\Z", re.MULTILINE | re.DOTALL)
RUN = """
## Step through a run

<!-- run: {name} -->

This example was chosen to show how the pattern works, and is no measure of its quality (see
[how the runs are recorded](../../docs/lab.md)).

"""
# The code is kept out of the search index, where it would bury the pages that explain it.
SOURCE_FILE = """\
<details class="source" id="{anchor}" markdown{state}>
<summary><code>{name}</code> {about}</summary>
<section data-search-exclude markdown>

````python
{code}
````

</section>
</details>
"""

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

This page shows which arguments each pattern's `build_graph` function accepts. Every pattern takes a
`model`, a [`budget`](../limits.md#budgets) and a `checkpointer`, so the tables leave those three
out. The tables are generated from the functions' signatures.

## Shared options

Several patterns accept these arguments. Each column heading links to the guide for that argument.

{shared}

## Each pattern's own options

Each argument is shown with its default value. If no default is shown, the argument is required.
The pattern's page explains what its arguments mean. [Steps](../steps.md) lists the arguments that
also accept your own function or graph.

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
        added += RUN.format(name=pattern.name)
    text = AFTER_THE_GRAPH.sub(lambda section: section[0] + added, text, count=1)
    return f"{text}\n{_source_code(pattern)}"


def source_files(folder: Path) -> list[Path]:
    return [file for file in sorted(folder.glob("*.py")) if file.read_bytes().strip()]


def anchor_of(file_name: str) -> str:
    return file_name.replace(".", "")


def _source_code(pattern: Pattern) -> str:
    files = source_files(pattern.folder)
    files.sort(key=lambda file: file.name not in ("graph.py", "run.py"))
    demo = [file for file in files if file.name in ("run.py", *pattern.demo)]
    own = [file for file in files if file not in demo]
    parts = [
        "## Source code",
        "The pattern's code starts in `graph.py`. It imports shared helpers from "
        "[the kit](../../docs/reference/kit.md).",
    ]
    if others := _patterns_imported_by(own):
        parts[-1] += f" It also builds on the code of {others}, which `patternbook copy` includes."
    parts += map(_source_file, own)
    parts.append("The remaining code is the demo that `patternbook run` starts.")
    if others := _patterns_imported_by(demo):
        parts[-1] += f" The demo builds on the code of {others}."
    return "\n\n".join([*parts, *map(_source_file, demo)])


def _source_file(file: Path) -> str:
    code = file.read_text("utf-8")
    about = escape((ast.get_docstring(ast.parse(code)) or "").partition("\n")[0])
    return SOURCE_FILE.format(
        anchor=anchor_of(file.name),
        state=" open" if file.name == "graph.py" else "",
        name=file.name,
        about=re.sub(r"`([^`]+)`", r"<code>\1</code>", about),
        code=code.rstrip(),
    )


def _patterns_imported_by(files: list[Path]) -> str:
    """Links to their source, from each `from ..other_pattern.graph import ...`."""
    folders = {
        node.module.partition(".")[0]
        for file in files
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.ImportFrom) and node.level == 2 and node.module
    }
    links = [f"[{hyphenated(name)}](../{name}/graph.py)" for name in sorted(folders - {"kit"})]
    return " and ".join(links)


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
