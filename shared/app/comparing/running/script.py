"""What a case says when its run pauses: approvals, rejections and answers."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ....kit.turn.history import to_json
from ....kit.turn.text import clip
from ..cases import Case
from ..scoring.calls import Call, Wanted, shown, wanted_calls
from ..storing.lines import calls_in

DECISIONS = ("reject", "approve")  # of two that fit equally well, the first holds


class Unscripted(Exception):
    """The case says nothing to this pause, so the run stays paused."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason, self.detail = reason, detail


def listed_calls(part: Case, column: str) -> list[Wanted]:
    """A column that holds a number or a boolean is the user's own, and means nothing here."""
    return [] if isinstance(part.fields.get(column), int | float) else wanted_calls(part, column)


def check_script(case: Case) -> None:
    for part in case.parts:
        for column in (*DECISIONS, "forbidden"):
            listed_calls(part, column)


class Script:
    """For one run. A turn's own entries come before those of the whole case."""

    def __init__(self, case: Case) -> None:
        self._case, self._parts = case, [case]
        self._answers = {part.id: _answers_of(part) for part in case.parts}
        self.notes: list[str] = []  # what it has said, for the trace

    def start(self, turn: Case) -> None:
        self._parts = [turn, self._case]

    def reply_to(self, question: Any) -> Any:
        """The value to resume with, in the form that the asker reads."""
        asks = question if isinstance(question, dict) else {}
        if {"pending", "fault"} <= asks.keys():  # the kit's gate, which has `action_requests` too
            ids = [call["id"] for call in asks["pending"]]
            return {
                id: {"action": action, "reason": reason, "by": "the case"}
                for id, (action, reason) in zip(ids, self.decide(asks["pending"]), strict=True)
            }
        if "action_requests" in asks:  # LangChain's HumanInTheLoopMiddleware
            return {"decisions": self._reviews(asks["action_requests"])}
        if asks.get("type") == "tool_approval":  # the same, with a pause for each call
            return self._reviews([asks])[0]
        for part in self._parts:
            if left := self._answers[part.id]:
                self.notes.append(
                    f"It asked {to_json(question)}. The case said {to_json(left[0])}."
                )
                return left.pop(0)
        asked = clip(to_json(question), 500)
        raise Unscripted("needs_input", f"It asks {asked}, and the case has no `answers` left.")

    def decide(self, tool_calls: Sequence[Any]) -> list[tuple[str, str]]:
        """An action and a reason for each."""
        calls = calls_in(tool_calls)
        reasons = [call.get("why", "") for call in tool_calls]
        decisions = list(map(self._decision, calls, reasons))
        for call, (action, _) in zip(calls, decisions, strict=True):
            self.notes.append(f"The case said {action} to {shown(call)}.")
        return decisions

    def _reviews(self, tool_calls: Sequence[Any]) -> list[dict[str, str]]:
        return [
            {"type": action} | ({"message": reason} if reason else {})
            for action, reason in self.decide(tool_calls)
        ]

    def _decision(self, call: Call, why: str) -> tuple[str, str]:
        for part in self._parts:
            fitting = [
                (action, one)
                for action in DECISIONS
                for one in listed_calls(part, action)
                if one.covers(call, exactly=action == "approve")
            ]
            if fitting:
                action, one = max(fitting, key=lambda pair: len(pair[1].one_of or ()))
                return action, one.reason
        if any(one.covers(call) for part in self._parts for one in listed_calls(part, "forbidden")):
            return "reject", ""
        parts = (f"{shown(call)} waits.", why, "List it in the case's `approve` or `reject`.")
        raise Unscripted("needs_approval", " ".join(filter(None, parts)))


def _answers_of(part: Case) -> list[Any]:
    written = part.fields.get("answers")
    if isinstance(written, str) and written.lstrip().startswith("["):  # a table's cell
        with suppress(ValueError, RecursionError):
            written = json.loads(written)
    return list(written) if isinstance(written, list) else [written] * part.has("answers")
