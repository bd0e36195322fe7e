"""The events of a turn. Each is a plain dict, and its `event` says which kind it is."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any, Literal, NotRequired

from langchain_core.messages import ToolCall
from typing_extensions import TypedDict

from ..approval.decisions import Pending
from ..turn.state import Usage
from .pauses import Question


class Opening(TypedDict):
    event: Literal["task", "resume"]
    text: NotRequired[str]


class Token(TypedDict):
    event: Literal["token"]
    id: str  # of the message that this is a piece of
    node: str
    text: str


class Discard(TypedDict):
    """Remove the tokens with this `id` from the screen."""

    event: Literal["discard"]
    id: str


class ModelReply(TypedDict):
    event: Literal["reply"]
    node: str
    text: str
    calls: list[ToolCall]
    input_tokens: int
    cached_tokens: int
    output_tokens: int
    cost: float | None
    seconds: float


class ToolStart(TypedDict):
    event: Literal["start"]
    id: str
    name: str
    args: dict[str, Any]


class Progress(TypedDict):
    event: Literal["progress"]
    data: Any  # what your tool or node gave to LangGraph's stream writer


class ToolResult(TypedDict):
    event: Literal["result"]
    id: str
    name: str
    text: str
    ok: bool
    seconds: float


class Notice(TypedDict):
    event: Literal["notice"]
    text: str


class Pause(TypedDict):
    event: Literal["pause"]
    pending: list[Pending]
    questions: list[Question]


class End(TypedDict):
    event: Literal["end"]
    thread: str
    status: str
    text: str  # the answer
    reason: str | None
    detail: str | None
    usage: Usage


TurnEvent = (
    Opening
    | Token
    | Discard
    | ModelReply
    | ToolStart
    | Progress
    | ToolResult
    | Notice
    | Pause
    | End
)

_running: set[asyncio.Task[Any]] = set()  # the event loop alone would not keep them alive


async def events_of(turn: Callable[..., Coroutine[Any, Any, Any]]) -> AsyncIterator[TurnEvent]:
    """The turn has a task of its own, so it goes on if its reader leaves."""
    queue: asyncio.Queue[TurnEvent | None] = asyncio.Queue()
    task = asyncio.create_task(turn(on_event=queue.put_nowait, tokens=True))
    _running.add(task)
    task.add_done_callback(_running.discard)
    task.add_done_callback(lambda _: queue.put_nowait(None))
    while event := await queue.get():
        yield event
    await task
