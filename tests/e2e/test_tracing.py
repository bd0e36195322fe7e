"""What loopback collectors receive from real processes."""

import json
import os
import signal
import socket
import sys

import pytest

from tests.collector import LANGSMITH_KEY, Collector
from tests.command import Command, finish
from tests.server import Response, call, error, reply

pytestmark = pytest.mark.slow

KEY = "sk-fictional-0123456789"
CALCULATES = reply(None, call("calculator", {"expression": "1717 * 23"})), reply("It is 39491.")
LOST = [
    "Warning: traces may not have reached LangSmith.",
    "Warning: traces may not have reached the OpenTelemetry collector.",
]


@pytest.fixture(autouse=True)
def only_our_collectors(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("OTEL_", "LANGSMITH_", "LANGCHAIN_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("PATTERNBOOK_TRACE_WAIT", "50")  # a busy machine is no dead collector


@pytest.fixture
def collector():
    with Collector() as running:
        yield running


def warnings_of(done):
    return [line for line in done.stderr.splitlines() if "Warning" in line]


def endings(collector):
    roots = [span.attributes for span in collector.spans if not span.parent]
    return [(root["patternbook.status"], root.get("patternbook.reason")) for root in roots]


def test_both_get_a_run_by_the_variables_in_a_dotenv_file(cli, server, collector, tmp_path):
    variables = collector.otlp | collector.langsmith | {"LANGSMITH_PROJECT": "trial"}
    (tmp_path / ".env").write_text("".join(f"{k}={v}\n" for k, v in variables.items()))
    server.play(*CALCULATES)
    done = cli("run", "react-agent", "Multiply, please", "--thread", "t1", *server.flags)
    assert (done.returncode, warnings_of(done)) == (0, [])

    *calls, root = collector.spans
    assert [one.name for one in calls] == [
        "chat scripted",
        "execute_tool calculator",
        "chat scripted",
    ]
    assert {(one.trace, one.parent) for one in calls} == {(root.trace, root.id)}
    assert (root.name, root.service) == ("invoke_agent react-agent", "patternbook")
    assert root.attributes == {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.agent.name": "react-agent",
        "gen_ai.conversation.id": "t1",
        "gen_ai.usage.input_tokens": 200,
        "gen_ai.usage.output_tokens": 20,
        "patternbook.status": "answered",
    }
    assert calls[0].attributes["gen_ai.usage.input_tokens"] == 100
    said = str([span.attributes for span in collector.spans])
    assert not [text for text in ("Multiply", "1717", "39491") if text in said]

    runs = list(collector.runs.values())
    (top,) = [run for run in runs if not run.get("parent_run_id")]
    assert (top["name"], top["session_name"]) == ("react-agent", "trial")
    assert top["outputs"]["answer"] == "It is 39491."
    assert all("react-agent" in run["tags"] and run["end_time"] for run in runs)
    assert sorted(r["run_type"] for r in runs if r["run_type"] != "chain") == ["llm", "llm", "tool"]


def test_spans_count_cached_tokens(cli, server, collector):
    usage = {"prompt_tokens": 90, "completion_tokens": 1}
    server.play(reply("Hi.", usage=usage | {"prompt_tokens_details": {"cached_tokens": 64}}))
    cli("run", "react-agent", "Hello.", *server.flags, **collector.otlp)
    counts = [span.attributes["gen_ai.usage.cache_read.input_tokens"] for span in collector.spans]
    assert counts == [64, 64]


def test_a_pause_is_no_error_and_resume_is_traced_too(cli, server, collector):
    server.play(*CALCULATES)
    own_path = {"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": f"{collector.address}/own"}
    gated = ("--require-approval", "calculator", "--thread", "t1", *server.flags)
    assert cli("run", "react-agent", "Multiply", *gated, **own_path).returncode == 4
    assert not collector.named("execute_tool")
    assert cli("resume", "t1", "--approve", **own_path).returncode == 0
    assert endings(collector) == [("paused", "needs_approval"), ("answered", None)]
    assert len(collector.named("execute_tool")) == 1
    assert not [span for span in collector.spans if span.is_error]
    assert set(collector.paths) == {"/own"}


def test_chat_sends_content_if_asked_but_never_a_key(cli, server, collector):
    server.play(reply("Noted."), error(401, f"Incorrect API key: {KEY}"))
    variables = collector.otlp | collector.langsmith | {"OPENAI_API_KEY": KEY}
    variables["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "true"
    cli("chat", "react-agent", *server.flags, typed=f"My key is {KEY}\nAgain\n", **variables)
    assert [status for status, _ in endings(collector)] == ["answered", "failed"]
    first, refused = collector.named("chat")
    assert json.loads(first.attributes["gen_ai.input.messages"])[-1] == {
        "role": "user",
        "parts": [{"type": "text", "content": "My key is [hidden]"}],
    }
    assert refused.is_error and collector.spans[-1].is_error
    assert any("Incorrect API key" in (run.get("error") or "") for run in collector.runs.values())
    assert KEY.encode() not in collector.received
    assert LANGSMITH_KEY.encode() not in collector.received


def test_compare_gives_each_case_a_trace(cli, server, collector, tmp_path):
    cases = [{"input": f"What is {n} + 0?", "expected": "4"} for n in (4, 5)]
    (tmp_path / "tasks.jsonl").write_text("\n".join(map(json.dumps, cases)))
    server.play(reply("4"))
    words = ("compare", "single-call", "react-agent", "--tasks", "tasks.jsonl", *server.flags)
    assert cli(*words, **collector.otlp).returncode == 0
    roots = collector.named("invoke_agent")
    assert sorted(span.attributes["gen_ai.agent.name"] for span in roots) == [
        *["react-agent"] * 2,
        *["single-call"] * 2,
    ]
    assert len({span.trace for span in collector.spans}) == 4


@pytest.mark.skipif(os.name == "nt", reason="needs SIGINT")
def test_ctrl_c_still_sends_the_trace(cli, server, collector):
    server.play(Response(hangs=True))
    process = cli.start("run", "react-agent", "Wait", *server.flags, **collector.otlp)
    assert server.was_asked.wait(60)
    process.send_signal(signal.SIGINT)
    assert finish(process).returncode == 130
    assert endings(collector) == [("interrupted", None)]


def test_a_collector_that_is_down_costs_one_line(cli, server, collector, monkeypatch):
    monkeypatch.delenv("PATTERNBOOK_TRACE_WAIT")
    server.play(*CALCULATES)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # ours, and not listening
        address = f"http://127.0.0.1:{closed.getsockname()[1]}"
        variables = collector.langsmith | dict.fromkeys(
            ["LANGSMITH_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT"], address
        )
        done = cli("run", "react-agent", "Multiply", "--quiet", *server.flags, **variables)
    assert (done.returncode, done.stdout) == (0, "It is 39491.\n")
    assert done.stderr.splitlines()[1:] == LOST


def test_a_copy_traces_and_needs_opentelemetry_only_then(
    cli, server, collector, tmp_path, monkeypatch
):
    needs = cli("copy", "react-agent", "agents", "--with", "demo", "--json").json["dependencies"]
    assert not [name for name in needs if "opentelemetry" in name or "langsmith" in name]
    monkeypatch.setenv("PATTERNBOOK_MODEL", "openai:scripted")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.address}/v1")
    server.play(reply("Hello."))
    python = Command(tmp_path, (sys.executable,))
    alone = ("-m", "agents.react_agent.run", "Hi")

    assert python(*alone, **collector.otlp).stdout == "Hello.\n"
    assert endings(collector) == [("answered", None)]

    without_the_extra = (
        "import sys; sys.modules['opentelemetry'] = None\n"
        "from agents.kit import ScriptedModel\n"
        "from agents.kit.tracing import traced\n"
        "from agents.react_agent.graph import build_graph\n"
        "for _ in range(2):\n"
        "    graph = traced(build_graph(ScriptedModel(['Hello.'])))\n"
        "print(graph.invoke({'messages': ['Hi']})['answer'])"
    )
    done = python("-c", without_the_extra, **collector.otlp)
    (warning,) = warnings_of(done)
    assert done.stdout == "Hello.\n" and "pip install opentelemetry-sdk" in warning

    # No watchdog ends a copy, and the collector hangs for longer than `python` waits.
    monkeypatch.delenv("PATTERNBOOK_TRACE_WAIT")
    collector.hangs = True
    patient = collector.otlp | collector.langsmith | {"OTEL_EXPORTER_OTLP_TIMEOUT": "600"}
    done = python(*alone, **patient)
    assert (done.returncode, done.stdout, done.stderr.splitlines()[1:]) == (0, "Hello.\n", LOST)


def test_off_by_default_and_nothing_is_imported(cli, server):
    server.play(reply("Hello."))
    done = cli("run", "react-agent", "Hi", *server.flags, PYTHONPROFILEIMPORTTIME="1")
    assert done.returncode == 0 and "tracing.switch" in done.stderr
    imported = [line.rpartition("|")[2].strip() for line in done.stderr.splitlines()]
    # LangSmith's client imports OpenTelemetry's SDK wherever it is installed, so that is no sign.
    assert not [name for name in imported if name.endswith(("tracing.spans", "tracing.senders"))]
