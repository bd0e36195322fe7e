"""Find the tools that match a text, for the first request and for the model's own searches."""

import json
import re
from collections.abc import Sequence
from typing import Annotated, Any

from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.tools import BaseTool, StructuredTool
from langchain_core.utils.function_calling import convert_to_openai_tool

from ..kit import HybridIndex, KeywordIndex

FIND_TOOLS = "find_tools"
ROOM = 16_000  # characters for one search's tools. A longer result would be cut inside a schema
BETWEEN_WORDS = re.compile(r"[_.-]|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
FOUND = "Run one of these with call_tool. If none fits, search again in other words."
NOTHING = "No tool matches. Search again in other words, or answer with what you have."


class ToolIndex:
    """Ranks tools by the words of their names, descriptions and parameters, and by meaning too."""

    def __init__(self, tools: Sequence[BaseTool], most: int, embeddings: Embeddings | None) -> None:
        self._specs = {tool.name: convert_to_openai_tool(tool)["function"] for tool in tools}
        documents, self._most = map(_as_document, self._specs.values()), most
        self._index = (
            HybridIndex.from_documents(documents, k=most, embeddings=embeddings)
            if embeddings
            else KeywordIndex.from_documents(documents, k=most)
        )

    def matching(self, text: str) -> list[str]:
        """The names of the best tools, best first. One that `text` names leads."""
        words = re.findall(r"[\w-]+", text)
        named = [word for word in words if word in self._specs and _is_a_name(word, words)]
        ranked = [hit.metadata["source"] for hit in self._index.invoke(text)]
        return [*dict.fromkeys([*named, *ranked])][: self._most]

    def as_a_tool(self) -> BaseTool:
        def find_tools(query: Annotated[str, "What the tool must do, in a few keywords"]) -> str:
            specs = [self._specs[name] for name in self.matching(query)]
            lines = [json.dumps(spec, ensure_ascii=False) for spec in specs]
            while len(lines) > 1 and sum(map(len, lines)) > ROOM:
                lines.pop()
            return "\n".join([*lines, FOUND]) if lines else NOTHING

        return StructuredTool.from_function(
            find_tools,
            description="Search your many other tools, if no listed one does what the task needs.",
            # Its result is what any other agent's request holds, so it is no untrusted text.
            metadata={"read_only": True, "stays_inside": True},
        )


def _is_a_name(word: str, words: Sequence[str]) -> bool:
    """In a sentence, `get_order` names a tool, but `order` may be only a word."""
    return len(words) == 1 or bool(BETWEEN_WORDS.search(word))


def _as_document(spec: dict[str, Any]) -> Document:
    parts = [spec.get("description", "")]
    for name, schema in spec.get("parameters", {}).get("properties", {}).items():
        about = schema if isinstance(schema, dict) else {}  # `true` is a schema too
        parts += [
            BETWEEN_WORDS.sub(" ", name),
            about.get("description", ""),
            *about.get("enum", ()),
        ]
    title = BETWEEN_WORDS.sub(" ", spec["name"])
    return Document(" ".join(map(str, parts)), metadata={"source": spec["name"], "title": title})
