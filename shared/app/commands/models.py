"""`model pull`, `model list` and `model remove`."""

import json

import click

from ..terminal.console import say
from .flags import as_json


@click.group()
def model() -> None:
    """Fetch, show or remove the embedded model."""


@model.command()
def pull() -> None:
    """Download and convert the embedded model now, so that runs work offline."""
    from ..embedded import cache

    say(f"The embedded model is at {cache.ensure()}")


@model.command("list")
@as_json
def list_(as_json: bool) -> None:
    """Show what is on the disk."""
    from ..embedded import cache

    found = cache.contents()
    if as_json:
        say(json.dumps([{"name": p.name, "path": str(p), "bytes": n} for p, n in found.items()]))
    else:
        lines = [f"{path}  {cache.gigabytes(size)}" for path, size in found.items()]
        say("\n".join(lines) or "No model is downloaded. `model pull` fetches it.")


@model.command()
def remove() -> None:
    """Delete the chat and embedding models. A run that needs one downloads it again."""
    from ..embedded import cache

    freed = cache.remove()
    say(f"Freed {cache.gigabytes(freed)}." if freed else "No model is downloaded.")
