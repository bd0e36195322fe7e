"""The spans that a program's own tracer provider gets."""

import asyncio
import threading
from importlib import import_module

import pytest
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.semconv._incubating.attributes.gen_ai_attributes import GenAiProviderNameValues

from patternbook.kit import (
    Budget,
    Input,
    ScriptedModel,
    TextToolModel,
    calculator,
    calling,
    traced,
)
from patternbook.react_agent.graph import build_graph

TASK = {"messages": [("user", "A private task")]}
THREAD = {"configurable": {"thread_id": "t"}}


@pytest.fixture
def provider():
    provider, exporter = TracerProvider(shutdown_on_exit=False), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    provider.spans = exporter.get_finished_spans
    return provider


@pytest.fixture(params=["invoke", "ainvoke"])
def run(request):
    if request.param == "invoke":
        return lambda graph: graph.invoke(TASK, THREAD)
    return lambda graph: asyncio.run(graph.ainvoke(TASK, THREAD))


def paths(provider):
    by_id = {span.context.span_id: span for span in provider.spans()}

    def path(span):
        return f"{path(by_id[span.parent.span_id])} > {span.name}" if span.parent else span.name

    return sorted(map(path, by_id.values()))


def agent(name, *tools, **options):
    script = [*(calling((one.name, {"expression": "1 + 1"})) for one in tools), "Done."]
    graph = build_graph(ScriptedModel(script), tools=tools, **options)
    graph.name = name
    return graph


def side_by_side(**graphs):
    outer = StateGraph(Input)
    for name, graph in graphs.items():
        outer.add_node(name, graph).add_edge(START, name)
    return outer.compile(InMemorySaver(), name="outer")


def test_parallel_nested_graphs_keep_their_own_calls_under_the_callers_span(provider, run):
    both_are_running = threading.Barrier(2, timeout=60)

    def meeting(name):
        return tool(name, description="Meet.")(lambda expression: both_are_running.wait())

    left, right = agent("left", meeting("a")), traced(agent("right", meeting("b")), provider)
    with provider.get_tracer("test").start_as_current_span("request"):
        run(traced(traced(side_by_side(one=left, two=right), provider), provider))
    top = "request > invoke_agent outer"
    assert paths(provider) == [
        "request",
        top,
        *(
            f"{top} > invoke_agent {name}{below}"
            for name, own in [("left", "a"), ("right", "b")]
            for below in ["", " > chat", " > chat", f" > execute_tool {own}"]
        ),
    ]


@pytest.mark.parametrize("name", ["parallelization", "guardrails", "supervisor", "reflection"])
def test_a_pattern_is_one_trace_with_all_its_model_calls(provider, run, name):
    graph = import_module(f"patternbook.{name}.run").build(ScriptedModel(["Done."] * 20))
    result = run(traced(graph, provider))
    found = paths(provider)
    assert all(path.startswith(f"invoke_agent {name}") for path in found)
    assert sum(path.endswith("> chat") for path in found) == result["usage"]["model_calls"] > 0


def test_the_programs_global_provider_is_used(provider, monkeypatch):
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: provider)
    traced(agent("own")).invoke(TASK)
    assert paths(provider) == ["invoke_agent own", "invoke_agent own > chat"]


def test_a_limit_is_a_reason_and_no_error(provider, run):
    echo = tool("echo", description="Echo.")(lambda expression: expression)
    run(traced(agent("short", calculator, echo, budget=Budget(tool_calls=1)), provider))
    root = provider.spans()[-1]
    assert root.status.is_ok and root.attributes["patternbook.status"] == "stopped"
    assert root.attributes["patternbook.reason"] == "tool_call_limit"


def test_a_pause_in_a_nested_tool_is_no_error(provider, run):
    asks = tool("asks", description="Ask.")(lambda expression: interrupt("A private question"))
    run(traced(side_by_side(one=agent("inner", asks)), provider))
    assert all(span.status.is_ok for span in provider.spans())
    reasons = [span.attributes.get("patternbook.reason") for span in provider.spans()]
    assert reasons == [None, *["needs_input"] * 3]


@pytest.mark.parametrize("is_asked_for", [False, True])
def test_an_errors_text_is_content(provider, run, monkeypatch, is_asked_for):
    monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", str(is_asked_for))

    @tool
    def breaks(expression: str):
        """Break."""
        raise ValueError("A private fault")

    run(traced(agent("own", breaks), provider))
    (failed,) = [span for span in provider.spans() if not span.status.is_ok]
    assert (failed.name, failed.attributes["error.type"]) == ("execute_tool breaks", "ValueError")
    everything = "".join(span.to_json() for span in provider.spans())
    for text in ("A private task", "A private fault", "1 + 1", "Done."):
        assert (text in everything) == is_asked_for


def test_a_tool_that_hangs_still_gets_its_span(provider, run):
    released = threading.Event()
    hangs = tool("hangs", description="Hang.")(lambda expression: released.wait(60))
    try:
        run(traced(agent("own", hangs, tool_timeout=0.5), provider))
        assert [s.name for s in provider.spans() if not s.status.is_ok] == ["execute_tool hangs"]
    finally:
        released.set()


class Named(ScriptedModel):
    provider: str = "maker"

    def _get_ls_params(self, stop=None, **kwargs):
        return {"ls_provider": self.provider, "ls_model_name": "small", "ls_model_type": "chat"}


@pytest.mark.parametrize("wrap", [lambda model: model, lambda model: model.bind(seed=1)])
def test_a_model_driven_by_text_has_one_span_with_its_name(provider, run, wrap):
    model = TextToolModel(model=wrap(Named(["Final Answer: Done."])))
    assert run(traced(build_graph(model, tools=[calculator]), provider))["answer"] == "Done."
    (chat,) = [span for span in provider.spans() if span.name.startswith("chat")]
    assert (chat.name, chat.attributes["gen_ai.provider.name"]) == ("chat small", "maker")


@pytest.mark.parametrize(
    ("langchains", "conventional"),
    [
        ("google_genai", "GCP_GEMINI"),
        ("google_vertexai", "GCP_VERTEX_AI"),
        ("azure", "AZURE_AI_OPENAI"),
        ("amazon_bedrock", "AWS_BEDROCK"),
        ("mistral", "MISTRAL_AI"),
        ("xai", "X_AI"),
        ("anthropic", "ANTHROPIC"),
    ],
)
def test_a_provider_has_the_name_that_the_conventions_give_it(provider, langchains, conventional):
    model = Named(["Done."]).model_copy(update={"provider": langchains})
    traced(build_graph(model), provider).invoke({"messages": [("user", "Go.")]})
    (chat,) = [span for span in provider.spans() if span.name.startswith("chat")]
    assert chat.attributes["gen_ai.provider.name"] == GenAiProviderNameValues[conventional].value
