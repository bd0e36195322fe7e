"""Tables and JSON Lines: one passage a row."""

import io
import json
import re
from collections.abc import Generator, Iterable, Iterator
from itertools import accumulate, chain, islice, repeat
from statistics import median

from langchain_core.documents import Document

from ...kit.ready.search import text_passages
from .delimited import OPEN_QUOTE, csv_rows, separator_of
from .sheets import tables_in
from .text import Unreadable

ROW_CHARACTERS = 2_000  # a longer row is split, and each part keeps its name
TITLE_CHARACTERS = 150
HEADER_WITHIN = 50  # rows
# No column's name: a number other than a year, or a sentence.
VALUE = re.compile(r"(?!(19|20)\d\d$)\W?\d[\W\d]*|.* .*[.!?]", re.DOTALL)
NUMBER, NAME = re.compile(r"\b\d"), re.compile(r"\w\w")
TOO_LONG = (
    "the column names of row {}, which has more cells than the header. "
    "Put quotes around a text that holds the separator"
)
UNCLEAR_TABLE = (
    "the column names from {!r} on, since a second table may start there. "
    "Delete the empty row above it, or give that table its own file or sheet"
)


def read_csv(text: str, name: str) -> Iterator[Document]:
    rows = list(csv_rows(text, separator_of(text)))
    problems = yield from sheet_passages((cells for _, cells in rows if cells is not None), name)
    problems += [f"line {number}: {OPEN_QUOTE}" for number, cells in rows if cells is None]
    if problems:
        raise Unreadable(problems[0])


def sheet_passages(sheet: Iterable[list[str]], name: str) -> Generator[Document, None, list[str]]:
    """Returns what could not be read."""
    problems = []
    for number, table in enumerate(tables_in(sheet), 1):
        place = f"{name}, table {number}" if number > 1 else name
        if table.is_doubtful:
            for at, row in enumerate(table.rows, 1):
                yield from _row_passages(zip(repeat(""), row), f"{place}, row {at}")
            problems.append(UNCLEAR_TABLE.format(table.rows[0][0][:40] or place))
        else:
            problems += yield from _table_passages(iter(table.rows), place)
    return problems


def _table_passages(rows: Iterator[list[str]], name: str) -> Generator[Document, None, list[str]]:
    top = list(islice(rows, HEADER_WITHIN))
    at = _header_place(top) if top[1:] else len(top)
    for above in top[:at]:
        yield from text_passages(" ".join(filter(None, above)), name)
    header, too_long = _names(top[: at + 1]) if top[1:] else [], []
    if len(header) == 2 and VALUE.fullmatch(header[1]):  # `Rent,1200` is a label and its value.
        header, at = ["", ""], at - 1
    for number, row in enumerate(chain(top[at + 1 :], rows), 1):
        fields = list(zip(header, row, strict=False))
        if any(row[len(header) :]):  # Any cell may have been split, so no name is certain.
            fields = [("" if header[1:] else header[0], ", ".join(row))]
            too_long += [number] if header[1:] else []
        yield from _row_passages(fields, f"{name}, row {number}")
    return [TOO_LONG.format(number) for number in too_long[:1]]


def _header_place(top: list[list[str]]) -> int:
    """The first of the fullest rows, unless that is data whose cells hold the separator."""
    if median(map(len, top)) == 1 == len(top[0]) == len(top[-1]):
        return 0
    filled = [sum(map(bool, row)) for row in top]
    widths = [n + (n > 1 and not row[0]) for n, row in zip(filled, top, strict=True)]  # a corner
    at = widths.index(max(widths))
    while (above := max(widths[:at], default=0)) > 1 and (
        any(map(VALUE.fullmatch, top[at])) or above in map(len, top[at:])
    ):
        at = widths.index(above)
    return at + _is_title(top[at:])


def _is_title(rows: list[list[str]]) -> bool:
    """A title as wide as the table gives itself away by a date, where the names below have none."""
    without = [at for at, row in enumerate(rows) if not any(map(NUMBER.search, row))]
    return without == [1] and len(rows) > 2 and all(map(NAME.search, rows[1]))


def _names(rows: list[list[str]]) -> list[str]:
    """The last row's. If they repeat, the row above groups them, as a year does its quarters."""
    names = [name for name in rows[-1] if name]
    if len(rows) < 2 or len(set(names)) == len(names):
        return rows[-1]
    groups = chain(accumulate(rows[-2], lambda left, cell: cell or left), repeat(""))
    pairs = zip(groups, rows[-1], strict=False)
    return [" ".join(dict.fromkeys(pair)).strip() for pair in pairs]


def read_json_lines(text: str, name: str) -> Iterator[Document]:
    broken, number = [], 0
    for line_number, line in enumerate(io.StringIO(text), 1):
        if not line.strip():
            continue
        number += 1
        try:
            fields = _json_fields(line)
        except (ValueError, RecursionError):
            broken.append(line_number)
        else:
            yield from _row_passages(fields, f"{name}, row {number}")
    if broken:
        others = f", nor are {len(broken) - 1:,} more" if broken[1:] else ""
        raise Unreadable(f"line {broken[0]} is not a JSON value{others}")


def _json_fields(line: str) -> list[tuple[str, str]]:
    row = json.loads(line, strict=False)
    fields = row.items() if isinstance(row, dict) else [("", row)]
    return [(_as_text(key), _as_text(value)) for key, value in fields if value is not None]


def _as_text(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.encode(errors="replace").decode().strip()  # JSON can spell half a character.


def _row_passages(fields: Iterable[tuple[str, str]], place: str) -> list[Document]:
    title, parts = "", []
    for column, value in fields:
        if column.lower() == "title" and not title and len(value) <= TITLE_CHARACTERS:
            title = " ".join(value.split())
        elif value:
            parts.append(value if column.lower() in ("", "text") else f"{column}: {value}")
    return text_passages("; ".join(parts) or title, title or place, title, ROW_CHARACTERS)
