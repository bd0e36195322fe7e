"""A copy stands alone: in an empty project, with only the dependencies that it prints."""

import json
import os
import re
import subprocess
import zlib

import pytest
from filelock import FileLock
from langchain_core.messages import HumanMessage

from patternbook.app import catalogue
from patternbook.app.conformance.models import Plausible
from patternbook.kit.testing import Request
from tests.e2e.environments import environment, programs_in
from tests.server import call, reply

QUICK_STARTS = True
pytestmark = pytest.mark.slow

DEST = "myapp/agents"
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


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", catalogue.names())
def test_its_tests_pass_and_its_command_answers(cli, tmp_path, server, shell, name):
    copy = cli("copy", name, DEST, "--json").json
    assert {tmp_path / file for file in copy["files"]} <= snapshot(tmp_path).keys()
    assert not any("patternbook" in requirement for requirement in copy["dependencies"])
    if catalogue.find(name).kind == "workflow" and name != "guardrails":  # which wraps an agent
        assert not [file for file in copy["files"] if re.search("/(tools|threads)/", file)]
    assert " passed" in shell(copy, copy["test"])

    plausible = Plausible()
    text_of = lambda request: "\n".join(str(m["content"]) for m in request["messages"])  # noqa: E731
    server.play(lambda r: reply(plausible(Request(messages=[HumanMessage(text_of(r))], tools=[]))))
    assert shell(copy, f'{copy["run"]} "Help me with this."').strip() and server.requests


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
