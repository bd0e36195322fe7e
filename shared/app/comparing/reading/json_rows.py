"""Rows of a JSON or JSON Lines file, whichever its name says that it is."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...errors import WrongCall
from .rows import Row, column_names, is_header

NEXT_VALUE = re.compile(r"[^\s,\ufeff]")
HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")  # JSON can spell it, but nothing can print it


def json_rows(path: Path, text: str, input_name: str) -> Iterator[Row]:
    items = list(_values(path, text))
    if len(items) == 1 and (cases := _list_in(path, items[0][1], input_name)) is not None:
        items = [(f"item {number}", item) for number, item in enumerate(cases, 1)]
    for place, item in items:
        if isinstance(item, str):
            item = {input_name: item}
        if not isinstance(item, dict):
            raise WrongCall(f'{path}, {place}: a case must be an object, like {{"input": "..."}}.')
        if item:
            names = column_names(item, f"{path}, {place}")
            yield Row(place, dict(zip(names, item.values(), strict=True)))


def _values(path: Path, text: str) -> Iterator[tuple[str, Any]]:
    """Each top-level value with its line. One may span several lines."""
    # pandas writes NaN for an empty cell.
    decoder = json.JSONDecoder(
        strict=False, object_pairs_hook=_object, parse_constant=lambda _: None
    )
    line, counted, end = 1, 0, 0
    while found := NEXT_VALUE.search(text, end):
        line, counted = line + text.count("\n", counted, found.start()), found.start()
        try:
            value, end = decoder.raw_decode(text, counted)
            value = _printable(value)
        except json.JSONDecodeError as error:
            raise _broken(path, text, line, error) from None
        except (ValueError, RecursionError) as error:
            raise WrongCall(f"{path}, line {line}: can't use this JSON: {error}.") from None
        yield f"line {line}", value


def _broken(path: Path, text: str, line: int, error: json.JSONDecodeError) -> WrongCall:
    # A line that was cut short is only noticed on the next one.
    opens_a_document = text.split("\n")[line - 1].rstrip().endswith(("[", "{"))
    problem = error.msg.removesuffix(" at").removesuffix(" starting").lower()
    return WrongCall(
        f"{path}, line {error.lineno if opens_a_document else line}: not valid JSON ({problem}). "
        "Fix the line, or delete it."
    )


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name, value in pairs:
        if name in values:
            raise ValueError(f"the key {name!r} appears twice")
        values[name] = value
    return values


def _printable(value: Any) -> Any:
    text = json.dumps(value, ensure_ascii=False, allow_nan=False)
    return json.loads(HALF_A_CHARACTER.sub("\ufffd", text))


def _list_in(path: Path, value: Any, input_name: str) -> list[Any] | None:
    """The list of cases that a whole file holds, or None if the file is one case."""
    if isinstance(value, list):
        return value
    if not isinstance(value, dict) or is_header(list(value), input_name):
        return None
    lists = {name: items for name, items in value.items() if isinstance(items, list)}
    tables = {name: items for name, items in lists.items() if items and isinstance(items[0], dict)}
    if len(tables) > 1:
        raise WrongCall(
            f"{path} holds several lists ({', '.join(map(repr, tables))}). Keep only the list of "
            "cases."
        )
    # Beside other fields, a list of texts is more likely one case's evidence.
    return next(iter((tables or (lists if len(value) == 1 else {})).values()), None)
