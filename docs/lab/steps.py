"""Watch a graph as it runs, and keep what it does as steps for the page."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.documents import Document

from patternbook.kit import Graph
from patternbook.kit.ready.search import quoted_hit
from patternbook.kit.turn.history import describe

Step = dict[str, Any]  # node, messages and, where they apply, inner, tokens and evidence
START, END = "__start__", "__end__"

SHOWN = ("reply", "result", "notice")


class Steps(BaseCallbackHandler):
    """A step for each reply, result and notice, and for each outer node that reports none."""

    def __init__(self, outputs: Sequence[str]) -> None:
        self.all: list[Step] = []
        self.replies: list[str] = []
        self.seen: list[tuple[int, str]] = []  # what was retrieved, after which round
        self.seen_by_step: list[str] = []
        self._outputs = outputs
        self._started_at: dict[str, int] = {}

    def add(self, node: str, *messages: dict[str, str], **more: Any) -> None:
        self.all.append({"node": node, **more, "messages": list(messages)})
        self.seen_by_step.append("\n\n".join(text for _, text in self.seen))

    def read(self, part: Mapping[str, Any]) -> None:
        data, outer = part["data"], [place.partition(":")[0] for place in part["ns"]]
        if part["type"] == "custom" and isinstance(data, dict) and data.get("event") in SHOWN:
            self._event(data, [name for name in (*outer, data["node"]) if not name.isdigit()])
        elif part["type"] == "tasks" and not outer:
            if "result" in data:
                self._node_ended(data)
            else:
                self._started_at[data["id"]] = len(self.all)

    def on_retriever_end(self, documents: Sequence[Document], **_: Any) -> None:
        self.seen += [(len(self.replies), quoted_hit(hit)) for hit in documents]

    def _event(self, event: Mapping[str, Any], path: Sequence[str]) -> None:
        node, text = path[0], event.get("text", "")
        inner = {"inner": " / ".join(path[1:])} if path[1:] else {}
        if event["event"] == "reply":
            self.replies.append(text)
            calls = [message("call", describe(call)) for call in event["calls"]]
            said = [message("thought" if calls else "reply", text)] if text or not calls else []
            self.add(node, *said, *calls, **inner, tokens=event["input_tokens"])
        elif event["event"] == "result":
            self.add(node, message("result" if event["ok"] else "error", text), **inner)
        else:
            self.add(node, message("note", text), **inner)

    def _node_ended(self, task: Mapping[str, Any]) -> None:
        node, update = task["name"], task["result"] or {}
        written = [
            message("state", f"{name} = {json.dumps(value, ensure_ascii=False, default=str)}")
            for name in self._outputs
            if node != "begin" and (value := update.get(name)) not in (None, "", [], {})
        ]
        own = [step for step in self.all[self._started_at[task["id"]] :] if step["node"] == node]
        if own and own[-1] is self.all[-1] and "inner" not in own[-1]:
            own[-1]["messages"] += written
        elif written or not own:
            self.add(node, *written)


class Watched:
    """A graph whose stream also tells `steps` when each node starts and ends."""

    def __init__(self, graph: Graph, steps: Steps) -> None:
        self._graph, self._steps = graph.with_config(callbacks=[steps]), steps

    def __getattr__(self, name: str) -> Any:
        return getattr(self._graph, name)

    def stream(self, *given: Any, stream_mode: list[Any], **options: Any) -> Iterator[Any]:
        parts: Any = self._graph.stream(*given, stream_mode=[*stream_mode, "tasks"], **options)
        for part in parts:
            self._steps.read(part)
            yield part


def message(kind: str, text: str) -> dict[str, str]:
    return {"kind": kind, "text": text}
