import os
import signal
import sys

import pytest

from tests.command import ROOT, Command, finish
from tests.samples import write_pdf
from tests.server import Response, call, error, reply

DONE = reply("All done.")
RUN = ("run", "react-agent")
NOISY_TOOLS = """
import os, subprocess, sys, threading, time
print("on import")

def shout(word):
    print("by print")
    os.write(1, b"by descriptor")
    subprocess.run([sys.executable, "-c", "print('by a child')"])
    threading.Thread(target=time.sleep, args=[100], daemon=False).start()
    return "\\x1b[2J[red]" + word
"""


def test_list_and_show(cli):
    assert "react-agent" in [pattern["name"] for pattern in cli("list", "--json").json]
    assert "Presets for --prompt" in cli("show", "react_agent").stdout


@pytest.mark.parametrize(
    "words", [["list"], ["show", "react-agent"], ["--help"], ["run", "--help"]]
)
def test_browsing_imports_no_langgraph_and_no_pattern(cli, words):
    done = cli(*words, PYTHONPROFILEIMPORTTIME="1")
    assert done.returncode == 0 and "click" in done.stderr
    assert not any(name in done.stderr for name in ("langgraph", "langchain", "react_agent"))


def test_without_the_dependencies_it_prints_the_install_command(tmp_path):
    assert "pip install" in Command(tmp_path, [sys.executable, "-S", ROOT / "main.py"]).refuses(
        "list"
    )


def test_the_answer_goes_to_output_and_the_trace_to_error(cli, server):
    server.play(reply(None, call("calculator", {"expression": "6*7"})), reply("It is 42 \u2713"))
    done = cli(*RUN, "Six sevens?", *server.flags, "--price", ".1,.1", PYTHONIOENCODING="cp1252")
    assert (done.returncode, done.stdout) == (0, "It is 42 \\u2713\n")
    assert done.stderr.splitlines()[:4] == [
        f"Model: openai:scripted at {server.address}/v1 (as asked)",
        "Input        Six sevens?",
        'Decision     calculator(expression="6*7")',
        "Observation  42",
    ]
    assert "answered: 2 model calls, 1 tool call, 200 tokens in, 20 out, $0.000022" in done.stderr


@pytest.mark.slow
def test_what_a_tool_prints_or_leaves_running_does_no_harm(cli, server, tmp_path):
    (tmp_path / "noisy.py").write_text(NOISY_TOOLS)
    server.play(reply(None, call("shout", {"word": "hi"})), DONE)
    done = cli(*RUN, "Go", *server.flags, "--tools", "noisy.py", "--json", seconds=30)
    assert done.json["answer"] == "All done." and done.json["usage"]["cost"] is None
    assert "by a child" in done.stderr and "has no docstring" in done.stderr
    assert "\\x1b[2J[red]hi" in done.stderr and "\x1b" not in done.stderr


@pytest.mark.slow
def test_documents_beside_tools_with_a_prompt_file_and_a_task_from_input(cli, server, tmp_path):
    (tmp_path / "docs").mkdir()
    write_pdf(tmp_path / "docs" / "kettle.pdf", ["The warranty lasts 30 months."])
    (tmp_path / "prompt.txt").write_bytes("Be brief.\r\nCite.\r\n".encode("utf-16"))
    server.play(reply(None, call("search", {"query": "warranty"})), DONE)
    flags = ["--docs", "docs", "--tools", "calculator", "--prompt", "prompt.txt", "--no-stream"]
    assert cli(*RUN, "-", *server.flags, *flags, typed="How long?\n").returncode == 0
    request = server.requests[-1]
    assert [tool["function"]["name"] for tool in request["tools"]] == ["calculator", "search"]
    assert [m["content"] for m in request["messages"][:2]] == ["Be brief.\nCite.", "How long?"]
    assert "[kettle.pdf, page 1]" in server.last_text and not request["stream"]


@pytest.mark.slow
def test_a_key_in_a_dotenv_file_chooses_its_provider_and_is_never_shown(cli, server, tmp_path):
    lines = f"\ufeffOPENAI_API_KEY=sk-from-a-file\r\nOPENAI_BASE_URL={server.address}\r\n"
    (tmp_path / ".env").write_bytes(lines.encode())
    server.play(error(401, "Incorrect API key provided: sk-from-a-file"))
    done = cli(*RUN, "Go", "--json")
    assert (done.returncode, done.json["status"], done.json["reason"]) == (
        1,
        "failed",
        "key_refused",
    )
    assert "because OPENAI_API_KEY is set" in done.stderr
    assert server.headers[0]["Authorization"] == "Bearer sk-from-a-file"
    assert "sk-from-a-file" not in done.stdout + done.stderr


@pytest.mark.slow
def test_a_limit_exits_with_3(cli, server):
    server.play(reply(None, call("calculator", {"expression": "1+1"})), reply("So far, 2."))
    done = cli(*RUN, "Go", *server.flags, "--max-model-calls", "2", "--quiet")
    assert (done.returncode, done.stdout) == (3, "So far, 2.\n")
    assert "Decision" not in done.stderr and "limit on model calls" in done.stderr


@pytest.mark.slow
def test_chat_keeps_the_conversation_and_a_thread_outlives_it(cli, server):
    server.play(DONE)
    done = cli(
        "chat", "react-agent", *server.flags, "--thread", "t", typed="One\n\nTwo\nexit\nNo\n"
    )
    assert (done.returncode, done.stdout) == (0, "All done.\n" * 2)
    cli(*RUN, "Three", *server.flags, "--thread", "t")
    asked = [m["content"] for m in server.requests[-1]["messages"] if m["role"] == "user"]
    assert asked == ["One", "Two", "Three"]


@pytest.mark.skipif(os.name == "nt", reason="sends a POSIX signal")
def test_ctrl_c_ends_at_once(cli, server):
    process = cli.start(*RUN, "Go", *server.play(Response(hangs=True)).flags)
    assert server.was_asked.wait(30)
    process.send_signal(signal.SIGINT)
    done = finish(process, seconds=10)
    assert (done.returncode, done.stdout) == (130, "")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["run", "raect-agent", "Go"], "Did you mean react-agent?"),
        ([*RUN, " "], "task is empty"),
        ([*RUN, "Go", "--modle", "x"], "--modle"),
        ([*RUN, "Go", "--docs", "nowhere"], "nowhere does not exist"),
        ([*RUN, "Go", "--prompt", "missing.md"], "missing.md does not exist"),
        ([*RUN, "Go", "--prompt", "reserch"], "Did you mean research?"),
        ([*RUN, "Go", "--set", "colour=red"], "Unknown setting"),
        ([*RUN, "Go", "--max-tokens", "many"], "not a whole number"),
        ([*RUN, "Go", "--model", "gpt"], "PROVIDER:NAME"),
        ([*RUN, "Go", "--docs", "."], "othing readable"),
        ([*RUN, "Go", "--tools", "broken.py"], "broken.py, line 1"),
        ([*RUN, "Go", "--model", "ollama:m", "--max-cost", "1"], "--price"),
    ],
)
def test_a_wrong_call_gets_one_line(cli, tmp_path, words, cause):
    (tmp_path / "broken.py").write_text("import no_such_module")
    assert cause.lower() in cli.refuses(*words).lower()


@pytest.mark.slow
def test_a_first_run_with_no_network_says_what_to_do(cli):
    done = cli(*RUN, "Go")
    assert (done.returncode, done.stdout) == (2, "")
    assert "--model" in done.stderr.splitlines()[-1]


@pytest.mark.slow
def test_a_pattern_runs_alone(server, tmp_path):
    alone = Command(ROOT, [sys.executable, "-m", "patternbook.react_agent.run"])
    assert "PATTERNBOOK_MODEL" in alone.refuses("Go")
    done = alone("Go", PATTERNBOOK_MODEL="openai:m", OPENAI_BASE_URL=server.play(DONE).address)
    assert (done.returncode, done.stdout) == (0, "All done.\n")
