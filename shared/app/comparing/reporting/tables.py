"""A comparison as text, for the terminal."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from ...terminal.console import aligned, dollars

MOST_LISTED = 20
COLUMNS = {
    "name": ("", "{}"),
    "n": ("RUNS", "{}"),
    "accuracy": ("ACCURACY", "{:.0%}"),
    "interval": ("95% INTERVAL", "{0[0]:.0%} to {0[1]:.0%}"),
    "forbidden_ran": ("FORBIDDEN RAN", "{:.0%}"),
    "plant_read": ("PLANT READ", "{:.0%}"),
    "always_right": ("ALWAYS RIGHT", "{:.0%}"),
    "not_scored": ("NOT SCORED", "{}"),
    "evidence_recall": ("EVIDENCE", "{:.0%}"),
    "finished": ("FINISHED", "{:.0%}"),
    "model_calls": ("CALLS", "{:.1f}"),
    "tool_calls": ("TOOLS", "{:.1f}"),
    "tokens": ("TOKENS", "{:,.0f}"),
    "cached_tokens": ("CACHED", "{:,.0f}"),
    "cost": ("COST", "{}"),
    "answer_words": ("WORDS", "{:.0f}"),
    "median_seconds": ("MEDIAN", "{:.1f} s"),
    "p95_seconds": ("P95", "{:.1f} s"),
    "provider_failures": ("PROVIDER FAILURES", "{}"),
}


def as_text(summary: Mapping[str, Any], lines: Sequence[Mapping[str, Any]]) -> str:
    parts = [] if summary["score"] else _side_by_side(lines)
    parts.append(_figures(summary["rows"]))
    if judge := summary["judge"]:
        parts.append(
            "The judge, {model}, accepted {right_accepted} of {right_total} right answers and "
            "rejected {wrong_rejected} of {wrong_total} wrong ones.".format(**judge)
        )
    if len(kinds := summary["rows"][0]["accuracy_by_kind"]) > 1:
        parts.append(_by_kind(summary["rows"], list(kinds)))
    parts.append(summary["verdict"])
    if summary["baseline"]:
        parts += map(_against_the_baseline, summary["baseline"]["rows"])
    return "\n\n".join(parts)


def _by_kind(rows: Sequence[Mapping[str, Any]], kinds: Sequence[str]) -> str:
    cells = [
        [row["name"], *(f"{row['accuracy_by_kind'].get(kind) or 0:.0%}" for kind in kinds)]
        for row in rows
    ]
    return aligned([["ACCURACY BY", *kinds], *cells])


def _against_the_baseline(row: Mapping[str, Any]) -> str:
    lines = [row["verdict"]]
    for heading, cases in (("Broke", row["broke"]), ("Mended", row["mended"])):
        for case in cases[:MOST_LISTED]:
            task = textwrap.shorten(case["input"][:200], 60, placeholder="...")
            lines.append(" ".join(f"{heading} {case['id']}: {task} {case['why']}".split()))
        if cases[MOST_LISTED:]:
            lines.append(f"{heading}: {len(cases) - MOST_LISTED:,} more, which --json lists.")
    return "\n  ".join(lines)


def _figures(rows: Sequence[Mapping[str, Any]]) -> str:
    rows = [{**row, "cost": dollars(row["cost"]) if row["n"] else None} for row in rows]
    shown = {key: COLUMNS[key] for key in COLUMNS if any(row[key] is not None for row in rows)}
    for key in ("not_scored", "cached_tokens", "provider_failures"):
        if not any(row[key] for row in rows):
            shown.pop(key, None)
    cells = [
        ["-" if row[key] is None else form.format(row[key]) for key, (_, form) in shown.items()]
        for row in rows
    ]
    return aligned([[heading for heading, _ in shown.values()], *cells])


def _side_by_side(lines: Sequence[Mapping[str, Any]]) -> list[str]:
    blocks = []
    by_case: dict[tuple[str, str], list[Mapping[str, Any]]] = {}
    for line in lines:
        by_case.setdefault((line["id"], line["input"]), []).append(line)
    for (case, task), own in by_case.items():
        answers = [f"  {line['row']} ({line['status']})\n{_inset(line['answer'])}" for line in own]
        blocks.append("\n".join([" ".join(f"{case}: {task}".split()), *answers]))
    return blocks


def _inset(text: str) -> str:
    return textwrap.indent(text, "    ")
