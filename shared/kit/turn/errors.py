"""The errors that the kit raises on purpose."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, Self


class SetupError(ValueError):
    """A wrong argument, name or file, found before anything runs. The message names the cause."""


class NotYourThread(SetupError):
    """The thread was started for another owner."""


class ApprovalWaiting(SetupError):
    """A new message came while a call waits for a person. The thread is left as it was."""

    @classmethod
    def on(cls, thread: str, calls: Sequence[Mapping[str, Any]]) -> Self:
        named = "; ".join(f"{call['name']} {json.dumps(call['args'])}" for call in calls)
        return cls(
            f"The message was not sent, because thread {thread} is waiting for approval of: "
            f"{named}. Approve or reject that first."
        )
