"""Which parts of a case a kind of score checks: the whole of it, some of its turns, or both."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ...errors import WrongCall
from ..cases import Case
from ..reading.rows import as_text
from ..scorers import OWN_FUNCTION

OWN_COLUMNS = {"calls": "expected_calls", "rows": "expected_rows"}


class Check(NamedTuple):
    turn: int  # from 1, or 0 for the whole case
    case: Case  # with what this kind of score expects as its `expected`


def checks_of(kind: str, kinds: Sequence[str], case: Case) -> list[Check]:
    """`kinds` are all that the comparison is scored by. A case with no check is refused."""
    if kind == "tests" or OWN_FUNCTION.fullmatch(kind):
        return [Check(0, case)]
    parts = [_as_seen_by(kind, kinds, part) for part in case.parts]
    is_calls = kind.startswith("calls")
    checks = [
        Check(turn, part)
        for turn, part in enumerate(parts)
        if part.expected or (is_calls and part.has("forbidden"))
    ]
    if not checks:
        own = None if _is_alone(kind, kinds) else OWN_COLUMNS.get(_family(kind))
        raise WrongCall(
            f"--score {kind}: case {case.id!r} has no expected answer. Add an "
            f"'{own or 'expected'}' column, or choose one with --column {own or 'expected'}=NAME."
        )
    return checks


def all_checked(kind: str, kinds: Sequence[str], cases: Sequence[Case]) -> list[Case]:
    return [check.case for case in cases for check in checks_of(kind, kinds, case)]


def default_kinds(cases: Sequence[Case]) -> list[str]:
    """What every case has an expectation for."""
    found = ["contains"] if all(any(p.expected for p in case.parts) for case in cases) else []
    for kind, column in OWN_COLUMNS.items():
        if all(any(part.has(column) for part in case.parts) for case in cases):
            found.append(kind)
    return found


def _as_seen_by(kind: str, kinds: Sequence[str], part: Case) -> Case:
    """Calls and rows are in `expected` only where no other kind of score reads that column."""
    if not (column := OWN_COLUMNS.get(_family(kind))):
        return part
    if _is_alone(kind, kinds) and column not in part.fields:
        return part
    written = part.fields.get(column)
    expected = (as_text(written),) if part.has(column) else ()
    return replace(part, expected=expected, fields={**part.fields, "expected": written})


def _is_alone(kind: str, kinds: Sequence[str]) -> bool:
    return all(_family(one) == _family(kind) or OWN_FUNCTION.fullmatch(one) for one in kinds)


def _family(kind: str) -> str:
    return kind.partition(":")[0]
