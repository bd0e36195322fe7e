"""Write the best answer that the work so far gives, when a turn ends early."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.messages import AnyMessage, ToolMessage

from ..turn.endings import Stop, gave_up
from ..turn.history import calls_of, describe, error_result, open_calls, task_position, work_in
from ..turn.request import task_of
from ..turn.state import Update
from ..turn.text import clip
from .caller import Caller
from .context import recite
from .markup import CALL_START
from .sizes import text_tokens
from .transcript import transcript

NOT_STARTED = "Not started: the turn ended first."
# A model that calls tools in text may go on in that format.
ACTION = re.compile(r"^\W*action(?: ?\d+)?\W*:", re.IGNORECASE | re.MULTILINE)
FINAL_ANSWER = re.compile(r"^\W*final answer\W*:\**", re.IGNORECASE | re.MULTILINE)
SHOWN_STEPS = 10
WRAP_UP = """\
The work so far:
{work}

Using only these results, and no more tools, answer this as well as you can. If something is \
missing, say what.
{task}"""


async def best_answer(caller: Caller, state: Mapping[str, Any], prompt: str = "") -> Update:
    """One last call without tools or, if the model can't make it, a plain account of the work."""
    messages, stop = state["messages"], Stop.of(state) or Stop("no_progress")
    closed = [error_result(call, NOT_STARTED) for call in open_calls(messages)]
    turn = [*messages[task_position(messages) :], *closed]
    written = await _from_the_model(caller, state, turn, prompt) if stop.kind.ask_again else ""
    ending = gave_up(stop, written or _account(turn, stop.for_users))
    return {**ending, "messages": [*closed, *ending["messages"]]}


async def _from_the_model(
    caller: Caller, state: Mapping[str, Any], turn: Sequence[AnyMessage], prompt: str
) -> str:
    task = task_of(turn)
    if (room := caller.room(wrapping_up=True) - text_tokens(prompt + task + WRAP_UP)) <= 0:
        return ""
    summary = (state.get("summary") or {}).get("text", "")
    memory = "\n".join(filter(None, [summary, recite(state.get("facts") or [], room // 2)]))
    work = f"{memory}\n{transcript(turn, room - text_tokens(memory))}".strip()
    reply = await caller.write(WRAP_UP.format(work=work, task=task), prompt, wrapping_up=True)
    is_another_call = ACTION.search(reply.text) or CALL_START.search(reply.text)
    return "" if is_another_call else FINAL_ANSWER.split(reply.text)[-1].strip()


def _account(turn: Sequence[AnyMessage], detail: str) -> str:
    parts = [detail]
    if drafts := [message for message in turn if message.type == "ai" and not calls_of(message)]:
        parts.append(f"The last draft, which was not accepted:\n{drafts[-1].text}")
    if work := work_in(turn):
        steps = [
            f"- {clip(describe(call), 200)}: {_outcome(result)}"
            for call, result in work[-SHOWN_STEPS:]
        ]
        count = f" (the last {len(steps)} of {len(work)} calls)" if len(steps) < len(work) else ""
        parts.append("\n".join([f"The work so far{count}:", *steps]))
    return "\n\n".join(parts)


def _outcome(result: ToolMessage) -> str:
    """An error is written for the model, and may quote an exception."""
    if result.status == "success":
        return clip(" ".join(result.text.split()), 400)
    return "its outcome is unknown" if "outcome is unknown" in result.text else "no result"
