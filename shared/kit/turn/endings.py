"""The ways a turn can end."""

from dataclasses import dataclass
from typing import NamedTuple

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
    "model_error": Reason("failed", "The model could not be used.", False),
}

QUOTE_EXCEPTIONS = ("function_failed", "invalid_format", "filtered")


@dataclass(frozen=True)
class Stop:
    """Why the work can't go on: a key of `REASONS`, and what is particular to this case."""

    reason: str
    particulars: str = ""

    @property
    def detail(self) -> str:
        return f"{REASONS[self.reason].words} {self.particulars}".strip()

    @property
    def for_users(self) -> str:
        return for_users(self.reason, self.detail)


def for_users(reason: str, detail: str) -> str:
    """As much of `detail` as an answer may hold. An exception's text can name a host or a query."""
    may_quote_one = REASONS[reason].status == "failed" or reason in QUOTE_EXCEPTIONS
    return REASONS[reason].words if may_quote_one else detail


def stopping(stop: Stop) -> Update:
    """Record why the work stops, for a later node that writes the answer."""
    return {"reason": stop.reason, "detail": stop.detail}


def answered(answer: str) -> Update:
    """End the turn with an answer that is already the last message."""
    return {"answer": answer, "status": "answered"}


def finished(answer: str) -> Update:
    """End the turn with an answer, and add it to the conversation."""
    return {"messages": [AIMessage(answer)], **answered(answer)}


def gave_up(stop: Stop, work_so_far: str = "") -> Update:
    """End the turn early, with the work so far as its answer or, if there is none, the reason."""
    return stopping(stop) | ended_early(stop.reason, work_so_far.strip() or stop.for_users)


def ended_early(reason: str, answer: str) -> Update:
    """End the turn with the best answer that the work so far gives."""
    return {"messages": [AIMessage(answer)], "answer": answer, "status": REASONS[reason].status}
