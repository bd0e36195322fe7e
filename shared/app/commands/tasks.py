"""`tasks`."""

import os
from collections.abc import Sequence
from pathlib import Path

import click

from ..errors import WrongCall, unknown
from ..terminal.console import say

GITHUB = "https://raw.githubusercontent.com"


@click.command()
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option("--out", metavar="DIR", required=True, help="The folder to save the task files in.")
@click.option(
    "--source",
    metavar="URL",
    default=GITHUB,
    help=f"Download from this mirror instead of {GITHUB}.",
)
def tasks(names: Sequence[str], out: str, source: str) -> None:
    """Download samples of public task sets for `compare`.

    NAME is math-hard, multihop, routing, tool-calls or sql. With no NAME, all are downloaded. A
    third of each sample is saved as NAME-tuning.jsonl, and the rest as NAME.jsonl."""
    from ..tasks.download import check_source
    from ..tasks.sets import save, task_sets

    known = task_sets()
    chosen = list(dict.fromkeys(name.replace("_", "-") for name in names or known))
    for name in chosen:
        if name not in known:
            raise unknown("task set", name, known)
    if not out:
        raise WrongCall("--out needs the folder for the task files.")
    check_source(source)
    folder = Path(os.path.expanduser(out))  # noqa: PTH111 (this leaves an unknown ~user as it is)
    for name in chosen:
        files = known[name].fetch(source)
        save(files, folder)
        say(f"{name}: {known[name].credit}. Licence: {known[name].licence}.")
        say("\n".join(f"  {folder / file}" for file in files))
