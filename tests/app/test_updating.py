"""`update`, against a scratch copy of the kit that stands in for a later version."""

import json
import shutil
import zipfile

import pytest
from click.testing import CliRunner

from patternbook.app.cli import cli
from patternbook.app.copying import sources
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
    assert result["clashes"] == ["kit/turn/owners.py"] and (copy / "kit/mine.py").exists()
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
    assert "You changed: single_call/graph.py." in message and snapshot(old) == before


def test_a_copy_of_format_2_can_be_updated(copy):
    old = shutil.copytree(FIXTURES / "copy-format-2", copy.with_name("old"))
    shutil.unpack_archive(old / ".patternbook.zip", old)
    assert run("update", "old").return_value == 0
    assert (old / "single_call/graph.py").read_text() == (copy / "single_call/graph.py").read_text()


def test_an_update_adds_no_feature_and_drops_none(copy):
    assert not run("copy", "react-agent", "agents", "--with", "approval").exception
    assert "up to date" in run("update", "agents").output
