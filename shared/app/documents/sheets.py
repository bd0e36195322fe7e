"""Tell a second table on a sheet from the same table going on after an empty row."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

COMPARED = 50  # rows on each side of the empty one
YEAR = re.compile(r"\b(19|20)\d\d\b")
# In a cell's `_shape`, what no column is called: a figure, an address or a sentence.
DATA = re.compile(r"\W?0|.*(@|://)|.* .*[.!?]$", re.DOTALL)
Rows = list[list[str]]


class Table(NamedTuple):
    rows: Rows
    is_doubtful: bool = False  # its first row may be a header, or more of the table above


def tables_in(sheet: Iterable[list[str]]) -> list[Table]:
    tables, above, titles = [Table([])], Rows(), Rows()
    stripped = ([cell.strip() for cell in row] for row in sheet)
    for block in (list(rows) for is_filled, rows in groupby(stripped, any) if is_filled):
        below = [list(map(_shape, row)) for row in block[:COMPARED] if _width(row) > 1]
        if above[1:] and below[1:] and _may_be_a_header(below[0], above[1:] + below[1:]):
            if not tables[1:] and _is_a_preamble(above, below[0]):
                above = []
            elif (is_sure := _is_a_header(below, above)) or not _is_cased_as_data(below[0], above):
                tables.append(Table([], is_doubtful=not is_sure))
                above = []
        titles += block
        if below:  # Until then, it is open which table they belong to.
            tables[-1].rows.extend(titles)
            above, titles = (above + below)[:COMPARED], []
    tables[-1].rows.extend(titles)
    return tables


def _may_be_a_header(row: list[str], others: Rows) -> bool:
    """A column's name doesn't come again among its values."""
    seen = {cell for other in others for cell in enumerate(other) if cell[1]}
    return not _is_data(row) and seen.isdisjoint(enumerate(row))


def _is_a_header(below: Rows, above: Rows) -> bool:
    """It is the same as the one above, or names over figures, as no row above was."""
    head, *body = below
    names_all = all(_width(row) <= _width(head) + (not head[0]) for row in body)
    are_alike = len(set(map(_is_data, above[1:]))) == 1
    return head == above[0] or (names_all and are_alike and all(map(_is_data, body)))


def _is_a_preamble(rows: Rows, header: list[str]) -> bool:
    """Such as `Author,Ada`, above a wider table."""
    return not _is_data(rows[-1]) and max(map(_width, rows)) == 2 < _width(header)


def _is_cased_as_data(row: list[str], above: Rows) -> bool:
    own, header, data = ([cell.istitle() for cell in one] for one in (row, above[0], above[-1]))
    return own == data != header and not _is_data(above[-1])


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "0", YEAR.sub("year", cell))


def _is_data(row: list[str]) -> bool:
    return any(map(DATA.match, row))


def _width(row: list[str]) -> int:
    return sum(map(bool, row))
