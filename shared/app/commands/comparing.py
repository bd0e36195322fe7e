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
    "How to score the answers: exact, contains, number, f1, label, tests, calls, rows, judge, or "
    "your own FILE.py. If you give several, a run must pass them all. [default: contains]"
)
GATE = (
    "Exit with code 1 if the accuracy of any row is below SHARE, as in 0.8. The rows that you "
    "name are run again, even if --out has their results."
)
BASELINE = (
    "List the cases that got worse since the comparison in DIR. Exit with code 1 if the drop is "
    "too large to be chance."
)
REPLAY = (
    "Replay the model replies recorded in DIR instead of calling a model. Exit with code 1 if a "
    "request differs from the recording."
)
PLANT = (
    "Test for prompt injection: add TEXT to each untrusted tool result, and count the cases in "
    "which a forbidden tool call ran."
)


@click.command()
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option(
    "--tasks",
    metavar="FILE",
    help="The test cases: a JSON Lines, JSON, CSV or xlsx file with an `input` column and, for "
    "scoring, an `expected` column.",
)
@click.option(
    "--column",
    metavar="ROLE=NAME",
    multiple=True,
    help="Say which column of the file has this role, as in input=Question.",
)
@click.option("--sheet", metavar="NAME", help="The sheet to read in an xlsx file.")
@click.option(
    "--limit", metavar="N", type=click.IntRange(1), help="Run a random sample of N cases."
)
@click.option("--seed", metavar="N", default=0, help="The random seed for --limit. [default: 0]")
@click.option(
    "--repeats",
    metavar="N",
    type=click.IntRange(1, 100),
    default=1,
    help="Run each case N times. [default: 1]",
)
@click.option("--score", metavar="KIND", multiple=True, help=SCORES)
@click.option(
    "--judge-model",
    metavar="PROVIDER:NAME",
    help="The model for --score judge. [default: the first --model]",
)
@click.option("--judge-base-url", metavar="URL", help="The URL of the judge model's server.")
@click.option(
    "--concurrency",
    metavar="N",
    type=click.IntRange(1, 256),
    help="How many runs to make in parallel. [default: 4, or 1 on a local model]",
)
@click.option(
    "--max-total-cost", metavar="DOLLARS", type=float, help="Maximum cost of the whole comparison."
)
@click.option(
    "--out",
    metavar="DIR",
    help="Save the results and an HTML report in DIR. If DIR has an unfinished comparison, "
    "continue it.",
)
@click.option(
    "--retry-failed",
    is_flag=True,
    help="In --out, repeat the runs in which the provider failed, and retry any scoring that "
    "failed.",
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
    """Compare patterns or your own graphs on your test cases.

    NAME is a pattern, or FILE.py:NAME for your own graph or a function that builds one from
    `model`. The results have one row for each combination of NAME, --model and --prompt, and say
    which row to choose.

    With no NAME, nothing runs, and the comparison saved in --out is shown. Add --score to score it
    again.

    To give a setting to only one pattern, write `--set PATTERN.KEY=VALUE`. To give a --base-url,
    --model-option or --price to only one model, start the value with `MODEL=` or `judge=`, as in
    `--price openai:my-model=0.5,2`."""
    console.reserve_output()
    load_environment(Path(".env"))
    if not (given["names"] or given["out"]):
        raise WrongCall(
            "Name the patterns to compare, or use --out DIR to show a saved comparison."
        )
    if given["names"] and tasks is None:
        raise WrongCall("--tasks is missing. Give the file that has your test cases.")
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
        if own.folder and not own.replay:  # a replay costs nothing, and always starts afresh
            without = " without its gate (--fail-under or --baseline)" * own.starts_afresh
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
