"""Run the user's function or graph as one step of a pattern, and read how it ended."""

import math
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AnyMessage, BaseMessage, convert_to_messages
from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool
from langgraph.errors import ParentCommand
from pydantic_core import to_jsonable_python

from ..trust.images import without_made_up_images
from ..trust.sources import note_down, note_on, remember_sources
from ..turn.endings import Stop
from ..turn.errors import SetupError
from ..turn.history import calls_of, task_position, to_json
from ..turn.nesting import as_attempt, guarded, run_function, run_nested
from ..turn.running import current_node
from ..turn.state import Result
from ..turn.streams import discard, with_no_text_streamed
from .attempt import Reply

Step = str | Callable[[str], str | Awaitable[str]] | Runnable[Any, Any]

ENDING = ("answer", "status", "reason")
NOT_ITS_OWN = Result.__annotations__.keys() - {"inner_results"}


def checked_step(step: Any, name: str, approval: object = None) -> Step:
    """Refuse, while a graph is built, what `Caller.run` could not run, or `approval` not guard."""
    if approval:
        raise SetupError(
            f"{name} is your own function or graph, so `approval` can't guard its tools. Add "
            "approval inside it."
        )
    if isinstance(step, BaseChatModel | BaseTool):
        raise SetupError(f"{name} can't be a model or a tool. Give a graph that uses it.")
    if not (isinstance(step, str | Runnable) or callable(step)):
        hint = " Call compile() on it." if hasattr(step, "compile") else ""
        raise SetupError(f"{name} needs a prompt, a function or a compiled graph.{hint}")
    if "messages" not in getattr(step, "channels", ["messages"]):
        raise SetupError(f"{name} is a graph with no `messages` in its state.")
    checked: Step = step
    return checked


def runs_as_a_graph(step: Step) -> bool:
    return isinstance(step, Runnable)


async def run_code(function: Any, task: str) -> Reply:
    outcome = await run_function(function, task)
    _distrust(function)
    return Reply(stop=outcome) if isinstance(outcome, Stop) else _reply_in(outcome, [])


async def run_graph(
    graph: Any, given: Sequence[AnyMessage], name: str, stream: bool, attempt: int, context: Any
) -> Reply:
    node = current_node()
    # A pattern keeps to the time limit by itself, and then has an ending worth waiting for.
    is_pattern = getattr(graph, "channels", {}).keys() >= {*ENDING, "usage"}
    seconds = math.inf if is_pattern else node.meter.left("seconds")
    with as_attempt(attempt), nullcontext() if stream else with_no_text_streamed():
        running = run_nested(graph, {"messages": list(given)}, context)
        try:
            result = await guarded(running, "The inner graph", seconds)
        except ParentCommand:  # it would go to this pattern, whose state and nodes it doesn't know
            result = Stop("function_failed", "A step can't send a Command to its parent graph.")
    if not is_pattern or isinstance(result, Stop):
        _distrust(graph)
    if isinstance(result, Stop):
        return Reply(stop=result)
    if hasattr(result, "model_fields") and not isinstance(result, BaseMessage):
        result = dict(result)
    own = _own_results(result) if isinstance(result, Mapping) else {}
    if own and not node.is_private:
        node.update.setdefault("inner_results", {})[name or node.name] = own
    reply = replace(_reply_in(result, given), results=own)
    if is_pattern:  # what its model has read is in its answer now
        note_down(*result.get("provenance", ()))
        remember_sources(reply.work)
        node.update.setdefault("refused", []).extend(result.get("refused", ()))
    elif (text := without_made_up_images(reply.text)) != reply.text:
        discard(reply.message.id)
        return replace(reply, message=AIMessage(text))
    return reply


def _distrust(step: Any) -> None:
    """Nobody knows what the user's own function or graph has read, unless it is marked."""
    if not (getattr(step, "metadata", None) or {}).get("trusted"):
        note_down(note_on(getattr(step, "name", None) or getattr(step, "__name__", "a step")))


def _reply_in(result: Any, given: Sequence[AnyMessage]) -> Reply:
    if isinstance(result, str | BaseMessage):
        result = {"messages": [AIMessage(result) if isinstance(result, str) else result]}
    if not isinstance(result, Mapping):
        return Reply(stop=Stop("function_failed", f"The step returned {type(result).__name__}."))
    work, value = _added(result.get("messages") or [], given), result.get("structured_response")
    has_last_words = work and work[-1].type == "ai" and not calls_of(work[-1])
    message: Any = work.pop() if has_last_words else AIMessage("")
    if isinstance(result.get("answer"), str) and (result["answer"] or result.get("status")):
        stop = Stop.of(result) if result.keys() >= {*ENDING} else None  # a pattern's own ending
        answer = "" if stop and result["answer"] == stop.for_users else result["answer"]
        message = message if message.text.strip() == answer else AIMessage(answer)
        return Reply(message, stop, value, work)
    if not has_last_words and work and work[-1].type == "tool":  # a direct or a typed answer
        message = AIMessage(work[-1].text if value is None else to_json(_plain(value)))
    if not message.text.strip():
        return Reply(stop=Stop("function_failed", "The step gave no text."))
    return Reply(message, None, value, work)


def _added(messages: Sequence[Any], given: Sequence[AnyMessage]) -> list[Any]:
    """This turn's new messages. A graph may return them alone, or with all that it was given."""
    known = {message.id for message in given} - {None}
    messages = list(convert_to_messages(messages))
    has_task = any(message.type == "human" for message in messages)
    turn = messages[task_position(messages) + 1 :] if has_task else messages
    return [message for message in turn if message.id not in known]


def _own_results(result: Mapping[str, Any]) -> Any:
    own = _plain({name: value for name, value in result.items() if name not in NOT_ITS_OWN})
    return {name: value for name, value in own.items() if value not in ([], {})}


def _plain(value: Any) -> Any:
    return to_jsonable_python(value, fallback=str, bytes_mode="base64")
