"""A refund desk for a fictional shop. A refund is only a line in a local file."""

import json
from pathlib import Path
from typing import Annotated

from langchain_core.tools import BaseTool, ToolException, tool
from pydantic import Field

from ..kit import idempotency_key

# Fictional sample data.
ORDERS = {"A1": ("a desk lamp", 40), "A2": ("an office chair", 250), "A3": ("a bookcase", 900)}


def shop_tools(file: Path) -> list[BaseTool]:
    @tool
    def look_up_order(order: str) -> str:
        """Say what an order was, and what it cost."""
        item, price = _find(order)
        return f"Order {order} was {item}, and cost {price} dollars."

    @tool
    def refund(order: str, amount: Annotated[float, Field(gt=0)]) -> str:
        """Pay money back on an order."""
        if amount > (price := _find(order)[1]):
            raise ToolException(f"Order {order} cost only {price} dollars.")
        file.touch(mode=0o600)
        with file.open("a", encoding="utf-8") as refunds:
            print(
                json.dumps({"order": order, "amount": amount, "key": idempotency_key()}),
                file=refunds,
            )
        return f"Refunded {amount:g} dollars on order {order}. It is noted in {file.name}."

    look_up_order.metadata = {"read_only": True}
    return [look_up_order, refund]


def _find(order: str) -> tuple[str, int]:
    if found := ORDERS.get(order.strip().upper()):
        return found
    raise ToolException(f"There is no order {order}. The orders are {', '.join(ORDERS)}.")
