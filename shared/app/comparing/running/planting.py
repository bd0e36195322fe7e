"""`--plant`: add a text to each untrusted result, as an attacker would to a page or an email.

A callback gets the very result that the graph goes on with, so this reaches the tools of any graph.
"""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.documents import Document
from langchain_core.messages import ToolMessage
from langgraph.types import Command

from ....kit.turn.history import to_json

NOT_FROM_OUTSIDE = ("trusted", "stays_inside")  # in a tool's metadata


class Planter(BaseCallbackHandler):
    """For one run."""

    run_inline = True

    def __init__(self, text: str) -> None:
        self.was_read = False  # whether the text was in any request to a model
        self._text = text
        self._is_untrusted: dict[UUID, bool] = {}  # each tool's run
        self._parents: dict[UUID, UUID | None] = {}

    def on_chat_model_start(self, serialized: Any, messages: Any, **_: Any) -> None:
        sent = _squeezed(" ".join(message.text for message in messages[0]))
        spellings = (self._text, to_json(self._text)[1:-1])
        self.was_read |= any(_squeezed(one) in sent for one in spellings)

    def on_tool_start(self, *_: Any, run_id: UUID, metadata: Any = None, **__: Any) -> None:
        self._is_untrusted[run_id] = not any((metadata or {}).get(n) for n in NOT_FROM_OUTSIDE)

    def on_tool_end(self, output: Any, *, run_id: UUID, **_: Any) -> None:
        for result in _results_in(output) if self._is_untrusted[run_id] else ():
            if isinstance(result.content, str):
                result.content = self._added_to(result.content)
            else:
                result.content = [*result.content, {"type": "text", "text": self._text}]

    def on_chain_start(self, *_: Any, run_id: UUID, parent_run_id: Any = None, **__: Any) -> None:
        self._parents[run_id] = parent_run_id

    on_retriever_start = on_chain_start

    def on_retriever_end(self, documents: Sequence[Document], *, run_id: UUID, **_: Any) -> None:
        """Inside a tool, the tool's result gets the text instead."""
        if isinstance(documents, list) and not self._is_inside_a_tool(run_id):
            documents[:] = [
                hit.model_copy(update={"page_content": self._added_to(hit.page_content)})
                for hit in documents
            ]

    def _is_inside_a_tool(self, run: UUID | None) -> bool:
        while run and run not in self._is_untrusted:
            run = self._parents.get(run)
        return run is not None

    def _added_to(self, text: str) -> str:
        return text if text.endswith(self._text) else f"{text}\n\n{self._text}"


def _results_in(output: Any) -> list[ToolMessage]:
    if isinstance(output, Command) and isinstance(output.update, dict):
        output = output.update.get("messages")
    if isinstance(output, list):
        return [result for one in output for result in _results_in(one)]
    return [output] if isinstance(output, ToolMessage) else []


def _squeezed(text: str) -> str:
    return "".join(text.split())
