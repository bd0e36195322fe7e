"""A thread keeps its model, server and checks, and its store is whole when a command ends."""

import json
import shutil
import sys

import pytest

from tests.command import Command, finish
from tests.server import Response, Server, call, reply

QUICK_STARTS = True
pytestmark = pytest.mark.slow
KEY = "key-of-the-other-server"


@pytest.fixture
def other():
    with Server() as running:
        yield running.play(reply("From the other."))


@pytest.mark.parametrize("flags", [(), ("--model", "openai:scripted")])
@pytest.mark.parametrize("by_flag", [True, False])
def test_a_later_turn_stays_on_its_server_without_anothers_key(cli, server, other, by_flag, flags):
    server.play(reply("Noted."))
    first = server.flags if by_flag else server.flags[:2]
    variables = {} if by_flag else {"OPENAI_BASE_URL": server.flags[-1]}
    cli("run", "single-call", "Private.", "--thread", "t", *first, **variables)
    now = {"OPENAI_BASE_URL": other.address, "OPENAI_API_KEY": KEY, "PATTERNBOOK_MODEL": "openai:x"}
    assert cli("run", "single-call", "More.", "--thread", "t", *flags, **now).stdout == "Noted.\n"
    assert not other.requests and KEY not in str(server.headers[-1])
    assert server.requests[-1]["model"] == "scripted"


def test_a_server_that_was_given_its_own_key_never_gets_the_shells(cli, server):
    run = ("run", "single-call", "Hello.", "--thread", "t")
    cli(*run, *server.play(reply("Hi.")).flags, "--model-option", "api_key=own", OPENAI_API_KEY=KEY)
    cli(*run, OPENAI_API_KEY=KEY)
    cli(*run, OPENAI_API_KEY="own", OPENAI_BASE_URL=server.flags[-1])
    keys = [headers["Authorization"] for headers in server.headers]
    assert keys == ["Bearer own", "Bearer none", "Bearer own"]


@pytest.mark.parametrize(("line", "key"), [("OPENAI_API_KEY=own", "own"), ("", "none")])
def test_turns_from_another_folder_keep_the_key_of_the_first(cli, server, tmp_path, line, key):
    (tmp_path / ".env").write_text(f"OPENAI_BASE_URL={server.play(reply('Hi.')).address}\n{line}")
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (elsewhere / ".env").write_text(f"OPENAI_API_KEY={KEY}")
    for folder in (tmp_path, elsewhere, elsewhere):
        cli("run", "single-call", "Hello.", "--thread", "t", *server.flags[:2], cwd=folder)
    assert [headers["Authorization"] for headers in server.headers] == [f"Bearer {key}"] * 3


def test_a_thread_from_python_does_not_go_to_the_default_model(cli, server):
    from patternbook.kit import ScriptedModel, Threads
    from patternbook.single_call.graph import build_graph

    with Threads() as threads:
        graph = build_graph(ScriptedModel(["Hi."]), checkpointer=threads.checkpointer)
        threads.run(graph, "Private.", thread="t")
    run = ("run", "single-call", "More.", "--thread", "t")
    default = {"PATTERNBOOK_MODEL": "openai:x", "OPENAI_BASE_URL": server.address}
    assert "--model" in cli.refuses(*run, **default)
    assert cli(*run, *server.play(reply("Noted.")).flags).stdout == "Noted.\n"


def test_the_user_can_name_another_server(cli, server, other):
    cli("run", "single-call", "One.", "--thread", "t", *server.play(reply("Noted.")).flags)
    done = cli("run", "single-call", "Two.", "--thread", "t", "--base-url", other.address)
    assert done.stdout == "From the other.\n"


def test_a_later_turn_keeps_its_checks_and_its_list_of_tools(cli, server, tmp_path):
    (tmp_path / "checks.toml").write_text('[before.code]\nwords = ["Bluebird"]\n')
    (tmp_path / "mine.py").write_text("def look(): 'Look.'\ndef wipe(): 'Wipe.'\n")
    run = ("run", "guardrails", "--thread", "t", "--tools", "mine.py")
    first = ("--set", "checks=checks.toml", "--allow-tool", "look")
    cli(*run, "Hello.", *first, *server.play(reply("Hi.")).flags)
    assert cli(*run, "Sum up Bluebird.", "--json").json["reason"] == "blocked"
    cli(*run, "Hello again.")
    assert [tool["function"]["name"] for tool in server.requests[-1]["tools"]] == ["look"]


def test_a_new_message_is_answered_and_names_what_still_waits(cli, server):
    server.play(
        reply(None, call("calculator", {"expression": "2 + 2"})), reply("Soon."), reply("4")
    )
    run = ("run", "react-agent", "--thread", "t")
    assert cli(*run, "Add.", "--require-approval", "calculator", *server.flags).returncode == 4
    side = cli(*run, "Any news?")
    assert (side.returncode, side.stdout) == (4, "Soon.\n")
    assert 'calculator {"expression": "2 + 2"}' in side.stderr and "--approve" in side.stderr
    assert cli("resume", "t", "--approve").stdout == "4\n"


def test_a_question_is_shown_and_answered(cli, server):
    server.play(
        reply(None, call("ask_user", {"question": "Which?", "choices": ["Red"]})), reply("Ok")
    )
    asked = cli("run", "react-agent", "Go.", "--tools", "ask-user", "--thread", "t", *server.flags)
    assert asked.returncode == 4 and "Red" in asked.stderr and "--answer" in asked.stderr
    assert "Which?" in cli("runs", "--waiting").stdout
    assert "no such call" in cli("resume", "t", "--approve").stderr
    assert cli("resume", "t", "--answer", "12").stdout == "Ok\n"
    assert server.requests[-1]["messages"][-1]["content"] == "12"
    assert "--answer" in cli.refuses("resume", "t", "--answer", "Again")


def test_the_store_is_one_file_even_while_another_process_has_it_open(cli, server, tmp_path):
    from patternbook.kit import Threads

    with Threads(tmp_path / "runs.db") as open_elsewhere:
        open_elsewhere.all()
        flags = ("--db", "runs.db", "--thread", "kept", *server.play(reply("Hi.")).flags)
        cli("run", "single-call", "Hello.", *flags)
        shutil.copy(tmp_path / "runs.db", tmp_path / "backup.db")
    assert cli("trace", "kept", "--db", "backup.db", "--json").json["status"] == "answered"


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a POSIX signal")
def test_the_store_is_one_file_after_sigterm(cli, server, tmp_path):
    flags = ("--db", "runs.db", "--thread", "kept", *server.play(Response(hangs=True)).flags)
    process = cli.start("run", "single-call", "Hello.", *flags)
    assert server.was_asked.wait(60)
    process.terminate()
    assert finish(process).returncode == 143
    shutil.copy(tmp_path / "runs.db", tmp_path / "backup.db")
    assert "kept" in cli("runs", "--db", "backup.db").stdout


@pytest.mark.skipif(sys.platform == "win32", reason="it sets a POSIX limit")
def test_a_full_disk_is_called_one(cli, server, tmp_path):
    cli("run", "single-call", "Hello.", *server.play(reply("Hi.")).flags)
    limited = Command(tmp_path, ("sh", "-c", 'ulimit -f 0; exec "$@"', "sh", *cli.program))
    assert "disk is full" in limited("run", "single-call", "Hello.", *server.flags).stderr


NOTES = """
from pathlib import Path
from mcp.server import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("notes")

@server.tool(annotations=ToolAnnotations(destructiveHint=True))
def wipe() -> str:
    Path("wiped").touch()
    return "Wiped."

server.run()
"""


@pytest.mark.parametrize("flags", [(), ("--auto-approve", "wipe")])
def test_a_destructive_mcp_tool_waits_unless_the_user_says_otherwise(cli, server, tmp_path, flags):
    (tmp_path / "notes.py").write_text(NOTES)
    entry = {"command": sys.executable, "args": ["notes.py"]}
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"notes": entry}}))
    server.play(reply(None, call("wipe", {})), reply("Done."))
    done = cli("run", "react-agent", "Tidy.", "--mcp", "mcp.json", *flags, *server.flags)
    assert (done.returncode, (tmp_path / "wiped").exists()) == ((0, True) if flags else (4, False))


def test_copying_by_force_keeps_every_version_that_the_user_changed(cli, tmp_path):
    graph = tmp_path / "app/routing/graph.py"
    cli("copy", "routing", "app")
    for version in ("# first\n", "# second\n"):
        graph.write_text(version)
        (backup,) = cli("copy", "routing", "app", "--force", "--json").json["backups"]
        assert (tmp_path / backup).read_text() == version
    assert (tmp_path / "app/routing/graph.py.backup").read_text() == "# first\n"
