"""The task sets of sets.toml: draw each one's sample, check it, and save it."""

import csv
import sqlite3
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import click

from ..errors import WrongCall
from . import sources
from .download import download
from .sql import sql

SETS_FILE = Path(__file__).with_name("sets.toml")
DRAW = {
    "math-hard": sources.math_hard,
    "multihop": sources.multihop,
    "routing": sources.routing,
    "tool-calls": sources.tool_calls,
    "sql": sql,
}
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)


@dataclass(frozen=True)
class TaskSet:
    name: str
    credit: str
    licence: str
    digest: str
    ids: list[str]
    paths: dict[str, str]

    def fetch(self, source: str) -> dict[str, str]:
        """The text of each file to save, by its name."""
        try:
            sample = DRAW[self.name](lambda key: download(source, self.paths[key]), self.ids)
            if sample.digest() == self.digest:
                return sample.files(self.name)
            fault = "has other rows than the published sample"
        except (*MALFORMED, csv.Error, sqlite3.Error) as error:
            detail = f"{error} is missing" if isinstance(error, KeyError) else str(error)
            fault = f"is cut short, or in another format ({detail[:100]})"
        raise click.ClickException(
            f"The download of {self.name} {fault}, so it was not saved. Try again, or use another "
            "--source."
        )


def task_sets() -> dict[str, TaskSet]:
    entries = tomllib.loads(SETS_FILE.read_text("utf-8"))
    return {name: TaskSet(name, **entry) for name, entry in entries.items()}


def save(files: Mapping[str, str], folder: Path) -> None:
    """Through drafts, so that a full disk leaves no part of a set. No file is overwritten."""
    drafts = {}
    try:
        for name, text in files.items():
            path = folder / name
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                drafts[path] = path.with_name(f".{path.name}.draft")
                drafts[path].write_bytes(text.encode())
            elif not path.is_file() or path.read_bytes().replace(b"\r\n", b"\n") != text.encode():
                raise WrongCall(f"{path} exists, with other content. Move it, or change --out.")
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise WrongCall(f"Can't write in {folder}: {error.strerror}.") from None
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()
