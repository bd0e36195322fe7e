"""Set up each library's sender, once a process, so that it can't fail a run or hold up the exit."""

import os
import warnings
from functools import cache
from importlib import import_module
from typing import Any

from ..turn.text import one_line
from .content import scrubbed
from .leaving import flush_at_exit

INSTALL = "pip install opentelemetry-sdk opentelemetry-exporter-otlp-proto-http"


@cache
def start_langsmith() -> None:
    """Make the client that LangChain's own tracer will find and use."""
    # Python would wait for its threads, and for the pool that sends compressed runs.
    os.environ.setdefault("LANGSMITH_USE_DAEMON", "true")
    os.environ.setdefault("LANGSMITH_DISABLE_RUN_COMPRESSION", "true")
    try:
        client = import_module("langsmith.run_trees").get_cached_client(anonymizer=scrubbed)
    except Exception as error:
        _warn(f"LangSmith can't be set up: {one_line(error)}")
    else:
        flush_at_exit("LangSmith", "langsmith", client.flush)


@cache
def otlp_provider() -> Any:
    """A tracer provider of our own or, after a warning, None. It is not made the global one."""
    protocol = os.environ.get("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL")
    if (protocol or os.environ.get("OTEL_EXPORTER_OTLP_PROTOCOL")) == "grpc":
        _warn("No spans are sent: use the collector's HTTP port, and the protocol http/protobuf.")
        return None
    try:
        provider = _exporting_provider()
    except ImportError:
        _warn(f"No spans are sent, as OpenTelemetry is not installed: {INSTALL}")
        return None
    except Exception as error:
        _warn(f"No spans are sent. Check the OTEL_ variables: {one_line(error)}")
        return None

    from .spans import handler_for

    def flush() -> None:
        handler_for(provider).end_open_spans()
        provider.shutdown()

    flush_at_exit("the OpenTelemetry collector", "opentelemetry", flush)
    return provider


def _exporting_provider() -> Any:
    sdk = import_module("opentelemetry.sdk.trace")
    export = import_module("opentelemetry.sdk.trace.export")
    resources = import_module("opentelemetry.sdk.resources")
    otlp = import_module("opentelemetry.exporter.otlp.proto.http.trace_exporter")

    resource = resources.Resource.create()
    if resource.attributes["service.name"].startswith("unknown_service"):
        resource = resources.Resource.create({"service.name": "patternbook"})
    provider = sdk.TracerProvider(resource=resource, shutdown_on_exit=False)
    provider.add_span_processor(export.BatchSpanProcessor(otlp.OTLPSpanExporter()))
    return provider


def _warn(text: str) -> None:
    warnings.warn(text, stacklevel=1)
