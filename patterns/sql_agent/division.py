"""Notice a division that dropped its fraction. In SQL 1 / 2 is 0, and there is no error."""

import math
import re
from contextlib import suppress
from typing import Any

from .database import Database, QueryError, Rows
from .prompts import ROUNDED

QUOTED = r"""'[^']*'|"[^"]*"|`[^`]*`|\[[^]]*\]|\$\$.*?\$\$|--[^\n]*|/\*.*?\*/"""
# Dividing by a constant, as in `year / 10`, is the usual way to group, and so is left alone.
DIVISION = re.compile(rf"{QUOTED}|(/)(?!\s*\d)", re.DOTALL)


def division_warning(database: Database, query: str, result: Rows) -> str:
    """Run the query again with exact division. The warning is empty if that changes no number."""
    exact = DIVISION.sub(lambda found: "* 1.0 /" if found[1] else found[0], query)
    if exact != query and any(_is_whole(cell) for row in result.rows for cell in row):
        with suppress(QueryError):
            for before, after in zip(result.rows, database.query(exact).rows, strict=False):
                if any(map(_gained_a_fraction, before, after)):
                    return ROUNDED.format(query=exact)
    return ""


def _is_whole(cell: Any) -> bool:
    return isinstance(cell, int | float) and cell == int(cell)


def _gained_a_fraction(before: Any, after: Any) -> bool:
    return _is_whole(before) and isinstance(after, float) and not math.isclose(before, after)
