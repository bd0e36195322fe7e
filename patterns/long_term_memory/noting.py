"""Pick the facts worth keeping out of a message. The model points; the user's words are kept."""

import re
from collections.abc import Iterator

from ..kit import Caller, Format, Stop, ask_for, is_the_users_own, run_function
from .memories import Facts, Memories, topic_of
from .statements import clauses, is_secret, plain, sentences, statements
from .tools import EVERYTHING

# From Hebrew on, scripts join small words to the next or have no spaces, so they go by the letter.
WORD = re.compile(r"[^\W_\u0590-\U0010ffff]+|[^\W_]")
FILLER = {"i", "my", "user", "the", "a", "an", "am", "is", "are", "has", "have", "live", "in", "s"}

# The examples are in the system prompt. Beside the message, a small model copies them instead.
NOTE = """\
Note the lasting facts that a user tells about themselves: who they are, what they have, what they \
prefer. Copy each fact in the user's own words, and give it a short topic. Reuse a known \
topic where it fits. Skip requests, passing remarks and passwords.

Examples:

Message: I work as a nurse and my cat is called Miso.
{"facts": [{"fact": "I work as a nurse", "topic": "job"}, \
{"fact": "my cat is called Miso", "topic": "cat"}]}

Message: I am in a hurry, so write a quick poem.
{"facts": []}

Known:
- car: I drive a Fiat
Message: These days I drive a Volvo.
{"facts": [{"fact": "I drive a Volvo", "topic": "car"}]}"""
REQUEST = "{known}Message: {message}"
FIELDS = {
    "fact": {"type": "string", "maxLength": 500},
    "topic": {"type": "string", "maxLength": 60},
}
FACT = {"type": "object", "properties": FIELDS, "required": list(FIELDS)}
FACTS = Format(
    {
        "type": "object",
        "properties": {"facts": {"type": "array", "items": FACT, "maxItems": 20}},
        "required": ["facts"],
    }
)


async def learn(caller: Caller, memories: Memories, message: str, recalled: Facts) -> Facts | Stop:
    """Save what `message` tells, and return it. What this turn forgot does not come back."""
    if isinstance(kept := await run_function(memories.all), Stop):
        return kept
    forgotten = [fact for fact in recalled.values() if fact not in kept.values()]
    if not is_the_users_own(message) or not (told := statements(message)):
        return {}
    known = {name: fact for name, fact in recalled.items() if fact not in forgotten}
    shown = "".join(f"- {topic_of(name)}: {fact}\n" for name, fact in known.items())
    request = REQUEST.format(known=shown and f"Known:\n{shown}", message=". ".join(told) + ".")
    reply = await ask_for(caller, FACTS, request, NOTE, alone=True)
    if reply.stop:
        return reply.stop
    notes = [n for n in reply.value["facts"] if not any(_has(old, n["fact"]) for old in forgotten)]
    facts = [fact for note in notes for fact in _as_told(note, told)]
    facts.sort(key=lambda fact: told.index(fact[1]))  # what was said last is the newest
    saved: Facts | Stop = await run_function(memories.add, list(dict.fromkeys(facts)))
    return saved


def _as_told(note: dict[str, str], told: list[str]) -> Iterator[tuple[str, str]]:
    """The note's topic, with each statement that it points at. An invention points at none."""
    topic = topic_of(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", note["topic"]))
    if topic in ("", EVERYTHING):
        topic = "other"
    for part in (part for sentence in sentences(note["fact"]) for part in clauses(sentence)):
        matching = [one for one in told if _has(one, part)]
        quoted = [one for one in matching if part.rstrip(".").casefold() in one.casefold()]
        if matching and not is_secret(topic):
            yield topic, min(quoted or matching, key=len)


def _has(statement: str, fact: str) -> bool:
    return fact == statement or set() < _words(fact) <= _words(statement)


def _words(text: str) -> set[str]:
    words = WORD.findall(plain(text).casefold())
    return {word.removesuffix("s") for word in words if word not in FILLER} - FILLER
