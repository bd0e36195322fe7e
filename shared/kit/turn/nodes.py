"""Run a graph's node within a budget, under `invoke` and `ainvoke` alike."""

import inspect
import threading
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from types import SimpleNamespace
from typing import Any
from weakref import WeakKeyDictionary

from langchain_core.runnables import Runnable, RunnableConfig
from langgraph._internal._runnable import coerce_to_runnable
from langgraph.runtime import Runtime, get_runtime
from langgraph.types import Command

from .budget import Budget, Meter
from .history import mend
from .owners import admit, caller_of
from .state import BRANCH_SHARE, Input, Update
from .waiting import on_shared_loop, on_thread, run_to_end

OWNER = "thread_owner"
IS_NEW_TURN = "__is_new_turn"  # in the config, where the outermost graph knows

# LangGraph makes a stream writer for each run, so a run's meters go when its writer does.
_meters: WeakKeyDictionary[object, dict[str, Meter]] = WeakKeyDictionary()
UNLIMITED = Budget(model_calls=None, tool_calls=None, seconds=None)
_opening = threading.Lock()


@dataclass
class Step:
    """The node that is running now. The kit reads it, so that nodes need not pass it around."""

    state: Mapping[str, Any]
    config: RunnableConfig
    runtime: Runtime[Any]
    meter: Meter
    is_sync: bool
    outer: "Step | None" = None  # the node of another graph that this graph runs inside
    attempts: tuple[int, ...] = ()  # which try this is, of each pattern around it that tries again
    is_private: bool = False  # whether the texts of this work must stay out of the store
    update: Update = field(default_factory=dict)  # what the kit adds to the node's own update

    def outermost(self) -> "Step":
        return self.outer.outermost() if self.outer else self

    def read(self, name: str) -> Any:
        """A field of the graph's state. A node that `Send` started does not get them itself."""
        try:
            return self.config["configurable"]["__pregel_read"]([name]).get(name)
        except KeyError:  # the state has no such field
            return None

    @property
    def path(self) -> str:
        """Which graph this is among nested ones. It is empty for the outermost."""
        return _graph_path(self.config)

    @property
    def thread(self) -> str:
        return str(self.config["configurable"].get("thread_id", ""))

    @property
    def checkpointer(self) -> Any:
        return self.config["configurable"].get("__pregel_checkpointer")

    @property
    def ledger(self) -> Any:
        """The ledger of the `Threads` store that this run is on, if it is on one."""
        return getattr(self.checkpointer, "ledger", None)

    def tell(self, event: str, **fields: Any) -> None:
        """Report progress to those who stream with `stream_mode="custom"`."""
        node = self.config["metadata"]["langgraph_node"]
        self.runtime.stream_writer({"event": event, "node": node, **fields})

    def start(self, function: Callable[..., Any], *args: Any) -> Awaitable[Any]:
        """Start the user's function, sync or async, where it can't block this node."""
        if not inspect.iscoroutinefunction(function):
            return on_thread(function, *args)
        return on_shared_loop(function(*args)) if self.is_sync else function(*args)


_step: ContextVar[Step] = ContextVar("step")


def current_step() -> Step:
    if step := _step.get(None):
        return step
    raise RuntimeError("Call this inside a node that `metered(budget)` has wrapped.")


def tell(text: str) -> None:
    """Inside a node: add a note to the live trace."""
    current_step().tell("notice", text=text)


def metered(budget: Budget, *, wrap_up: bool = False) -> Callable[[Any], "Node"]:
    """Make a wrapper for the nodes of a plain `StateGraph`. A `MeteredGraph` needs none."""
    return lambda node: Node(coerce_to_runnable(node, name=None, trace=False), budget, wrap_up)


def new_turn(state: Input, **own_fields: Any) -> Update:
    """Forget the last turn's result, close calls that it left open, and set `own_fields`."""
    update = {"answer": "", **dict.fromkeys(["status", "reason", "detail", "structured_response"])}
    if step := _step.get(None):
        step.meter.forget_restored()  # the usage in the state was the last turn's
        if caller := caller_of(step.runtime.context, step.config):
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
        self._is_async_only = getattr(work, "func", True) is None

    def invoke(self, input: Any, config: Any = None, **_: Any) -> Any:
        if self._is_async_only:
            return run_to_end(self._arun(input, config, is_sync=True))
        with _running(run_to_end(self._new_step(input, config, is_sync=True))) as outcome:
            outcome.result = self.work.invoke(input, config)
        return outcome.result

    async def ainvoke(self, input: Any, config: Any = None, **_: Any) -> Any:
        return await self._arun(input, config, is_sync=False)

    async def _arun(self, state: Any, config: RunnableConfig, is_sync: bool) -> Any:
        with _running(await self._new_step(state, config, is_sync)) as outcome:
            outcome.result = await self.work.ainvoke(state, config)
        return outcome.result

    async def _new_step(self, state: Any, config: RunnableConfig, is_sync: bool) -> Step:
        runtime: Runtime[Any] = get_runtime()
        meters, path = _meters.setdefault(runtime.stream_writer, {}), _graph_path(config)
        outer = _step.get(None)
        meter = meters.get(path) or Meter(self.budget, outer.meter if outer else None, self.wrap_up)
        step = Step(state, config, runtime, meter, is_sync, outer)
        if outer:
            step.attempts, step.is_private = outer.attempts, outer.is_private
        if path not in meters:  # the first node of this graph in this run
            caller = caller_of(runtime.context, config)
            if caller and (owner := step.read(self.owner_field)):
                admit(owner, caller)  # a graph that is nested in another learns of a call only here
            may_go_on = bool(path) or not config["configurable"].get(IS_NEW_TURN)
            writes = await _writes_of_this_step(config, is_sync) if may_go_on else []
            with _opening:
                step.meter = meters.setdefault(path, meter)
                if may_go_on and step.meter is meter:
                    _restore(step, writes)
        return step


@contextmanager
def _running(step: Step) -> Iterator[SimpleNamespace]:
    """Make `step` the current one, and add the kit's fields to the `result` that it gives."""
    meter, outcome = step.meter, SimpleNamespace(result=None)
    if _is_branch(step.config):  # it counts for itself too, in case its step is resumed later
        step.meter = Meter(UNLIMITED, meter, False)
    token = _step.set(step)
    try:
        yield outcome
    finally:
        _step.reset(token)
    share = {} if step.meter is meter else {BRANCH_SHARE: step.meter.usage()}
    usage = {"usage": {**meter.usage(), **share}}
    outcome.result = _with_update(outcome.result, step.update, usage)


def _with_update(result: Any, before: Update, after: Update) -> Any:
    """What a node returned, in any of LangGraph's forms, with the kit's own fields."""
    if result is None or isinstance(result, dict):
        return {**before, **(result or {}), **after}
    if isinstance(result, Command) and not result.graph and isinstance(result.update or {}, dict):
        return replace(result, update=_with_update(result.update, before, after))
    return [*(result if isinstance(result, list) else [result]), Command(update=before | after)]


async def _writes_of_this_step(config: RunnableConfig, is_sync: bool) -> list[Any]:
    """What a resumed step's other branches wrote. The state gets it only when all have ended."""
    configurable = config["configurable"]
    if not _is_branch(config) or not (saver := configurable.get("__pregel_checkpointer")):
        return []
    place = {"thread_id": configurable["thread_id"], "checkpoint_ns": _graph_path(config)}
    where = {"configurable": place}
    saved = saver.get_tuple(where) if is_sync else await saver.aget_tuple(where)
    return list(saved.pending_writes) if saved else []


def _restore(step: Step, writes: list[Any]) -> None:
    finished = [usage for _, channel, usage in writes if channel == "usage"]
    meter, earlier = step.meter, step.read("usage")
    for usage in filter(None, [earlier, *(usage.get(BRANCH_SHARE) for usage in finished)]):
        meter.restore(usage)
    pauses = [one.value for _, name, some in writes if name == "__interrupt__" for one in some]
    totals = [pause["usage"] for pause in pauses if isinstance(pause, dict) and "usage" in pause]
    for total in [*totals, *finished] if totals and not meter.outer else []:
        meter.raise_to(total)


def _is_branch(config: RunnableConfig) -> bool:
    return "__pregel_push" in config["metadata"]["langgraph_triggers"]


def _graph_path(config: RunnableConfig) -> str:
    return str(config["configurable"]["checkpoint_ns"]).rpartition("|")[0]
