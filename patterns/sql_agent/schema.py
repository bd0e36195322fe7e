"""Describe tables to the model: all of them if they fit, or else those that match its words."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Any

from langchain_core.documents import Document

from ..kit import KeywordIndex, SetupError
from .database import Database, QueryError, Table, unquoted
from .prompts import ALL_TABLES, AMBIGUOUS, NO_MATCH, SOME_TABLES

ROOM = 6_000  # characters of table definitions, before their example values
MOST_MATCHES = 6
MOST_NAMES = 40
SAMPLED_ROWS = 50
LONGEST_EXAMPLE = 40  # characters


class Schema:
    def __init__(self, database: Database, examples: int) -> None:
        if examples < 0:
            raise SetupError("examples can't be negative.")
        self._database, self._examples = database, examples
        self._by_name = {table.name: table for table in database.tables}
        self._in_any_case = {table.name.lower(): table for table in database.tables}
        self._described = cache(self._with_examples)
        self.fits = sum(len(self._definition(table, {})) for table in database.tables) <= ROOM
        documents = [] if self.fits else map(_as_document, database.tables)
        self._index = KeywordIndex.from_documents(documents, k=MOST_MATCHES)

    def briefing(self, question: str) -> str:
        """If all tables fit, this is the same for any question, so a provider can cache it."""
        dialect, count = self._database.dialect, len(self._by_name)
        if self.fits:
            tables = "\n".join(map(self._described, self._by_name))
            return ALL_TABLES.format(dialect=dialect, tables=tables)
        return SOME_TABLES.format(dialect=dialect, count=count, tables=self.matching(question))

    def matching(self, words: str) -> str:
        """The tables whose names or columns match, and then those that their keys point to."""
        hits = self._index.invoke(f"{words} {_as_words(words)}")
        found = [self._by_name[hit.metadata["source"]] for hit in hits]
        found += [other for table in found for other in self._references(table).values()]
        shown: list[str] = []
        room = ROOM
        for name in dict.fromkeys(table.name for table in found):
            size = len(self._definition(self._by_name[name], {}))
            if size <= room or not shown:
                shown.append(self._described(name))
                room -= size
        return "\n".join(shown) or NO_MATCH.format(names=_listed(self._by_name))

    def hint(self, error: str, query: str) -> str:
        """What to do about the column that an error names. The error alone may not be enough."""
        if not (named := re.search(r'column(?: name:|:| reference)? "?(?:\w+\.)?(\w+)', error)):
            return ""
        owners = [
            table.name
            for table in self._database.tables
            if named[1].lower() in (unquoted(column).lower() for column in table.columns)
        ]
        if "ambiguous" in error:
            used = re.search(rf"\w+\.{named[1]}\b", query, re.IGNORECASE)
            return AMBIGUOUS.format(bare=named[1], full=used[0] if used else f"TABLE.{named[1]}")
        return f"The column {named[1]} is in {_listed(owners) or 'no table'}."

    def _with_examples(self, name: str) -> str:
        """A model can't guess that a country is stored as 'NO', so it is shown a few values."""
        table, examples = self._by_name[name], {}
        if self._examples:
            with suppress(QueryError):  # a view may be too slow, and can do without
                listed = ", ".join(table.columns)
                rows = self._database.query(
                    f"SELECT {listed} FROM {name} LIMIT {SAMPLED_ROWS}"
                ).rows
                for at, column in enumerate(table.columns):
                    values = dict.fromkeys(row[at] for row in rows if _is_short_text(row[at]))
                    examples[column] = list(values)[: self._examples]
        return self._definition(table, examples)

    def _definition(self, table: Table, examples: dict[str, list[str]]) -> str:
        references, columns = self._references(table), []
        for name, kind in table.columns.items():
            key = f" REFERENCES {references[name].name}" if name in references else ""
            values = ", ".join("'" + one.replace("'", "''") + "'" for one in examples.get(name, []))
            columns.append(f"{name} {kind}".strip() + key + (values and f" /* e.g. {values} */"))
        return f"CREATE TABLE {table.name} ({', '.join(columns)});"

    def _references(self, table: Table) -> dict[str, Table]:
        """Without the keys that point to a table which may not be read."""
        known = self._in_any_case
        return {c: known[to.lower()] for c, to in table.references.items() if to.lower() in known}


def _is_short_text(value: Any) -> bool:
    return isinstance(value, str) and 0 < len(value) <= LONGEST_EXAMPLE and value.isprintable()


def _as_document(table: Table) -> Document:
    about = {"source": table.name, "title": _as_words(table.name)}
    return Document(_as_words(" ".join(table.columns)), metadata=about)


def _as_words(names: str) -> str:
    """`OrderLines` and `order_lines` are both found by "order"."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", names)


def _listed(names: Iterable[str]) -> str:
    return ", ".join(list(names)[:MOST_NAMES])
