"""`new`, `check`, `copy` and `update`: for patterns of your own."""

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from .. import catalogue
from ..catalogue import scaffold
from ..copying.features import FEATURES
from ..errors import WrongCall
from ..running.options import Options
from ..running.user_files import existing
from ..terminal import console
from ..terminal.console import say
from . import flags


@click.command()
@click.argument("name")
def new(name: str) -> None:
    """Create a new pattern from a template. It has working code, a README and tests."""
    folder = scaffold.write(name)
    say(f"Wrote {folder}")
    if folder not in catalogue.folders():
        say(f"For patternbook to find it, set PATTERNBOOK_PATH to {folder.parent}")
    say(f"Run it:   {console.command_line('run', name)}")
    say(f"Check it: {console.command_line('check', str(folder))}")


@click.command()
@click.argument("folder")
@flags.as_json
def check(folder: str, as_json: bool) -> int:
    """Check that a pattern follows the rules for all patterns.

    FOLDER is the pattern's folder, or its name. The checks cover limits, streaming, resuming and
    errors. They use scripted replies, so no real model is called.
    """
    console.reserve_output()
    is_a_name = not os.path.exists(folder) and catalogue.hyphenated(folder) in catalogue.names()  # noqa: PTH110
    pattern = catalogue.find(folder) if is_a_name else catalogue.adopt(existing(folder, "FOLDER"))
    pattern.load()
    from ..conformance import CHECKS, run_check
    from ..running.wiring import collect_warnings

    collect_warnings(console.note)
    faults = {}
    for name in CHECKS:
        faults[name] = run_check(name, pattern)
        if not as_json:
            say(f"FAIL {name}: {faults[name]}" if faults[name] else f"ok   {name}")
    if as_json:
        say(json.dumps([{"check": name, "fault": fault} for name, fault in faults.items()]))
    return int(any(faults.values()))


@click.command()
@click.argument("name")
@click.argument("dest")
@click.option(
    "--with",
    "features",
    multiple=True,
    metavar="FEATURE",
    help=f"Add a feature to a new or existing copy: {', '.join(FEATURES)}, or all.",
)
@flags.of_a_graph
@click.option("--docs", hidden=True)  # only to say why not, since `run` and `compare` take it
@click.option(
    "--server",
    is_flag=True,
    help="Add a langgraph.json, so that a server can run the pattern on many workers.",
)
@click.option("--force", is_flag=True, help="Overwrite files that you changed, keeping a backup.")
@click.option("--dry-run", is_flag=True, help="List the files without writing them.")
@flags.as_json
def copy(
    name: str,
    dest: str,
    features: tuple[str, ...],
    server: bool,
    force: bool,
    dry_run: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Copy a pattern into your project, as the package DEST.

    A plain copy has the pattern, its tests, and only the shared code (the kit) that `build_graph`
    needs. Use --with to add more. Flags such as --prompt and --tools are written into the
    pattern's run.py, so they also add the feature `demo`.
    """
    if given["docs"] is not None:
        raise WrongCall(
            "--docs can't be copied. Leave it out, and pass a retriever to the copy in your code. "
            "To get a keyword index and a search tool for that, add --with search."
        )
    console.reserve_output()
    pattern = catalogue.find(name)
    from ..copying.copy import copy_pattern
    from ..running.wiring import collect_warnings

    collect_warnings(console.note)
    done = copy_pattern(
        pattern,
        _absolute(dest),
        Options(**given),
        features,
        force=force,
        dry_run=dry_run,
        server=server,
    )
    if as_json:
        return say(json.dumps(asdict(done)))
    if dry_run:
        say("\n".join([*done.files, ""]))
    say(
        f"{'Would copy' if dry_run else 'Copied'} {pattern.name}: {len(done.files)} files in {dest}"
    )
    for backup in done.backups:
        say(f"Your version {'would be' if dry_run else 'is'} kept as {backup}")
    if done.restored:
        verb = "would come" if dry_run else "came"
        say(f"Files that you had removed {verb} back: {', '.join(done.restored)}")
    say("Install: pip install " + " ".join(f'"{line}"' for line in done.dependencies))
    say(f"Test:    {done.test}")
    if done.serve:
        say(f"Serve:   {done.serve}    (with DATABASE_URL and PATTERNBOOK_TOKEN set)")
    if done.run:
        say(f'Run:     {done.run} "TASK"    (with PATTERNBOOK_MODEL set, as in openai:NAME)')
    return say(f"Call it from Python, with any LangChain chat model as `model`:\n\n{done.call}")


@click.command()
@click.argument("dest")
@click.option("--dry-run", is_flag=True, help="Show the diff without changing any file.")
@flags.as_json
def update(dest: str, dry_run: bool, as_json: bool) -> int:
    """Update a copy to this version of patternbook. Your changes in DEST are kept."""
    from ..copying.updating import update_copy

    done = update_copy(_absolute(dest), dry_run)
    if as_json:
        say(json.dumps(asdict(done)))
    elif not (done.written or done.removed or done.clashes):
        say(f"{dest} is up to date.")
    else:
        counts = f"{len(done.written)} written and {len(done.removed)} removed"
        say(f"{done.diff}\nWithout --dry-run: {counts}." if dry_run else f"Files: {counts}.")
        for place in done.removed:
            say(f"Moved or removed: {place}")
        for place, cause in done.clashes.items():
            say(f"Conflict in {place}: {cause}.")
        say("Install: pip install " + " ".join(f'"{line}"' for line in done.dependencies))
    return int(bool(done.clashes))


def _absolute(dest: str) -> Path:
    return Path(os.path.abspath(os.path.expanduser(dest)))  # noqa: PTH100, PTH111 (these fold `..`)
