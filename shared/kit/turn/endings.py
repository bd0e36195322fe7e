"""The ways a turn can end."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from langchain_core.messages import AIMessage

from .state import Status, Update


class Reason(NamedTuple):
    status: Status
    words: str
    ask_again: bool = True  # whether one more model call could still help


REASONS = {
    "model_call_limit": Reason("stopped", "The limit on model calls was reached."),
    "tool_call_limit": Reason("stopped", "The limit on tool calls was reached."),
    "token_limit": Reason("stopped", "The limit on tokens was reached."),
    "cost_limit": Reason("stopped", "The limit on cost was reached."),
    "daily_limit": Reason("stopped", "The spending limit for today was reached.", False),
    "time_limit": Reason("stopped", "The time limit was reached."),
    "repeated_call": Reason("stopped", "The model kept repeating the same call."),
    "oscillation": Reason("stopped", "The model kept going round the same calls."),
    "failing_tool": Reason("stopped", "A tool call kept failing."),
    "empty_reply": Reason("stopped", "The model kept sending empty replies."),
    "cut_off": Reason("stopped", "The model's reply kept being cut off."),
    "check_failed": Reason("stopped", "The answer did not pass its check.", False),
    "no_progress": Reason("stopped", "Further rounds brought no improvement.", False),
    "blocked": Reason("stopped", "A guardrail blocked it.", False),
    "step_failed": Reason("stopped", "A step of the plan could not be done.", False),
    "function_failed": Reason("stopped", "A function of the application failed.", False),
    "invalid_format": Reason("stopped", "The reply did not fit the format asked for.", False),
    "outcome_unknown": Reason("stopped", "The outcome of an approved call is unknown.", False),
    "filtered": Reason("stopped", "The provider filtered or refused the reply.", False),
    "context_overflow": Reason("failed", "The request does not fit the model's window.", False),
    "key_refused": Reason("failed", "The provider refused the key.", False),
    "no_quota": Reason("failed", "The provider's quota or credit is used up.", False),
    "rate_limited": Reason("failed", "The provider's rate limit did not lift in time.", False),
    "model_not_found": Reason("failed", "The server has no such model or address.", False),
    "server_error": Reason("failed", "The model's server kept failing.", False),
    "unreadable_attachment": Reason("failed", "The model can't read an attachment.", False),
    "model_error": Reason("failed", "The model could not be used.", False),
}

OWN_REASON = Reason("stopped", "", False)
QUOTE_EXCEPTIONS = ("function_failed", "invalid_format", "filtered")

T = TypeVar("T")


@dataclass(frozen=True)
class Stop:
    """Why the work can't go on: a fixed code, the kit's or your own, and the particulars."""

    reason: str
    particulars: str = ""

    @classmethod
    def of(cls, ending: Mapping[str, Any]) -> "Stop | None":
        """The stop that a state or a result records, if any."""
        if not (reason := ending.get("reason")):
            return None
        words = cls(reason).kind.words
        return cls(reason, (ending.get("detail") or "").removeprefix(words).strip())

    @property
    def kind(self) -> Reason:
        return REASONS.get(self.reason, OWN_REASON)

    @property
    def detail(self) -> str:
        return f"{self.kind.words} {self.particulars}".strip() or self.reason

    @property
    def for_users(self) -> str:
        """As much of `detail` as an answer may hold. An exception can name a host or a query."""
        may_quote_one = self.kind.status == "failed" or self.reason in QUOTE_EXCEPTIONS
        return self.kind.words if may_quote_one else self.detail

    def as_update(self) -> Update:
        """Record it in the state, for a later node that writes the answer."""
        return {"reason": self.reason, "detail": self.detail}


class Stopped(BaseException):
    """Ends the turn. As with a cancellation, an `except Exception` on its way does not catch it."""

    def __init__(self, stop: Stop, work_so_far: str | AIMessage = "") -> None:
        super().__init__(stop.detail)
        self.stop, self.work_so_far = stop, work_so_far


class Ended(dict[str, Any]):
    """An update that stops the turn: a `MeteredGraph` takes none of its node's edges."""

    def __or__(self, other: Any) -> "Ended":  # type: ignore[override]
        return Ended({**self, **other})

    def __ror__(self, other: Any) -> "Ended":  # type: ignore[override]
        return Ended({**other, **self})


def or_stop(outcome: T | Stop, work_so_far: str = "") -> T:
    """Inside a node: `outcome` itself, unless it is a `Stop` or a `Reply` that has one.

    A stop ends the turn here, with `work_so_far` as its answer, and no edge is taken.
    """
    if isinstance(outcome, Stop):
        raise Stopped(outcome, work_so_far)
    if isinstance(stop := getattr(outcome, "stop", None), Stop):
        raise Stopped(stop, work_so_far or getattr(outcome, "message", ""))
    return outcome


def finished(answer: str | AIMessage) -> Update:
    """The update that ends the turn with an answer. Pass a streamed reply's own message."""
    if isinstance(answer, str):
        return {"messages": [AIMessage(answer)], "answer": answer, "status": "answered"}
    return {"messages": [answer], "answer": answer.text.strip(), "status": "answered"}


def gave_up(stop: Stop, work_so_far: str | AIMessage = "") -> Update:
    """The update that stops the turn here. Its answer is the work so far, or else the reason.

    Add fields of your own to it with `|`.
    """
    if isinstance(work_so_far, str) or not work_so_far.text:
        work_so_far = str(getattr(work_so_far, "text", work_so_far)).strip() or stop.for_users
    return Ended(finished(work_so_far), **stop.as_update(), status=stop.kind.status)
