"""What the readers of task files share."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import chain, repeat
from pathlib import Path
from typing import Any, NamedTuple

from ...errors import WrongCall

HEADER_WITHIN = 50  # rows
NAMES_SHOWN = 200  # characters
TURNS = "turns"  # a conversation has this column in place of an input


class Row(NamedTuple):
    place: str  # such as "line 3"
    values: dict[str, Any]  # by column name, in lower case
    is_text: bool = False  # a table's cells can only spell a list


class Unusable(NamedTuple):
    """A cell without a value. That only matters in a column that has a role."""

    why: str


Cell = str | Unusable
Line = tuple[str, list[Cell]]  # a place, and the cells there


def column_key(name: str) -> str:
    """`Entry Point` and `entry_point` are the same column."""
    return re.sub(r"[\s_\-\ufeff\u200b]+", "_", name.lower()).strip("_")


def column_names(names: Iterable[str], place: str) -> list[str]:
    names, seen = [" ".join(name.lower().split()) for name in names], set()
    for name in names:
        if (key := column_key(name)) and key in seen:
            raise WrongCall(f"{place}: two columns are called '{name}'. Rename one.")
        seen.add(key)
    return names


def no_column(path: Path, role: str, name: str, present: Iterable[str]) -> WrongCall:
    names = " ".join(", ".join(filter(None, present)).split())[:NAMES_SHOWN] or "nothing"
    return WrongCall(
        f"{path} has no column '{name}' (found: {names}). Add that column, or choose another with "
        f"--column {role}=NAME."
    )


def as_text(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, float):  # A spreadsheet keeps 15 digits; the rest is binary noise.
        return f"{Decimal(f'{value:.15g}'):f}"
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    # Several lines may be code, whose indentation counts.
    return text if "\n" in text and text.strip() else text.strip()


def is_blank(cell: Cell) -> bool:
    return isinstance(cell, str) and not cell.strip()


def is_header(cells: Sequence[Cell], input_name: str) -> bool:
    names = {column_key(cell) for cell in cells if isinstance(cell, str)}
    return column_key(input_name) in names or TURNS in names


def table_rows(path: Path, lines: Iterable[Line], input_name: str) -> Iterator[Row]:
    """The rows below the header, which is the first row to name the input column."""
    filled = ((place, cells) for place, cells in lines if not all(map(is_blank, cells)))
    place, header = next(((p, cells) for p, cells in filled if is_header(cells, input_name)))
    names = column_names((c if isinstance(c, str) else "" for c in header), f"{path}, {place}")
    width = max(at for at, name in enumerate(names, 1) if name)
    for place, cells in filled:
        if cells == header:  # Files that were joined repeat it.
            continue
        if not all(map(is_blank, cells[width:])):
            raise WrongCall(
                f"{path}, {place}: more cells than the header, which has {width}. Name every "
                "column, and put quotes around any cell that contains the separator."
            )
        named = zip(names, chain(cells, repeat("")), strict=False)
        yield Row(place, {name: cell for name, cell in named if name}, is_text=True)
