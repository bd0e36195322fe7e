"""What a person can say about a call that waits."""

from dataclasses import dataclass
from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from ..calls.arguments import read_arguments
from ..turn.errors import SetupError
from ..turn.text import encodable


class Pending(TypedDict):
    """A call that waits, exactly as it would run."""

    id: str
    name: str
    args: dict[str, Any]
    why: NotRequired[str]  # if it waits because untrusted text may be behind it


@dataclass(frozen=True)
class Decision:
    """`approve`, `reject` with a `reason` for the model, or `edit`: approve with other `args`."""

    action: Literal["approve", "reject", "edit"]
    reason: str = ""
    args: dict[str, Any] | None = None
    by: str = ""  # who decided, for the record

    def __post_init__(self) -> None:
        if self.action not in ("approve", "reject", "edit"):
            raise SetupError(f"A decision must be approve, reject or edit, not {self.action!r}.")
        if not isinstance(self.reason, str) or not isinstance(self.by, str):
            raise SetupError("A decision's `reason` and `by` must be strings.")
        if (self.action == "edit") != (self.args is not None):
            raise SetupError(
                "An edit needs all the call's arguments in `args`. Other decisions take none."
            )
        if self.args is not None and (
            not isinstance(self.args, dict) or read_arguments(self.args) is None
        ):
            raise SetupError("Edited arguments must be one JSON object.")
        object.__setattr__(self, "reason", encodable(self.reason))

    @classmethod
    def read(cls, value: Any) -> "Decision | None":
        """A decision from a resume value. Anything unclear is none."""
        if isinstance(value, cls):
            return value
        try:
            return cls(**value)
        except (TypeError, SetupError):
            return None


@dataclass(frozen=True)
class Record:
    """One decision, and what came of it."""

    call: Pending  # what was shown
    decision: Decision
    at: str  # UTC, in ISO 8601
    outcome: Literal["not_run", "unknown", "ran"]
    result: str | None

    @property
    def args(self) -> dict[str, Any]:
        """The arguments that were approved."""
        return self.call["args"] if self.decision.args is None else self.decision.args
