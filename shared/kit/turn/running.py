"""The node that is running now. The kit reads it, so that nodes need not pass it around."""

import inspect
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.runtime import Runtime
from langgraph.types import Command

from .budget import Meter
from .endings import Stop
from .private import checkpointer_in, graph_path, read_field, write_field
from .state import Note, Update, Usage
from .waiting import on_shared_loop, on_thread

# What `Threads` may put into a run's config: a request's own limits, its owner's money for the
# day, that it is a side turn, and the messages of earlier side turns. LangGraph stores no key that
# starts with two underscores.
LIMITS, PURSE, ONLY_READS, SIDE_TURNS = "__limits", "__purse", "__only_reads", "__side_turns"


@dataclass
class RunningNode:
    state: Mapping[str, Any]
    config: RunnableConfig
    runtime: Runtime[Any]
    meter: Meter
    is_sync: bool
    outer: "RunningNode | None" = None  # the node of another graph that this graph runs inside
    attempts: tuple[int, ...] = ()  # which try this is, of each pattern around it that tries again
    is_private: bool = False  # whether the texts of this work must stay out of the store
    update: Update = field(default_factory=dict)  # what the kit adds to the node's own update
    prompts: list[str] = field(default_factory=list)  # the system prompts of its calls: trusted
    commands: list[Command[Any]] = field(default_factory=list)  # those that its tools returned
    tool_calls: int = 0  # how many this node has started

    @property
    def name(self) -> str:
        return str(self.config["metadata"]["langgraph_node"])

    @property
    def path(self) -> str:
        """Which graph this is among nested ones. It is empty for the outermost."""
        return graph_path(self.config)

    @property
    def thread(self) -> str:
        return str(self.config["configurable"].get("thread_id", ""))

    @property
    def checkpointer(self) -> Any:
        return checkpointer_in(self.config)

    @property
    def ledger(self) -> Any:
        """The ledger of the `Threads` store that this run is on, if it is on one."""
        return getattr(self.checkpointer, "ledger", None)

    @property
    def purse(self) -> Any:
        return self.config["configurable"].get(PURSE)

    @property
    def may_only_read(self) -> bool:
        return ONLY_READS in self.config["configurable"]

    def outermost(self) -> "RunningNode":
        return self.outer.outermost() if self.outer else self

    def reserve_tool_call(self) -> Stop | None:
        stop = self.meter.reserve(tool_calls=1)
        self.tool_calls += not stop
        return stop

    def usage_at_a_pause(self) -> Usage:
        """The turn's usage, less the calls that paused nodes count again when they are resumed."""
        usage = self.outer.usage_at_a_pause() if self.outer else self.meter.outermost().usage()
        usage["tool_calls"] -= self.tool_calls
        return usage

    def notes(self) -> list[Note]:
        """On the text that this graph has read, and that is not in its messages."""
        return [*(self.read("provenance") or ()), *self.update.get("provenance", ())]

    def read(self, name: str) -> Any:
        """A field of the graph's state. A node that `Send` started does not get them itself."""
        return read_field(self.config, name)

    def add_unseen(self, *messages: Any) -> None:
        """Add messages to the conversation, and not to `stream_mode="messages"`."""
        write_field(self.config, "messages", list(messages))

    def tell(self, event: str, **fields: Any) -> None:
        """Report progress to those who stream with `stream_mode="custom"`."""
        self.runtime.stream_writer({"event": event, "node": self.name, **fields})

    def start(self, function: Callable[..., Any], *args: Any) -> Awaitable[Any]:
        """Start the user's function, sync or async, where it can't block this node."""
        if not inspect.iscoroutinefunction(function):
            return on_thread(function, *args)
        return on_shared_loop(function(*args)) if self.is_sync else function(*args)


running_node: ContextVar[RunningNode | None] = ContextVar("running_node", default=None)


def current_node() -> RunningNode:
    if node := running_node.get():
        return node
    raise RuntimeError("Call this inside a node of a `MeteredGraph`.")


def tell(text: str) -> None:
    """Inside a node: add a note to the live trace."""
    current_node().tell("notice", text=text)


@contextmanager
def setting(variable: ContextVar[Any], value: Any) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)
