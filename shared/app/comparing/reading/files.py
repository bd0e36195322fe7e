"""Choose the reader for a task file."""

from collections.abc import Iterator
from pathlib import Path

from ...errors import WrongCall
from ...running.user_files import decoded
from .delimited import delimited_rows
from .json_rows import json_rows
from .rows import Row

LARGEST_BYTES = 200 * 2**20
JSON = (".json", ".jsonl", ".ndjson")
TABLES = (".csv", ".tsv")
OTHER_FORMATS = (".xls", ".xlsb", ".ods", ".numbers", ".parquet", ".yaml", ".yml", ".zip", ".gz")


def read_rows(path: Path, input_name: str, sheet: str | None) -> Iterator[Row]:
    suffix = path.suffix.lower()
    if suffix in OTHER_FORMATS:
        raise WrongCall(f"{path} can't be read. Save it as JSON Lines, JSON, CSV or xlsx.")
    data = _bytes_of(path)
    if suffix in (".xlsx", ".xlsm") or data.startswith(b"PK\x03\x04"):
        from .workbook import workbook_rows  # openpyxl is slow to import

        return workbook_rows(path, data, input_name, sheet)
    if sheet is not None:
        raise WrongCall(f"{path} has no sheets: --sheet is for xlsx files.")
    text = decoded(data, str(path)) if data else ""
    if not text.strip():
        return iter(())
    if suffix in JSON or (suffix not in TABLES and text.lstrip().startswith(("{", "["))):
        return json_rows(path, text, input_name)
    return delimited_rows(path, text, input_name)


def _bytes_of(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(LARGEST_BYTES + 1)
    except OSError as error:
        raise WrongCall(f"{path} can't be read: {error.strerror}.") from None
    if len(data) > LARGEST_BYTES:
        raise WrongCall(f"{path} is larger than {LARGEST_BYTES // 2**20} MB. Split it.")
    return data
