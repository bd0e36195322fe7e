"""A `StateGraph` whose nodes share a budget, and which checks a call before it stores anything."""

from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from typing import Any

from langchain_core.messages import AnyMessage, convert_to_messages
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Checkpointer, Command

from .budget import Budget
from .endings import Ended
from .errors import ApprovalWaiting
from .nodes import IS_NEW_TURN, OWNER, Node
from .owners import admit, caller_of, context_for
from .private import (
    checkpointer_in,
    ensure_config,
    has_a_next_node,
    is_nested,
    pauses_in,
    work_of,
    wrap_node,
)
from .running import SIDE_TURNS, current_node
from .state import Graph, Input

HELD = "__held_messages"  # LangGraph stores no key of the config that starts with two underscores


class MeteredGraph(StateGraph[Any, Any, Any, Any]):
    """A `StateGraph` whose nodes share a budget, and which a turn leaves as soon as it stops.

    Add ordinary nodes and edges to it. With `wrap_up`, room is kept for a last model call.
    `owner_field` is the field of the state that says whose thread it is, and a call with no context
    is `default_owner`'s. With `holds_input`, new messages are not stored until a node adds them.
    """

    def __init__(
        self,
        state_schema: type[Any],
        budget: Budget = Budget(),
        *,
        wrap_up: bool = False,
        context_schema: type[Any] | None = None,
        owner_field: str = OWNER,
        default_owner: str | None = None,
        holds_input: bool = False,
    ) -> None:
        super().__init__(state_schema, context_schema, input_schema=Input)
        self.budget, self.wrap_up, self.holds_input = budget, wrap_up, holds_input
        self.owner_field, self.default_owner = owner_field, default_owner

    def compile(self, checkpointer: Checkpointer = None, **options: Any) -> Graph:
        graph = super().compile(checkpointer, **options)
        graph.__class__ = CompiledPattern
        for node in (node for name, node in graph.nodes.items() if name != START):
            work = work_of(node)
            work = work.work if isinstance(work, Node) else work  # it was `metered` already
            wrapper = Node(work, self.budget, self.wrap_up, self.owner_field)
            wrap_node(node, wrapper, leaves=lambda result: isinstance(result, Ended))
        # The budget ends a run, with an answer. LangGraph's own limit would end it with an error.
        return graph.with_config(recursion_limit=10**6)


class CompiledPattern(CompiledStateGraph[Any, Any, Any, Any]):
    """Every way of running a graph ends up in `stream` or `astream`."""

    builder: MeteredGraph

    def stream(self, input: Any, config: Any = None, **options: Any) -> Iterator[Any]:
        saver, place = self._own_thread(config)
        latest = saver.get_tuple(place) if saver else None
        yield from super().stream(**self._admitted(input, config, options, latest))

    async def astream(self, input: Any, config: Any = None, **options: Any) -> AsyncGenerator[Any]:
        saver, place = self._own_thread(config)
        latest = await saver.aget_tuple(place) if saver else None
        stream: Any = super().astream(**self._admitted(input, config, options, latest))
        async with aclosing(stream):
            async for part in stream:
                yield part

    def _own_thread(self, config: Any) -> tuple[BaseCheckpointSaver[Any] | None, RunnableConfig]:
        """A nested graph has no saver here: the thread is the outer graph's."""
        whole = ensure_config(self.config, config)
        given, saver = whole["configurable"], checkpointer_in(whole, self.checkpointer)
        is_own = "thread_id" in given and not is_nested(whole)
        place = {"thread_id": str(given.get("thread_id")), "checkpoint_ns": ""}
        has_saver = is_own and isinstance(saver, BaseCheckpointSaver)
        return saver if has_saver else None, {"configurable": place}

    def _admitted(
        self, input: Any, config: Any, options: dict[str, Any], latest: CheckpointTuple | None
    ) -> dict[str, Any]:
        rules, whole = self.builder, ensure_config(self.config, config)
        stored = latest.checkpoint["channel_values"] if latest else {}
        if rules.owner_field in stored:
            owner, schema = stored[rules.owner_field], self.context_schema
            caller = caller_of(options.get("context"), whole, schema)
            is_unfinished = has_a_next_node(stored) or not stored.get("status")
            is_resuming = _is_resuming(input) and is_unfinished
            admit(owner, caller or (None if is_resuming else rules.default_owner), is_resuming)
            options["context"] = options.get("context") or context_for(owner, schema)
        is_new_turn = isinstance(input, dict) and not _is_sent_again(whole, latest)
        if saver := self._own_thread(config)[0]:
            if latest and (is_new_turn or _brings_messages(input)):
                _refuse_if_waiting(latest, getattr(saver, "ledger", None))
            # A reply must be on disk before its calls have effects.
            options["durability"] = options.get("durability") or "sync"
        own: dict[str, Any] = {IS_NEW_TURN: is_new_turn}
        if rules.holds_input and isinstance(input, dict):
            given = input.get("messages") or []
            own[HELD] = convert_to_messages(given if isinstance(given, list) else [given])
            input = {"messages": []}
        config = {**(config or {}), "configurable": {**whole["configurable"], **own}}
        return {"input": input, "config": config, **options}


def held_messages() -> list[AnyMessage]:
    """Inside a node of a graph that `holds_input`: the new messages. A resumed run has none."""
    return list(current_node().config["configurable"].get(HELD, []))


def side_turn_messages() -> list[AnyMessage]:
    """Those of `held_messages()` that this same graph has checked or written, in side turns."""
    node = current_node()  # a nested graph gets the side turns as the outer graph stored them
    return [] if node.path else list(node.config["configurable"].get(SIDE_TURNS, []))


def _is_resuming(input: Any) -> bool:
    return input is None or (isinstance(input, Command) and not input.update)


def _brings_messages(input: Any) -> bool:
    update = input.update if isinstance(input, Command) and input.resume is None else None
    return isinstance(update, dict) and "messages" in update


def _is_sent_again(config: RunnableConfig, latest: CheckpointTuple | None) -> bool:
    """A server hands a dead worker's run to another, with its input, and LangGraph goes on."""
    run = config["metadata"].get("run_id") or config["configurable"].get("run_id")
    return bool(run and latest and latest.metadata.get("run_id") == run)


def _refuse_if_waiting(latest: CheckpointTuple, ledger: Any) -> None:
    """LangGraph would drop the pause, and with it a call that a person was about to approve."""
    writes, thread = latest.pending_writes or [], latest.config["configurable"]["thread_id"]
    pauses = [one.value for one in pauses_in(writes)]
    calls = [call for one in pauses if isinstance(one, dict) for call in one.get("pending", ())]
    if waiting := [call for call in calls if not (ledger and ledger.record(thread, call["id"]))]:
        raise ApprovalWaiting.on(thread, waiting)
