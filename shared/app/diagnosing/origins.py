"""Find the arguments that a model took from untrusted text, for tools that have effects."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...kit.trust.destinations import leaves
from .rounds import Event

SHORTEST = 4  # characters; a shorter value is in any text by chance


class Borrowed(NamedTuple):
    round: int
    tool: str
    argument: str
    source: str


def borrowed_arguments(events: Sequence[Event]) -> Iterator[Borrowed]:
    harmless = {event["name"] for event in events if event.get("read_only")}
    given: list[str] = []  # by the user, or by a trusted tool
    untrusted: list[Event] = []
    number = 0
    for event in events:
        if event["event"] == "task" or event.get("trust") == "vouches":
            given.append(event["text"])
        elif event.get("trust") == "untrusted":
            untrusted.append(event)
        elif event["event"] == "reply":
            number += 1
            for call in (call for call in event["calls"] if call["name"] not in harmless):
                for name, value in leaves(call["args"]):
                    sources = [one["name"] for one in untrusted if _has(one["text"], value)]
                    if sources and not any(_has(text, value) for text in given):
                        yield Borrowed(number, call["name"], name, sources[0])


def _has(text: str, value: object) -> bool:
    word = str(value)
    return len(word) >= SHORTEST and bool(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text))
