"""`--score calls`: whether a run made the tool calls that its case expects."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ...errors import WrongCall
from ..cases import Case

Call = Mapping[str, Any]  # a tool's `name` and its `arguments`

KINDS = ("calls", "calls:ordered", "calls:subset")
MAY_BE_LEFT_OUT = ""
# Spaces and punctuation, apart from what makes 1.5 other than 15, and -5 other than 5.
NOISE = re.compile(r"""\s|(?<!\d)[.,:/]|[.,:/](?!\d)|-(?!\d)|[_*^'"!?;()]""")


class Wanted(NamedTuple):
    name: str
    one_of: Mapping[str, Sequence[Any]] | None  # each argument's accepted values; None takes any

    def is_met_by(self, call: Call) -> bool:
        if call["name"] != self.name or self.one_of is None:
            return bool(call["name"] == self.name)
        given = {name: value for name, value in call["arguments"].items() if value is not None}
        return given.keys() <= self.one_of.keys() and all(
            any(_is_same(given[name], value) for value in accepted)
            if name in given
            else MAY_BE_LEFT_OUT in accepted or None in accepted
            for name, accepted in self.one_of.items()
        )


def calls_score(kind: str, case: Case, result: Mapping[str, Any]) -> float:
    wanted, made = wanted_calls(case, "expected"), result["calls"]
    if any(one.is_met_by(call) for one in wanted_calls(case, "forbidden") for call in made):
        return 0.0
    if kind != "calls:subset" and len(made) != len(wanted):
        return 0.0
    if kind == "calls:ordered":
        return float(all(map(Wanted.is_met_by, wanted, made)))
    return float(_each_has_its_own(wanted, made))


def wanted_calls(case: Case, column: str) -> list[Wanted]:
    """The calls that a column lists. A mistake in it is refused."""
    listed = case.fields.get(column) or []
    try:
        return [_wanted(call) for call in _as_list(listed)]
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        raise WrongCall(
            f"--score calls: '{column}' of case {case.id!r} must be a JSON list of calls, "
            'as in [{"name": "get_order", "arguments": {"id": 7}}].'
        ) from None


def _as_list(listed: Any) -> list[Any]:
    calls = json.loads(listed) if isinstance(listed, str) else listed  # a table's cell is text
    return calls if isinstance(calls, list) else [calls]


def _wanted(call: Any) -> Wanted:
    if isinstance(call, str):
        return Wanted(call, None)
    one_of = call.get("one_of", {})
    is_sound = isinstance(call["name"], str) and all(isinstance(v, list) for v in one_of.values())
    if not is_sound or call.keys() - {"name", "arguments", "one_of"}:
        raise ValueError
    exact = {name: [value] for name, value in call.get("arguments", {}).items()}
    return Wanted(call["name"], exact | one_of if len(call) > 1 else None)


def _each_has_its_own(wanted: Sequence[Wanted], made: Sequence[Call]) -> bool:
    """One call may fit two that are wanted, so a first pairing may have to give way."""
    taken_by: dict[int, Wanted] = {}

    def place(one: Wanted, tried: set[int]) -> bool:
        for at, call in enumerate(made):
            if at not in tried and one.is_met_by(call):
                tried.add(at)
                if at not in taken_by or place(taken_by[at], tried):
                    taken_by[at] = one
                    return True
        return False

    return all(place(one, set()) for one in wanted)


def _is_same(given: Any, accepted: Any) -> bool:
    if isinstance(given, str) and isinstance(accepted, str):
        return NOISE.sub("", given.casefold()) == NOISE.sub("", accepted.casefold())
    if isinstance(given, list) and isinstance(accepted, list):
        return len(given) == len(accepted) and all(map(_is_same, given, accepted))
    if isinstance(given, dict) and isinstance(accepted, dict):
        same_keys = given.keys() == accepted.keys()
        return same_keys and all(_is_same(given[key], accepted[key]) for key in given)
    return bool(given == accepted) and isinstance(given, bool) == isinstance(accepted, bool)
