"""Run a graph's node within a budget, under `invoke` and `ainvoke` alike."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from langchain_core.messages import AIMessage
from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.runtime import Runtime, get_runtime
from langgraph.types import Command

from .budget import Budget, Meter
from .endings import Ended, Stop, Stopped, gave_up
from .history import mend
from .metering import OTHERS_CALLS, watcher
from .owners import admit, caller_of
from .private import INTERRUPT, as_runnable, graph_path, is_async_only, is_branch
from .running import LIMITS, RunningNode, running_node
from .state import BRANCH_SHARE, WRITTEN_AFTER, Input, Note, Update
from .waiting import run_to_end

OWNER = "thread_owner"
IS_NEW_TURN = "__is_new_turn"  # in the config, where the outermost graph knows
UNLIMITED = Budget(model_calls=None, tool_calls=None, seconds=None)
RESULT_FIELDS = ("status", "reason", "detail", "structured_response", "inner_results", "refused")

# LangGraph makes a stream writer for each run, so a run's meters go when its writer does.
_meters: WeakKeyDictionary[object, dict[str, Meter]] = WeakKeyDictionary()
_opening = threading.Lock()


def metered(budget: Budget, *, wrap_up: bool = False) -> Callable[[Any], "Node"]:
    """Make a wrapper for the nodes of a plain `StateGraph`. A `MeteredGraph` needs none."""
    return lambda node: Node(as_runnable(node), budget, wrap_up)


def new_turn(state: Input, **own_fields: Any) -> Update:
    """Forget the last turn's result, close calls that it left open, and set `own_fields`."""
    update = {"answer": "", **dict.fromkeys(RESULT_FIELDS)}
    if node := running_node.get():
        node.meter.forget_restored()  # the usage in the state was the last turn's
        if caller := caller_of(node.runtime.context, node.config):
            update[OWNER] = caller
    return update | mend(state["messages"]) | own_fields


async def begin(state: Input) -> Update:
    """The first node, for a pattern that has no fields of its own to reset."""
    return new_turn(state)


class Node(Runnable[Any, Any]):
    """`work` is whatever LangGraph takes as a node, after it has made a runnable of it."""

    def __init__(
        self, work: Runnable[Any, Any], budget: Budget, wrap_up: bool, owner_field: str = OWNER
    ) -> None:
        self.work, self.budget, self.wrap_up, self.owner_field = work, budget, wrap_up, owner_field
        self.name = work.name

    def invoke(self, input: Any, config: Any = None, **_: Any) -> Any:
        if is_async_only(self.work):
            return run_to_end(self._arun(input, config, is_sync=True))
        with _Run(run_to_end(self._entered(input, config, is_sync=True))) as run:
            if run.is_due:
                run.result = self.work.invoke(input, config)
        return run.outcome()

    async def ainvoke(self, input: Any, config: Any = None, **_: Any) -> Any:
        return await self._arun(input, config, is_sync=False)

    async def _arun(self, state: Any, config: RunnableConfig, is_sync: bool) -> Any:
        with _Run(await self._entered(state, config, is_sync)) as run:
            if run.is_due:
                run.result = await self.work.ainvoke(state, config)
        return run.outcome()

    async def _entered(self, state: Any, config: RunnableConfig, is_sync: bool) -> RunningNode:
        runtime: Runtime[Any] = get_runtime()
        meters, path = _meters.setdefault(runtime.stream_writer, {}), graph_path(config)
        outer = running_node.get()
        if not (meter := meters.get(path)):
            limits = {} if outer else config["configurable"].get(LIMITS, {})
            meter = Meter(self.budget.within(limits), outer.meter if outer else None, self.wrap_up)
        node = RunningNode(state, config, runtime, meter, is_sync, outer)
        if outer:
            node.attempts, node.is_private = outer.attempts, outer.is_private
        if path not in meters:  # the first node of this graph in this run
            _distrust_an_old_thread(node)
            caller = caller_of(runtime.context, config)
            if caller and (owner := node.read(self.owner_field)):
                admit(owner, caller)  # a graph that is nested in another learns of a call only here
            may_go_on = bool(path) or not config["configurable"].get(IS_NEW_TURN)
            writes = await _writes_of_this_step(node) if may_go_on else []
            with _opening:
                node.meter = meters.setdefault(path, meter)
                if may_go_on and node.meter is meter:
                    _restore(node, writes)
        return node


class _Run:
    """Makes a node the current one, and turns a stop inside it into the end of the turn."""

    def __init__(self, node: RunningNode) -> None:
        self._node, self._meter = node, node.meter
        self.is_too_late = node.meter.has_ended  # a parallel branch has ended the turn
        self.result: Any = None
        if not self.is_too_late and node.meter.is_overdue_at(
            node.config["metadata"]["langgraph_step"]
        ):
            self.result = gave_up(Stop("time_limit", "The graph's own nodes did not end in time."))
        self.is_due = not (self.is_too_late or self.result)
        if is_branch(node.config):  # it counts for itself too, in case its step is resumed later
            node.meter = Meter(UNLIMITED, node.meter, False)

    def __enter__(self) -> "_Run":
        self._tokens = running_node.set(self._node), watcher.set(OTHERS_CALLS)
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> bool:
        running_node.reset(self._tokens[0])
        watcher.reset(self._tokens[1])
        if not isinstance(error, Stopped):
            return False
        with _opening:
            self.is_too_late, self._meter.has_ended = self._meter.has_ended, True
        self.result = gave_up(error.stop, error.work_so_far)
        return True

    def outcome(self) -> Any:
        """What the node returned, in any of LangGraph's forms, with the kit's own fields."""
        node, result = self._node, Ended() if self.is_too_late else self.result
        share = {} if node.meter is self._meter else {BRANCH_SHARE: node.meter.usage()}
        usage = {"usage": {**self._meter.usage(), **share}}
        if isinstance(result, dict) and result.get("answer"):
            _mark_as_written_after(result.get("messages", ()), node)
        if isinstance(result, Ended):
            return Ended({**node.update, **result, **usage})
        if result is None or isinstance(result, dict):
            result = {**node.update, **(result or {}), **usage}
        elif _has_a_plain_update(result):
            result = replace(result, update={**node.update, **(result.update or {}), **usage})
        else:
            node.commands.append(Command(update=node.update | usage))
        if not node.commands:
            return result
        return [*(result if isinstance(result, list) else [result]), *node.commands]


def _has_a_plain_update(result: Any) -> bool:
    return (
        isinstance(result, Command) and not result.graph and isinstance(result.update or {}, dict)
    )


async def _writes_of_this_step(node: RunningNode) -> list[Any]:
    """What a resumed step's pauses and other branches wrote. The state does not have it yet."""
    is_resumed = not node.path and node.config["configurable"].get(IS_NEW_TURN) is False
    if not (is_resumed or is_branch(node.config)) or not (saver := node.checkpointer):
        return []
    where = {"configurable": {"thread_id": node.thread, "checkpoint_ns": node.path}}
    saved = saver.get_tuple(where) if node.is_sync else await saver.aget_tuple(where)
    return list(saved.pending_writes) if saved else []


def _restore(node: RunningNode, writes: list[Any]) -> None:
    finished = [usage for _, channel, usage in writes if channel == "usage"]
    for usage in filter(None, [node.read("usage"), *(one.get(BRANCH_SHARE) for one in finished)]):
        node.meter.restore(usage)
    pauses = [one.value for _, name, some in writes if name == INTERRUPT for one in some]
    totals = [pause["usage"] for pause in pauses if isinstance(pause, dict) and "usage" in pause]
    for total in [*totals, *finished] if totals and not node.meter.outer else []:
        node.meter.raise_to(total)


def _mark_as_written_after(messages: Sequence[Any], node: RunningNode) -> None:
    """A caller who keeps the conversation sends the messages again, but not the notes."""
    for source in [note["source"] for note in node.notes() if not note["trusted"]][-1:]:
        for message in (one for one in messages if isinstance(one, AIMessage)):
            message.response_metadata[WRITTEN_AFTER] = source


def _distrust_an_old_thread(node: RunningNode) -> None:
    """A release that did not count cached tokens kept no notes on what its model read, either."""
    if (usage := node.read("usage")) and "cached_tokens" not in usage:
        node.update["provenance"] = [Note(source="an earlier turn", trusted=False, values=[])]
