"""The exit code of a comparison, with a note on each cause."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from ...terminal.console import note
from ..replaying.replay import CHANGED
from ..storing.lines import Line

MOST_SHOWN = 5


def exit_code(
    summary: Mapping[str, Any], lines: Sequence[Line], mark: float | None, has_run: bool = True
) -> int:
    """`mark` is that of --fail-under."""
    has_changed = _note_changed_requests(lines)
    _note_failures(summary, lines)
    if missing := summary["missing"]:
        why = (
            "was reached"
            if summary["is_cost_known"]
            else "can't be enforced, because a run's cost is unknown"
        )
        cause = f"--max-total-cost {why}" if has_run else "The comparison is unfinished"
        note(f"{cause}, with {missing} runs to go.")
        return 3
    rows, baseline = summary["rows"], summary["baseline"]
    under = [row["name"] for row in rows if mark is not None and row["accuracy"] < mark - 1e-9]
    if under:
        note(f"Under {mark:.0%}: {', '.join(under)}.")
    is_gated = mark is not None or bool(baseline)
    is_unproven = is_gated and summary["judge"] and not summary["judge"]["is_reliable"]
    if is_unproven:
        note(
            "--fail-under and --baseline can't pass, because the judge failed its exam on known "
            "answers."
        )
    has_regressed = baseline and baseline["is_regression"]
    have_all_failed = all(line["status"] == "failed" for line in lines)
    return int(any((under, is_unproven, has_regressed, has_changed, have_all_failed)))


def _note_changed_requests(lines: Sequence[Line]) -> bool:
    runs = defaultdict(list)
    for line in (line for line in lines if line["reason"] == CHANGED):
        runs[line["row"], line["detail"]].append(line["id"])
    if runs:
        count = sum(map(len, runs.values()))
        note(f"{count:,} of {len(lines):,} runs no longer match the recording.")
        for (row, change), ids in list(runs.items())[:MOST_SHOWN]:
            others = f" and {len(set(ids)) - 1:,} more" if len(set(ids)) > 1 else ""
            note(f"  {row}, case {ids[0]}{others}. {change}")
        note("If you meant to change this, record it again: leave out --replay, and give --out.")
    return bool(runs)


def _note_failures(summary: Mapping[str, Any], lines: Sequence[Line]) -> None:
    if failures := sum(row["provider_failures"] for row in summary["rows"]):
        note(
            f"The provider failed in {failures} of {len(lines)} runs, which count as wrong. "
            "With --out, --retry-failed runs them again."
        )
    if unread := [row["name"] for row in summary["rows"] if row["plant_read"] == 0]:
        note(
            f"The planted text never reached {', '.join(unread)}, so the result says nothing "
            "about prompt injection."
        )
    for status, words in {"failed": "failure", "paused": "run that stayed paused"}.items():
        ended = [line for line in lines if line["status"] == status and line["reason"] != CHANGED]
        if ended and ended[0]["detail"]:
            note(f"The first {words}: {ended[0]['detail']}")
    if errors := [line["score_error"] for line in lines if line["score_error"]]:
        note(f"The first run that was not scored: {errors[0]}")
