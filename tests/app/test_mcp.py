import json
import os
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import validate

from patternbook.app.errors import WrongCall
from patternbook.app.mcp import mcp_tools
from patternbook.app.mcp.file import Unusable, read_servers
from patternbook.app.mcp.schemas import adapted
from patternbook.app.terminal import console
from patternbook.kit import Approval, Decision, ScriptedModel, Threads, calling
from patternbook.react_agent.graph import build_graph
from tests.mcp_server import entry, over_http, still_running
from tests.server import Response

pytestmark = pytest.mark.filterwarnings("ignore:The tool 'broken'")
SECRET = "fictional-0123456789"


@pytest.fixture
def start(tmp_path):
    def started(taken=(), **servers):
        (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
        return mcp_tools(tmp_path / "mcp.json", taken)

    yield started
    console.clean_up()


def observations(tools, *calls, **options):
    model = ScriptedModel([*map(calling, calls), "Done."])
    result = build_graph(model, tools=tools, **options).invoke({"messages": [("user", "Go.")]})
    assert result["status"] == "answered"
    return [message.text for message in result["messages"] if message.type == "tool"]


def test_results_failures_and_a_death_are_observations(start):
    with pytest.warns(match="'broken' of MCP server 'a' was left out"):
        tools = start(a=entry("a", env={"PAT": SECRET}))
    calls = [(name, {}) for name in ("secret", "files_fail", "die", "echo")]
    echo, secret, failed, died, after = observations(tools, ("echo", {"config": "x"}), *calls)
    assert (echo, secret, failed) == ('a got {"config": "x"}', "[hidden]", "Error: a got {}")
    assert "server 'a' gave no result" in died and "server 'a' gave no result" in after


@pytest.mark.skipif(os.name == "nt", reason="looks for processes by signal")
def test_a_call_times_out_and_its_server_is_ended(start, tmp_path):
    (late,) = observations(start(a=entry("a")), ("hang", {}), tool_timeout=0.2)
    assert "timed out" in late and still_running(tmp_path)
    console.clean_up()
    assert not still_running(tmp_path)


def test_http_gets_its_headers_and_may_go_away(start, server, monkeypatch):
    monkeypatch.setenv("MINE", SECRET)
    server.play(over_http)
    tools = start(web={"url": server.address, "headers": {"Authorization": "Bearer ${MINE}"}})
    assert observations(tools, ("echo", {"config": SECRET})) == ['web got {"config": "[hidden]"}']
    assert server.headers[-1]["Authorization"] == f"Bearer {SECRET}"
    server.play(Response(drops=True))
    assert "gave no result" in observations(tools, ("echo", {}))[0]


@pytest.mark.parametrize("gated", [["echo"], {"echo": True, "a_echo": False}])
def test_a_gate_on_a_shared_name_holds_for_both(start, gated):
    tools = start(a=entry("a"), b=entry("b"))
    script = [calling(("a_echo", {}), ("b_echo", {})), lambda request: request.text]
    with Threads() as threads:
        options = {"approval": Approval(gated), "checkpointer": threads.checkpointer}
        graph = build_graph(ScriptedModel(script), tools=tools, **options)
        paused = threads.run(graph, "Go.")
        assert [call["name"] for call in paused.pending] == ["a_echo", "b_echo"]
        answer = threads.resume(graph, paused.thread, Decision("approve")).answer
    assert "a got" in answer and "b got" in answer


def test_a_taken_name_stays_with_its_owner(start):
    tool, *_ = start(taken={"echo", "a_echo"}, a=entry("a"))
    assert (tool.name, tool.metadata) == ("a_echo_2", {"also_named": "echo"})


def test_each_server_that_wont_start_is_named(start, server):
    server.play(Response(status=401))
    with pytest.warns() as warned:
        assert start(
            good=entry("good"),
            crash=entry("crash", "crash", env={"PAT": SECRET}),
            missing={"command": "no-such-program"},
            locked={"url": f"{server.address}/?key={SECRET}"},
            old={"type": "sse", "url": server.address},
            unset={"command": "x", "env": {"KEY": "${input:key}"}},
            off={"command": "no-such-program", "disabled": True},
        )
    lines = "\n".join(str(warning.message) for warning in warned)
    assert "'crash' did not start: Error: the key [hidden] is wrong." in lines
    assert "'locked' did not start: it answered HTTP 401." in lines
    assert all(f"'{name}'" in lines for name in ("missing", "old", "unset"))
    assert SECRET not in lines and "'off'" not in lines


def test_with_no_tool_at_all_it_is_a_wrong_call(start, monkeypatch):
    monkeypatch.setattr("patternbook.app.mcp.connection.START_SECONDS", 0.3)
    with pytest.raises(WrongCall, match="'a' did not start: it did not answer"):
        start(a=entry("a", "mute"))


def test_a_missing_library_gives_its_install_command(start, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    with pytest.raises(WrongCall, match=r'pip install "langchain\[mcp\]"'):
        start(a=entry("a"))


def test_a_file_as_an_editor_saves_it(tmp_path):
    text = '{ // mine\r\n"servers": {"a": {"command": "x", /* y */ "args": ["a//b,]", 8,],},}}'
    (tmp_path / "f.json").write_text(text, encoding="utf-8-sig")
    (server,), faults = read_servers(tmp_path / "f.json")
    assert (server.command, server.folder, faults) == (["x", "a//b,]", "8"], tmp_path, [])


@pytest.mark.parametrize(
    "text", ["", "[]", '{"mcpServers": {}}', '{"mcpServers": {"a": 1, "a": 2}}', "[" * 9_999]
)
def test_a_bad_file_is_named(tmp_path, text):
    (tmp_path / "f.json").write_text(text)
    with pytest.raises(WrongCall, match=r"f\.json"):
        read_servers(tmp_path / "f.json")


def test_a_schema_is_made_plain_and_takes_the_same_arguments():
    node = {"type": "object", "properties": {"next": {"$ref": "#/$defs/node"}}}
    fields = {"tags": {"type": ["array", "null"]}, "tree": {"$ref": "#/$defs/node"}}
    kinds = [{"properties": {"kind": {"const": kind}}} for kind in "ab"]
    plain = adapted({"properties": fields, "oneOf": kinds, "$defs": {"node": node}})
    assert plain.keys() == {"type", "properties"} and "$ref" not in json.dumps(plain)
    assert plain["properties"]["tags"]["anyOf"][0]["items"]
    validate({"tags": [1, "x"], "tree": {"next": {"next": {}}}, "kind": "b"}, plain)


KEYS = st.sampled_from(["type", "properties", "items", "$ref", "anyOf", "allOf", "required", "a"])
LEAVES = st.sampled_from(["object", "array", "#", "#/properties/a", "#/anyOf/0", 1, None, True])
PARTS = st.recursive(LEAVES, lambda one: st.lists(one, max_size=2) | st.dictionaries(KEYS, one))


@settings(max_examples=150)
@given(st.dictionaries(KEYS, PARTS, max_size=3))
def test_any_schema_is_adapted_or_refused(schema):
    try:
        plain = adapted(schema)
    except Unusable:
        return
    assert plain["type"] == "object" and "properties" in plain and "anyOf" not in plain
