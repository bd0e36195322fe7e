"""`update`, against a scratch copy of the kit that stands in for a later version."""

import codecs
import json
import shutil
import zipfile
from pathlib import Path

import pytest
from click.testing import CliRunner

from patternbook.app.cli import cli
from patternbook.app.copying import features, package, sources
from tests.command import ROOT

FIXTURES = ROOT / "tests" / "fixtures"
BUDGET, CALLS, SECONDS = "turn/budget.py", "WRAP_UP_SHARE = 0.2", "def _kept_back"


def run(*words):
    return CliRunner().invoke(cli, words, standalone_mode=False)


def edit(file, old, new):
    assert old.encode() in file.read_bytes()
    file.write_bytes(file.read_bytes().replace(old.encode(), new.encode()))


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def upstream(tmp_path, monkeypatch):
    later = shutil.copytree(sources.KIT, tmp_path / "a/kit", ignore=shutil.ignore_patterns("*.pyc"))
    monkeypatch.setattr(sources, "KIT", later)
    return later


@pytest.fixture
def copy(tmp_path, monkeypatch, upstream):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("patternbook.app.terminal.console.reserve_output", lambda: None)
    assert not run("copy", "single-call", "agents", "--max-model-calls", "3").exception
    return tmp_path / "agents"


@pytest.mark.parametrize("line_end", ["\n", pytest.param("\r\n", marks=pytest.mark.slow)])
def test_both_changes_stay_and_a_dry_run_writes_nothing(copy, upstream, line_end):
    edit(mine := copy / "kit" / BUDGET, CALLS, "WRAP_UP_SHARE = 0.3")
    edit(mine, "\n", line_end)
    edit(upstream / BUDGET, SECONDS, f"# Mended.\n{SECONDS}")
    before = snapshot(copy)
    assert "+# Mended." in run("update", "agents", "--dry-run").output and snapshot(copy) == before
    assert "update" in str(run("copy", "routing", "agents").exception) and snapshot(copy) == before

    assert run("update", "agents").return_value == 0
    assert b"0.3" in mine.read_bytes() and f"# Mended.{line_end}".encode() in mine.read_bytes()
    assert "Budget(model_calls=3)" in (copy / "single_call/run.py").read_text()
    assert "up to date" in run("update", "agents").output
    assert not run("copy", "routing", "agents").exception and b"0.3" in mine.read_bytes()


def test_a_clash_keeps_both_sides(copy, upstream, tmp_path, monkeypatch):
    (tmp_path / "git").mkdir()
    (tmp_path / "git/attributes").write_text("* merge=union\n")  # it would hide the clash
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    edit(mine := copy / "kit" / BUDGET, CALLS, "WRAP_UP_SHARE = 0.3")
    mine.chmod(0o755)
    mode = mine.stat().st_mode
    edit(upstream / BUDGET, CALLS, "WRAP_UP_SHARE = 0.4")
    done = run("update", "agents")
    assert done.return_value == 1 and f"kit/{BUDGET}" in done.output
    assert "0.3\n=======\nWRAP_UP_SHARE = 0.4\n>>>>>>> patternbook" in mine.read_text()
    assert mine.stat().st_mode == mode
    assert f"left in: kit/{BUDGET}" in str(run("update", "agents").exception)


def test_a_change_follows_its_file_and_a_changed_file_is_never_removed(copy, upstream):
    edit(copy / "kit" / BUDGET, CALLS, "WRAP_UP_SHARE = 0.3")
    (copy / "kit/turn/owners.py").write_text("MINE = 1\n")
    (copy / "kit/mine.py").write_text("ALSO = 1\n")
    (upstream / BUDGET).rename(upstream / "turn/limits.py")
    edit(upstream / "__init__.pyi", ".turn.budget", ".turn.limits")
    for name in ("owners", "text"):
        (upstream / f"turn/{name}.py").unlink()
    result = json.loads(run("update", "agents", "--json").output)
    assert result["removed"] == [f"kit/{BUDGET}", "kit/turn/text.py"]
    assert "0.3" in (copy / "kit/turn/limits.py").read_text()
    assert list(result["clashes"]) == ["kit/turn/owners.py"] and (copy / "kit/mine.py").exists()
    assert "patternbook removed it" in result["clashes"]["kit/turn/owners.py"]
    assert (copy / "kit/turn/owners.py").read_text() == "MINE = 1\n"


def test_a_pack_that_names_a_file_outside_the_copy_is_refused(copy):
    with zipfile.ZipFile(copy / ".patternbook.zip", "a") as pack:
        pack.writestr("../outside.py", "")
    assert "damaged" in str(run("update", "agents").exception)


@pytest.mark.parametrize("words", [("update", "old"), ("copy", "routing", "old", "--force")])
def test_a_copy_of_format_1_is_left_working(copy, words):
    (old := copy.with_name("old")).joinpath("single_call").mkdir(parents=True)
    shutil.copy(FIXTURES / "copy-format-1.json", old / ".patternbook.json")
    (old / "single_call/__init__.py").touch()
    (old / "single_call/graph.py").write_text("# mine")
    before, message = snapshot(old), str(run(*words).exception)
    assert "You removed: " in message
    assert "You changed: single_call/graph.py." in message and snapshot(old) == before


def test_a_copy_of_format_2_can_be_updated(copy):
    old = shutil.copytree(FIXTURES / "copy-format-2", copy.with_name("old"))
    shutil.unpack_archive(old / ".patternbook.zip", old)
    assert run("update", "old").return_value == 0
    assert (old / "single_call/graph.py").read_text() == (copy / "single_call/graph.py").read_text()


def test_an_update_adds_no_feature_and_drops_none(copy):
    assert not run("copy", "react-agent", "agents", "--with", "approval").exception
    assert "up to date" in run("update", "agents").output


def test_what_was_copied_stays_when_its_module_moves(copy, upstream, monkeypatch):
    assert not run("copy", "react-agent", "agents", "--with", "postgres").exception
    (upstream / "threads/postgres.py").rename(upstream / "threads/server.py")  # it exports nothing
    moved = ["threads.server", *features.FEATURES["postgres"][1:]]
    monkeypatch.setitem(features.FEATURES, "postgres", moved)
    assert run("update", "agents").return_value == 0
    assert (copy / "kit/threads/server.py").exists()


def test_a_tool_that_only_a_flag_brought_stays_when_its_module_moves(copy, upstream):
    assert not run("copy", "react-agent", "agents", "--tools", "ask-user").exception
    (upstream / "ready/asking.py").rename(upstream / "ready/questions.py")
    edit(upstream / "__init__.pyi", ".ready.asking", ".ready.questions")
    assert "Moved or removed: kit/ready/asking.py" in run("update", "agents").output
    assert "from .ready.questions import ask_user" in (copy / "kit/__init__.py").read_text()


def test_a_byte_order_mark_is_no_clash(copy, upstream):
    (mine := copy / "kit" / BUDGET).write_bytes(codecs.BOM_UTF8 + mine.read_bytes())
    (upstream / BUDGET).write_bytes(new := b"# Mended.\n" + (upstream / BUDGET).read_bytes())
    assert run("update", "agents").return_value == 0
    assert mine.read_bytes() == codecs.BOM_UTF8 + new


def test_a_removed_file_that_comes_back_is_named(copy, upstream):
    (copy / "kit" / BUDGET).unlink()
    edit(upstream / BUDGET, CALLS, "WRAP_UP_SHARE = 0.4")
    assert f"kit/{BUDGET}: you removed" in run("update", "agents").output
    (copy / "single_call/README.md").unlink()
    done = run("copy", "single-call", "agents", "--with", "approval")
    assert "came back: agents/single_call/README.md\n" in done.output


def test_an_older_program_does_not_take_a_copy_back(copy, monkeypatch):
    monkeypatch.setattr(package, "version", lambda: "7.10.0")
    assert run("update", "agents").return_value == 0
    monkeypatch.setattr(package, "version", lambda: "7.9.0")
    assert "Upgrade patternbook" in str(run("update", "agents").exception)


def test_a_feature_can_be_added_after_a_formatter_has_run(copy):
    edit(exports := copy / "kit/__init__.py", "import Budget\n", "import (\n    Budget,\n)\n")
    assert not run("copy", "single-call", "agents", "--with", "approval").exception
    assert "import Ledger" in exports.read_text()


def test_forcing_a_feature_in_overwrites_only_what_the_refusal_named(copy):
    for place in ("kit/__init__.py", "single_call/graph.py"):
        (copy / place).write_text((copy / place).read_text() + "# mine\n")
    words, before = ("copy", "single-call", "agents", "--with", "approval"), snapshot(copy)
    assert ": kit/__init__.py in " in str(run(*words).exception)
    done = json.loads(run(*words, "--force", "--json").output)
    assert done["backups"] == ["agents/kit/__init__.py.backup"]
    assert all(path.read_bytes() == before[path] for path in copy.glob("single_call/*.py"))


def test_a_feature_is_not_added_to_a_pattern_of_another_version(copy, tmp_path, monkeypatch):
    monkeypatch.setenv("PATTERNBOOK_PATH", str(tmp_path / "own"))
    own = shutil.copytree(ROOT / "patterns/single_call", tmp_path / "own/drifting")
    assert not run("copy", "drifting", "agents").exception
    (own / "graph.py").write_text((own / "graph.py").read_text() + "# Mended.\n")
    assert "update" in str(run("copy", "drifting", "agents", "--with", "approval").exception)


def test_a_pack_without_its_record_is_not_overwritten(copy):
    (copy / ".patternbook.json").unlink()
    before = snapshot(copy)
    assert "missing" in str(run("copy", "routing", "agents").exception) and snapshot(copy) == before


def test_a_pack_from_another_commit_than_its_record_is_refused(copy):
    earlier = (pack := copy / ".patternbook.zip").read_bytes()
    assert not run("copy", "single-call", "agents", "--with", "approval").exception
    pack.write_bytes(earlier)
    assert "same commit" in str(run("update", "agents").exception)


@pytest.mark.parametrize("words", [("update", "agents"), ("copy", "routing", "agents")])
def test_an_unreadable_file_is_named(copy, monkeypatch, words):
    def read_bytes(path, usual=Path.read_bytes):  # chmod would not stop root
        if path == copy / "kit" / BUDGET:
            raise PermissionError(13, "Permission denied", str(path))
        return usual(path)

    monkeypatch.setattr(Path, "read_bytes", read_bytes)
    assert "budget.py can't be used: Permission denied." in str(run(*words).exception)


def test_repeating_a_copy_mends_the_record_of_another_branch(copy):
    earlier = {path: path.read_bytes() for path in copy.glob(".patternbook.*")}
    assert not run("copy", "single-call", "agents", "--with", "approval").exception
    whole = snapshot(copy)
    for path, content in earlier.items():
        path.write_bytes(content)
    assert not run("copy", "single-call", "agents", "--with", "approval").exception
    assert snapshot(copy) == whole
