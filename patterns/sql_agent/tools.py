"""The agent's tools: one runs a query, and one finds tables when they don't all fit the prompt."""

import json
from typing import Any

from langchain_core.tools import BaseTool, ToolException, tool

from ..kit import any_destination, read_only
from .database import Database, QueryError, Rows
from .division import division_warning
from .prompts import CUT, NO_ROWS, PARTLY_SHOWN, REPAIR
from .schema import Schema

SHOWN_ROWS = 50
SHOWN_CHARACTERS = 4_000
LONGEST_CELL = 500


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
        parts = [_for_the_model(result), division_warning(database, query, result)]
        return "\n".join(filter(None, parts)), {"sql": query, **data}

    @tool
    def find_tables(words: str) -> str:
        """Show the tables whose names or columns match a few words."""
        return schema.matching(words)

    # An email address in a query is only a value to look for: nothing is sent to it.
    tools = [run_sql] if schema.fits else [run_sql, find_tables]
    return [any_destination(read_only(one)) for one in tools]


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
