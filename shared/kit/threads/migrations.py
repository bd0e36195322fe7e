"""Bring an older store up to date, in steps of which a race or a crash can't leave half."""

from collections.abc import Callable, Sequence
from typing import Any

from ..turn.errors import SetupError

ADDED_IN_FORMAT_2 = {
    "spending": "owner TEXT NOT NULL, day TEXT NOT NULL, amount BIGINT NOT NULL,"
    " PRIMARY KEY (owner, day)",
    "asides": "thread TEXT NOT NULL, messages TEXT NOT NULL",
}


def migrate(execute: Callable[[str], Any], log: str, steps: Sequence[str], location: str) -> None:
    """Run the `steps` that the table `log` does not list yet."""
    if (done := len(execute(f"SELECT v FROM {log}").fetchall())) > len(steps):
        raise too_new(location)
    for version, statement in enumerate(steps[done:], start=done):
        execute(statement.replace(" CONCURRENTLY", ""))  # no transaction allows that
        execute(f"INSERT INTO {log} VALUES ({version})")


def too_new(location: str) -> SetupError:
    return SetupError(
        f"The store {location} is in a newer format than this patternbook reads. "
        "Upgrade patternbook. It was left untouched."
    )
