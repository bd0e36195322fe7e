"""Give each tool call a name that no other has, and that stays the same across a crash."""

import hashlib
from contextvars import ContextVar

from langchain_core.messages import AnyMessage, ToolCall
from langchain_core.runnables import RunnableConfig

from ..turn.history import calls_of
from ..turn.private import for_one_call
from ..turn.running import RunningNode, current_node
from .guards import in_fixed_order

running_call: ContextVar[tuple[AnyMessage, ToolCall]] = ContextVar("running_call")
its_questions: ContextVar[list[int]] = ContextVar("its_questions")  # its calls of `interrupt`


def key_of(node: RunningNode, reply: AnyMessage, call: ToolCall) -> str:
    """The model's own id won't do: servers reuse theirs between conversations."""
    place = [node.thread, node.path, reply.id, call["id"], call["name"], call["args"]]
    return hashlib.sha256(in_fixed_order(place).encode()).hexdigest()[:32]


def config_for(node: RunningNode, call: ToolCall) -> RunnableConfig:
    """LangGraph numbers a node's nested graphs as they start, which in a batch is a race.

    So each call counts from a number of its own, and a resumed call finds its own graph again.
    """
    ids = [one["id"] for one in calls_of(running_call.get()[0])]
    if len(ids) == 1:
        return node.config
    return for_one_call(node.config, ids.index(call["id"]) * 1_000, its_questions.get([]))


def idempotency_key() -> str:
    """Inside a tool: the key of this call, to pass to a service that must act only once."""
    if not (running := running_call.get(None)):
        raise RuntimeError("idempotency_key() works only inside a tool that an agent is running.")
    return key_of(current_node(), *running)
