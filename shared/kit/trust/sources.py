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
from .destinations import LOOSE, destinations_in, leaves, spelled

TRUST = "trust"  # in a result's `response_metadata`. Without it, the result is untrusted.
VOUCHES, OWN_WORDS = {TRUST: "vouches"}, {TRUST: "own words"}  # the latter hold no outside text


class Sources:
    """All that the model of `node` may have read, in its own graph and in those around it."""

    def __init__(self, node: RunningNode, prompt: str = "") -> None:
        self._nodes, self._prompt = [node], prompt
        while outer := self._nodes[-1].outer:
            self._nodes.append(outer)

    @cached_property
    def typed(self) -> list[str]:
        """The user's own words. What a nested graph is asked was written by a model."""
        given = self._nodes[-1].read("messages") or []
        said = [task_of([one]) for one in given if _is_the_callers(one)]
        return [self._prompt, *(text for node in self._nodes for text in node.prompts), *said]

    @cached_property
    def untrusted(self) -> str | None:
        """The latest source of untrusted text, if there is any."""
        return next((note["source"] for note in self._notes(trusted=False)), None)

    def gave(self, value: Any, trusted: bool) -> str | None:
        """The source, trusted or not, in whose result `value` stood whole."""
        wanted = digest(value)
        return next(
            (one["source"] for one in self._notes(trusted) if wanted in one["values"]), None
        )

    def vouch_for(self, destination: str) -> bool:
        is_typed = any(destination in destinations_in(text, LOOSE) for text in self.typed)
        return is_typed or bool(self.gave(destination, trusted=True))

    def _notes(self, trusted: bool) -> Iterator[Note]:
        for node in self._nodes:
            yield from notes_on(node.read("messages") or [], trusted)
            yield from (note for note in reversed(node.notes()) if note["trusted"] == trusted)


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
    places = {place for field in fields for place in destinations_in(str(field))}
    asked = " ".join(str(value) for _, value in leaves(arguments)).casefold()
    own = [one for one in (*places, *(fields if trusted else ())) if not _echoes(one, asked)]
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
    if re.fullmatch(r"-?\d+\.\d+", text):
        return text.rstrip("0").rstrip(".")
    return spelled(text) if LOOSE.fullmatch(text) else text


def _echoes(value: Any, asked: str) -> bool:
    text = _canonical(value).casefold()
    letters = re.sub(r"\W", "", text)
    is_joined = len(letters) > 7 and letters in re.sub(r"\W", "", asked)
    return is_joined or bool(text in asked and re.search(rf"(?<!\w){re.escape(text)}(?!\w)", asked))
