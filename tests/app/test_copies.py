"""What a copy holds and asks for. tests/e2e/test_copying.py installs and runs the copies."""

import re
import sys
from importlib import import_module
from types import SimpleNamespace

import pytest
from langchain_core.language_models import FakeListChatModel
from langgraph.checkpoint.memory import InMemorySaver

from patternbook.app import catalogue
from patternbook.app.copying import package
from patternbook.app.copying.copy import copy_pattern
from patternbook.app.copying.exports import place_of
from patternbook.app.copying.features import FEATURES
from patternbook.app.copying.sources import Sources
from patternbook.app.errors import WrongCall
from patternbook.app.running.options import Options
from patternbook.kit import ScriptedModel, calculator, calling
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
        copy_pattern(pattern, folder, Options(**flags))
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


@pytest.fixture
def plain(tmp_path, copied):
    """Copy a pattern into the package `copied`, which can be imported."""

    def copy(name, *features):
        return copy_pattern(catalogue.find(name), tmp_path / "copied", Options(), features)

    return copy


@pytest.mark.parametrize("name", catalogue.names())
def test_a_plain_copy_has_only_the_features_that_its_pattern_exists_for(name):
    pattern, sources = catalogue.find(name), Sources()
    sources.add_pattern(pattern)
    present = {one for one, modules in FEATURES.items() if place_of(modules[0]) in sources.files}
    always = {"threads", "approval"} if pattern.features else set()
    assert present == always | ({"search"} if name == "support-agent" else set())
    assert not [place for place in sources.files if place.endswith("/run.py")]
    if pattern.kind == "workflow":
        assert not [place for place in sources.files if place.startswith("kit/tools/")]


def test_a_plain_copy_needs_four_packages(plain):
    names = [re.split("[<>]", one)[0] for one in plain("react-agent").dependencies]
    assert names == ["genai-prices", "jsonschema", "langchain-core", "langgraph", "pytest"]


def test_every_name_that_was_left_out_names_a_command_that_brings_it(plain, tmp_path):
    plain("react-agent")
    kit, exports = import_module("copied.kit"), Sources().exports
    for name in ("Approval", "Threads", "load_model", "load_mcp_tools", "search_tool", "traced"):
        command = f'patternbook copy react-agent "{tmp_path / "copied"}" --with '
        with pytest.raises(ImportError, match=re.escape(command)) as error:
            getattr(kit, name)
        assert exports[name] in FEATURES[str(error.value).split()[-1]]
    assert not hasattr(kit, "no_such_name")


def test_a_model_without_tool_calls_names_the_command(plain):
    plain("react-agent")
    build = import_module("copied.react_agent.graph").build_graph
    with pytest.raises(ValueError, match="--with models"):
        build(FakeListChatModel(responses=["Hi."]), tools=[calculator])

    refusing = ScriptedModel([ValueError("registry/gemma does not support tools")])
    result = build(refusing, tools=[calculator]).invoke({"messages": [("user", "Go")]})
    assert result["status"] == "failed" and "--with models" in result["detail"]


def test_postgres_names_the_command(plain):
    plain("human-in-the-loop")
    kit = import_module("copied.kit")
    for opening in (kit.Threads, kit.Ledger):
        with pytest.raises(kit.SetupError, match="--with postgres"):
            opening("postgresql://127.0.0.1/shop")


def test_a_feature_can_be_added_later_and_what_the_user_changed_stays(plain, tmp_path):
    plain("supervisor")
    graph = tmp_path / "copied/supervisor/graph.py"
    graph.write_text(graph.read_text() + "# mine\n")
    assert plain("supervisor", "Demo").run
    done = plain("supervisor", "approval")
    assert done.run and "copied/supervisor/tests/test_approval.py" in done.files
    kit = import_module("copied.kit")
    assert kit.Approval and kit.load_model and graph.read_text().endswith("# mine\n")


def test_an_unknown_feature_is_refused(plain, tmp_path):
    with pytest.raises(WrongCall, match="threads"):
        plain("routing", "thread")
    assert not (tmp_path / "copied").exists()


@pytest.mark.parametrize(("typed", "refunds"), [("y", ["A2"]), ("", [])])
def test_the_printed_lines_of_human_in_the_loop_ask_and_go_on(plain, capsys, typed, refunds):
    refunded = []

    def refund(order: str) -> str:
        """Refund an order."""
        refunded.append(order)
        return "Refunded."

    model = ScriptedModel([calling(("refund", {"order": "A2"})), "Done."])
    names = {"model": model, "tools": [refund], "input": lambda _: typed}
    exec(plain("human-in-the-loop").call, names)
    names["threads"].close()
    assert (capsys.readouterr().out, refunded) == ("Done.\n", refunds)
