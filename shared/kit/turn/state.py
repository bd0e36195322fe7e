"""What every pattern takes in, gives back and keeps in between."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, NotRequired, TypeVar

from langchain_core.messages import AnyMessage
from langgraph.channels import DeltaChannel
from langgraph.graph.message import _messages_delta_reducer
from langgraph.graph.state import CompiledStateGraph
from typing_extensions import TypedDict

T = TypeVar("T")
Status = Literal["answered", "stopped", "failed"]
Update = dict[str, Any]
Graph = CompiledStateGraph[Any, Any, Any, Any]

# A snapshot stores the whole list again, which makes storage grow with the square of its length.
NEVER = 10**6
BRANCH_SHARE = "branch"  # in a parallel branch's write to `usage`: what it spent itself


def _extend(items: list[T], batches: Sequence[list[T]]) -> list[T]:
    return items + [item for batch in batches for item in batch]


def _latest(_: Any, new: Any) -> Any:
    """Unlike a plain field, this lets parallel branches write in the same step."""
    return {name: total for name, total in new.items() if name != BRANCH_SHARE}


Messages = Annotated[
    list[AnyMessage], DeltaChannel(_messages_delta_reducer, snapshot_frequency=NEVER)
]
Growing = Annotated[list[T], DeltaChannel(_extend, snapshot_frequency=NEVER)]


class Usage(TypedDict):
    """The totals of one turn. `cost` is in dollars, and None where the price is unknown."""

    model_calls: int
    tool_calls: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    seconds: float


class Input(TypedDict):
    """What every pattern takes."""

    messages: Messages


class Result(Input):
    """What every pattern gives back: the conversation, and how its latest turn ended."""

    answer: str
    status: Status | None  # None while the turn runs
    reason: str | None  # why it ended early, as a fixed code
    detail: str | None  # the same in words
    usage: Annotated[Usage, _latest]
    thread_owner: NotRequired[str]  # only if the caller's context has an `owner`
