"""What every pattern takes in, gives back and keeps in between."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, NotRequired, TypeVar

from langchain_core.messages import AnyMessage
from langchain_core.runnables import Runnable
from langgraph.channels import DeltaChannel, UntrackedValue
from langgraph.graph.state import CompiledStateGraph
from typing_extensions import TypedDict

from .private import add_message_batches

T = TypeVar("T")
Status = Literal["answered", "stopped", "failed"]
Update = dict[str, Any]
Model = Runnable[
    Any, Any
]  # a LangChain chat model, alone or inside `bind`, `with_retry` and the like
Graph = CompiledStateGraph[Any, Any, Any, Any]

# A snapshot stores the whole list again, which makes storage grow with the square of its length.
NEVER = 10**6
BRANCH_SHARE = "branch"  # in a parallel branch's write to `usage`: what it spent itself


def _extend(items: list[T], batches: Sequence[list[T]]) -> list[T]:
    return items + [item for batch in batches for item in batch]


def _latest(_: Any, new: Any) -> Any:
    """Unlike a plain field, this lets parallel branches write in the same step."""
    return {name: total for name, total in new.items() if name != BRANCH_SHARE}


def _newest(_: Any, new: Any) -> Any:
    return new


def _merged(old: dict[str, Any], new: dict[str, Any] | None) -> dict[str, Any]:
    return {} if new is None else old | new


Messages = Annotated[list[AnyMessage], DeltaChannel(add_message_batches, snapshot_frequency=NEVER)]
Growing = Annotated[list[T], DeltaChannel(_extend, snapshot_frequency=NEVER)]


def _added(old: list[T], new: list[T] | None) -> list[T]:
    return [] if new is None else old + new


class Usage(TypedDict):
    """The totals of one turn. `cost` is in dollars, and None where the price is unknown."""

    model_calls: int
    tool_calls: int
    input_tokens: int
    cached_tokens: int  # those of `input_tokens` that the provider read from its prompt cache
    output_tokens: int
    cost: float | None
    seconds: float


class Summary(TypedDict):
    text: str
    covers: int  # how many messages


WRITTEN_AFTER = "written_after"  # on an answer: the untrusted source that its writer had read


class Note(TypedDict):
    """On one result or other text that a model has read."""

    source: str
    trusted: bool
    values: list[str]  # digests of the destinations in it and, if it is trusted, of its fields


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
    # With `response_format`. It is never stored, so a later turn can't return an earlier one's.
    structured_response: NotRequired[Annotated[Any, UntrackedValue]]
    inner_results: NotRequired[Annotated[dict[str, Any], _merged]]  # of nested graphs, by name
    summary: NotRequired[Annotated[Summary | None, _newest]]  # kept by Context("summarize")
    refused: NotRequired[Annotated[list[str], _added]]  # calls that would have needed a person
    provenance: NotRequired[Growing[Note]]  # of text that was read and is not in `messages`
    thread_owner: NotRequired[str]  # only if the caller's context has an `owner`
