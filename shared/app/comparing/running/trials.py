"""Run one contender on one case, with a thread and a memory of its own."""

import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.documents import Document
from langchain_core.language_models import BaseChatModel
from langchain_core.outputs import LLMResult
from langchain_core.tools import BaseTool

from ....kit import Graph, Thread, Threads
from ....kit.models.choosing import is_local
from ....kit.ready.search import quoted_hit
from ....kit.threads.turns import Event
from ....kit.turn.prices import cached_in
from ....kit.turn.state import Usage
from ....kit.turn.text import one_line
from ...running import wiring
from ...running.options import Options
from ..cases import Case
from ..scorers import label_instruction
from .case_settings import with_settings
from .case_tools import tools_of
from .contenders import Contender
from .purse import Purse, Spent, has_price

THREAD = "case"


@dataclass
class Trial:
    """What one run did, before anyone scores it."""

    ending: Thread
    events: list[Event]  # with long texts shortened
    replies: list[str] = field(default_factory=list)  # all that the model wrote
    seen: list[tuple[int, str]] = field(default_factory=list)  # retrieved, after which round
    calls: list[dict[str, Any]] = field(default_factory=list)  # all that the model asked for


class Entrant:
    """A contender whose tools and documents are ready. Its graph is built anew for each case."""

    def __init__(self, contender: Contender, labels: Sequence[str], scratch: Path) -> None:
        self.contender, self._labels, self._scratch = contender, labels, scratch
        pattern, options = contender.pattern, contender.options
        self._arguments = wiring.arguments_for(pattern, options)
        if labels and pattern.takes_labels:
            self._arguments["labels"] = labels
        self._by_case: dict[str, Options] = {}
        self._model: BaseChatModel
        self.tools = [tool.name for tool in self._tools_on_offer()]

    def prepare(self, cases: Sequence[Case], tasks_folder: Path) -> None:
        pattern, options = self.contender.pattern, self.contender.options
        self._by_case = {
            one.id: with_settings(options, pattern, one, tasks_folder) for one in cases
        }

    def load_model(self, concurrency: int, purse: Purse) -> None:
        """Also builds the graph once, so that a wrong call is refused before any case runs."""
        self._model = model_for(self.contender.options, concurrency)
        self._is_priced = has_price(self._model)
        purse.check_price(self._model, str(self.contender.options.model))
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder, _store(folder) as threads:
            self._graph(threads, self.contender.options, [])

    def run(self, case: Case, purse: Purse) -> Trial:
        task, watcher = case.input, _Watcher(purse.charge)
        options = self._by_case.get(case.id, self.contender.options)
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder, _store(folder) as threads:
            try:
                graph = self._graph(threads, options, tools_of(case))
                ending = threads.run(
                    graph.with_config(callbacks=[watcher]),
                    self._prepared(task, options),
                    thread=THREAD,
                    context=wiring.runtime_context(self.contender.pattern, options),
                    on_event=watcher.hear,
                )
            except Spent:
                raise
            except Exception as error:  # one broken case must not cost the others
                ending = Thread(THREAD, None, "failed", task, 0, {}, reason="pattern_error")
                ending = replace(ending, detail=one_line(error))
            events = threads.events(THREAD) if threads.all() else []
        usage = watcher.completed(ending.usage, self._is_priced)
        if usage["cost"] is None:
            purse.charge(None)
        ending = replace(ending, usage=usage)
        return Trial(ending, events, watcher.replies, watcher.seen, watcher.calls)

    def _tools_on_offer(self) -> Sequence[BaseTool]:
        pattern, options = self.contender.pattern, self.contender.options
        tools = self._arguments.get("tools")
        if tools is None and (demo_tools := getattr(pattern.load(), "demo_tools", None)):
            tools = demo_tools(None, **options.settings(pattern))
        return tools or ()

    def _graph(self, threads: Threads, options: Options, case_tools: Sequence[BaseTool]) -> Graph:
        pattern, arguments = self.contender.pattern, self._arguments_for(options)
        arguments |= {key: threads.path.with_name(key) for key in self._default_places(arguments)}
        store = threads.store if pattern.needs_store else None
        if case_tools and "tools" in pattern.accepts:
            arguments["tools"] = case_tools
        return wiring.build(pattern, self._model, arguments, threads.checkpointer, store)

    def _arguments_for(self, options: Options) -> dict[str, Any]:
        pattern, arguments = self.contender.pattern, self._arguments
        has_demo_tools = "tools" in arguments and not (options.tools or options.mcp)
        if has_demo_tools and options is not self.contender.options:  # they depend on the settings
            arguments = arguments | wiring.arguments_for(pattern, options)
        return arguments | options.settings(pattern)

    def _default_places(self, arguments: Mapping[str, Any]) -> list[str]:
        """The settings that say where a demo keeps its files, unless the user chose a place."""
        return [
            key
            for key, about in self.contender.pattern.settings.items()
            if about["type"] == "path"
            and arguments.get(key) == Path(about.get("default", "")).expanduser().absolute()
        ]

    def _prepared(self, task: str, options: Options) -> str:
        pattern = self.contender.pattern
        if self._labels and not pattern.takes_labels:
            task = f"{task}\n\n{label_instruction(self._labels)}"
        return wiring.prepared_input(pattern, options, task)


def model_for(options: Options, concurrency: int) -> BaseChatModel:
    """A local model gets a slot for each run, so that their tokens are computed together."""
    slots = [f"n_parallel={concurrency}"] if is_local(options.model or "") else []
    return _loaded(
        Options(
            model=options.model,
            base_url=options.base_url,
            model_option=(*slots, *options.model_option),
            price=options.price,
            tool_calling=options.tool_calling,
        )
    )


_loaded = cache(wiring.model_for)


def _store(folder: str) -> Threads:
    return Threads(Path(folder, "threads.db"))


class _Watcher(BaseCallbackHandler):
    """Keeps whole texts, which the store shortens, and the hits of searches that are no tool."""

    def __init__(self, charge: Callable[[float | None], None]) -> None:
        self._charge = charge
        self.replies: list[str] = []
        self.seen: list[tuple[int, str]] = []
        self.calls: list[dict[str, Any]] = []
        self._started = time.monotonic()
        self._metered: list[Event] = []  # the replies that the kit reported
        self._tokens: list[Mapping[str, Any]] = []  # of each call that LangChain reported
        self._tools: list[str] = []

    def completed(self, usage: Usage, is_priced: bool) -> Usage:
        """A run that crashed has lost its usage, and a graph that isn't the kit's never had any."""
        if not usage["model_calls"] and (calls := self._metered or self._tokens):
            costs = [call.get("cost") for call in calls]
            usage = Usage(
                model_calls=len(calls),
                tool_calls=len(self._tools),
                input_tokens=sum(call.get("input_tokens", 0) for call in calls),
                cached_tokens=sum(call.get("cached_tokens") or cached_in(call) for call in calls),
                output_tokens=sum(call.get("output_tokens", 0) for call in calls),
                cost=None if None in costs else sum(filter(None, costs)),
                seconds=usage["seconds"],
            )
        return usage | {
            "cost": usage["cost"] if is_priced else usage["cost"] or None,
            "seconds": usage["seconds"] or round(time.monotonic() - self._started, 3),
        }

    def hear(self, event: Event) -> None:
        if event["event"] == "reply":
            self.replies.append(event["text"])
            self.calls += [{"name": c["name"], "arguments": c["args"]} for c in event["calls"]]
            self._metered.append(event)
            self._charge(event["cost"])
        elif event["event"] == "result" and event["ok"]:
            self.seen.append((len(self.replies), event["text"]))

    def on_llm_end(self, response: LLMResult, **_: Any) -> None:
        message = getattr(response.generations[0][0], "message", None)
        self._tokens.append(getattr(message, "usage_metadata", None) or {})

    def on_tool_end(self, output: Any, **_: Any) -> None:
        self._tools.append(text := str(getattr(output, "text", output)))
        if not self._metered and getattr(output, "status", None) != "error":
            self.seen.append((0, text))

    def on_retriever_end(self, documents: Sequence[Document], **_: Any) -> None:
        self.seen += [(len(self.replies), quoted_hit(hit)) for hit in documents]
