"""A comparison's results as CSV, a line for each run."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ....kit.turn.history import to_json
from ....kit.turn.text import clip
from ...terminal.console import safe
from ..storing import private

FIRST = ("row", "pattern", "model", "prompt", "id", "repeat", "input", "expected", "answer")
LEFT_OUT = ("trace", "messages", "turns", "case", "offered", "outputs", "scored_by")
LONGEST_CELL = 32_000  # Excel holds 32,767 UTF-16 units, and spills the rest into new lines
FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")


def write_csv(file: Path, results: Sequence[Mapping[str, Any]]) -> None:
    lines = [_flattened(result) for result in results]
    columns = list(dict.fromkeys([*FIRST, *(name for line in lines for name in line)]))
    out = io.StringIO(newline="")
    writer = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(line.get(name)) for name in columns] for line in lines)
    # Without the byte order mark, Excel would read the file in a local encoding.
    private.replace(file, f"\ufeff{out.getvalue()}")


def _flattened(result: Mapping[str, Any]) -> dict[str, Any]:
    line: dict[str, Any] = {}
    for name, value in result.items():
        if name == "usage":
            line |= value
        elif name == "expected":
            line[name] = " | ".join(value)
        elif name == "findings":
            line[name] = ", ".join(one["fault"] + " (hint)" * (not one["certain"]) for one in value)
        elif name == "score_error":
            line |= {"not_scored": int(bool(value)), name: value}  # a column to add up
        elif name == "score_by_kind":
            line |= {f"score: {kind}": score for kind, score in value.items() if len(value) > 1}
        elif name == "why_wrong":
            line[name] = " ".join(value)
        elif name not in LEFT_OUT:
            line[name] = value
    return line


def _cell(value: Any) -> str | float:
    if value is None:
        return ""
    if isinstance(value, int | float):
        return value
    text = value if isinstance(value, str) else to_json(value)
    is_formula = FORMULA.match(text) and not NEGATIVE_NUMBER.fullmatch(text)
    return _fitted("'" * bool(is_formula) + safe(text))


def _fitted(text: str) -> str:
    is_too_long = len(text.encode("utf-16-le", errors="replace")) > 2 * LONGEST_CELL
    return clip(text, LONGEST_CELL // 2) if is_too_long else text
