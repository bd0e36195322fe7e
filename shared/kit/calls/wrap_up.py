"""Write the best answer that the work so far gives, when a turn ends early."""

from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.messages import AnyMessage, ToolMessage

from ..models.react_parsing import parse
from ..ready.facts import recite
from ..turn.endings import REASONS, ended_early, for_users
from ..turn.history import calls_of, describe, task_of, task_position, work_in
from ..turn.state import Update
from ..turn.text import clip
from .caller import Caller
from .sizes import text_tokens
from .transcript import transcript

SHOWN_STEPS = 10
WRAP_UP = """\
The work so far:
{work}

Using only these results, and no more tools, answer this as well as you can. If something is \
missing, say what.
{task}"""


async def best_answer(caller: Caller, state: Mapping[str, Any], prompt: str = "") -> Update:
    """One last call without tools or, if the model can't make it, a plain account of the work."""
    messages, reason = state["messages"], state["reason"]
    if REASONS[reason].ask_again:
        task = task_of(messages)
        room = caller.room(wrapping_up=True) - text_tokens(prompt + task + WRAP_UP)
        summary = (state.get("summary") or {}).get("text", "")
        memory = "\n".join(filter(None, [summary, recite(state.get("facts") or [], room // 2)]))
        work = f"{memory}\n{transcript(messages, room - text_tokens(memory))}".strip()
        if room > 0:
            reply = await caller.write(
                WRAP_UP.format(work=work, task=task), prompt, wrapping_up=True
            )
            if not reply.stop and (answer := _answer_in(reply.text)):
                return ended_early(reason, answer)
    turn = messages[task_position(messages) :]
    return ended_early(reason, _account(turn, for_users(reason, state["detail"])))


def _answer_in(text: str) -> str | None:
    """A model may go on in its old format, or write yet another call, which is no answer."""
    parsed = parse(text, {})
    return None if parsed.calls else parsed.answer or text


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
