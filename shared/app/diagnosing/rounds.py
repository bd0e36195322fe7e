"""Read stored events as turns and rounds, with each tool call beside its result."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

Event = Mapping[str, Any]


@dataclass
class Call:
    round: int
    name: str
    args: Mapping[str, Any]
    result: str = ""  # empty while the call waits
    ok: bool = False

    @property
    def key(self) -> str:
        return json.dumps([self.name, self.args], sort_keys=True, default=str)


@dataclass
class Round:
    """One reply of a model, and what followed it."""

    number: int
    node: str
    input_tokens: int
    calls: list[Call]
    notices: list[Event] = field(default_factory=list)


def turns_in(events: Sequence[Event]) -> list[list[Event]]:
    """Only a task starts a turn, so one that was paused and resumed stays whole."""
    turns: list[list[Event]] = []
    for event in events:
        if event["event"] == "task" or not turns:
            turns.append([])
        turns[-1].append(event)
    return turns


def rounds_in(events: Sequence[Event]) -> list[Round]:
    rounds: list[Round] = []
    by_id: dict[str, Call] = {}
    for event in events:
        if event["event"] == "reply":
            number, asked = len(rounds) + 1, event.get("calls", ())
            calls = {one["id"]: Call(number, one["name"], one["args"]) for one in asked}
            by_id |= calls
            node, tokens = event.get("node", ""), event.get("input_tokens", 0)
            rounds.append(Round(number, node, tokens, list(calls.values())))
        # A call that a program made, and no model, belongs to no reply.
        elif event["event"] == "result" and (call := by_id.get(event.get("id", ""))):
            call.result, call.ok = event["text"], event["ok"]
        elif event["event"] == "notice" and rounds:
            rounds[-1].notices.append(event)
    return rounds


def in_words(numbers: Sequence[int]) -> str:
    """Such as "round 2" or "rounds 1, 3-5"."""
    starts = [number for number in numbers if number - 1 not in numbers]
    ends = [number for number in numbers if number + 1 not in numbers]
    spans = [f"{a}" if a == b else f"{a}-{b}" for a, b in zip(starts, ends, strict=True)]
    return f"round{'s' * (len(numbers) != 1)} {', '.join(spans)}"
