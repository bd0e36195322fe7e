"""The agent's tools: one runs a query, and one finds tables when they don't all fit the prompt."""

import json
import re
from contextlib import suppress
from typing import Any

from langchain_core.tools import BaseTool, ToolException, tool

from ..kit import any_destination, read_only
from .database import Database, QueryError, Rows
from .prompts import CUT, NO_ROWS, PARTLY_SHOWN, REPAIR, ROUNDED
from .schema import Schema

SHOWN_ROWS = 50
SHOWN_CHARACTERS = 4_000
LONGEST_CELL = 500
# A slash in quotes or in a comment is matched with them, and so left alone.
DIVISION = re.compile(r"""'[^']*'|"[^"]*"|--.*|/\*(?s:.*?)\*/|(/)""")


def sql_tools(database: Database, schema: Schema) -> list[BaseTool]:
    @tool(response_format="content_and_artifact")
    def run_sql(query: str) -> tuple[str, dict[str, Any]]:
        """Get any fact or figure from the database, with one SELECT query."""
        try:
            result = database.query(query)
        except QueryError as error:
            parts = [f"{str(error).rstrip('.')}.", schema.hint(str(error), query), REPAIR]
            raise ToolException(" ".join(filter(None, parts))) from None
        data = {"columns": result.columns, "rows": result.rows, "rows_cut": result.is_cut}
        parts = [_for_the_model(result), _division_warning(database, query, result)]
        return "\n".join(filter(None, parts)), {"sql": query, **data}

    @tool
    def find_tables(words: str) -> str:
        """Show the tables whose names or columns match a few words."""
        return schema.matching(words)

    # An email address in a query is only a value to look for: nothing is sent to it.
    tools = [run_sql] if schema.fits else [run_sql, find_tables]
    return [any_destination(read_only(one)) for one in tools]


def _division_warning(database: Database, query: str, result: Rows) -> str:
    """In SQL 1 / 2 is 0, with no error. Dividing exactly shows whether that changed the rows."""
    exact = DIVISION.sub(lambda found: "* 1.0 /" if found[1] else found[0], query)
    with suppress(QueryError):
        if exact != query and _roughly(database.query(exact)) != _roughly(result):
            return ROUNDED.format(query=exact)
    return ""


def _roughly(result: Rows) -> list[Any]:
    """A decimal's last digits depend on how it was computed."""
    cells = (cell for row in result.rows for cell in row)
    return [round(cell, 6) if isinstance(cell, float) else cell for cell in cells]


def _for_the_model(result: Rows) -> str:
    """The columns and the first rows, a line each, and a note on whatever was left out."""
    if not result.rows and not result.is_cut:
        return NO_ROWS
    lines = [_line(result.columns)]
    for row in result.rows[:SHOWN_ROWS]:
        if sum(map(len, lines)) > SHOWN_CHARACTERS:
            break
        lines.append(_line(row))
    shown, count = len(lines) - 1, len(result.rows)
    note = CUT if result.is_cut else PARTLY_SHOWN if shown < count else ""
    return "\n".join([*lines, note.format(shown=shown, count=count)]).strip()


def _line(cells: list[Any]) -> str:
    shortened = [
        f"{cell[:LONGEST_CELL]}[cut]" if len(str(cell)) > LONGEST_CELL else cell for cell in cells
    ]
    return json.dumps(shortened, ensure_ascii=False)
