"""Load CSV files into SQLite: a table for each file, with numbers as numbers."""

import csv
import io
import re
import sqlite3
import warnings
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

from ..kit import SetupError
from .csv_cells import sql_type, typed
from .database import quoted

CSV_SUFFIXES = (".csv", ".tsv")
LARGEST_BYTES = 50_000_000
HEADER_WITHIN = 20  # rows
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]
ENCODINGS += [f"cp{page}" for page in (*range(1250, 1258), 874, 932, 949)] + ["gb18030", "big5"]
EXCELS_HINT = re.compile(r'\A"?sep=."?[,;\t ]*$', re.IGNORECASE | re.MULTILINE)
FIGURE = re.compile(r"(?!(19|20)\d\d$)\W?\d")  # a year may name a column
TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)


def add_tables(path: Path, connection: sqlite3.Connection) -> None:
    """`path` is a file, or a folder of them."""
    files = sorted(filter(_is_csv, path.iterdir())) if path.is_dir() else [path]
    if not files:
        raise SetupError(f"The folder {path} has no CSV file.")
    if sum(file.stat().st_size for file in files) > LARGEST_BYTES:
        raise _too_large(path)
    for file, table in zip(files, _names([file.stem for file in files], "table"), strict=True):
        columns = _columns_of(file)
        listed = ", ".join(f"{quoted(name)} {sql_type(cells)}" for name, cells in columns.items())
        connection.execute(f"CREATE TABLE {quoted(table)} ({listed})")
        insert = f"INSERT INTO {quoted(table)} VALUES ({', '.join('?' * len(columns))})"
        connection.executemany(insert, zip(*columns.values(), strict=True))


def text_of(file: Path) -> str:
    from chardet import detect

    if file.stat().st_size > LARGEST_BYTES:
        raise _too_large(file)
    data = file.read_bytes()
    # Lines of plain ASCII would outvote the others, and have a few Greek names read as Western.
    lines = (line for at, line in enumerate(io.BytesIO(data)) if not (at and line.isascii()))
    sample = data if b"\0" in data else b"".join(lines)
    encoding = detect(sample, max_bytes=len(sample) + 1, include_encodings=ENCODINGS)["encoding"]
    if not encoding or "\0" in (text := data.decode(encoding, "replace")):
        raise SetupError(f"{file} is not text. Save it as UTF-8.")
    if not encoding.lower().startswith("utf") and text != data.decode("cp1252", "replace"):
        raise SetupError(f"{file} may be in the encoding {encoding}. Save it as UTF-8.")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _is_csv(file: Path) -> bool:
    return file.suffix.lower() in CSV_SUFFIXES and file.is_file() and file.name[0] not in ".~"


def _too_large(path: Path) -> SetupError:
    return SetupError(f"{path} is over {LARGEST_BYTES // 10**6} MB. Import it into a SQLite file.")


def _columns_of(file: Path) -> dict[str, list[Any]]:
    from clevercsv import Detector  # type: ignore[import-untyped,unused-ignore]

    text = EXCELS_HINT.sub("", text_of(file))
    dialect = Detector().detect(text[:10_000], delimiters=list(",;\t|")) if text.strip() else None
    separator = (dialect and dialect.delimiter) or "\0"  # without one, there is a single column
    header, *rows = _from_the_header_on(file, _rows_in(file, text, separator))
    if rows and TOTAL.fullmatch(next(filter(None, rows[-1]))):
        warnings.warn(f"{file}: its last row is a total, and is left out.", stacklevel=1)
        rows.pop()
    columns = {}
    for at, name in enumerate(_names(header, "column")):
        cells = [row[at] if at < len(row) else "" for row in rows]
        columns[name] = typed(cells, separator, f"{file}, column {name}")
    return columns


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
    if line := _second_header(kept):
        raise SetupError(f"{file}, line {line}: a second table starts here. Give it its own file.")
    used = [at for at in range(len(rows[start])) if any(any(r[at : at + 1]) for r in kept.values())]
    return [[row[at] for at in used if at < len(row)] for row in kept.values()]


def _second_header(rows: dict[int, list[str]]) -> int:
    """The line of the first row that has no figure, if a title or an empty row is above it."""
    wide = {line: row for line, row in rows.items() if sum(map(bool, row)) > 1}
    lines = list(wide)[1:]
    line = next((one for one in lines if not any(map(FIGURE.match, wide[one]))), 0)
    return line if line - 1 not in wide and line + 1 in wide and line in lines[1:] else 0


def _names(labels: Sequence[str], unnamed: str) -> list[str]:
    """`Unit Price` becomes `unit_price`, which a query can write without quotes."""
    names: dict[str, None] = {}
    for label in labels:
        name = re.sub(r"[\W_]+", "_", label.lower()).strip("_") or unnamed
        numbered = (f"{name}_{number}" if number > 1 else name for number in count(1))
        names[next(one for one in numbered if one not in names)] = None
    return list(names)
