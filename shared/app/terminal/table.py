"""Show the `columns` and `rows` of any pattern's result as a table."""

from collections.abc import Mapping
from typing import Any

from rich.cells import cell_len

from .console import safe

MOST_ROWS = 50
WIDEST_CELL = 60


def table_in(outputs: Mapping[str, Any]) -> str | None:
    """None, unless `columns` is a list and `rows` a list of lists that are as long."""
    columns, rows = outputs.get("columns"), outputs.get("rows")
    if not (columns and isinstance(columns, list) and isinstance(rows, list)):
        return None
    if not all(isinstance(row, list) and len(row) == len(columns) for row in rows):
        return None
    shown = rows[:MOST_ROWS]
    laid_out = [_column(name, [row[at] for row in shown]) for at, name in enumerate(columns)]
    lines = ["  ".join(cells).rstrip() for cells in zip(*laid_out, strict=True)]
    count = f"{len(rows):,} row{'s' * (len(rows) != 1)}"
    if outputs.get("rows_cut"):
        count += ", cut short by a limit"
    if len(shown) < len(rows):
        count += f"; these are the first {len(shown)}, and --json has the others"
    return "\n".join([*lines, f"({count})"])


def _column(name: Any, values: list[Any]) -> list[str]:
    """The heading, a rule and the cells, equally wide. Numbers stand on the right."""
    texts = [_text(value) for value in (name, *values)]
    width = max(map(cell_len, texts))
    has_numbers = all(value is None or type(value) in (int, float) for value in values)
    gaps = {text: " " * (width - cell_len(text)) for text in texts}
    heading, *cells = (gaps[text] + text if has_numbers else text + gaps[text] for text in texts)
    return [heading, "-" * width, *cells]


def _text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"  # 0.3, and not 0.30000000000000004
    # On one line, so that no value can pass for a row.
    text = "NULL" if value is None else safe(" ".join(str(value).split()))
    return text if len(text) <= WIDEST_CELL else f"{text[: WIDEST_CELL - 3]}..."
