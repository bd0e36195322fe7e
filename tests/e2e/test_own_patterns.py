"""`new`, `run`, `check` and the docs, as a contributor and as a user with their own folder."""

import shutil
import sys

import pytest

from tests.command import ROOT, Command
from tests.server import reply

pytestmark = pytest.mark.slow


def test_a_new_pattern_in_a_checkout_needs_no_other_edit(tmp_path, server):
    clone = tmp_path / "clone"
    shutil.copytree(ROOT, clone, ignore=shutil.ignore_patterns(".*", "site", "__pycache__"))
    cli, python = (
        Command(clone, [sys.executable, "main.py"]),
        Command(clone, [sys.executable, "-m"]),
    )
    assert cli("new", "my-pattern").returncode == 0
    assert "taken" in cli.refuses("new", "my_pattern")
    assert "my-pattern" in cli("list").stdout
    assert cli("run", "my-pattern", *server.play(reply("Blue.")).flags).stdout == "Blue.\n"
    assert cli("check", "patterns/my_pattern").returncode == 0
    assert "2 passed" in python("pytest", "patterns/my_pattern").stdout
    assert python("mkdocs", "build", "--strict").returncode == 0
    assert "Make this text clearer" in (clone / "site/patterns/my-pattern.html").read_text("utf-8")


def test_the_suite_fails_a_pattern_that_ignores_its_budget(cli, tmp_path):
    cli("new", "greedy", PATTERNBOOK_PATH=str(tmp_path / "mine"))
    assert "2 passed" in Command(tmp_path, [sys.executable, "-m", "pytest"])("mine").stdout
    graph = tmp_path / "mine" / "greedy" / "graph.py"
    graph.write_text(graph.read_text().replace("State, budget)", "State, Budget(seconds=2))"))
    done = cli("check", graph.parent)
    assert done.returncode == 1
    assert "FAIL limits on calls: it made 2 model calls on a budget of 1" in done.stdout
    assert "FAIL limits on tokens and cost" in done.stdout


def test_a_broken_folder_is_reported_and_takes_no_other_down(cli, tmp_path, server, monkeypatch):
    monkeypatch.setenv("PATTERNBOOK_PATH", str(tmp_path))
    for name in ("good", "bad_toml", "bad_code"):
        cli("new", name)
    (tmp_path / "bad_toml" / "pattern.toml").write_text("summary = ")
    (tmp_path / "bad_code" / "graph.py").write_text("def (")
    shutil.copytree(tmp_path / "good", tmp_path / "react_agent")

    listed = cli("list", "--json")
    names = [pattern["name"] for pattern in listed.json]
    assert names.count("react-agent") == 1 and "good" in names and "bad-toml" not in names
    assert "bad_toml" in listed.stderr and "same name" in listed.stderr
    assert "SyntaxError" in cli.refuses("run", "bad-code", *server.flags)
    assert "same name" in cli.refuses("check", tmp_path / "react_agent")
    assert cli("run", "good", *server.play(reply("Fine.")).flags).stdout == "Fine.\n"
