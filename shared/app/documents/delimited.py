"""The one CSV reader, for documents and for task files."""

import csv
import io
import re
from collections.abc import Iterator

ONE_COLUMN = "\0"  # as a separator
EXCELS_HINT = re.compile(r'\A"?sep=."?[,;\t ]*$', re.IGNORECASE | re.MULTILINE)
OPEN_QUOTE = (
    "a cell that starts with a quote must end with one. "
    'Put the whole cell in quotes, and write "" for a quote inside it'
)


def separator_of(text: str) -> str:
    from clevercsv import Detector

    dialect = Detector().detect(EXCELS_HINT.sub("", text[:10_000]), delimiters=list(",;\t|"))
    return (dialect and dialect.delimiter) or ONE_COLUMN


def csv_rows(text: str, separator: str) -> Iterator[tuple[int, list[str] | None]]:
    """Each row's first line number and its cells, or None for a row with an `OPEN_QUOTE`."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    lines = io.StringIO(EXCELS_HINT.sub("", text))
    # Strict, or a quote that is never closed would swallow the rows below it in silence.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        number = reader.line_num + 1
        try:
            yield number, next(reader)
        except csv.Error:
            yield number, None
        except StopIteration:
            return
