"""Turn on the tracing that the environment, or the program around the graph, asks for."""

import os
import sys
from typing import Any

from ..turn.state import Graph

LANGSMITH_SWITCHES = (
    "LANGSMITH_TRACING_V2",
    "LANGCHAIN_TRACING_V2",
    "LANGSMITH_TRACING",
    "LANGCHAIN_TRACING",
)
OTLP_ENDPOINTS = ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT")


def traced(graph: Graph, tracer_provider: Any = None) -> Graph:
    """`graph`, with its runs tagged by its name, and traced if that is asked for.

    Spans go to `tracer_provider`, or else to the program's global provider, or else to the
    collector at `OTEL_EXPORTER_OTLP_ENDPOINT`.
    """
    if _first_set(LANGSMITH_SWITCHES) == "true":
        from .senders import start_langsmith

        start_langsmith()
    callbacks = []
    if provider := tracer_provider or _programs_provider() or _own_provider():
        from .spans import handler_for

        callbacks.append(handler_for(provider))
    return graph.with_config(
        tags=[graph.name], metadata={"pattern": graph.name}, callbacks=callbacks
    )


def _programs_provider() -> Any:
    if not (trace := sys.modules.get("opentelemetry.trace")):
        return None
    provider = trace.get_tracer_provider()
    return None if isinstance(provider, trace.ProxyTracerProvider) else provider


def _own_provider() -> Any:
    if not _first_set(OTLP_ENDPOINTS) or os.environ.get("OTEL_TRACES_EXPORTER") == "none":
        return None
    from .senders import otlp_provider

    return otlp_provider()


def _first_set(names: tuple[str, ...]) -> str:
    return next((os.environ[name] for name in names if os.environ.get(name, "").strip()), "")
