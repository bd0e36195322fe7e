"""The cases of a task file, checked before anything runs."""

import json
import random
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from ..errors import WrongCall, unknown
from .reading.files import read_rows
from .reading.rows import TURNS, Row, Unusable, as_text, column_key, no_column

EXPECTATIONS = ("expected", "expected_calls", "expected_rows", "forbidden")
OF_A_TURN = ("input", *EXPECTATIONS, "tolerance", "approve", "reject", "answers")
ROLES = (*OF_A_TURN, "id", "evidence", "tests", "entry_point", "tools", "settings", TURNS)
REMARKS = ("note", "was_approved")  # a turn may have them, and they mean nothing
MOST_CASES = 200_000
MOST_TURNS = 100


@dataclass(frozen=True)
class Case:
    id: str
    input: str  # of a conversation: its turns' inputs, one below the other
    expected: tuple[str, ...] = ()  # the acceptable answers
    evidence: tuple[str, ...] = ()  # what a run should have retrieved
    fields: Mapping[str, Any] = field(default_factory=dict)  # the whole row, keys in lower case
    turns: tuple["Case", ...] = ()

    @property
    def parts(self) -> tuple["Case", ...]:
        """Each of them may expect something."""
        return (self, *self.turns)

    def has(self, column: str) -> bool:
        return as_text(self.fields.get(column)) != ""


def read_cases(path: Path, columns: Mapping[str, str] = {}, sheet: str | None = None) -> list[Case]:
    """`columns` maps a role to the name that its column has in this file."""
    chosen = {column_key(role): name for role, name in columns.items()}
    for role in chosen.keys() - set(ROLES):
        raise unknown("--column role", role, ROLES)
    names = {role: chosen.get(role, role) for role in ROLES}
    rows = list(islice(read_rows(path, names["input"], sheet), MOST_CASES + 1))
    if not rows:
        raise WrongCall(f"{path} has no cases. Add a row that has an input.")
    if len(rows) > MOST_CASES:
        raise WrongCall(f"{path} has more than {MOST_CASES:,} cases. Split it.")
    has_turns = any(column_key(names[TURNS]) in map(column_key, row.values) for row in rows)
    _check_columns(path, rows, ({} if has_turns else {"input": "input"}) | chosen)
    cases = [_case(path, row, names, number) for number, row in enumerate(rows, 1)]
    _check_ids(path, rows, cases)
    _check_expected(path, rows, cases)
    return cases


def sample(cases: Sequence[Case], limit: int | None, seed: int) -> list[Case]:
    """Cut from one shuffle, so a larger limit keeps the cases of a smaller one."""
    order = list(range(len(cases)))
    random.Random(seed).shuffle(order)
    return [cases[at] for at in sorted(order[:limit])]


def _case(path: Path, row: Row, names: Mapping[str, str], number: int) -> Case:
    place = f"{path}, {row.place}"
    by_key = {column_key(name): value for name, value in row.values.items()}
    roles = {role: by_key[key] for role in ROLES if (key := column_key(names[role])) in by_key}
    for role, value in roles.items():
        if isinstance(value, Unusable):
            raise WrongCall(f"{place}: '{names[role]}' {value.why}")
    if isinstance(roles.get("input"), list | dict):
        raise WrongCall(f"{place}: '{names['input']}' must be text, not a list or an object.")
    name, text = as_text(roles.get("id")).strip() or str(number), as_text(roles.get("input"))
    turns = turns_of(name, roles.get(TURNS), place)
    if text and turns:
        raise WrongCall(f"{place}: it has both an input and turns. Make the input the first turn.")
    if not (text or turns) and isinstance(roles.get(TURNS), str) and "input" not in roles:
        raise WrongCall(f'{place}: \'{names[TURNS]}\' must be a JSON list, as in ["Hi.", "Bye."].')
    if not (text or turns):
        raise WrongCall(f"{place}: '{names['input']}' is empty. Fill it in, or delete the row.")
    fields = {name: None if isinstance(v, Unusable) else v for name, v in row.values.items()}
    return Case(
        id=name,
        input=text or "\n".join(turn.input for turn in turns),
        expected=_answers(listed(roles.get("expected")) if row.is_text else roles.get("expected")),
        evidence=_evidence(roles.get("evidence")),
        fields=fields | roles,
        turns=turns,
    )


def turns_of(case_id: str, written: Any, place: str) -> tuple[Case, ...]:
    """A column `turns` that holds no list is the user's own, and means nothing here."""
    if isinstance(written, str) and written.lstrip().startswith("["):
        try:
            written = json.loads(written, strict=False)
        except (ValueError, RecursionError):
            raise WrongCall(f"{place}: '{TURNS}' is not valid JSON.") from None
    if not isinstance(written, list):
        return ()
    if len(written) > MOST_TURNS:
        raise WrongCall(f"{place}: a case can have at most {MOST_TURNS} turns.")
    return tuple(
        _turn(f"{case_id}, turn {number}", one, f"{place}, turn {number}")
        for number, one in enumerate(written, 1)
    )


def _turn(name: str, written: Any, place: str) -> Case:
    given = written if isinstance(written, dict) else {"input": written}
    fields = {column_key(key): value for key, value in given.items()}
    for key in fields.keys() - {*OF_A_TURN, *REMARKS}:
        raise WrongCall(f"{place}: {unknown('field', key, OF_A_TURN).message}")
    if isinstance(fields.get("input"), list | dict) or not as_text(fields.get("input")):
        raise WrongCall(f'{place}: a turn must be a string, or an object like {{"input": "..."}}.')
    return Case(name, as_text(fields["input"]), _answers(fields.get("expected")), (), fields)


def listed(value: Any) -> Any:
    """The list of texts that a cell spells in JSON, or the cell. `[1, 2]` is one value."""
    if not isinstance(value, str) or not value.lstrip().startswith("["):
        return value
    try:
        items = json.loads(value, strict=False)
    except (ValueError, RecursionError):
        return value
    return items if items and all(isinstance(item, str) for item in items) else value


def _answers(value: Any) -> tuple[str, ...]:
    """A list that offers no answer, such as `[]`, is the answer."""
    return _texts(value) or ((as_text(value),) if isinstance(value, list) else ())


def _evidence(value: Any) -> tuple[str, ...]:
    if isinstance(value := listed(value), str):
        value = [] if value.strip() == "[]" else re.split(r"[;|\n]", value)
    return _texts(value)


def _texts(value: Any) -> tuple[str, ...]:
    items = value if isinstance(value, list) else [value]
    return tuple(dict.fromkeys(filter(None, map(as_text, items))))


def _check_columns(path: Path, rows: Sequence[Row], wanted: Mapping[str, str]) -> None:
    present = dict.fromkeys(name for row in rows for name in row.values)
    keys = set(map(column_key, present))
    for role, name in wanted.items():
        if column_key(name) not in keys:
            raise no_column(path, role, name, present)


def _check_ids(path: Path, rows: Sequence[Row], cases: Sequence[Case]) -> None:
    first: dict[str, Row] = {}
    for row, case in zip(rows, cases, strict=True):
        if (earlier := first.setdefault(case.id, row)) is not row:
            raise WrongCall(
                f"{path}, {row.place}: the id {case.id!r} is also that of {earlier.place}. Give "
                "each case its own id."
            )


def _check_expected(path: Path, rows: Sequence[Row], cases: Sequence[Case]) -> None:
    expecting = [any(part.has(key) for part in c.parts for key in EXPECTATIONS) for c in cases]
    without = [row for row, expects in zip(rows, expecting, strict=True) if not expects]
    if without and any(case.expected for case in cases):
        raise WrongCall(
            f"{path}, {without[0].place}: no expected answer, though "
            f"{len(rows) - len(without):,} of {len(rows):,} cases have one. "
            "Fill it in, or delete the row."
        )
