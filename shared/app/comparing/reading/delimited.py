"""Rows of a task file in CSV or TSV."""

import io
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from ...documents.delimited import OPEN_QUOTE, csv_rows, separator_of
from ...errors import WrongCall
from .rows import HEADER_WITHIN, Line, Row, is_header, no_column, table_rows


def delimited_rows(path: Path, text: str, input_name: str) -> Iterator[Row]:
    """The header alone gives the separator, since a task's own text may hold any of them."""
    found: list[str] = []
    filled = ((at, line) for at, line in enumerate(io.StringIO(text)) if line.strip())
    for at, line in islice(filled, HEADER_WITHIN):
        separator = separator_of(line)
        cells = next(csv_rows(line, separator))[1] or []
        if is_header(cells, input_name):
            from_header = "\n" * at + text.split("\n", at)[-1]
            return table_rows(path, _lines(path, from_header, separator), input_name)
        found = found if found[1:] else max(found, cells, key=len)
    raise no_column(path, "input", input_name, found)


def _lines(path: Path, text: str, separator: str) -> Iterator[Line]:
    for number, cells in csv_rows(text, separator):
        if cells is None:
            raise WrongCall(f"{path}, line {number}: {OPEN_QUOTE}.")
        yield f"line {number}", list(cells)
