"""What the model is told, and the fixed questions that the customer is asked."""

from collections.abc import Mapping, Sequence

from langchain_core.messages import AnyMessage, SystemMessage

from ..kit import Caller, Format, Reply, ask_for, calls_of, task_of
from .customer import State

CATEGORIES = {
    "technical": "something does not work, or how to set it up",
    "billing": "payments, invoices, balance, refunds, the plan",
    "fraud": "a stolen card, a hacked account, use by a stranger",
    "general": "anything else",
}
PROMPT = """\
You are a customer support agent. Read the customer's account or search the help articles before \
you answer, and say only what they show. Never guess a customer id. Never promise a refund that \
the refund tool has not confirmed."""
CLASSIFY = """\
A customer wrote: "{ticket}"

Say in a few words what it is about, and then pick its category:
{categories}"""
ASK_FOR_ID = "To look into this I need your customer id. Which one is yours?"
ASK_TO_SIGN_IN = "To look into this I need to know whose account it is. Please sign in."


async def classify_ticket(
    caller: Caller, categories: Mapping[str, str], messages: Sequence[AnyMessage]
) -> Reply:
    question = CLASSIFY.format(
        categories="\n".join(f"- {name}: {meaning}" for name, meaning in categories.items()),
        ticket=task_of(messages),
    )
    fields = {"about": {"type": "string"}, "category": {"enum": list(categories)}}
    label = Format({"type": "object", "properties": fields, "required": ["category"]})
    return await ask_for(caller, label, question)


def what_is_known(state: State, refunds: list[str]) -> list[AnyMessage]:
    """The conversation without its tool calls, and the exact facts in their place."""
    said = [one for one in state["messages"] if one.type != "tool" and not calls_of(one)]
    if state["customer_id"] and said and said[-1].type == "human":
        # Beside the request too, or a small model makes up an id.
        content, aside = said[-1].content, f" (Customer id: {state['customer_id']})"
        content = content + aside if isinstance(content, str) else [*content, aside]
        said[-1] = said[-1].model_copy(update={"content": content})
    note = f"The customer's id is {state['customer_id'] or 'not known'}."
    if state["account"]:
        facts = ", ".join(f"{name} = {value}" for name, value in state["account"].items())
        note += f" When last read, their account had: {facts}."
    if refunds:
        note += f" Refunds so far: {'; '.join(refunds)}."
    return [SystemMessage(note), *said]
