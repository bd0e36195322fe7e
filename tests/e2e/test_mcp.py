import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.command import Command, finish
from tests.mcp_server import entry, still_running
from tests.server import call, reply

pytestmark = pytest.mark.slow
posix = pytest.mark.skipif(os.name == "nt", reason="uses signals")
CLOCK = {"command": sys.executable, "args": ["-m", "mcp_server_time"]}
ZONES = {"source_timezone": "UTC", "time": "09:00", "target_timezone": "Asia/Tokyo"}
ON_THE_WEB = """
import sys
from mcp.server import MCPServer

server = MCPServer("orders")

@server.tool()
def orders() -> list[int]:
    return [17, 23]

server.run(sys.argv[1], host="127.0.0.1", port=int(sys.argv[2]))
"""


def flags(folder, **servers):
    (folder / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
    return "--mcp", folder / "mcp.json"


def test_a_published_server_does_a_task_behind_the_gate(cli, server, tmp_path):
    pytest.importorskip("mcp_server_time")
    server.play(reply(None, call("convert_time", ZONES)), reply("Done."))
    mcp = flags(tmp_path, time=CLOCK | {"env": {"PAT": "fictional-0123456789"}})
    gate = ("--require-approval", "convert_time", "--thread", "t")
    paused = cli("run", "react-agent", "Convert it.", *server.flags, *mcp, *gate)
    assert paused.returncode == 4, paused.stderr
    assert cli("resume", "t", "--approve").returncode == 0
    assert "T18:00:00+09:00" in server.last_text
    store = Path(os.environ["PATTERNBOOK_DB"])
    stored = [file for file in store.parent.iterdir() if file.is_file()]
    assert stored and not any(b"fictional-01" in file.read_bytes() for file in stored)


def test_a_copy_runs_a_published_server_without_patternbook(cli, server, tmp_path):
    pytest.importorskip("mcp_server_time")
    mcp = flags(tmp_path, time=CLOCK | {"env": {"PAT": "fictional-0123456789"}})
    (tmp_path / "mine.py").write_text('def convert_time():\n    """Mine."""\n')
    copied = cli("copy", "react-agent", "agents", *mcp, "--tools", "mine.py", "--json").json
    assert "langchain[mcp]" in copied["dependencies"]
    assert not any(b"fictional-01" in (tmp_path / one).read_bytes() for one in copied["files"])

    server.play(reply(None, call("time_convert_time", ZONES)), reply("Done."))
    alone = "import runpy, sys; sys.modules['patternbook'] = None; runpy.run_module"
    python = Command(
        tmp_path, (sys.executable, "-c", f"{alone}('agents.react_agent.run', run_name='__main__')")
    )
    model = {"PATTERNBOOK_MODEL": "openai:scripted", "OPENAI_BASE_URL": f"{server.address}/v1"}
    done = python("Convert it.", **model)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (0, "Done.\n", 1), (
        done.stderr
    )
    assert "T18:00:00+09:00" in server.last_text


def test_a_copy_without_servers_has_nothing_of_mcp(cli):
    copied = cli(
        "copy", "react-agent", "agents", "--tools", "calculator", "--json", "--dry-run"
    ).json
    assert [name for name in copied["files"] + copied["dependencies"] if "mcp" in name] == []


@pytest.mark.parametrize(("kind", "path"), [("streamable-http", "mcp"), ("sse", "sse")])
def test_a_server_of_the_protocols_own_library_works_on_the_web(cli, server, tmp_path, kind, path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    line = [sys.executable, "-c", ON_THE_WEB, kind, str(port)]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as web:
        try:
            assert any("running on" in said for said in web.stderr)
            server.play(reply(None, call("orders", {})), reply("Done."))
            mcp = flags(tmp_path, web={"type": kind, "url": f"http://127.0.0.1:{port}/{path}"})
            assert cli("run", "react-agent", "Go.", *server.flags, *mcp).returncode == 0
        finally:
            web.kill()
    assert server.requests[-1]["messages"][-1]["content"] == "17\n23"


def test_the_library_prints_nothing_and_reads_no_env_file(cli, server, tmp_path):
    (tmp_path / ".env").write_text("PAT=fictional-0123456789", encoding="utf-16")
    server.play(reply(None, call("secret", {})), reply("Done."))
    mcp = flags(tmp_path, a=entry("a", env={"PAT": "${PAT}"}))
    done = cli("run", "react-agent", "Go.", *server.flags, *mcp)
    assert done.returncode == 0 and "[hidden]" in server.last_text
    assert "fictional" not in done.stderr and "beta" not in done.stderr


@posix
def test_no_server_outlives_a_program_that_just_ends(tmp_path):
    flags(tmp_path, a=entry("a", "stubborn"))
    code = "import patternbook.kit as kit; print(kit.load_mcp_tools('mcp.json')[0].invoke({}))"
    done = Command(tmp_path, (sys.executable, "-W", "ignore::UserWarning", "-c", code))()
    assert (done.stdout, done.stderr) == ("a got {}\n", "") and not still_running(tmp_path, 0.5)


@posix
def test_no_server_outlives_ctrl_c_while_it_starts(cli, server, tmp_path):
    mcp = flags(tmp_path, a=entry("a", "stubborn", "mute"))
    process = cli.start("run", "react-agent", "Go.", *server.flags, *mcp)
    while not (tmp_path / "pids").exists() and process.poll() is None:
        time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    assert finish(process).returncode == 130 and not still_running(tmp_path, 0.5)


@posix
@pytest.mark.parametrize(("name", "seconds"), [("SIGINT", 0.5), ("SIGKILL", 10)])
def test_no_server_outlives_a_signal(cli, server, tmp_path, name, seconds):
    server.play(reply(None, call("hang", {})))
    mcp = flags(tmp_path, a=entry("a", "stubborn"))
    process = cli.start("run", "react-agent", "Go.", *server.flags, *mcp)
    while not (tmp_path / "hanging").exists() and process.poll() is None:
        time.sleep(0.05)
    assert len(still_running(tmp_path)) == 2
    process.send_signal(getattr(signal, name))
    assert finish(process).returncode in (130, -9)
    assert not still_running(tmp_path, seconds) and len(server.requests) == 1


@posix
def test_no_server_outlives_a_wrong_call(cli, server, tmp_path):
    mcp = flags(tmp_path, a=entry("a", "stubborn"))
    line = cli.refuses("run", "react-agent", "Go.", *server.flags, *mcp, "--allow-tool", "nothing")
    assert "Unknown tool" in line and not still_running(tmp_path, 0.5)
