"""The SQL set, whose source has reference queries and no results: they are run here."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

from .sample import Row, Sample
from .sources import Read, case, csv_rows, numbered

MOST_STEPS = 1_000_000
LARGEST_VALUE = 1_000_000


class Queried(Sample):
    def digest(self) -> str:
        """SQLite's versions differ in the order of tied rows, and in a mean's last digits."""
        cases = [one | {"expected": list(map(_steady, one["expected"]))} for one in self.cases]
        for one in cases:
            del one["settings"]  # ours, and not the source's
        return Sample.digest(replace(self, cases=cases))

    def split(self) -> tuple[list[Row], list[Row]]:
        """By database, since a prompt that is tuned on a schema does too well on it."""
        cases = sorted(self.cases, key=lambda one: one["database"])
        tuning = [one for one in cases if one["database"] == cases[0]["database"]]
        return tuning, cases[len(tuning) :]


def sql(read: Read, ids: Sequence[str]) -> Sample:
    rows = numbered("sql", csv_rows(read("questions")))
    names = sorted({rows[id]["db_name"] for id in ids})
    # The scripts are Postgres's. Only the schema's name and one cast are in SQLite's way.
    scripts = {name: read(name).replace("public.", "").replace("::text", "") for name in names}
    cases = []
    for id in ids:
        row = rows[id]
        results = _results(scripts[row["db_name"]], row["query"])
        own = {"database": row["db_name"], "settings": {"database": f"sql/{row['db_name']}.sql"}}
        cases.append(case(id, row["question"], results) | own)
    return Queried(cases, {f"sql/{name}.sql": script for name, script in scripts.items()})


def _results(script: str, queries: str) -> list[list[Any]]:
    with closing(sqlite3.connect(":memory:")) as database:
        # No digest has vouched for this SQL yet, so it may open no file, and must end soon.
        database.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, LARGEST_VALUE)
        database.set_progress_handler(lambda: 1, MOST_STEPS)
        database.executescript(script)
        return [database.execute(one).fetchall() for one in queries.split(";") if one.strip()]


def _steady(result: list[Any]) -> list[str]:
    return sorted(repr([round(v, 6) if isinstance(v, float) else v for v in row]) for row in result)
