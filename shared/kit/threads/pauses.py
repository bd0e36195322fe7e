"""What a paused graph waits for: approvals, ours or `create_agent`'s, and questions."""

import zlib
from collections.abc import Callable, Sequence
from typing import Any

from langgraph.types import Interrupt
from pydantic_core import to_jsonable_python
from typing_extensions import TypedDict

from ..approval.decisions import Decision, Pending, Record
from ..approval.reviews import written_as_review
from ..turn.errors import SetupError
from ..turn.history import to_json
from ..turn.schemas import json_schema_faults


class Question(TypedDict):
    """From `ask_user`, or from an `interrupt()` of your own."""

    id: str
    text: str
    choices: list[str]  # suggestions
    value: Any  # what `interrupt` was given
    schema: dict[str, Any] | None  # the JSON Schema that the answer must fit


def waiting_for(pauses: Sequence[Interrupt]) -> dict[str, Any]:
    """The fields of a paused `Thread`."""
    pending = [call for pause in pauses for call in calls_in(pause)]
    questions = [_question(pause) for pause in pauses if not calls_in(pause)]
    gates = [pause.value for pause in pauses if _is_our_gate(pause)]
    totals = [gate["usage"] for gate in gates if "usage" in gate]
    faults = [gate["fault"] for gate in gates if gate.get("fault")]
    return {
        "reason": "needs_approval" if pending else "needs_input",
        "detail": " ".join(faults + [f"It asks: {one['text']}" for one in questions]) or None,
        "pending": pending,
        "questions": questions,
    } | ({"usage": max(totals, key=lambda usage: usage["seconds"])} if totals else {})


def calls_in(pause: Interrupt) -> list[Pending]:
    match pause.value:
        case {"pending": [*calls]} if _is_our_gate(pause):
            return calls
        case {"action_requests": [*actions], "review_configs": [*_]}:
            pass
        case {"type": "tool_approval"}:
            actions = [pause.value]
        case _:
            return []
    return [
        Pending(id=f"{pause.id[:12]}-{place}", name=one["name"], args=_plain(one["args"]))
        for place, one in enumerate(actions)
    ]


def decided_calls(
    waiting: Sequence[Pending], decision: Decision, calls: Sequence[str]
) -> list[Pending]:
    by_id = {call["id"]: call for call in waiting}
    if unknown := [call for call in calls if call not in by_id]:
        raise SetupError(f"No call {unknown[0]} is waiting. Choose one of: {', '.join(by_id)}.")
    if decision.action == "edit" and len(calls) > 1:
        raise SetupError(f"An edit applies to only one call. Choose one of: {', '.join(by_id)}.")
    return [by_id[call] for call in calls]


def check_decision(pauses: Sequence[Interrupt], call: Pending, decision: Decision) -> None:
    """`create_agent` would raise at a decision that it doesn't allow, once that is on record."""
    for pause in (one for one in pauses if call in calls_in(one) and not _is_our_gate(one)):
        for config in pause.value.get("review_configs", ()):
            allowed = config["allowed_decisions"]
            if config["action_name"] == call["name"] and decision.action not in allowed:
                raise SetupError(f"The decisions for {call['name']} are: {', '.join(allowed)}.")
        _check_fit(written_as_review(decision, call), _schema_of(pause), "decision")


def reviews_for(
    pauses: Sequence[Interrupt], record_of: Callable[[str], Record | None]
) -> dict[str, Any]:
    """The resume values for those of `create_agent`'s pauses whose calls are all decided."""
    values = {}
    for pause in (one for one in pauses if calls_in(one) and not _is_our_gate(one)):
        records = [record for call in calls_in(pause) if (record := record_of(call["id"]))]
        if len(records) == len(calls_in(pause)):
            given = [written_as_review(one.decision, one.call) for one in records]
            values[pause.id] = {"decisions": given} if "review_configs" in pause.value else given[0]
    return values


def answer_for(questions: Sequence[Question], answer: Any, chosen: str | None) -> dict[str, Any]:
    """The resume value for the `chosen` question, or else for the first."""
    for question in (one for one in questions if chosen in (None, one["id"])):
        _check_fit(_plain(answer), question["schema"], "answer")
        return {question["id"].rpartition("-")[0]: answer}
    raise SetupError("No such question is waiting for an answer.")


def _check_fit(value: Any, schema: dict[str, Any] | None, what: str) -> None:
    if faults := schema and json_schema_faults(value, schema):
        raise SetupError(f"The {what} does not fit what was asked for: {faults}.")


def _question(pause: Interrupt) -> Question:
    value = _plain(pause.value)
    asked = value if isinstance(value, dict) else {"question": value}
    text, choices = asked.get("question"), asked.get("choices")
    return Question(
        id=f"{pause.id}-{zlib.crc32(ascii(value).encode()):08x}",  # a node's pauses share one id
        text=text if isinstance(text, str) else to_json(value),
        choices=list(map(str, choices)) if isinstance(choices, list) else [],
        value=value,
        schema=_schema_of(pause),
    )


def _is_our_gate(pause: Interrupt) -> bool:
    return isinstance(pause.value, dict) and {"pending", "fault"} <= pause.value.keys()


def _schema_of(pause: Interrupt) -> dict[str, Any] | None:
    return pause.response_schema if isinstance(pause.response_schema, dict) else None


def _plain(value: Any) -> Any:
    return to_jsonable_python(value, fallback=str)
