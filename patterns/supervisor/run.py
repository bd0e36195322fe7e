"""The demo: a researcher who searches a fictional handbook, and an analyst who calculates."""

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
from .team import Specialist

DATA = Path(__file__).with_name("data")


def demo_tools(docs: Any = None, **settings: Any) -> list[BaseTool]:
    """`docs` is a retriever to search in place of the handbook."""
    if docs is not None:
        return [search_tool(docs), calculator]
    passages = markdown_passages((DATA / "handbook.md").read_text("utf-8"), "handbook.md")
    return [search_tool(KeywordIndex.from_documents(passages), "the staff handbook"), calculator]


def build(
    model: BaseChatModel,
    *,
    tools: Tools | None = None,
    specialists: Path | None = None,
    **options: Any,
) -> Graph:
    """A tool goes to the specialists that name it or, if none does, to all of them."""
    file, tools = specialists or DATA / "specialists.toml", demo_tools() if tools is None else tools
    team, shared = read_team(
        file, Specialist, tools, is_strict=bool(specialists)
    )  # the sample takes any tools
    return build_graph(model, specialists=team, tools=shared, **options)


if __name__ == "__main__":
    main(build)
