"""Hand a ticket to a person. No model writes any of this, so it is true and always the same."""

from collections.abc import Callable
from typing import Any

from typing_extensions import TypedDict

from ..kit import (
    Stop,
    Update,
    describe,
    finished,
    gave_up,
    run_function,
    task_position,
    work_in,
)
from .customer import State
from .tools import LOOKUP

HAND_OVER_SECONDS = 30  # its own, since the budget's time may be what ran out
TEXT = """\
Your request: {request}
What was checked: {checked}
Why it is unresolved: {why}
What happens next: {next}"""
FRAUD = "Possible fraud is always handled by a person."
COULD_NOT = "I could not settle it on my own."
NOT_REACHED = "I could not pass this on, so please contact our support team directly."


class Briefing(TypedDict):
    id: str  # the same if a crash makes `on_escalate` run again
    customer_id: str | None
    category: str | None
    request: str
    account: dict[str, str]
    checked: list[dict[str, str]]
    refunds: list[str]
    why: str


async def hand_over(
    state: State, refunds: list[str], follow_up: str, on_escalate: Callable[[Briefing], Any] | None
) -> Update:
    turn = state["messages"][task_position(state["messages"]) :]
    work = work_in(turn)
    briefing = Briefing(
        id=str(turn[0].id) if turn else "",
        customer_id=state["customer_id"],
        category=state["category"],
        request=str(turn[0].text) if turn else "",
        account=state["account"],
        checked=[{"call": describe(call), "result": result.text[:500]} for call, result in work],
        refunds=refunds,
        why=state["detail"] or FRAUD,
    )
    outcome = on_escalate and await run_function(on_escalate, briefing, seconds=HAND_OVER_SECONDS)
    names = {LOOKUP: "your account", "search": "our help articles"}
    checked = [names.get(call["name"]) for call, result in work if result.status == "success"]
    text = TEXT.format(
        request=" ".join(briefing["request"].split())[:300],
        checked="; ".join(dict.fromkeys(filter(None, [*checked, *refunds]))) or "nothing yet",
        why=COULD_NOT if state["reason"] else FRAUD,
        next=NOT_REACHED if isinstance(outcome, Stop) else f"A person will follow up {follow_up}.",
    )
    update = {
        "briefing": briefing,
        "briefings": [briefing],
        "escalated": not isinstance(outcome, Stop),
    }
    stop = outcome if isinstance(outcome, Stop) else Stop.of(state)
    return {**update, **(gave_up(stop, text) if stop else finished(text))}
