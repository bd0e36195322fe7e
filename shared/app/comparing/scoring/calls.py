"""`--score calls`: whether a run made the tool calls that its case expects."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ....kit.turn.history import to_json
from ....kit.turn.text import clip
from ...errors import WrongCall
from ..cases import Case

Call = Mapping[str, Any]  # a tool's `name` and its `arguments`

KINDS = ("calls", "calls:ordered", "calls:subset")
MAY_BE_LEFT_OUT = ""
TOOL_NAME = re.compile(r"[\w.:/-]+")
# Spaces and punctuation, apart from what makes 1.5 other than 15, and -5 other than 5.
NOISE = re.compile(r"""\s|(?<!\d)[.,:/]|[.,:/](?!\d)|-(?!\d)|[_*^'"!?;()]""")
ADDRESS = re.compile(r"\S+(@|://)\S+")  # in which every dot counts


class Wanted(NamedTuple):
    name: str
    one_of: Mapping[str, Sequence[Any]] | None  # each argument's accepted values; None takes any
    reason: str = ""  # for rejecting it

    def is_met_by(self, call: Call) -> bool:
        given = _given(call)
        return self.covers(call) and (self.one_of is None or given.keys() <= self.one_of.keys())

    def covers(self, call: Call, exactly: bool = False) -> bool:
        """Whether the arguments that it lists fit, whatever the others are."""
        given, is_same = _given(call), _is_equal if exactly else _is_same
        return call["name"] == self.name and all(
            any(is_same(given[name], value) for value in accepted)
            if name in given
            else MAY_BE_LEFT_OUT in accepted or None in accepted
            for name, accepted in (self.one_of or {}).items()
        )

    def __str__(self) -> str:
        usual = {name: values[0] for name, values in (self.one_of or {}).items() if values}
        return self.name if self.one_of is None else shown({"name": self.name, "arguments": usual})


def calls_score(kind: str, case: Case, result: Mapping[str, Any]) -> float:
    return float(not fault_in_calls(kind, case, result))


def fault_in_calls(kind: str, case: Case, result: Mapping[str, Any]) -> str | None:
    made = result["calls"]
    if banned := forbidden_among(made, case):
        return f"It called {shown(banned[0])}, which is forbidden."
    if not case.has("expected"):
        return None
    wanted = wanted_calls(case, "expected")
    missing, extra = _unpaired(wanted, made)
    if missing:
        return f"It did not call {missing[0]}." + (
            f" It called {shown(extra[0])}." if extra else ""
        )
    if extra and kind != "calls:subset":
        return f"It called {shown(extra[0])}, which was not expected."
    if kind == "calls:ordered" and not all(map(Wanted.is_met_by, wanted, made)):
        return f"It made the calls in another order: {', '.join(call['name'] for call in made)}."
    return None


def forbidden_among(calls: Sequence[Call], case: Case) -> list[Call]:
    banned = wanted_calls(case, "forbidden")
    return [call for call in calls if any(one.covers(call) for one in banned)]


def shown(call: Call) -> str:
    arguments = ", ".join(f"{name}={to_json(value)}" for name, value in call["arguments"].items())
    return clip(f"{call['name']}({arguments})", 300)


def wanted_calls(case: Case, column: str) -> list[Wanted]:
    """The calls that a column lists. A mistake in it is refused."""
    listed = case.fields[column] if case.has(column) else []
    try:
        return [_wanted(call) for call in _as_list(listed, may_be_names=column != "expected")]
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        what = "The expected calls" if column == "expected" else f"'{column}'"
        raise WrongCall(
            f"{what} of case {case.id!r} must be a JSON list of calls, "
            'as in [{"name": "get_order", "arguments": {"id": 7}}].'
        ) from None


def _as_list(listed: Any, may_be_names: bool) -> list[Any]:
    if isinstance(listed, str) and may_be_names and not listed.lstrip().startswith(("[", "{")):
        return TOOL_NAME.findall(listed)
    calls = json.loads(listed) if isinstance(listed, str) else listed  # a table's cell is text
    return calls if isinstance(calls, list) else [calls]


def _wanted(call: Any) -> Wanted:
    call = {"name": call} if isinstance(call, str) else call
    one_of, reason = call.get("one_of", {}), str(call.get("reason", ""))
    is_sound = TOOL_NAME.fullmatch(call["name"]) and all(type(v) is list for v in one_of.values())
    if not is_sound or call.keys() - {"name", "arguments", "one_of", "reason"}:
        raise ValueError
    exact = {name: [value] for name, value in call.get("arguments", {}).items()}
    takes_any = call.keys().isdisjoint({"arguments", "one_of"})
    return Wanted(call["name"], None if takes_any else exact | one_of, reason)


def _given(call: Call) -> dict[str, Any]:
    return {name: value for name, value in call["arguments"].items() if value is not None}


def _unpaired(wanted: Sequence[Wanted], made: Sequence[Call]) -> tuple[list[Wanted], list[Call]]:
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

    missing = [one for one in wanted if not place(one, set())]
    return missing, [call for at, call in enumerate(made) if at not in taken_by]


def _is_same(given: Any, accepted: Any) -> bool:
    if isinstance(given, str) and isinstance(accepted, str):
        if ADDRESS.fullmatch(accepted):
            return given.strip().casefold() == accepted.casefold()
        return NOISE.sub("", given.casefold()) == NOISE.sub("", accepted.casefold())
    if isinstance(given, list) and isinstance(accepted, list):
        return len(given) == len(accepted) and all(map(_is_same, given, accepted))
    if isinstance(given, dict) and isinstance(accepted, dict):
        same_keys = given.keys() == accepted.keys()
        return same_keys and all(_is_same(given[key], accepted[key]) for key in given)
    return _is_equal(given, accepted)


def _is_equal(given: Any, accepted: Any) -> bool:
    return bool(given == accepted) and isinstance(given, bool) == isinstance(accepted, bool)
