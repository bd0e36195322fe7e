"""The demo: refunds above 100 dollars wait for a person."""

from pathlib import Path
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool

from ..kit import Approval, Graph, Tools, as_tool, main, search_tool
from .graph import build_graph
from .tools import shop_tools

REFUNDS = Path("refunds.jsonl")


def demo_tools(docs: Any = None, file: Path = REFUNDS) -> list[BaseTool]:
    return [*shop_tools(file), *([search_tool(docs)] if docs is not None else [])]


def is_large(arguments: dict[str, Any]) -> bool:
    return bool(arguments["amount"] > 100)


def build(
    model: BaseChatModel,
    *,
    tools: Tools | None = None,
    approval: Approval | None = None,
    file: Path = REFUNDS,
    **options: Any,
) -> Graph:
    if tools is None:
        tools = demo_tools(file=file)
        approval = Approval({"refund": is_large, **(approval.rules if approval else {})})
    elif approval and not any(approval.rules.values()):  # none is named, so all the others wait
        approval = Approval({as_tool(tool).name: True for tool in tools} | approval.rules)
    return build_graph(model, tools=tools, approval=approval, **options)


if __name__ == "__main__":
    main(build)
