"""Turn LangChain's callbacks into spans, named by OpenTelemetry's GenAI conventions."""

import time
from asyncio import CancelledError
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from typing import Any
from uuid import UUID

from langchain_core.messages import BaseMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, LLMResult
from langgraph.callbacks import GraphCallbackHandler, GraphInterruptEvent
from langgraph.errors import GraphBubbleUp, GraphInterrupt

from ..turn.endings import REASONS
from ..turn.prices import cached_in
from ..turn.text import encodable, one_line
from . import content

trace = import_module("opentelemetry.trace")

# LangChain's names for providers, where the conventions have another.
PROVIDERS = {
    "amazon_bedrock": "aws.bedrock",
    "anthropic-mantle": "aws.bedrock",
    "openai-mantle": "aws.bedrock",
    "azure": "azure.ai.openai",
    "google_genai": "gcp.gemini",
    "google_vertexai": "gcp.vertex_ai",
    "mistral": "mistral_ai",
    "xai": "x_ai",
}


@dataclass
class _Run:
    """One of LangChain's runs. Nodes and routers get no span, but link those that do."""

    name: str
    parent: "_Run | None"
    metadata: Mapping[str, Any]
    started: int = field(default_factory=time.time_ns)
    span: Any = None
    is_graph: bool = False
    is_paused: bool = False
    children: list[UUID] = field(default_factory=list)
    usages: list[Mapping[str, Any]] = field(default_factory=list)  # of all replies beneath it

    def ancestors(self) -> Iterator["_Run"]:
        run = self
        while run.parent:
            yield (run := run.parent)

    def set(self, attributes: Mapping[str, Any]) -> None:
        for name, value in attributes.items():
            if value is not None:
                self.span.set_attribute(name, encodable(value) if isinstance(value, str) else value)

    def fail(self, kind: str) -> None:
        self.set({"error.type": kind})
        self.span.set_status(trace.StatusCode.ERROR, kind)

    def pause(self, interrupts: Any) -> None:
        at_gate = any(isinstance(one.value, dict) and "pending" in one.value for one in interrupts)
        reason = "needs_approval" if at_gate else "needs_input"
        self.set({"patternbook.status": "paused", "patternbook.reason": reason})
        self.is_paused = True


class Spans(GraphCallbackHandler):
    """A span for each graph, model call and tool call. One handler serves all runs at once."""

    run_inline = True  # so that a run finds the caller's current span

    def __init__(self, tracer: Any) -> None:
        self._tracer = tracer
        self._runs: dict[UUID, _Run] = {}

    def on_chain_start(self, serialized: Any, inputs: Any, **about: Any) -> None:
        if not (run := self._add(about.get("name") or "graph", about)):
            return
        # Nothing marks a nested graph as one until its first node starts.
        is_node = any(tag.startswith("graph:step:") for tag in about.get("tags") or ())
        graph = (run.parent if is_node else None) if run.parent else run
        if graph and not graph.span:
            graph.is_graph = True
            self._open(graph, "invoke_agent", {"gen_ai.agent.name": graph.name})

    def on_interrupt(self, event: GraphInterruptEvent) -> None:
        if event.run_id and (run := self._runs.get(event.run_id)) and run.span:
            run.pause(event.interrupts)

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **_: Any) -> None:
        run = self._runs.get(run_id)
        if run and run.span and not run.is_paused and isinstance(outputs, dict):
            _note_ending(run, outputs)
        self._end(run_id)

    def on_chat_model_start(
        self, serialized: Any, messages: list[list[BaseMessage]], **about: Any
    ) -> None:
        metadata = about.get("metadata") or {}
        if run := self._add(metadata.get("ls_model_name") or "", about):
            provider = metadata.get("ls_provider", "")
            attributes = {
                "gen_ai.provider.name": PROVIDERS.get(provider, provider) or None,
                "gen_ai.request.model": run.name or None,
            }
            self._open(run, "chat", attributes)
            if content.is_asked_for():
                run.set({"gen_ai.input.messages": content.as_messages(messages[0])})

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **_: Any) -> None:
        replies = [
            one.message
            for choices in response.generations
            for one in choices[:1]
            if isinstance(one, ChatGeneration)
        ]
        if replies and (run := self._runs.get(run_id)):
            run.set({"gen_ai.response.model": replies[0].response_metadata.get("model_name")})
            if usage := getattr(replies[0], "usage_metadata", None):
                for one in (run, *run.ancestors()):
                    one.usages.append(usage)
            if content.is_asked_for():
                run.set({"gen_ai.output.messages": content.as_messages(replies)})
        self._end(run_id)

    def on_tool_start(self, serialized: Any, input_str: str, **about: Any) -> None:
        if run := self._add(serialized.get("name") or "tool", about):
            self._open(run, "execute_tool", {"gen_ai.tool.name": run.name})
            if content.is_asked_for():
                arguments = input_str if about.get("inputs") is None else about["inputs"]
                run.set({"gen_ai.tool.call.arguments": content.as_attribute(arguments)})

    def on_tool_end(self, output: Any, *, run_id: UUID, **_: Any) -> None:
        if run := self._runs.get(run_id):
            if isinstance(output, ToolMessage) and output.status == "error":
                run.fail("tool_error")
            if content.is_asked_for():
                result = output.content if isinstance(output, ToolMessage) else output
                run.set({"gen_ai.tool.call.result": content.as_attribute(result)})
        self._end(run_id)

    def on_retriever_start(self, serialized: Any, query: str, **about: Any) -> None:
        self._add("retriever", about)  # it may call a model

    def on_retriever_end(self, documents: Any, *, run_id: UUID, **_: Any) -> None:
        self._end(run_id)

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        # Never its text, which may quote a key that only the model's client knows.
        if run := self._runs.get(run_id):
            run.fail(type(error).__name__)
        self._end(run_id)

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        if (run := self._runs.get(run_id)) and run.span:
            _note_error(run, error)
        self._end(run_id)

    on_tool_error = on_retriever_error = on_chain_error

    def end_open_spans(self) -> None:
        """After Ctrl-C. A span is sent only when it ends, and the trace would lack its root."""
        for run_id in list(self._runs):
            self._end(run_id, is_cut_off=True)

    def _add(self, name: str, about: Mapping[str, Any]) -> _Run | None:
        if (run_id := about["run_id"]) in self._runs:  # the graph was traced twice
            return None
        if parent := self._runs.get(about.get("parent_run_id") or run_id):
            parent.children.append(run_id)
        run = self._runs[run_id] = _Run(name, parent, about.get("metadata") or {})
        return run

    def _open(self, run: _Run, operation: str, attributes: Mapping[str, Any]) -> None:
        above = next((one.span for one in run.ancestors() if one.span), None)
        run.span = self._tracer.start_span(
            encodable(f"{operation} {run.name}".strip()),
            context=trace.set_span_in_context(above) if above else None,
            kind=trace.SpanKind.CLIENT if operation == "chat" else trace.SpanKind.INTERNAL,
            start_time=run.started,
        )
        thread = run.metadata.get("thread_id")
        common = {
            "gen_ai.operation.name": operation,
            "gen_ai.conversation.id": None if thread is None else str(thread),
            "patternbook.node": run.metadata.get("langgraph_node"),
        }
        run.set({**common, **attributes})

    def _end(self, run_id: UUID, is_cut_off: bool = False) -> None:
        if not (run := self._runs.pop(run_id, None)):
            return
        for child in run.children:  # a call that ran out of time may never report back
            self._end(child, is_cut_off=True)
        if not run.span:
            return
        if is_cut_off and run.is_graph:
            run.set({"patternbook.status": "interrupted"})
        elif is_cut_off:
            run.fail("abandoned")
        for count in ("input_tokens", "output_tokens") if run.usages else ():
            run.set({f"gen_ai.usage.{count}": sum(usage[count] for usage in run.usages)})
        if cached := sum(map(cached_in, run.usages)):
            run.set({"gen_ai.usage.cache_read.input_tokens": cached})
        run.span.end()


@cache
def handler_for(provider: Any) -> Spans:
    """Shared, so that a traced graph inside another gives each span once."""
    return Spans(provider.get_tracer("patternbook"))


def _note_ending(run: _Run, result: Mapping[str, Any]) -> None:
    """Only the kit's fixed codes: in a user's own graph, these fields could hold anything."""
    if (status := result.get("status")) not in ("answered", "stopped", "failed"):
        return
    reason = next((code for code in REASONS if code == result.get("reason")), None)
    run.set({"patternbook.status": status, "patternbook.reason": reason})
    if status == "failed":
        run.fail(reason or status)
    if content.is_asked_for():
        for name in filter(result.get, ("answer", "detail")):
            run.set({f"patternbook.{name}": content.as_attribute(result[name])})


def _note_error(run: _Run, error: BaseException) -> None:
    if isinstance(error, GraphInterrupt):
        run.pause(error.args[0] if error.args else ())
    elif run.is_graph and isinstance(error, CancelledError | GeneratorExit | KeyboardInterrupt):
        run.set({"patternbook.status": "interrupted"})
    elif not isinstance(error, GraphBubbleUp):
        run.fail(type(error).__name__)
        if content.is_asked_for():
            run.set({"patternbook.detail": one_line(error)})
