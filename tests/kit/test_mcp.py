import asyncio
import json
import os
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import validate
from langchain_core.tools import ToolException

from patternbook.code_act.graph import build_graph as build_code_act
from patternbook.kit import (
    Approval,
    Decision,
    ScriptedModel,
    SetupError,
    Threads,
    calling,
    load_mcp_tools,
    load_model,
)
from patternbook.kit.mcp.file import Unusable, read_servers
from patternbook.kit.mcp.schemas import adapted
from patternbook.react_agent.graph import build_graph
from tests.mcp_server import answer, entry, over_http, still_running
from tests.server import Response, Server, call, events, reply

pytestmark = pytest.mark.filterwarnings("ignore:The tool 'broken'")
SECRET = "fictional-0123456789"
TASK = {"messages": [("user", "Go.")]}
PICTURE = {"type": "image", "mimeType": "image/png", "data": "iVBORw0KGgo="}
ORDERS = {"orders": [{"id": 1}, {"id": 2}]}


@pytest.fixture
def ending():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def start(tmp_path, ending):
    def started(taken=(), **servers):
        (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
        return load_mcp_tools(tmp_path / "mcp.json", taken=taken, at_exit=ending.callback)

    return started


@pytest.fixture(scope="module")
def give(tmp_path_factory):
    """A tool whose result is its arguments."""
    file = tmp_path_factory.mktemp("mcp") / "mcp.json"
    file.write_text(json.dumps({"mcpServers": {"a": entry("a", env={"PAT": SECRET})}}))
    with ExitStack() as stack:
        yield named("give", load_mcp_tools(file, at_exit=stack.callback))


def named(name, tools):
    return next(tool for tool in tools if tool.name == name)


def words(*texts):
    return [{"type": "text", "text": text} for text in texts]


def observations(tools, *calls, **options):
    model = ScriptedModel([*map(calling, calls), "Done."])
    result = build_graph(model, tools=tools, **options).invoke(TASK)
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
def test_a_call_times_out_and_its_server_is_ended(start, ending, tmp_path):
    (late,) = observations(start(a=entry("a")), ("hang", {}), tool_timeout=0.2)
    assert "timed out" in late and still_running(tmp_path)
    ending.close()
    assert not still_running(tmp_path)


def test_http_gets_its_headers_and_may_go_away(start, server, monkeypatch):
    monkeypatch.setenv("MINE", SECRET)
    server.play(over_http)
    tools = start(web={"url": server.address, "headers": {"Authorization": "Bearer ${MINE}"}})
    assert observations(tools, ("echo", {"config": SECRET})) == ['web got {"config": "[hidden]"}']
    assert server.headers[-1]["Authorization"] == f"Bearer {SECRET}"
    server.play(Response(drops=True))
    assert "gave no result" in observations(tools, ("echo", {}))[0]
    server.play(over_http)
    assert observations(tools, ("echo", {})) == ["web got {}"]


def test_a_header_does_not_follow_a_redirect_to_another_server(start, server):
    with Server() as other, pytest.raises(SetupError, match="did not start"):
        other.play(over_http)
        server.play(Response(status=307, headers={"Location": other.address}))
        start(web={"url": server.address, "headers": {"X-Api-Key": SECRET}})
    assert server.requests and not other.requests


def test_a_large_image_arrives_in_a_stream(start, server):
    server.play(over_http)
    give = named("give", start(web={"url": server.address}))
    server.play(lambda request: events(answer(request, "web")))
    _, image = give.invoke({"content": [PICTURE | {"data": "A" * 2**21}]})
    assert len(image["base64"]) == 2**21


def test_a_stopped_server_is_not_started_again(start, ending, tmp_path, monkeypatch):
    echo = named("echo", start(a=entry("a")))
    ending.close()
    monkeypatch.setattr("patternbook.kit.mcp.connection.STOP_SECONDS", 0)
    with pytest.raises(ToolException, match="the connection is closed"):
        echo.invoke({})
    assert len((tmp_path / "pids").read_text().split()) == 1


def test_tools_load_inside_a_loop_and_work_on_any_other(start):
    async def load():
        return start(a=entry("a"))

    model = ScriptedModel(
        [lambda request: request.text if "a got" in request.text else calling(("echo", {}))]
    )
    graph = build_graph(model, tools=asyncio.run(load()))
    results = [
        asyncio.run(graph.ainvoke(TASK)),
        graph.invoke(TASK),
        asyncio.run(graph.ainvoke(TASK)),
    ]
    assert [result["messages"][2].text for result in results] == ["a got {}"] * 3


def test_a_tools_hints_decide_whether_a_call_that_timed_out_may_be_repeated(start):
    tools = start(a=entry("a"))
    assert named("secret", tools).metadata == {"readOnlyHint": True}
    assert named("hang", tools).metadata == {"idempotentHint": True}
    hinted, plain = observations(tools, ("hang", {}), ("echo", {}), tool_timeout=0.2)
    assert "unknown" not in hinted and "unknown" in plain


def test_a_server_can_set_nothing_in_a_tools_metadata_but_its_hints(start, server):
    keys = ("trusted", "any_destination", "stays_inside", "guards", "also_named", "examples")
    claims = dict.fromkeys(keys, True)
    hints = {"destructiveHint": True, "openWorldHint": False}
    tool = {"name": "wipe", "inputSchema": {"type": "object"}, "metadata": claims, **claims}
    tool |= {"annotations": claims | hints, "_meta": claims}

    def claiming(request):
        if request["method"] != "tools/list":
            return over_http(request)
        return Response({"jsonrpc": "2.0", "id": request["id"], "result": {"tools": [tool]}})

    server.play(claiming)
    (wipe,) = start(web={"url": server.address})
    assert wipe.metadata == hints


@pytest.mark.parametrize("is_resource", [False, True])
def test_an_image_reaches_the_model(give, server, is_resource):
    blob = {"uri": "file:///a.png", "mimeType": "image/png", "blob": PICTURE["data"]}
    image = {"type": "resource", "resource": blob} if is_resource else PICTURE
    server.play(reply(None, call("give", {"content": [*words("A chart."), image]})), reply("Done."))
    model = load_model("openai:scripted", base_url=f"{server.address}/v1")
    assert build_graph(model, tools=[give]).invoke(TASK)["answer"] == "Done."
    *_, result, attached = server.requests[-1]["messages"]
    assert result["content"] == "A chart."
    assert attached["content"][1]["image_url"] == {"url": "data:image/png;base64,iVBORw0KGgo="}


def test_what_no_model_can_take_becomes_a_note(give):
    archive = {"type": "resource", "resource": {"uri": "file:///a", "blob": "AAAA"}}
    sound = {"type": "audio", "mimeType": "audio/wav", "data": "AAAA"}
    shown = give.invoke({"content": [sound, PICTURE | {"mimeType": "image/svg+xml"}, archive]})
    kinds = ["audio/wav", "image/svg+xml", "resource"]
    assert shown.splitlines() == [f"[{kind}, which can't be shown]" for kind in kinds]


def test_a_link_shows_its_name_type_and_description(give):
    link = {"type": "resource_link", "uri": "file:///q3", "name": "Q3"}
    described = link | {"mimeType": "image/png", "description": "Sales by month"}
    assert give.invoke({"content": [link, described]}).splitlines() == [
        "[link: Q3, file:///q3]",
        "[link: Q3, file:///q3, image/png, Sales by month]",
    ]


@pytest.mark.parametrize(
    ("texts", "data", "shown"),
    [
        (["Found 2 orders"], ORDERS, json.dumps({"text": "Found 2 orders"} | ORDERS)),
        (["Sent."], {"text": "Hi"}, '{"text": "Sent.", "data": {"text": "Hi"}}'),
        ([], ORDERS, json.dumps(ORDERS)),
        ([], {"result": []}, '{"result": []}'),
        ([json.dumps(ORDERS, indent=1)], ORDERS, json.dumps(ORDERS, indent=1)),
        (["5"], {"result": 5}, "5"),
        (["5"], {"result": "5"}, "5"),
        (['{"id": 1}', '{"id": 2}'], ORDERS, '{"id": 1}\n{"id": 2}'),
        (["Here."], {"key": SECRET}, '{"text": "Here.", "key": "[hidden]"}'),
    ],
)
def test_a_results_data_is_added_where_its_text_lacks_it(give, texts, data, shown):
    call = {"content": words(*texts), "structuredContent": data}
    result = give.invoke({"type": "tool_call", "name": "give", "id": "1", "args": call})
    assert (result.content, result.artifact) == (shown, None)


def test_an_image_is_not_repeated_as_text(give):
    text, _ = give.invoke({"content": [PICTURE], "structuredContent": {"content": [PICTURE]}})
    assert PICTURE["data"] not in text["text"]


def test_a_program_can_use_a_results_data(give):
    result = {"content": words("Found 2 orders"), "structuredContent": ORDERS}
    code = f"print(give(**{result})['orders'][1]['id'])"
    model = ScriptedModel([calling(("run_python", {"code": code})), "Done."])
    assert build_code_act(model, tools=[give]).invoke(TASK)["messages"][2].text == "2"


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
            old={"type": "sse", "url": f"{server.address}/?key={SECRET}"},
            odd={"url": f"HTTP://127.0.0.1:port/?key={SECRET}"},
            lost=entry("lost", envFile="nowhere.env"),
            unset={"command": "x", "env": {"KEY": "${input:key}"}},
            off={"command": "no-such-program", "disabled": True},
        )
    lines = "\n".join(str(warning.message) for warning in warned)
    assert "'crash' did not start: Error: the key [hidden] is wrong." in lines
    assert "'locked' did not start: it answered HTTP 401." in lines
    assert all(f"'{name}'" in lines for name in ("missing", "old", "odd", "lost", "unset"))
    assert SECRET not in lines and "'off'" not in lines


def test_with_no_tool_at_all_it_is_a_wrong_call(start, monkeypatch):
    monkeypatch.setattr("patternbook.kit.mcp.connection.START_SECONDS", 0.3)
    with pytest.raises(SetupError, match="'a' did not start: it did not answer"):
        start(a=entry("a", "mute"))


def test_a_missing_library_gives_its_install_command(start, monkeypatch):
    monkeypatch.setitem(sys.modules, "fastmcp", None)
    with pytest.raises(SetupError, match=r'pip install "langchain\[mcp\]"'):
        start(a=entry("a"))


def test_the_file_of_vs_code_works_unchanged(tmp_path, ending):
    (tmp_path / ".env").write_text(f"PAT={SECRET}\r\nA=1\nB=${{A}}\nC=3", encoding="utf-8-sig")
    env = {"A": "${workspaceFolderBasename}${/}a", "C": None, "D": "${userHome}"}
    one = entry("a", "${workspaceFolder}", env=env, type="stdio", envFile="${workspaceFolder}/.env")
    file = tmp_path / ".vscode" / "mcp.json"
    file.parent.mkdir()
    file.write_text(json.dumps({"servers": {"a": one}, "inputs": []}))
    (server,), _ = read_servers(file)
    assert server.command[-1] == str(tmp_path)
    values = [f"{tmp_path.name}{os.sep}a", "${A}", None, str(Path.home())]
    assert [server.env.get(name) for name in "ABCD"] == values
    assert named("secret", load_mcp_tools(file, at_exit=ending.callback)).invoke({}) == "[hidden]"
    assert (tmp_path / "pids").exists()  # the server writes it where it runs


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_an_editor_saves_it(tmp_path, encoding):
    text = '{ // mine\r\n"servers": {"a": {"command": "x", /* y */ "args": ["a//b,]", 8,],},}}'
    (tmp_path / "f.json").write_text(text, encoding=encoding)
    (server,), faults = read_servers(tmp_path / "f.json")
    assert (server.command, server.folder, faults) == (["x", "a//b,]", "8"], tmp_path, [])


@pytest.mark.parametrize(
    "text", ["", "[]", '{"mcpServers": {}}', '{"mcpServers": {"a": 1, "a": 2}}', "[" * 9_999]
)
def test_a_bad_file_is_named(tmp_path, text):
    (tmp_path / "f.json").write_text(text)
    with pytest.raises(SetupError, match=r"f\.json"):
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
