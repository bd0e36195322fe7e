"""Whose ticket it is. The application says so, or the customer types it; the model never does."""

import re
from dataclasses import dataclass
from typing import Any

from langgraph.runtime import get_runtime

from ..kit import Growing, Result, SetupError, Update, task_of


@dataclass(frozen=True)
class Customer:
    """The signed-in customer: LangGraph's runtime context for one call."""

    id: str

    def __post_init__(self) -> None:
        if not isinstance(self.id, str) or not self.id.strip():
            raise SetupError("The signed-in customer's id must be text, and not empty.")

    @property
    def owner(self) -> str:
        """What `Threads` keeps a thread private by."""
        return self.id

    @classmethod
    def for_owner(cls, owner: str) -> "Customer":
        """What `Threads` goes on with, when staff resume this customer's thread."""
        return cls(owner)


class State(Result):
    owner: str | None  # who was signed in when the thread began
    customer_id: str | None  # whose record the tools may reach
    account: dict[str, str]  # exact facts from that record, kept across turns
    category: str | None
    escalated: bool
    briefing: dict[str, Any] | None  # this turn's
    briefings: Growing[dict[str, Any]]  # the whole thread's


@dataclass(frozen=True)
class Desk:
    """What a customer id looks like, and whether typing one is proof enough.

    `trust_typed_ids` suits a demo, or staff. With it, anyone can read any record by naming it.
    """

    id_pattern: str = r"C[ -]?\d{4}"
    trust_typed_ids: bool = False

    def normalised(self, text: str) -> str | None:
        """`c-1002` is `C1002`. None if it is no id at all."""
        text = text.strip(" \t\"'#.")
        is_valid = re.fullmatch(self.id_pattern, text, re.IGNORECASE | re.ASCII)
        return re.sub(r"[ -]", "", text).upper() if is_valid else None

    def identify(self, state: State) -> Update:
        known = state.get("customer_id")
        customer_id = signed_in() or self._typed(task_of(state["messages"]), known)
        account = state.get("account", {}) if customer_id == known else {}
        return {"owner": signed_in(), "customer_id": customer_id, "account": account}

    def _typed(self, message: str, known: str | None) -> str | None:
        if not self.trust_typed_ids:
            return None
        found = re.finditer(rf"(?<!\w)(?:{self.id_pattern})(?!\w)", message, re.IGNORECASE)
        typed = {self.normalised(match[0]) for match in found}
        if not typed or known in typed:
            return known
        return typed.pop() if len(typed) == 1 else None  # of two, neither is guessed at


def signed_in() -> str | None:
    customer = get_runtime(Customer).context
    return customer.id if customer else None


def customer_of(state: State) -> Customer | None:
    """The caller's own context, which may hold more for the tools, or else the typed id."""
    typed = Customer(state["customer_id"]) if state["customer_id"] else None
    return get_runtime(Customer).context or typed
