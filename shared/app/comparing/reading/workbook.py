"""Rows of an xlsx file, with each cell as the text that it stands for."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from ...errors import WrongCall
from .rows import (
    HEADER_WITHIN,
    Cell,
    Line,
    Row,
    Unusable,
    as_text,
    is_blank,
    is_header,
    no_column,
    table_rows,
)

LARGEST_UNPACKED = 2**30  # bytes
LITERAL = re.compile(r'"[^"]*"|\\.')  # in a number format
NOT_CALCULATED = Unusable("is a formula with no saved value. Open and save the file in Excel.")


def workbook_rows(path: Path, data: bytes, input_name: str, sheet: str | None) -> Iterator[Row]:
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            lines = _chosen_lines(path, data, input_name, sheet)
    except WrongCall:
        raise
    except Exception:  # A damaged file raises whatever zipfile or the XML parser does.
        raise WrongCall(
            f"{path} is not a readable xlsx file. Save it again, without a password."
        ) from None
    return table_rows(path, lines, input_name)


def _chosen_lines(path: Path, data: bytes, input_name: str, sheet: str | None) -> list[Line]:
    if (
        sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).filelist)
        > LARGEST_UNPACKED
    ):
        raise WrongCall(f"{path} unpacks to more than {LARGEST_UNPACKED // 2**30} GB. Split it.")
    # openpyxl gives either a formula or its saved value, so the file is opened for each.
    values, formulas = (
        openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=saved)
        for saved in (True, False)
    )
    names = _sheets_to_try(path, values.worksheets, sheet)
    tops = {
        name: list(islice(_lines(values[name], formulas[name]), HEADER_WITHIN)) for name in names
    }
    fitting = [name for name in names if any(is_header(c, input_name) for _, c in tops[name])]
    if not fitting:
        first = (cell for top in tops.values() for _, cells in top[:1] for cell in cells)
        raise no_column(path, "input", input_name, (c for c in first if isinstance(c, str)))
    if len(fitting) > 1:
        raise WrongCall(
            f"{path} has cases on several sheets ({', '.join(fitting)}). "
            "Choose one with --sheet NAME."
        )
    return list(_lines(values[fitting[0]], formulas[fitting[0]]))


def _sheets_to_try(path: Path, sheets: list[Any], wanted: str | None) -> list[str]:
    if wanted is None:
        return [sheet.title for sheet in sheets if sheet.sheet_state == "visible"]
    names = [sheet.title for sheet in sheets]
    if found := [name for name in names if name.strip().lower() == wanted.strip().lower()]:
        return found[:1]
    raise WrongCall(f"--sheet: {path} has no sheet '{wanted}'. Its sheets are: {', '.join(names)}.")


def _lines(values: Any, formulas: Any) -> Iterator[Line]:
    for sheet in (values, formulas):
        sheet.reset_dimensions()  # Some programs save a wrong size.
    for number, (saved, typed) in enumerate(zip(values.rows, formulas.rows, strict=True), 1):
        cells = list(map(_cell, saved, typed))
        if not all(map(is_blank, cells)):
            yield f"sheet '{values.title}', row {number}", cells


def _cell(saved: Any, typed: Any) -> Cell:
    value = saved.value
    if value is None:  # A formula that gave "" has the type "str".
        return NOT_CALCULATED if typed.data_type == "f" and saved.data_type != "str" else ""
    if saved.data_type == "e":
        return Unusable(f"holds the error {value}. Fix the cell.")
    if isinstance(value, str):
        return re.sub(r"\r\n?", "\n", unescape(value))
    if isinstance(value, bool):
        return as_text(value)
    if isinstance(value, int | float):
        return _number(value, LITERAL.sub("", saved.number_format))
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())
    return str(value)


def _number(value: float, number_format: str) -> str:
    if "%" in number_format:
        return f"{as_text(value * 100)}%"
    if re.fullmatch("0+", number_format):  # as in 007
        return as_text(value).zfill(len(number_format))
    return as_text(value)
