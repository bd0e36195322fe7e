"""`compare`."""

import json
import math
from collections.abc import Mapping, Sequence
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
    "exact, contains, number, f1, label, tests, calls, rows, judge, or FILE.py. [default: contains]"
)
GATE = "Exit 1 if a row scores less. Every run is made anew."


@click.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@click.option("--tasks", metavar="FILE", required=True, help="JSON Lines, JSON, CSV or xlsx.")
@click.option("--column", metavar="ROLE=NAME", multiple=True, help="As in input=Question.")
@click.option("--sheet", metavar="NAME", help="The sheet of an xlsx file.")
@click.option("--limit", metavar="N", type=click.IntRange(1), help="Take a sample of N cases.")
@click.option("--seed", metavar="N", default=0, help="The seed of that sample.")
@click.option("--repeats", metavar="N", type=click.IntRange(1, 100), default=1, help="Runs a case.")
@click.option("--score", metavar="KIND", help=SCORES)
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
@flags.of_a_comparison
@flags.as_json
def compare(
    names: Sequence[str],
    tasks: str,
    column: Sequence[str],
    sheet: str | None,
    limit: int | None,
    seed: int,
    out: str | None,
    fail_under: float | None,
    prompt: Sequence[str],
    as_json: bool,
    **given: Any,
) -> int:
    """Run patterns over a file of cases, and say which is best. Each --model and each --prompt
    adds rows. `--set PATTERN.KEY=VALUE` gives a setting to one pattern. To give a --base-url,
    --model-option or --price to one model, start it with `MODEL=` or `judge=`, as in
    `--price openai:my-model=0.5,2`."""
    console.reserve_output()
    load_environment(Path(".env"))
    from ..comparing.cases import read_cases, sample

    file = existing(tasks, "--tasks")
    cases = read_cases(file, pairs_of(column, "--column"), sheet)
    given["score"] = _score_kind(given["score"], has_expected=bool(cases[0].expected))
    _check(given, fail_under, out)

    from ..comparing.comparison import Comparison, Rules
    from ..comparing.reporting.tables import as_text
    from ..comparing.running.contenders import contenders_for
    from ..comparing.running.servers import ModelFlags, models_for
    from ..running.runner import hold_back_warnings

    warnings = hold_back_warnings()
    of_models = ModelFlags(**{field.name: given.pop(field.name) for field in fields(ModelFlags)})
    models, judge = models_for(of_models, has_judge=given["score"] == "judge")
    given |= {"judge": judge, "is_gated": fail_under is not None, "tasks_folder": file.parent}
    rules = Rules(**{field.name: given.pop(field.name) for field in fields(Rules)})
    contenders = contenders_for(names, models, prompt, Options(**given))
    folder = None if out is None else Path(out).expanduser()
    try:
        comparison = Comparison(contenders, cases, sample(cases, limit, seed), rules, folder)
        in_use = ", ".join(str(one.model) for one in models)
        console.note("\n".join([*dict.fromkeys(warnings), f"Model: {in_use}"]))
        if folder:
            without = " without --fail-under" * rules.is_gated
            console.interrupt_note = f"Interrupted. The same command{without} goes on from here."
        comparison.run()
        summary, lines = comparison.summary(file.name), comparison.lines
        console.say(json.dumps(summary) if as_json else as_text(summary, lines))
        if folder:
            _write_reports(folder, summary, lines)
    except OSError as error:
        raise click.ClickException(f"{error.filename or 'A file'}: {error.strerror}.") from None
    return _exit_code(summary, lines, fail_under)


def _score_kind(kind: str | None, has_expected: bool) -> str | None:
    if kind is None:
        return "contains" if has_expected else None
    return kind if ".py" in kind.lower() else kind.strip().lower()


def _check(given: Mapping[str, Any], fail_under: float | None, out: str | None) -> None:
    if fail_under is not None and not 0 <= fail_under <= 1:
        raise WrongCall("--fail-under is a share from 0 to 1, as in 0.8.")
    if fail_under is not None and not given["score"]:
        raise WrongCall("--fail-under needs scores, and these cases have no `expected`.")
    if not 0 <= (given["max_total_cost"] or 0) < math.inf:
        raise WrongCall(f"--max-total-cost can't be {given['max_total_cost']}.")
    if (given["judge_model"] or given["judge_base_url"]) and given["score"] != "judge":
        raise WrongCall("A judge is only used with --score judge.")
    if out == "" or (given["retry_failed"] and not out):
        raise WrongCall("--out needs the folder of the results.")


def _write_reports(folder: Path, summary: dict[str, Any], lines: list[dict[str, Any]]) -> None:
    from ..comparing.reporting.report import write_report
    from ..comparing.reporting.spreadsheet import write_csv
    from ..comparing.storing.journal import REPORT, SHEET

    write_report(folder / REPORT, summary, lines)
    write_csv(folder / SHEET, lines)
    console.note(f"Report: {folder / REPORT}")


def _exit_code(summary: dict[str, Any], lines: list[dict[str, Any]], mark: float | None) -> int:
    rows = summary["rows"]
    failed = [line for line in lines if line["status"] == "failed"]
    if failures := sum(row["provider_failures"] for row in rows):
        console.note(
            f"The provider failed in {failures} of {len(lines)} runs, which count as wrong. "
            "With --out, --retry-failed runs them again."
        )
    if failed:
        console.note(f"The first failure: {failed[0]['detail']}")
    if errors := [line["score_error"] for line in lines if line["score_error"]]:
        console.note(f"The first run that was not scored: {errors[0]}")
    if summary["missing"]:
        why = "was reached" if summary["is_cost_known"] else "can't be kept, as a cost is unknown"
        console.note(f"--max-total-cost {why}, with {summary['missing']} runs to go.")
        return 3
    under = [row["name"] for row in rows if mark is not None and row["accuracy"] < mark - 1e-9]
    if under:
        console.note(f"Under {mark:.0%}: {', '.join(under)}.")
    is_unproven = mark is not None and summary["judge"] and not summary["judge"]["is_reliable"]
    if is_unproven:
        console.note("--fail-under can't be passed on the scores of a judge that failed its exam.")
    return int(bool(under or is_unproven) or len(failed) == len(lines))
