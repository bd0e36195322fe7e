"""Load CSV files into SQLite: a table for each file, with numbers as numbers."""

import csv
import io
import re
import sqlite3
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

from ..kit import SetupError
from .database import quoted

CSV_SUFFIXES = (".csv", ".tsv")
LARGEST_BYTES = 50_000_000
HEADER_WITHIN = 20  # rows
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
EXCELS_HINT = re.compile(r'\A"?sep=."?[,;\t ]*$', re.IGNORECASE | re.MULTILINE)
MISSING = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"}  # among numbers
# By the decimal mark. Digits with a leading zero, or too many for an integer, are a code.
NUMBER = r"[-+]?(0|[1-9]\d{{0,17}}|[1-9]\d{{0,2}}([{groups} \u00a0\u202f']\d{{3}}){{1,5}})"
NUMBERS = {
    mark: re.compile(NUMBER.format(groups=groups) + rf"([{mark}]\d+)?([eE][-+]\d\d?)?", re.ASCII)
    for mark, groups in {".": ",", ",": "."}.items()
}


def add_tables(path: Path, connection: sqlite3.Connection) -> None:
    """`path` is a file, or a folder of them."""
    files = sorted(filter(_is_csv, path.iterdir())) if path.is_dir() else [path]
    if not files:
        raise SetupError(f"The folder {path} has no CSV file.")
    if sum(file.stat().st_size for file in files) > LARGEST_BYTES:
        raise _too_large(path)
    for file, table in zip(files, _names([file.stem for file in files], "table"), strict=True):
        columns = _columns_of(file)
        listed = ", ".join(f"{quoted(name)} {_type_of(cells)}" for name, cells in columns.items())
        connection.execute(f"CREATE TABLE {quoted(table)} ({listed})")
        insert = f"INSERT INTO {quoted(table)} VALUES ({', '.join('?' * len(columns))})"
        connection.executemany(insert, zip(*columns.values(), strict=True))


def text_of(file: Path) -> str:
    from chardet import detect

    if file.stat().st_size > LARGEST_BYTES:
        raise _too_large(file)
    data = file.read_bytes()
    encoding = detect(data, max_bytes=len(data) + 1, include_encodings=ENCODINGS)["encoding"]
    if not encoding or "\0" in (text := data.decode(encoding, "replace")):
        raise SetupError(f"{file} is not text. Save it as UTF-8.")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _is_csv(file: Path) -> bool:
    return file.suffix.lower() in CSV_SUFFIXES and file.is_file() and file.name[0] not in ".~"


def _too_large(path: Path) -> SetupError:
    return SetupError(f"{path} is over {LARGEST_BYTES // 10**6} MB. Import it into a SQLite file.")


def _columns_of(file: Path) -> dict[str, list[Any]]:
    from clevercsv import Detector

    text = EXCELS_HINT.sub("", text_of(file))
    dialect = Detector().detect(text[:10_000], delimiters=list(",;\t|")) if text.strip() else None
    separator = (dialect and dialect.delimiter) or "\0"  # without one, there is a single column
    header, *rows = _from_the_header_on(file, _rows_in(file, text, separator))
    names = _names(header, "column")
    return {
        name: _typed([row[at] if at < len(row) else "" for row in rows], separator, file, name)
        for at, name in enumerate(names)
    }


def _rows_in(file: Path, text: str, separator: str) -> dict[int, list[str]]:
    """The rows that hold anything, by their line."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    # Strict, or a quote that is never closed would swallow the rows below it in silence.
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    rows, line = {}, 1
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                rows[line] = cells
            line = reader.line_num + 1
    except csv.Error:
        raise SetupError(f"{file}, line {line}: a quote is not closed at the cell's end.") from None
    if not rows:
        raise SetupError(f"{file} is empty.")
    return rows


def _from_the_header_on(file: Path, rows: dict[int, list[str]]) -> list[list[str]]:
    """A row above the header is a title, and fills at most half as many cells as others do."""
    filled = {line: sum(map(bool, rows[line])) for line in list(rows)[:HEADER_WITHIN]}
    start = next(line for line, cells in filled.items() if cells * 2 > max(filled.values()))
    kept = {line: row for line, row in rows.items() if line >= start}
    for line, row in kept.items():
        if any(row[len(rows[start]) :]):
            raise SetupError(f"{file}, line {line}: it has more cells than the header.")
    used = [at for at in range(len(rows[start])) if any(any(r[at : at + 1]) for r in kept.values())]
    return [[row[at] for at in used if at < len(row)] for row in kept.values()]


def _names(labels: Sequence[str], unnamed: str) -> list[str]:
    """`Unit Price` becomes `unit_price`, which a query can write without quotes."""
    names: dict[str, None] = {}
    for label in labels:
        name = re.sub(r"[\W_]+", "_", label.lower()).strip("_") or unnamed
        numbered = (f"{name}_{number}" if number > 1 else name for number in count(1))
        names[next(one for one in numbered if one not in names)] = None
    return list(names)


def _typed(cells: list[str], separator: str, file: Path, column: str) -> list[Any]:
    """Numbers if every cell is one, and otherwise text."""
    present = {cell for cell in cells if cell.lower() not in MISSING}
    marks = [mark for mark, number in NUMBERS.items() if all(map(number.fullmatch, present))]
    if not present or not marks:
        return [cell or None for cell in cells]
    # With commas between cells, the decimal mark is a point. With semicolons it may be either.
    doubtful = {",": "", ";": ".,"}.get(separator, ",") if len(marks) > 1 else ""
    if cell := next((one for one in cells if one in present and set(one) & set(doubtful)), None):
        raise SetupError(
            f"{file}: {cell} in the column {column} may have decimals or thousands. "
            "Save the file with commas between cells, and a point before decimals."
        )
    numbers = {cell: _number(cell, marks[0]) for cell in present}
    return [numbers.get(cell) for cell in cells]


def _number(cell: str, mark: str) -> int | float:
    plain = re.sub(rf"[^-+\deE{mark}]", "", cell).replace(",", ".")
    return int(plain) if plain.lstrip("+-").isdigit() else float(plain)


def _type_of(cells: list[Any]) -> str:
    kinds = set(map(type, cells))
    return "real" if float in kinds else "integer" if int in kinds else "text"
