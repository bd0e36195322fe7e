"""The table of how large each pattern is as a plain copy, made from what `copy` would write."""

import re

from diagrams import patterns

from patternbook.app.catalogue import Pattern
from patternbook.app.copying.package import requirements
from patternbook.app.copying.sources import Sources

HEADING = """\
| Pattern | Python files | Lines | Of those, in the kit | Dependencies |
|---|--:|--:|--:|--:|"""


def table() -> str:
    return "\n".join([HEADING, *map(_row, patterns())])


def _row(pattern: Pattern) -> str:
    sources = Sources()
    sources.add_pattern(pattern)
    sources.complete()
    lines = {
        place: content.count(b"\n")
        for place, content in sources.files.items()
        if place.endswith(".py") and not re.search(r"/tests/|^kit/testing", place)
    }
    in_the_kit = sum(count for place, count in lines.items() if place.startswith("kit/"))
    needed = set(requirements(sources.libraries)) - {"pytest"}
    figures = (len(lines), sum(lines.values()), in_the_kit, len(needed))
    return f"| `{pattern.name}` | {' | '.join(f'{one:,}' for one in figures)} |"
