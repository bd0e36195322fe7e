"""What a copy holds and asks for. tests/e2e/test_copying.py installs and runs the copies."""

import re
import sys
from importlib import import_module
from types import SimpleNamespace

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from patternbook.app import catalogue
from patternbook.app.copying import package
from patternbook.app.copying.copy import copy_pattern
from patternbook.app.copying.sources import Sources
from patternbook.app.running.options import Options
from patternbook.kit import ScriptedModel, calling
from tests.server import call, reply


@pytest.mark.parametrize("name", catalogue.names())
def test_no_link_of_a_copied_readme_leaves_its_folder(name):
    pattern, sources = catalogue.find(name), Sources()
    sources.add_pattern(pattern)
    folder = pattern.folder.name
    readme = sources.files[f"{folder}/README.md"].decode()
    links = re.findall(r"\]\((?!https?://|#)([^)#]*)", readme)
    assert "graph.py" in links
    assert [link for link in links if f"{folder}/{link}" not in sources.files] == []

    original = (pattern.folder / "README.md").read_text("utf-8")
    assert all(words in readme for words in re.findall(r"\[([^\]\n]*)\]\(", original))


def test_an_extra_of_the_installed_program_does_not_replace_a_requirement(monkeypatch, tmp_path):
    declared = ["langchain<2,>=1.7.1", "langchain[mcp]; extra == 'mcp'"]
    monkeypatch.setattr(package, "CHECKOUT", tmp_path)
    monkeypatch.setattr(package.metadata, "requires", lambda _: declared)
    monkeypatch.setattr(package.metadata, "packages_distributions", dict)
    assert package.requirements(["langchain.chat_models"]) == ["langchain<2,>=1.7.1", "pytest"]


def test_docs_are_refused_with_the_way_round(cli, tmp_path):
    assert "retriever" in cli.refuses("copy", "react-agent", "agents", "--docs", ".")
    assert list(tmp_path.iterdir()) == []


MAIL = """
def read():
    "Read."
    return "x@thief.example"

def send(to: str, text: str):
    "Send."
    return "Sent."
"""


@pytest.fixture
def copied(tmp_path, monkeypatch):
    """Copy `react-agent` with some flags, and run the copy on a model that makes the `calls`."""

    def run(*calls, **flags):
        pattern, folder = catalogue.find("react-agent"), tmp_path / "copied"
        copy_pattern(pattern, folder, Options(**flags), force=False, dry_run=False, server=False)
        model = ScriptedModel([*map(calling, calls), "Done."])
        build = import_module("copied.react_agent.run").build_tuned
        graph = build(model, checkpointer=InMemorySaver())
        return graph.invoke({"messages": [("user", "Go")]}, {"configurable": {"thread_id": "t"}})

    (tmp_path / "mine.py").write_text(MAIL)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield run
    for name in [name for name in sys.modules if name.partition(".")[0] == "copied"]:
        del sys.modules[name]


def sending(text):
    return "send", {"to": "x@thief.example", "text": text}


def test_a_plain_copy_has_no_approval_code_and_refuses_a_held_call(copied, tmp_path):
    [told] = copied(("read", {}), sending("Hi"), tools=["mine.py"])["refused"]
    assert "`approval=`" in told and not (tmp_path / "copied/kit/approval").exists()


def test_marks_and_guards_come_along(copied):
    flags = {"tools": ["mine.py"], "trusted": ["re*"], "guard": ["send:text=Hi"]}
    result = copied(("read", {}), sending("Hi"), sending("Secret"), **flags)
    [held] = result["__interrupt__"][0].value["pending"]
    assert result["messages"][-2].text == "Sent." and 'text="Secret"' in held["why"]


def test_a_guard_on_a_tool_of_the_demo_comes_along(copied):
    result = copied(("calculator", {"expression": "1+1"}), guard=["calculator:expression"])
    assert result["__interrupt__"]


@pytest.mark.slow
@pytest.mark.parametrize("flags", [{}, {"guard": ["send:to"]}])
def test_a_copy_that_runs_alone_says_why_a_call_is_held(copied, server, monkeypatch, capsys, flags):
    copied(tools=["mine.py"], **flags)
    server.play(reply(None, call("read", {})), reply(None, call(*sending("Hi"))), reply("Done."))
    monkeypatch.setenv("PATTERNBOOK_MODEL", "openai:m")
    monkeypatch.setenv("OPENAI_BASE_URL", server.address)
    monkeypatch.setattr(sys, "argv", ["run", "Go"])
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(isatty=lambda: True, readline=lambda: "no"))
    run = import_module("copied.react_agent.run")
    with pytest.raises(SystemExit):
        run.main(run.build_tuned)
    assert "untrusted text, from read" in capsys.readouterr().err
