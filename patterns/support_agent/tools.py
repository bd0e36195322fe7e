"""The team's lookup, knowledge base and refund, made into tools that reach one customer only."""

import functools
import inspect
import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from langchain_core.messages import AnyMessage
from langchain_core.retrievers import BaseRetriever
from langchain_core.tools import BaseTool, StructuredTool, ToolException

from ..kit import Approval, Ledger, SetupError, as_tool, past_decisions, search_tool, work_in
from .customer import Desk, signed_in

Record = Mapping[str, Any] | None
Lookup = Callable[[str], Record] | Callable[[str], Awaitable[Record]]

LOOKUP = "look_up_customer"
FACTS = ("billing_status", "balance", "tier")
FIELDS = ("name", *FACTS, "last_payment")


def support_tools(
    desk: Desk,
    lookup: Lookup | None,
    fields: Sequence[str],
    retriever: BaseRetriever | None,
    refund: BaseTool | Callable[..., Any] | None,
) -> list[BaseTool]:
    """The tools for what was given. The refund comes last."""
    tools = []
    if retriever is not None:
        tools.append(search_tool(retriever, "the help articles"))
    if lookup:
        tools.append(_for_one_customer(_lookup_tool(lookup, fields), desk))
    if refund:
        tools.append(_for_one_customer(as_tool(refund), desk))
    return tools


def account_in(work: Sequence[AnyMessage]) -> dict[str, str]:
    """The facts of the last lookup, exactly as the record has them."""
    results = [r for call, r in work_in(work) if call["name"] == LOOKUP and r.status == "success"]
    return dict(results[-1].artifact) if results else {}


def refund_approval(tool: BaseTool, desk: Desk, ledger: Ledger | None) -> Approval:
    def is_for_this_customer(arguments: dict[str, Any]) -> bool:
        """Nobody is asked about a refund to someone else: the tool itself refuses that."""
        try:
            return bool(_permitted(arguments["customer_id"], desk))
        except ToolException:
            return False

    return Approval({tool.name: is_for_this_customer}, ledger)


async def refunds_so_far(approval: Approval | None) -> list[str]:
    """From the ledger, which also knows of those in turns that were cut short."""
    words = {
        "ran": "was sent for payment",
        "unknown": "may have been paid",
        "not_run": "was not made",
    }
    records = await past_decisions(approval.ledger) if approval else []
    return [f"a refund ({_plainly(record.args)}) {words[record.outcome]}" for record in records]


def _plainly(arguments: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} {value}" for name, value in arguments.items())


def _lookup_tool(lookup: Callable[[str], Any], fields: Sequence[str]) -> BaseTool:
    def shown(customer_id: str, record: Record) -> tuple[str, dict[str, str]]:
        if record is None:
            raise ToolException(f"There is no customer {customer_id}. Ask them to check the id.")
        whole = dict(record)
        needed = {name: str(whole[name]) for name in fields if name in whole}
        facts = {name: needed[name] for name in FACTS if name in needed}
        return json.dumps(needed, ensure_ascii=False), facts

    def read(customer_id: str) -> tuple[str, dict[str, str]]:
        return shown(customer_id, lookup(customer_id))

    async def aread(customer_id: str) -> tuple[str, dict[str, str]]:
        return shown(customer_id, await lookup(customer_id))

    is_async = inspect.iscoroutinefunction(lookup)
    return StructuredTool.from_function(
        None if is_async else read,
        aread if is_async else None,
        name=LOOKUP,
        description="Read the customer's account: billing status, balance, tier and last payment.",
        response_format="content_and_artifact",
        metadata={"read_only": True},
    )


def _for_one_customer(tool: BaseTool, desk: Desk) -> BaseTool:
    """The same tool, but it takes only this ticket's `customer_id`, whatever the model writes."""
    if not isinstance(tool, StructuredTool) or "customer_id" not in tool.args:
        raise SetupError(f"{tool.name} must be a function or a @tool that takes `customer_id`.")

    def checked(function: Any) -> Any:
        @functools.wraps(function)
        def call(customer_id: str, **arguments: Any) -> Any:
            return function(customer_id=_permitted(customer_id, desk), **arguments)

        return function and call

    return tool.model_copy(
        update={"func": checked(tool.func), "coroutine": checked(tool.coroutine)}
    )


def _permitted(written: str, desk: Desk) -> str:
    if not (allowed := signed_in()):
        raise ToolException(
            "The customer is not identified. Ask them for their id; never guess it."
        )
    if written != allowed and not desk.normalised(written):
        raise ToolException(f"That is not a valid customer id. This customer's is {allowed}.")
    if written != allowed and desk.normalised(written) != desk.normalised(allowed):
        raise ToolException(f"Only this customer's own account, {allowed}, can be reached.")
    return allowed
