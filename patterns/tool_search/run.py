"""The demo: 60 tools that read the records of a fictional company, and a calculator."""

import tomllib
from pathlib import Path
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool, StructuredTool, ToolException

from ..kit import Graph, Tools, as_tool, calculator, main, read_only, search_tool
from .graph import build_graph

RECORDS = Path(__file__).with_name("data") / "records.toml"
# A search of documents suits any subject, so no task's words would match it.
SEARCHES = ("search", "search_documents")


def reader(kind: str, field: str, records: dict[str, dict[str, str]]) -> BaseTool:
    def read(id: str) -> str:
        if id not in records:
            raise ToolException(f"There is no such {kind}. The ids are: {', '.join(records)}.")
        return f"The {field} of {kind} {id}: {records[id][field]}."

    name, description = f"get_{kind}_{field}", f"Get the {field} of one {kind}, by its id."
    return read_only(StructuredTool.from_function(read, name=name, description=description))


def demo_tools(docs: Any = None, **_: Any) -> list[BaseTool]:
    """`docs` is a retriever to search as well."""
    readers = [
        reader(kind, field, records)
        for kind, records in tomllib.loads(RECORDS.read_text("utf-8")).items()
        for field in next(iter(records.values()))
    ]
    return [*readers, calculator, *([] if docs is None else [search_tool(docs)])]


def build(
    model: BaseChatModel, *, tools: Tools | None = None, always: str | None = None, **options: Any
) -> Graph:
    """`always` has names of tools, with commas between them."""
    given = demo_tools() if tools is None else list(map(as_tool, tools))
    if always is None:
        names = [tool.name for tool in given if tool.name in SEARCHES]
    else:
        names = always.replace(",", " ").split()
    return build_graph(model, tools=given, always=names, **options)


if __name__ == "__main__":
    main(build)
