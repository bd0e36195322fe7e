"""The error for a bad flag, name or file."""

import difflib
from collections.abc import Iterable

import click


class WrongCall(click.ClickException):
    """The app's twin of the kit's `SetupError`, which it can't import without LangGraph."""

    exit_code = 2


def unknown(kind: str, name: str, known: Iterable[str]) -> WrongCall:
    names = sorted(known)
    nearest = difflib.get_close_matches(name, names, n=1, cutoff=0.5)
    choices = f"Choose from: {', '.join(names)}." if names else "There are none."
    hint = f"Did you mean {nearest[0]}?" if nearest else choices
    return WrongCall(f"Unknown {kind} '{name}'. {hint}")
