"""Put a request together: one system message, then as much of the history as fits."""

from collections.abc import Awaitable, Callable
from typing import Any
from weakref import WeakKeyDictionary

from langchain_core.messages import AnyMessage, SystemMessage

from ..turn.budget import Meter
from ..turn.request import task_of
from ..turn.running import current_node
from ..turn.state import Summary
from ..turn.text import clip
from .attempt import Reply, Request
from .context import Context, cut, noting_the_cut, recite, squeezed
from .sizes import Tally, text_tokens, tokens_in
from .transcript import transcript

Ask = Callable[[str], Awaitable[Reply]]

MOST_ROOM_FOR_REPLY = 4_000
ROOM_BESIDE_FACTS = 4_000
LONGEST_SUMMARY = 4_000  # characters
SUMMARIZE = """\
Task: {task}

Notes so far: {notes}

Later messages:
{transcript}

Write the notes anew, in under 200 words. Keep every figure, name and finding that the task needs, \
and say what was already tried."""

# A meter lasts for one turn, and so does the tally of that turn's history.
_tallies: WeakKeyDictionary[Meter, Tally] = WeakKeyDictionary()


async def view_of(
    request: Request, tool_tokens: int, context: Context, ask: Ask
) -> tuple[list[AnyMessage], int]:
    """The messages to send, and about how many tokens the whole request takes."""
    # Many servers take just one system message, and only in first place.
    given = [str(message.text) for message in request.messages if message.type == "system"]
    prompts = [*dict.fromkeys(reversed(given))][::-1]  # one that comes with every turn counts once
    history: list[AnyMessage] = [m for m in request.messages if m.type != "system"]
    prompt = "\n\n".join(filter(None, [request.prompt, *prompts]))
    system: list[AnyMessage] = [SystemMessage(prompt)] if prompt else []
    fixed, size = tool_tokens + tokens_in(system), _size_of(history)
    room = max(request.window - min(request.window // 8, MOST_ROOM_FOR_REPLY) - fixed, 1)
    if size > _share(room, context):
        history = await _fitted(history, room, context, ask)
        size = tokens_in(history)
    return [*system, *history], fixed + size


def _size_of(history: list[AnyMessage]) -> int:
    meter = current_node().meter
    tally = _tallies[meter] = _tallies.get(meter, Tally()).updated(history)
    return tally.tokens


def _share(room: int, context: Context) -> int:
    """How much of the room is for whole messages. The rest is for the summary or the facts."""
    shares = {"trim": room, "summarize": room * 3 // 4, "facts": min(room // 3, ROOM_BESIDE_FACTS)}
    return shares[context.strategy]


async def _fitted(
    history: list[AnyMessage], room: int, context: Context, ask: Ask
) -> list[AnyMessage]:
    dropped, kept = cut(history, _share(room, context))
    if dropped:
        memory = ""
        if context.strategy == "summarize":
            memory = clip(await _summary(dropped, task_of(history), room, ask), room * 3 // 4)
        elif context.strategy == "facts":
            memory = recite(_facts_of(dropped, context), room - max(tokens_in(kept), room // 3))
        kept = noting_the_cut(kept, memory)
    return squeezed(kept, room)


def _facts_of(dropped: list[AnyMessage], context: Context) -> list[Any]:
    if not (facts := current_node().state.get("facts")):
        return context.facts_in(dropped)  # a history that came as input
    gone = {message.tool_call_id for message in dropped if message.type == "tool"}
    return [fact for fact in facts if fact["call_id"] in gone]


async def _summary(dropped: list[AnyMessage], task: str, room: int, ask: Ask) -> str:
    """Extend the running summary. If the model can't, the old one stands, and the run goes on."""
    node = current_node()
    known: Any = node.update.get("summary") or node.read("summary") or {"text": "", "covers": 0}
    if len(dropped) > known["covers"]:
        room = room * 2 // 3 - text_tokens(task + known["text"])
        later = transcript(dropped[known["covers"] :], room)
        notes = known["text"] or "none"
        reply = await ask(SUMMARIZE.format(task=task, notes=notes, transcript=later))
        text = known["text"] if reply.stop else clip(reply.text, LONGEST_SUMMARY)
        known = node.update["summary"] = Summary(text=text, covers=len(dropped))
    return f"A summary of them: {known['text']}" if known["text"] else ""
