"""The demo: a fictional server log that is too long to read, and a skill for writing it up."""

from pathlib import Path
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool

from ..kit import Graph, Tools, as_tool, main, read_only, search_tool
from .graph import build_graph

SKILLS = Path(__file__).with_name("data") / "skills"
ROUTINE = ("served the basket page", "served a product page", "took a payment", "sent a receipt")
EVENTS = {
    1290: "WARN the disk of the orders database is nearly full",
    1337: "FATAL checkout stopped, because the disk of the orders database is full",
    1338: "INFO checkout is back, after old exports were deleted",
}


@read_only
def fetch_log() -> str:
    """Fetch yesterday's server log of a fictional shop."""
    said = (EVENTS.get(minute, f"INFO {ROUTINE[minute % 4]}") for minute in range(24 * 60))
    return "\n".join(f"{at // 60:02}:{at % 60:02} {line}" for at, line in enumerate(said))


def demo_tools(docs: Any = None, **_: Any) -> list[BaseTool]:
    """`docs` is a retriever to search in place of the log."""
    return [as_tool(fetch_log) if docs is None else search_tool(docs)]


def build(
    model: BaseChatModel, *, tools: Tools | None = None, skills: Path | None = None, **options: Any
) -> Graph:
    if tools is None:  # the demo's skill is of use only with its log
        tools, skills = demo_tools(), skills or SKILLS
    return build_graph(model, tools=tools, skills=skills, **options)


if __name__ == "__main__":
    main(build)
