"""The small requests. They go through the kit, as a pattern's do."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessageChunk, AnyMessage, HumanMessage
from langchain_core.tools import tool
from langgraph.graph import START
from pydantic import BaseModel

from ...kit import Budget, Caller, Format, MeteredGraph, Result, Update, ask_for, finished, or_stop
from ...kit.turn.endings import Stop, Stopped
from ...kit.turn.history import describe
from ...kit.turn.text import clip, without_keys

PROMPT = "You are a careful assistant. Be brief."
LOCKER, CODE = 12, "7351"


@dataclass
class Finding:
    check: str
    status: Literal["ok", "warn", "fail", "skip"]
    reason: str | None = None  # as a turn would end
    detail: str | None = None
    flags: list[str] = field(default_factory=list)
    advice: str | None = None


@dataclass(frozen=True)
class Probe:
    name: str
    send: Callable[[Caller], Awaitable[object]]
    needs: tuple[str, ...] = ()  # if one of these has failed, this would only fail the same way
    streams: bool = False


@tool
def locker_code(locker: int) -> str:
    """Look up the code that opens a locker."""
    return f"The code of locker {locker} is {CODE}."


class Order(BaseModel):
    item: str
    count: int


async def reply(caller: Caller) -> None:
    task = HumanMessage("Name the days of the week.")
    or_stop(await caller.ask([task], PROMPT, tools=(), stream=True))


async def tool_call(caller: Caller) -> list[AnyMessage]:
    task = HumanMessage(f"Use your tool to look up the code of locker {LOCKER}, and tell it to me.")
    message = or_stop(await caller.ask([task], PROMPT, stream=True)).message
    calls = message.tool_calls
    if not calls:
        raise _wrong("It called no tool, and said", message.text)
    if any((one["name"], one["args"]) != (locker_code.name, {"locker": LOCKER}) for one in calls):
        raise _wrong("It made the wrong call", ", ".join(map(describe, calls)))
    return [task, message, *map(locker_code.invoke, calls)]


async def second_round(caller: Caller) -> None:
    answer = or_stop(await caller.ask(await tool_call(caller), PROMPT))
    if calls := answer.message.tool_calls:
        raise _wrong("It got the tool's result, and called again", describe(calls[0]))
    if CODE not in "".join(filter(str.isdigit, answer.text)):
        raise _wrong("Its answer lacks the tool's result", answer.text)


async def structured_output(caller: Caller) -> None:
    task = "Record this order: three lamps."
    or_stop(await ask_for(caller, Format(Order), task, PROMPT, alone=True))


PROBES = (
    Probe("reply", reply),
    Probe("tool call", tool_call, ("reply",)),
    Probe("second round", second_round, ("tool call",)),
    Probe("structured output", structured_output, ("reply",)),
    Probe("streaming", reply, ("reply",), streams=True),
    Probe("streamed tool call", tool_call, ("tool call", "streaming"), streams=True),
)


def try_out(probe: Probe, model: BaseChatModel, budget: Budget) -> Finding:
    """It warns if the kit had to try again or to work round the server."""
    caller = Caller(model, budget, tools=[locker_code])

    async def send(state: Result) -> Update:
        await probe.send(caller)
        return finished("")

    graph = MeteredGraph(Result, budget)
    graph.add_node(send)
    graph.add_edge(START, "send")
    # It is the mode `messages` that makes LangChain ask the server for a stream.
    modes: Any = ["values", "custom", *(["messages"] if probe.streams else [])]
    events: list[Any] = list(graph.compile().stream({"messages": []}, stream_mode=modes))

    *_, result = (data for mode, data in events if mode == "values")
    if result.get("reason"):
        return Finding(probe.name, "fail", result["reason"], _quoted(result["detail"], 600))
    notes = [
        data["text"] for mode, data in events if mode == "custom" and data["event"] == "notice"
    ]
    shown = [data[0] for mode, data in events if mode == "messages"]
    pieces = [one for one in shown if isinstance(one, AIMessageChunk) and one.text]
    if probe.streams and probe.send is reply and len(pieces) < 2:
        notes.append("The reply came in one piece.")
    detail = _quoted(" ".join(dict.fromkeys(notes)), 600)
    return Finding(probe.name, "warn" if notes else "ok", detail=detail or None)


def _wrong(fault: str, words: str) -> Stopped:
    return Stopped(Stop("wrong_reply", f"{fault}: {_quoted(words, 200)}"))


def _quoted(text: str, limit: int) -> str:
    return " ".join(clip(without_keys(text), limit).split())
