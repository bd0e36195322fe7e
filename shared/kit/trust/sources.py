"""Work out who gave which value: the user, a trusted tool, or text that anyone may have written."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from langchain_core.messages import AnyMessage, ToolMessage

from ..turn.history import calls_of, to_json
from ..turn.request import is_text, task_of
from ..turn.running import RunningNode, current_node, running_node
from ..turn.state import WRITTEN_AFTER, Note
from .destinations import LOOSE, destinations_given, leaves, spelled

TRUST = "trust"  # in a result's `response_metadata`. Without it, the result is untrusted.
VOUCHES, OWN_WORDS = {TRUST: "vouches"}, {TRUST: "own words"}  # the latter hold no outside text
NAMED = "named:"  # before a destination in a note, so that a guard does not take it for a field


class Sources:
    """All that the model of `node` may have read, in its own graph and in those around it."""

    def __init__(self, node: RunningNode, prompt: str = "") -> None:
        self._nodes, self._prompt = [node], prompt
        while outer := self._nodes[-1].outer:
            self._nodes.append(outer)

    @cached_property
    def _states(self) -> list[tuple[list[AnyMessage], list[Note]]]:
        return [(node.read("messages") or [], node.notes()) for node in self._nodes]

    @cached_property
    def typed(self) -> list[str]:
        """The user's own words. What a nested graph is asked was written by a model."""
        given, _ = self._states[-1]
        said = [task_of([one]) for one in given if _is_the_callers(one)]
        return [self._prompt, *(text for node in self._nodes for text in node.prompts), *said]

    @cached_property
    def untrusted(self) -> str | None:
        """The latest source of untrusted text, if there is any."""
        return next((note["source"] for note in self._notes(trusted=False)), None)

    def gave(self, value: Any, trusted: bool) -> str | None:
        """The source, trusted or not, in whose result `value` was a field."""
        return self._source_of({digest(value)}, trusted)

    def named(self, destination: str, trusted: bool) -> str | None:
        """The source that had it whole, anywhere in a result."""
        return self._source_of({digest(destination), digest(NAMED + destination)}, trusted)

    def vouch_for(self, destination: str) -> bool:
        is_typed = any(destination in destinations_given(text) for text in self.typed)
        return is_typed or bool(self.named(destination, trusted=True))

    def _source_of(self, digests: set[str], trusted: bool) -> str | None:
        having = (one for one in self._notes(trusted) if not digests.isdisjoint(one["values"]))
        return next((one["source"] for one in having), None)

    def _notes(self, trusted: bool) -> Iterator[Note]:
        for messages, notes in self._states:
            yield from notes_on(messages, trusted)
            yield from (note for note in reversed(notes) if note["trusted"] == trusted)


def notes_on(messages: Sequence[AnyMessage], trusted: bool) -> Iterator[Note]:
    """The newest first, so that a long history is read only as far as a search needs."""
    for at in reversed(range(len(messages))):
        message = messages[at]
        marks, content = message.response_metadata, message.content
        if message.type == "tool":
            if marks.get(TRUST) == (VOUCHES[TRUST] if trusted else None):
                calls = (call for one in reversed(messages[:at]) for call in calls_of(one))
                given = (call["args"] for call in calls if call["id"] == message.tool_call_id)
                yield note_on(message.name or "a tool", message.text, trusted, next(given, None))
        elif trusted:
            continue
        elif source := marks.get(WRITTEN_AFTER):
            yield note_on(source)
        elif message.type != "ai" and isinstance(content, list) and not all(map(is_text, content)):
            yield note_on("an attachment")


def note_on(source: str, text: str = "", trusted: bool = False, arguments: Any = None) -> Note:
    """What only echoes the call's `arguments` came from the model, and not from the source."""
    fields = [str(text)]
    with suppress(ValueError, RecursionError):
        fields = [value for _, value in leaves(json.loads(text))]
    places = {place for field in fields for place in destinations_given(str(field))}
    asked = _spellings_of(arguments)
    own: list[Any] = [NAMED + place for place in places if not _echoes(place, asked)]
    own += (field for field in fields if trusted and not _echoes(field, asked))
    return Note(source=source, trusted=trusted, values=sorted(set(map(digest, own))))


def in_own_words(result: ToolMessage) -> ToolMessage:
    """Mark a result that the graph wrote itself, so that it doesn't count as untrusted text."""
    result.response_metadata |= OWN_WORDS
    return result


def note_down(*notes: Note) -> None:
    """Inside a node: keep these with the state, for text that is not in its messages."""
    if node := running_node.get():
        kept = node.update.setdefault("provenance", [])
        known = node.read("provenance") or []
        if node.is_private:  # even a digest may give a short value away
            notes = tuple(note_on("an inner graph") for note in notes if not note["trusted"])
        kept += (note for note in notes if note not in known and note not in kept)


def remember_sources(messages: Sequence[AnyMessage]) -> None:
    """Inside a node: keep track of the results in `messages`, which the state will not hold."""
    note_down(*notes_on(messages, trusted=True), *notes_on(messages, trusted=False))


def is_the_users_own(task: str) -> bool:
    """Inside a node: False if a graph around this one wrote `task` after untrusted text."""
    node = current_node()
    return not node.outer or not (sources := Sources(node.outer)).untrusted or task in sources.typed


def digest(value: Any) -> str:
    """Notes are stored, so they hold no text. The number 45 is "45" and 45.0 too."""
    return hashlib.sha256(_canonical(value).encode(errors="replace")).hexdigest()[:24]


def _is_the_callers(message: AnyMessage) -> bool:
    return message.type in ("system", "human") and "feedback" not in message.response_metadata


def _canonical(value: Any) -> str:
    text = value.strip() if isinstance(value, str) else to_json(value)
    return text.rstrip("0").rstrip(".") if re.fullmatch(r"-?\d+\.\d+", text) else text


def _spellings_of(arguments: Any) -> str:
    """The values, their keys, and each number as a tool would give it back: 9,999 as 9999."""
    text = " ".join(str(value) for _, value in leaves(arguments))
    numbers = re.findall(r"\d{1,15}(?:\.\d+)?", text.replace(",", ""))
    return " ".join([text, str(arguments), *(_canonical(float(one)) for one in numbers)]).casefold()


def _echoes(value: Any, asked: str) -> bool:
    text = _canonical(value)
    text = (spelled(text) if LOOSE.fullmatch(text) else text).casefold().lstrip("#@$+-/")
    letters = re.sub(r"\W", "", text)
    is_joined = len(letters) > 6 and letters in re.sub(r"\W", "", asked)
    is_word = text in asked and re.search(rf"(?<!\w){re.escape(text)}(?!\w)", asked)
    return bool(is_joined or is_word)
