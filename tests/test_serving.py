"""What `langgraph.json` points at, loaded as a server loads it. No server is started."""

import asyncio
import json
import runpy
from types import SimpleNamespace

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore
from langgraph_sdk import Auth
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from patternbook.app import catalogue
from patternbook.kit import SetupError
from patternbook.kit.serving import graphs
from tests.command import ROOT
from tests.server import call, reply

CONFIG = json.loads((ROOT / "langgraph.json").read_bytes())
TOKEN = "a-token-for-the-tests"


@pytest.fixture(autouse=True)
def settings(own_folders, monkeypatch, server):
    monkeypatch.setenv("PATTERNBOOK_TOKEN", TOKEN)
    monkeypatch.setenv("PATTERNBOOK_MODEL", "openai:scripted")
    monkeypatch.setenv("OPENAI_BASE_URL", server.address)
    graphs.served.cache_clear()
    graphs._model.cache_clear()


def load(target):
    file, _, name = target.partition(":")
    return runpy.run_path(str(ROOT / file))[name]


def run(graph, text, is_authenticated=True):
    user = SimpleNamespace(identity="ann", is_authenticated=is_authenticated)
    config = {"configurable": {"thread_id": "t", "langgraph_auth_user": user}}
    graph = graph.copy({"checkpointer": InMemorySaver(), "store": InMemoryStore()})
    result = asyncio.run(graph.ainvoke({"messages": [("user", text)]}, config))
    return result, graph.checkpointer


def test_every_pattern_is_in_langgraph_json_and_loads(server):
    assert sorted(CONFIG["graphs"]) == sorted(catalogue.names()), "see docs/deploying.md"
    for name, target in CONFIG["graphs"].items():
        graph = load(target)
        assert (graph.name, graph.checkpointer, graph.store) == (name, None, None)
        assert "messages" in graph.get_input_jsonschema()["properties"]
    assert not server.requests


@pytest.mark.parametrize("variable", ["PATTERNBOOK_TOKEN", "PATTERNBOOK_MODEL"])
def test_nothing_loads_without_a_token_or_a_model(monkeypatch, variable):
    monkeypatch.delenv(variable)
    with pytest.raises(SetupError, match=variable):
        load(CONFIG["graphs"]["react-agent"])


def test_nothing_runs_on_a_server_whose_authentication_is_off(server):
    with pytest.raises(SetupError, match="no user"):
        run(graphs.served("patternbook.react_agent"), "Hello", is_authenticated=False)
    assert not server.requests


def test_what_guardrails_redact_reaches_no_checkpoint(server):
    server.play(reply("Noted."))
    result, saver = run(graphs.served("patternbook.guardrails"), "I am kim@example.com")
    kept = str([saver.storage, saver.writes, saver.blobs])
    assert result["answer"] == "Noted." and "[email]" in kept and "kim@" not in kept


def test_a_served_graph_is_traced(server, monkeypatch):
    provider, exporter = TracerProvider(shutdown_on_exit=False), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: provider)
    server.play(reply("Hello."))
    run(graphs.served("patternbook.react_agent"), "Hello")
    names = [span.name for span in exporter.get_finished_spans()]
    assert names == ["chat scripted", "invoke_agent react-agent"]


def test_a_run_that_is_sent_again_goes_on_with_its_turn(server):
    server.play(reply(None, call("calculator", {"expression": "2 + 2"})), reply("It is 4."))
    graph = graphs.served("patternbook.react_agent").copy({"checkpointer": InMemorySaver()})
    user = SimpleNamespace(identity="ann", is_authenticated=True)
    config = {"configurable": {"thread_id": "t", "run_id": "r", "langgraph_auth_user": user}}
    task = {"messages": [("user", "What is 2 + 2?")]}
    asyncio.run(graph.ainvoke(task, config, interrupt_after=["act"]))
    result = asyncio.run(graph.ainvoke(task, config))
    assert [message.type for message in result["messages"]] == ["human", "ai", "tool", "ai"]
    assert result["usage"]["model_calls"] == 2


@pytest.mark.parametrize(
    ("token", "headers", "user"),
    [
        (TOKEN, {"authorization": f"Bearer {TOKEN}"}, None),
        (TOKEN, {b"authorization": f"Bearer {TOKEN}".encode(), b"x-user-id": b"ann"}, "ann"),
        (TOKEN, {"authorization": f"Bearer {TOKEN}", "x-user-id": ""}, None),
        (TOKEN, {"authorization": "Bearer ünknown"}, None),
        (TOKEN, {"x-user-id": "ann"}, None),
        ("", {"authorization": "Bearer "}, None),
        ("short", {"authorization": "Bearer short"}, None),
    ],
)
def test_only_the_token_lets_a_request_in(monkeypatch, token, headers, user):
    monkeypatch.setenv("PATTERNBOOK_TOKEN", token)
    authenticate = load(CONFIG["auth"]["path"])._authenticate_handler
    if user:
        assert asyncio.run(authenticate(headers))["identity"] == user
    else:
        with pytest.raises(Auth.exceptions.HTTPException, match="401"):
            asyncio.run(authenticate(headers))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dest", "package", "root"), [("app/agents", "app.agents", "."), ("my-app/ai", "ai", "my-app")]
)
def test_a_copy_gets_a_langgraph_json_that_grows(cli, tmp_path, dest, package, root):
    cli("copy", "routing", dest, "--server", "--price", "1,2")
    copy = cli("copy", "single-call", dest, "--server", "--json").json
    assert copy["serve"] == f"aegra serve --config {dest}/langgraph.json --host 127.0.0.1"
    folder = tmp_path / dest
    config = json.loads((folder / "langgraph.json").read_bytes())
    assert list(config["graphs"]) == ["routing", "single-call"]
    assert (folder / config["dependencies"][0]).resolve() == (tmp_path / root).resolve()
    assert (folder / config["auth"]["path"].partition(":")[0]).is_file()
    assert (folder / "kit" / "tracing" / "spans.py").is_file()
    module = (folder / config["graphs"]["routing"].partition(":")[0]).read_text()
    assert f'served("{package}.routing", price=(1.0, 2.0))' in module


def test_preparing_the_input_keeps_its_attachments(server, monkeypatch):
    monkeypatch.setattr(catalogue.find("single-call").load(), "prepare_input", str.upper, False)
    image = {"type": "image", "base64": "aW1hZ2U=", "mime_type": "image/png"}
    server.play(reply("Noted."))
    run(
        graphs.served("patternbook.single_call"),
        ["a bill", {"type": "text-plain", "text": "a note"}, image],
    )
    assert all(part in server.last_text for part in ("A BILL", "A NOTE", "aW1hZ2U="))
