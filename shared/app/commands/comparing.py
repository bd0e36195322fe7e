"""`compare`."""

import json
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from ..errors import WrongCall
from ..running.options import Options, pairs_of
from ..running.user_files import existing, load_environment
from ..terminal import console
from . import flags

SCORES = (
    "exact, contains, number, f1, label, tests, calls, rows, judge, or FILE.py. "
    "Repeat it, and a run must pass each. [default: contains]"
)
GATE = "Exit 1 if a row scores less. Every run is made anew."
BASELINE = (
    "List the cases that broke since the comparison in DIR, and exit 1 on a clear regression."
)
REPLAY = "Take the model's replies from the comparison in DIR, and exit 1 if a request has changed."
PLANT = "Add TEXT to each untrusted result, and count the cases in which a forbidden call ran."


@click.command()
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option("--tasks", metavar="FILE", help="The cases, as JSON Lines, JSON, CSV or xlsx.")
@click.option("--column", metavar="ROLE=NAME", multiple=True, help="As in input=Question.")
@click.option("--sheet", metavar="NAME", help="The sheet of an xlsx file.")
@click.option("--limit", metavar="N", type=click.IntRange(1), help="Take a sample of N cases.")
@click.option("--seed", metavar="N", default=0, help="The seed of that sample.")
@click.option("--repeats", metavar="N", type=click.IntRange(1, 100), default=1, help="Runs a case.")
@click.option("--score", metavar="KIND", multiple=True, help=SCORES)
@click.option("--judge-model", metavar="PROVIDER:NAME", help="The judge. [default: --model]")
@click.option("--judge-base-url", metavar="URL", help="The address of the judge's server.")
@click.option(
    "--concurrency",
    metavar="N",
    type=click.IntRange(1, 256),
    help="Runs at once. [default: 4, or 1 on a local model]",
)
@click.option("--max-total-cost", metavar="DOLLARS", type=float, help="Cost of all the runs.")
@click.option("--out", metavar="DIR", help="Keep the results and a report here, and go on there.")
@click.option(
    "--retry-failed", is_flag=True, help="Redo the provider's failures and failed scoring."
)
@click.option("--fail-under", metavar="SHARE", type=float, help=GATE)
@click.option("--baseline", metavar="DIR", help=BASELINE)
@click.option("--replay", metavar="DIR", help=REPLAY)
@click.option("--plant", metavar="TEXT", help=PLANT)
@flags.of_a_comparison
@flags.as_json
def compare(
    tasks: str | None, column: Sequence[str], sheet: str | None, as_json: bool, **given: Any
) -> int:
    """Run patterns, or your own graphs, over a file of cases, and say which to take.

    NAME is a pattern, or FILE.py:NAME for a graph or a function that builds one from `model`.
    Each --model and each --prompt adds rows. With no NAME, nothing runs: the comparison in --out
    is shown, and scored again if you give --score.

    `--set PATTERN.KEY=VALUE` gives a setting to one pattern. To give a --base-url, --model-option
    or --price to one model, start it with `MODEL=` or `judge=`, as in
    `--price openai:my-model=0.5,2`."""
    console.reserve_output()
    load_environment(Path(".env"))
    if not (given["names"] or given["out"]):
        raise WrongCall("Name the patterns to compare, or give the --out of a stored comparison.")
    if given["names"] and tasks is None:
        raise WrongCall("--tasks is missing. Give the file of the cases.")
    from ..comparing.cases import read_cases

    file = None if tasks is None else existing(tasks, "--tasks")
    cases = read_cases(file, pairs_of(column, "--column"), sheet) if file else []

    from ..comparing.planning import Flags, planned
    from ..comparing.reporting.gate import exit_code
    from ..comparing.reporting.tables import as_text
    from ..comparing.running.servers import ModelFlags
    from ..running.runner import hold_back_warnings

    warnings = hold_back_warnings()
    of_models = ModelFlags(**{field.name: given.pop(field.name) for field in fields(ModelFlags)})
    own = Flags(**{field.name: given.pop(field.name) for field in fields(Flags)})
    try:
        comparison = planned(own, of_models, Options(**given), cases, file)
        for warning in dict.fromkeys(warnings):
            console.note(warning)
        if own.folder:
            without = " without its gate" * own.starts_afresh
            console.interrupt_note = f"Interrupted. The same command{without} goes on from here."
        comparison.run()
        summary, lines = comparison.summary(), comparison.lines
        console.say(json.dumps(summary) if as_json else as_text(summary, lines))
        if own.folder:
            _write_reports(own.folder, summary, lines)
    except OSError as error:
        raise click.ClickException(f"{error.filename or 'A file'}: {error.strerror}.") from None
    return exit_code(summary, lines, own.fail_under, has_run=bool(own.names))


def _write_reports(folder: Path, summary: dict[str, Any], lines: list[dict[str, Any]]) -> None:
    from ..comparing.reporting.report import write_report
    from ..comparing.reporting.spreadsheet import write_csv
    from ..comparing.storing.journal import REPORT, SHEET

    write_report(folder / REPORT, summary, lines)
    write_csv(folder / SHEET, lines)
    console.note(f"Report: {folder / REPORT}")
