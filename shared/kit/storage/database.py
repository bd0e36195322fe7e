"""What threads and the ledger need of a database: statements, and locks that end with a process."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, Protocol

BUSY_SECONDS = 30


class StoreUnavailable(ConnectionError):
    """The database went away. What it had committed is safe."""


class Lock(Protocol):
    def release(self) -> None: ...


class Database(ABC):
    """One connection, which threads can share. Statements mark their values with `?`."""

    location: str  # fit to show: it has no password

    @abstractmethod
    def create(self, tables: Mapping[str, str]) -> None:
        """Make those that are missing, from their names and columns."""

    @abstractmethod
    def rows(self, query: str, *values: Any) -> list[dict[str, Any]]: ...

    @abstractmethod
    def change(self, statement: str, *values: Any, under: str | None = None) -> bool:
        """Run one statement and commit it. True if it changed a row.

        It is refused if this process took the lock named `under`, and has lost it.
        """

    @abstractmethod
    def try_lock(self, name: str, seconds: float = 0) -> Lock | None:
        """The lock of this name, or None if a live holder has it."""

    @abstractmethod
    def close(self) -> None: ...


def lock_of(thread: str) -> str:
    return f"thread {thread}"


def map_text(value: Any, change: Callable[[str], str]) -> Any:
    """`value`, with each text in its dicts, lists and tuples changed."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {map_text(key, change): map_text(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return getattr(value, "_make", type(value))(map_text(item, change) for item in value)
    return value
