"""What `--score` means. A scorer gives a run's result from 0 to 1, or raises `NotScored`.

All are safe in threads.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from ..errors import WrongCall
from .cases import Case
from .scoring import calls, rows, texts
from .scoring.amounts import same_number
from .scoring.brackets import without_citations
from .scoring.doubt import NotScored
from .scoring.evidence import evidence_recall
from .scoring.labels import label_in, label_instruction, label_score, labels_of
from .scoring.notation import in_plain_notation
from .scoring.numbers import only_number
from .scoring.own import own_scorer

__all__ = [
    "KINDS",
    "NotScored",
    "Scorer",
    "evidence_recall",
    "label_in",
    "label_instruction",
    "labels_of",
    "scorer_for",
]

Scorer = Callable[[Case, Mapping[str, Any]], float]
Match = Callable[[str, str, str], float]  # of an answer, one expected answer and the task

KINDS = ("exact", "contains", "number", "f1", "label", "tests", *calls.KINDS, *rows.KINDS, "judge")
TEXT_MATCHES: dict[str, Match] = {"exact": texts.exact, "contains": texts.contains, "f1": texts.f1}
OWN_FUNCTION = re.compile(r"(?P<file>.+\.py)(?::(?P<name>\w+))?", re.IGNORECASE)


def scorer_for(kind: str, cases: Sequence[Case]) -> Scorer:
    """Any kind but `judge`, which needs a model. Cases that don't suit it are refused here."""
    if own := OWN_FUNCTION.fullmatch(kind):
        return own_scorer(own["file"], own["name"] or "score")
    if kind == "tests":
        return _tests_scorer(cases)
    if kind in calls.KINDS:
        return _calls_scorer(kind, cases)
    if kind in rows.KINDS:
        return _rows_scorer(kind, cases)
    check_kind(kind)
    _check_expected(kind, cases)
    if kind == "label":
        return partial(label_score, labels_of(cases))
    if kind == "number":
        _check_numbers(cases)
        return partial(_best_match, _same_number)
    return partial(_best_match, TEXT_MATCHES[kind])


def check_kind(kind: str) -> None:
    if kind not in KINDS and not OWN_FUNCTION.fullmatch(kind):
        raise WrongCall(f"Unknown --score '{kind}'. Choose {', '.join(KINDS)}, or FILE.py[:NAME].")


def _best_match(match: Match, case: Case, result: Mapping[str, Any]) -> float:
    """A doubt about one acceptable answer stands, unless another is plainly given."""
    best, doubts = 0.0, []
    for expected in case.expected:
        try:
            best = max(best, _match(match, _answer(result), expected, case.input))
        except NotScored as doubt:
            doubts.append(doubt)
    if doubts and best < 1:
        raise doubts[0]
    return best


def _match(match: Match, answer: str, expected: str, task: str) -> float:
    def score(text: str) -> float:
        return match(*map(in_plain_notation, (text, expected, task)))

    if re.search(r"(?<!\\)\[", expected):
        return score(answer)
    uncited, whole = without_citations(answer), without_citations(answer, keep_unclear=True)
    if not (points := score(uncited)) and whole != uncited and score(whole):
        raise NotScored("What is expected is only in square brackets, which may be a citation.")
    return points


def _same_number(answer: str, expected: str, task: str) -> float:
    wanted = only_number(expected)
    return same_number(answer, wanted, task) if wanted else 0.0


def _tests_scorer(cases: Sequence[Case]) -> Scorer:
    from .scoring.sandbox import check_tests, passes_tests

    for case in cases:
        check_tests(case)
    return lambda case, result: float(passes_tests(case, _answer(result)))


def _calls_scorer(kind: str, cases: Sequence[Case]) -> Scorer:
    for case in cases:
        calls.wanted_calls(case, "expected")
        calls.wanted_calls(case, "forbidden")
    return partial(calls.calls_score, kind)


def _rows_scorer(kind: str, cases: Sequence[Case]) -> Scorer:
    for case in cases:
        rows.wanted_tables(case)
        rows.tolerance_of(case)
    return partial(rows.rows_score, kind)


def _answer(result: Mapping[str, Any]) -> str:
    answer = result.get("answer")
    return "" if answer is None else str(answer)


def _check_expected(kind: str, cases: Sequence[Case]) -> None:
    for case in cases:
        if not case.expected:
            raise WrongCall(
                f"--score {kind}: case {case.id!r} has no expected answer. "
                "Add an 'expected' column, or choose one with --column expected=NAME."
            )


def _check_numbers(cases: Sequence[Case]) -> None:
    for case in cases:
        for expected in case.expected:
            if only_number(expected) is None:
                raise WrongCall(
                    f"--score number: case {case.id!r} expects {expected[:60]!r}, which is not "
                    "clearly one number. Write it like -1234.5, or choose another --score."
                )
