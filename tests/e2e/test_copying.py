"""A copy stands alone: in an empty project, with only the dependencies that it prints."""

import json
import os
import subprocess
import sys
import zlib
from dataclasses import asdict

import pytest
from filelock import FileLock
from langchain_core.messages import HumanMessage

from patternbook.app import catalogue
from patternbook.app.conformance.models import Plausible
from patternbook.app.copying.copy import copy_pattern
from patternbook.app.copying.features import FEATURES
from patternbook.app.running.options import Options
from patternbook.kit.testing import Request
from tests.command import ROOT
from tests.e2e.environments import environment, programs_in
from tests.server import call, reply

QUICK_STARTS = True
pytestmark = pytest.mark.slow

DEST = "myapp/agents"
RUFF_RULES = ROOT / "pyproject.toml"
MYPY = f'{sys.executable} -m mypy --strict --python-executable "$(command -v python)"'
# What the printed lines take as given. The model needs no client, as none is printed.
THE_USERS_OWN = '''
import json, os, sqlite3, urllib.request
from langchain_core.documents import Document
from langchain_core.language_models import SimpleChatModel
from langchain_core.retrievers import BaseRetriever
from langgraph.graph import START, MessagesState, StateGraph

class OnLoopback(SimpleChatModel):
    _llm_type = "loopback"

    def bind_tools(self, tools):
        return self

    def _call(self, messages, **_):
        body = {"model": "m", "messages": [{"role": "user", "content": m.text} for m in messages]}
        url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
        with urllib.request.urlopen(url, json.dumps(body).encode()) as sent:
            return json.load(sent)["choices"][0]["message"]["content"]

class Handbook(BaseRetriever):
    def _get_relevant_documents(self, query):
        return [Document("A task is a piece of work.")]

def look_up(word: str) -> str:
    """Look a word up."""

model, tools, retriever = OnLoopback(), [look_up], Handbook()
your_graph = StateGraph(MessagesState).add_edge(START, "say")
your_graph = your_graph.add_node("say", lambda _: {"messages": model.invoke("Hi")}).compile()
sqlite3.connect("shop.db").execute("CREATE TABLE orders (id)")
'''
HAS_ANSWERED = (
    'assert (result["status"] if isinstance(result, dict) else result.status) != "failed", result'
)
TOOLS = '''
from patternbook.kit import idempotency_key
from stock import LEFT

def count(item: str) -> str:
    """Count an item."""
    return f"{LEFT} left, key of {len(idempotency_key())}"
'''


@pytest.fixture(scope="session")
def programs_for(tmp_path_factory):
    """One environment for each set of requirements, shared by the test processes."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base

    def find(requirements):
        folder = shared / f"env-{zlib.crc32(' '.join(requirements).encode())}"
        with FileLock(f"{folder}.lock"):
            return programs_in(folder) if folder.exists() else environment(folder, *requirements)

    return find


@pytest.fixture
def shell(tmp_path, server, programs_for):
    def run(copy, line):
        variables = os.environ | {
            "PATTERNBOOK_MODEL": "openai:m",
            "OPENAI_BASE_URL": server.address,
        }
        variables["PATH"] = f"{programs_for(copy['dependencies'])}{os.pathsep}{variables['PATH']}"
        variables.pop("PYTHONDONTWRITEBYTECODE", None)  # or every start compiles LangChain anew
        options = {"cwd": tmp_path, "env": variables, "capture_output": True, "text": True}
        done = subprocess.run(line, shell=True, stdin=subprocess.DEVNULL, timeout=120, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture
def copy_of(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda name, *features: asdict(
        copy_pattern(catalogue.find(name), tmp_path / DEST, Options(), features)
    )


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def plausible_server(server):
    plausible = Plausible()
    text_of = lambda request: "\n".join(str(m["content"]) for m in request["messages"])  # noqa: E731
    server.play(lambda r: reply(plausible(Request(messages=[HumanMessage(text_of(r))], tools=[]))))
    return server


@pytest.fixture
def works(tmp_path, plausible_server, shell):
    def check(copy):
        assert {tmp_path / file for file in copy["files"]} <= snapshot(tmp_path).keys()
        assert not any("patternbook" in requirement for requirement in copy["dependencies"])
        for command in ("check", "format --check"):
            shell(copy, f"{sys.executable} -m ruff {command} --config {RUFF_RULES} {DEST}")
        assert " passed" in shell(copy, copy["test"])
        (tmp_path / "mine.py").write_text(f"{THE_USERS_OWN}\n{copy['call']}{HAS_ANSWERED}")
        assert shell(copy, "python mine.py").strip() and plausible_server.requests

    return check


@pytest.mark.parametrize("name", catalogue.names())
def test_a_plain_copy_passes_its_tests_and_the_printed_lines_answer(copy_of, works, name):
    works(copy_of(name))


@pytest.mark.parametrize("feature", sorted({*FEATURES} - {"demo"}))
def test_so_does_one_with_a_feature(copy_of, works, feature):
    works(copy_of("react-agent", feature))


def test_every_pattern_with_everything_in_one_package(copy_of, plausible_server, shell, tmp_path):
    copies = [copy_of(name, "all") for name in catalogue.names()]
    both = {"dependencies": sorted({one for copy in copies for one in copy["dependencies"]})}
    assert " passed" in shell(both, f"python -m pytest {DEST}")
    assert shell(both, f'{copies[0]["run"]} "Help me with this."').strip()
    assert "Success" in shell(both, f"{MYPY} {DEST}")


def test_a_plain_copy_has_no_fault_of_types(copy_of, shell):
    assert "Success" in shell(copy_of("react-agent"), f"{MYPY} {DEST}")


def test_what_the_user_tuned_comes_along(cli, tmp_path, server, shell):
    (tmp_path / "mine.py").write_text(TOOLS)
    (tmp_path / "stock.py").write_text("LEFT = 73")
    prompt = 'Say """less""" \\ {more}\nünd'
    flags = [
        "--tools",
        "mine.py",
        "--tools",
        "calculator",
        "--prompt",
        prompt,
        "--max-tokens",
        "9000",
    ]
    copy = cli("copy", "react-agent", "my-app/agents", *flags, "--json").json
    for file in ("mine.py", "stock.py"):
        (tmp_path / file).unlink()
    server.play(reply(None, call("count", {"item": "mug"})), reply("Done."))

    assert (
        shell(copy, f"{copy['run']} Go") == "Done.\n" and "73 left, key of 32" in server.last_text
    )
    request = server.requests[0]
    assert request["messages"][0]["content"] == prompt and request["max_tokens"] < 9000
    assert [tool["function"]["name"] for tool in request["tools"]] == ["count", "calculator"]
    assert " passed" in shell(copy, copy["test"])


def test_a_second_pattern_shares_the_kit_and_nothing_of_the_users_is_lost(
    cli, tmp_path, server, shell
):
    assert "routing/graph.py" in cli("copy", "routing", DEST, "--dry-run").stdout
    assert not (tmp_path / "myapp").exists()
    (tmp_path / "routes.toml").write_text('[only]\ndescription = "All of it."\nprompt = "Be mine."')
    first = cli("copy", "routing", DEST, "--set", "routes=routes.toml", "--json").json
    graph = tmp_path / DEST / "routing" / "graph.py"
    graph.write_text(graph.read_text() + "# mine\n")

    before = snapshot(tmp_path)
    assert "--force" in cli.refuses("copy", "routing", DEST)
    assert snapshot(tmp_path) == before
    second = cli("copy", "react-agent", DEST, "--json").json
    assert "# mine" in graph.read_text() and " passed" in shell(second, f"python -m pytest {DEST}")
    server.play(reply(json.dumps({"route": "only"})))
    shell(second, f"{first['run']} Go")
    assert "All of it." in str(server.requests[0])

    assert (
        cli("copy", "routing", DEST, "--force").returncode == 0
        and "# mine" not in graph.read_text()
    )


@pytest.mark.parametrize(
    ("words", "cause"),
    [(["my-agents"], "package"), ([DEST, "--tools", "calculator"], "does not take --tools")],
)
def test_a_refused_copy_writes_nothing(cli, tmp_path, words, cause):
    assert cause in cli.refuses("copy", "routing", *words)
    assert list(tmp_path.iterdir()) == []


def test_a_copy_hides_no_module_and_drops_no_tuning(cli, tmp_path):
    cli("copy", "single-call", "one", "--prompt", "Talk like a pirate")
    assert "tuned" in cli.refuses("copy", "single-call", "one", "--max-model-calls", "5")
    (tmp_path / "two").mkdir()
    (tmp_path / "two" / "kit.py").touch()
    assert "would hide" in cli.refuses("copy", "single-call", "two")
