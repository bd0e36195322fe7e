"""A comparison as one HTML file, which runs no script and makes no request."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2

from ....kit.turn.history import describe
from ....kit.turn.text import clip
from ...diagnosing.rounds import Event, in_words
from ...errors import WrongCall
from ...terminal.console import dollars, safe
from ...terminal.trace import LONGEST_TEXT, spending, totals
from ..cases import EXPECTATIONS
from ..cases import Case as WrittenCase
from ..reading.rows import as_text
from ..scoring.calls import wanted_calls
from ..storing import private
from ..storing.lines import case_in
from .pairs import pairs_of
from .plot import plot_of

Result = Mapping[str, Any]


@dataclass(frozen=True)
class Case:
    first: Result  # any of its runs tells the case's id, input and expected answers
    cells: list[list[Result]]  # for each row, its repeats
    marks: list[str] = field(default_factory=list)  # further filters that show it

    @property
    def tags(self) -> list[str]:
        """The filters that show this case."""
        runs = [run for cell in self.cells for run in cell]
        scores = {run["score"] for run in runs} - {None}
        holds = {
            "missed": any(score < 1 for score in scores),
            "unscored": any(run["score_error"] for run in runs),
            "split": len(scores) > 1,
            "forbidden": any(run.get("forbidden_ran") for run in runs),
            "unfinished": any(run["status"] != "answered" for run in runs),
            "diagnosed": any(run["findings"] for run in runs),
        }
        return [tag for tag, is_true in holds.items() if is_true] + self.marks

    @property
    def expected(self) -> list[str]:
        """Of the case and its turns, a line for each thing that is expected."""
        case = case_in(dict(self.first))
        return [
            f"Turn {number}: " * bool(number) + text
            for number, part in enumerate(case.parts)
            for text in _expectations(part)
        ]


def write_report(file: Path, summary: Mapping[str, Any], results: Sequence[Result]) -> None:
    rows = summary["rows"]
    cases = _cases([row["name"] for row in rows], results)
    pairs = pairs_of(rows, results)
    for pair in pairs:
        for id in (*pair.wins[0], *pair.wins[1]):
            cases[id].marks.append(f"d{pair.numbers[0]}-{pair.numbers[1]}")
    for tag in ("broke", "mended"):
        against = summary["baseline"]["rows"] if summary["baseline"] else []
        for id in {case["id"] for row in against for case in row[tag]}:
            cases[id].marks.append(tag)
    page = _templates().get_template("report.html.jinja")
    html = page.render(
        summary=summary,
        rows=rows,
        plot=plot_of(rows),
        faults=sorted({fault for row in rows for fault in row["findings"] or {}}),
        cases=list(cases.values()),
        pairs=pairs,
        tags=Counter(tag for case in cases.values() for tag in case.tags),
    )
    private.replace(file, safe(html))


def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        clip=clip,
        dollars=dollars,
        figure=_figure,
        labels=_labels,
        preview=_preview,
        rounds=in_words,
        totals=totals,
        trace_lines=_trace_lines,
    )
    return environment


def _cases(names: Sequence[str], results: Sequence[Result]) -> dict[Any, Case]:
    cases: dict[Any, Case] = {}
    for result in sorted(results, key=lambda result: result["repeat"]):
        if result["row"] in names:
            case = cases.setdefault(result["id"], Case(result, [[] for _ in names]))
            case.cells[names.index(result["row"])].append(result)
    return cases


def _expectations(part: WrittenCase) -> Iterator[str]:
    for column in EXPECTATIONS:
        try:
            is_calls = column != "expected" or '"name"' in "".join(part.expected)
            calls = wanted_calls(part, column) if is_calls and column != "expected_rows" else []
        except WrongCall:
            calls = []
        written = " | ".join(part.expected) if column == "expected" else part.fields.get(column)
        text = ", ".join(map(str, calls)) or as_text(written)
        if text:
            text = "no call" if (column, text) == ("expected_calls", "[]") else text
            yield f"never {text}" if column == "forbidden" else text


def _trace_lines(events: Sequence[Event]) -> Iterator[tuple[str, str]]:
    """Labels and texts, as `trace` shows them."""
    rounds = turns = 0
    is_a_conversation = sum(event["event"] == "task" for event in events) > 1
    for event in events:
        text = event.get("text", "")
        if event["event"] == "task" and is_a_conversation:
            rounds, turns = 0, turns + 1
            yield f"Turn {turns}", text
        elif event["event"] == "reply":
            rounds += 1
            yield f"Round {rounds}", f"{event['node']}: {spending(event)}"
            if text:
                yield "Thought" if event["calls"] else "Reply", text
            yield from (("Decision", clip(describe(call), LONGEST_TEXT)) for call in event["calls"])
        elif event["event"] == "result":
            yield "Observation" if event["ok"] else "Error", text
        elif event["event"] == "notice":
            yield "Note", text


def _labels(confusion: Mapping[str, Mapping[str, int]]) -> list[str]:
    """The expected labels come first, so that the right answers lie on the diagonal."""
    predicted = (label for counts in confusion.values() for label in counts)
    return list(dict.fromkeys([*confusion, *predicted]))


def _preview(answer: str) -> str:
    """Both ends, since an answer that reasons gives its result last."""
    return answer if len(answer) <= 220 else f"{answer[:110]} … {answer[-90:]}"


def _figure(value: float | None, form: str) -> str:
    return "\N{EN DASH}" if value is None else format(value, form)
