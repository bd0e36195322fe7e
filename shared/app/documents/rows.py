"""Readers for CSV, TSV and JSON Lines: one passage a row."""

import csv
import io
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice, zip_longest
from pathlib import Path

from langchain_core.documents import Document

from ...kit.ready.search import text_passages
from .text import Unreadable, decode

ROW_CHARACTERS = 2_000  # a longer row is split, and each part keeps its name
TITLE_CHARACTERS = 150
SAMPLE_ROWS = 50


def read_table(path: Path, name: str) -> Iterator[Document]:
    text = decode(path.read_bytes())
    if text[:4].lower() == "sep=":  # Excel's hint
        text = text[5:]
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    separators = "\t,;|" if path.suffix.lower() == ".tsv" else ",;\t|"
    separator = max(separators, key=lambda separator: _fit(text, separator))
    rows = _rows(text, separator)
    for above in islice(rows, _rows_above_header(text, separator)):
        yield from text_passages(" ".join(above), name)
    header = next(rows, [])
    for number, row in enumerate(rows, 1):
        yield from _row_passages(zip_longest(header, row, fillvalue=""), f"{name}, row {number}")


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    """The rows that hold something, without their empty last cells."""
    for row in csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True
    ):
        cells = [cell.strip() for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield cells


def _widths(text: str, separator: str) -> list[int]:
    return [len(row) for row in islice(_rows(text, separator), SAMPLE_ROWS)]


def _fit(text: str, separator: str) -> tuple[int, int]:
    """How many rows a separator splits into the same number of columns, and that number."""
    counts = Counter(width for width in _widths(text, separator) if width > 1)
    return max(((rows, width) for width, rows in counts.items()), default=(0, 0))


def _rows_above_header(text: str, separator: str) -> int:
    """A title or a note above the header is narrower than the table."""
    widths = _widths(text, separator)
    rows, usual = _fit(text, separator)
    if rows < 2 and len(widths) > 2:  # One column, with a stray separator at most.
        return 0
    return next((at for at, width in enumerate(widths[:-1]) if width >= usual), 0)


def read_json_lines(path: Path, name: str) -> Iterator[Document]:
    broken, number = [], 0
    for line_number, line in enumerate(io.StringIO(decode(path.read_bytes()), newline=None), 1):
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
