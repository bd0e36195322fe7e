"""The demo: Python, and the orders of a fictional shop."""

from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool

from ..kit import Graph, Tools, as_tool, main, read_only, search_tool
from .graph import Limits, build_graph

ORDERS = [
    ("Norway", "kettle", 48),
    ("Spain", "lamp", 125),
    ("Norway", "rug", 310),
    ("Japan", "kettle", 96),
    ("Spain", "chair", 240),
    ("Norway", "lamp", 75),
    ("Japan", "rug", 155),
]


@read_only
def list_orders() -> list[dict[str, Any]]:
    """The orders of a fictional shop. Each has a 'country', a 'product' and a 'total'."""
    return [dict(zip(("country", "product", "total"), order, strict=True)) for order in ORDERS]


def demo_tools(docs: Any = None, **_: Any) -> list[BaseTool]:
    """`docs` is a retriever to search in place of the orders."""
    return [as_tool(list_orders) if docs is None else search_tool(docs)]


def build(
    model: BaseChatModel,
    *,
    tools: Tools | None = None,
    seconds: float = Limits.seconds,
    megabytes: int = Limits.megabytes,
    output: int = Limits.output,
    **options: Any,
) -> Graph:
    limits = Limits(seconds=seconds, megabytes=megabytes, output=output)
    tools = demo_tools() if tools is None else tools
    return build_graph(model, tools=tools, limits=limits, **options)


if __name__ == "__main__":
    main(build)
