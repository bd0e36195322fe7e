"""Whose call it is. The application says so; the model never does."""

from dataclasses import dataclass

from langgraph.runtime import get_runtime

from ..kit import SetupError


@dataclass(frozen=True)
class User:
    """Whose memories a call may reach: LangGraph's runtime context."""

    id: str

    def __post_init__(self) -> None:
        is_text = isinstance(self.id, str) and self.id.strip() and self.id.isprintable()
        if not is_text or len(self.id) > 200:
            raise SetupError("A user's id must be 1 to 200 printable characters.")

    @property
    def owner(self) -> str:
        """What `Threads` keeps a thread private by."""
        return self.id

    @classmethod
    def for_owner(cls, owner: str) -> "User":
        return cls(owner)


def whose_call(default: str | None) -> str:
    caller = get_runtime(User).context or (None if default is None else User(default))
    if not isinstance(caller, User):
        raise SetupError("No user was given. Invoke the graph with context=User(id).")
    return caller.id
