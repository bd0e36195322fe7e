"""The demo: a fictional bicycle hire, with a front desk and a billing agent."""

from pathlib import Path
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool

from ..kit import (
    Graph,
    KeywordIndex,
    Tools,
    calculator,
    main,
    markdown_passages,
    read_team,
    search_tool,
)
from .graph import build_graph
from .team import Agent

DATA = Path(__file__).with_name("data")


def demo_tools(docs: Any = None, **settings: Any) -> list[BaseTool]:
    """`docs` is a retriever to search in place of the help pages."""
    if docs is not None:
        return [search_tool(docs), calculator]
    passages = markdown_passages((DATA / "help.md").read_text("utf-8"), "help.md")
    return [search_tool(KeywordIndex.from_documents(passages), "the help pages"), calculator]


def build(
    model: BaseChatModel,
    *,
    tools: Tools | None = None,
    agents: Path | None = None,
    **options: Any,
) -> Graph:
    """A tool goes to the agents that name it or, if none does, to all of them."""
    file, tools = agents or DATA / "agents.toml", demo_tools() if tools is None else tools
    team, shared = read_team(
        file, Agent, tools, is_strict=bool(agents)
    )  # the sample takes any tools
    return build_graph(model, agents=team, tools=shared, **options)


if __name__ == "__main__":
    main(build)
