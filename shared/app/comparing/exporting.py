"""Turn stored threads into cases, so that what users really asked becomes a test."""

from collections.abc import Sequence
from typing import Any

from langgraph.graph import START, StateGraph

from ...kit import Input, Thread, Threads, ask_user
from ...kit.threads.tasks import has_attachments
from ...kit.threads.turns import STORED_TEXT
from ...kit.turn.request import task_of
from ...kit.turn.text import clip
from ..diagnosing.rounds import Event, turns_in
from .storing.lines import calls_in


class Unfit(Exception):
    """Why a thread makes no case."""


def case_from(threads: Threads, thread: Thread) -> dict[str, Any]:
    """It expects what the agent did then. An approval is only noted, or it would act again."""
    if thread.status != "answered":
        raise Unfit(f"it is {thread.status}")
    messages = _messages_of(threads, thread.thread)
    if any(message.type == "human" and has_attachments(message) for message in messages):
        raise Unfit("it has attachments")
    texts = [text for one in messages for text in (task_of([one]), str(one.text).strip())]
    whole = {clip(text, STORED_TEXT): text for text in [*texts, thread.task, thread.answer]}
    turns = [_turn(events, whole) for events in turns_in(threads.events(thread.thread))]
    case: dict[str, Any] = {"id": thread.thread} | (
        turns[0] if len(turns) == 1 else {"turns": turns}
    )
    for record in threads.decisions(thread.thread):
        call = {"name": record.call["name"], "arguments": record.call["args"]}
        if record.decision.action == "reject":
            case.setdefault("reject", []).append(call | {"reason": record.decision.reason})
        else:
            case.setdefault("was_approved", []).append(call)
    return case


def _turn(events: Sequence[Event], whole: dict[str, str]) -> dict[str, Any]:
    """The store shortens the texts of its events, and `whole` has them in full."""
    first, last = events[0], events[-1]
    if first["event"] != "task" or not first["text"].strip():
        raise Unfit("one of the user's messages was not stored")
    if len(first["text"]) >= STORED_TEXT - 20 and first["text"] not in whole:
        raise Unfit("only part of a user's message was stored")
    turn: dict[str, Any] = {"input": whole.get(first["text"], first["text"])}
    results = (event for event in events if event["event"] == "result" and event["ok"])
    if answers := [one["text"] for one in results if one["name"] == ask_user.name]:
        turn["answers"] = [whole.get(text, text) for text in answers]
    if last.get("status") != "answered":  # what it did then is no model for later
        return turn
    asked = [call for event in events if event["event"] == "reply" for call in event["calls"]]
    answer = whole.get(last["text"], last["text"])
    return turn | {"expected": answer or "(no answer)", "expected_calls": calls_in(asked)}


def _messages_of(threads: Threads, thread: str) -> list[Any]:
    """Any graph with the same `messages` can read them, so the thread's own need not be built."""
    reader = StateGraph(Input).add_node("nothing", lambda state: {}).add_edge(START, "nothing")
    state = reader.compile(threads.checkpointer).get_state({"configurable": {"thread_id": thread}})
    return list(state.values.get("messages", []))
