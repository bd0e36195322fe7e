import os

import pytest

from ...kit import ScriptedModel, SetupError, calling
from ..graph import build_graph
from .scripts import call, told

needs_links = pytest.mark.skipif(os.name == "nt", reason="it makes symbolic links")


@pytest.fixture
def root(tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside" / "key").write_text("secret")
    (tmp_path / "work").mkdir()
    (tmp_path / "work" / ".env").write_text("secret")
    (tmp_path / "work" / "plan.txt").write_text("one two")
    return tmp_path / "work"


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@needs_links
def test_no_path_leaves_the_workspace_or_reaches_a_hidden_file(root):
    outside = root.with_name("outside")
    links = {"door": outside, "key": outside / "key", "new": outside / "new", "env": root / ".env"}
    for name, target in (links | {"loop": root / "loop/x"}).items():
        (root / name).symlink_to(target)
    paths = ["../outside/key", "..\\outside\\key", "a/../../outside/key", str(outside / "key")]
    paths += ["door/key", "door/new", "key", "new", "env", ".env", "./.git/config", "a\x00", "C:x"]
    paths += [".results/../.env", ".results/.env", ".skills/../.env", ".backups/x", "x" * 300]
    tries = {"read_file": {}, "write_file": {"text": "x"}, "search_files": {"text": "secret"}}
    before = contents(root.parent)

    calls = [(name, {"path": path, **rest}) for path in paths for name, rest in tries.items()]
    whole = [("list_files", {}), ("search_files", {"text": "secret"})]
    *refusals, listed, found = told(calling(*calls, *whole), workspace=root)

    assert [one for one in refusals if not one.startswith("Error") or str(root) in one] == []
    assert "key" not in listed and "env" not in listed and found == "Nothing matches."
    assert contents(root.parent) == before


@needs_links
@pytest.mark.parametrize("name", [".backups", ".results"])
def test_the_agents_own_folders_lead_nowhere_else(root, name):
    def dump() -> str:
        return "x" * 9_000 + " end"

    (root / name).symlink_to(root.with_name("outside"))
    write, search = call("write_file", path="plan.txt", text="x"), call("search_files", text="end")
    assert told(write, call("dump"), search, workspace=root, tools=[dump])[-1].endswith(" end")
    assert os.listdir(root.with_name("outside")) == ["key"]  # noqa: PTH208
    assert b"one two" in contents(root).values()


def test_only_what_the_agent_did_not_write_is_backed_up(root):
    def user_edits(_):
        (root / "plan.txt").write_text("mine")
        return call("write_file", path="plan.txt", text="last")

    told(
        call("edit_file", path="plan.txt", old="one", new="1"),
        call("edit_file", path="./plan.txt", old="two", new="2"),
        call("write_file", path="notes/new.md", text="new"),
        user_edits,
        workspace=root,
    )
    assert sorted(contents(root / ".backups").values()) == [b"mine", b"one two"]
    assert [(root / path).read_text() for path in ("plan.txt", "notes/new.md")] == ["last", "new"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_edit_keeps_the_encoding_the_line_endings_and_the_permissions(root, encoding):
    (file := root / "plan.txt").write_bytes("café\r\ntea\r\n".encode(encoding))
    file.chmod(0o700)
    mode = file.stat().st_mode
    edit = call("edit_file", path="plan.txt", old="é\ntea", new="é\nmilk")
    assert told(call("read_file", path="plan.txt"), edit, workspace=root)[0] == "café\ntea\n"
    assert (file.read_bytes(), file.stat().st_mode) == ("café\r\nmilk\r\n".encode(encoding), mode)


def test_a_file_that_is_not_text_is_named_as_such_and_skipped_by_a_search(root):
    (root / "old.txt").write_bytes("two cafés".encode("cp1252"))
    read, found = told(
        call("read_file", path="old.txt"), call("search_files", text="two"), workspace=root
    )
    assert "not text in UTF-8" in read and found == "plan.txt, offset 0: one two"


@pytest.mark.parametrize("is_on_disk", [False, True])
def test_no_change_is_lost_or_guessed(tmp_path, is_on_disk):
    edits = [
        ("edit_file", {"path": "a", "old": "b", "new": "x"}),
        ("edit_file", {"path": "./a", "old": "c c", "new": "x"}),
    ]
    _, _, second, unclear, text, listed = told(
        call("write_file", path="a", text="b c c"),
        calling(*edits),
        call("edit_file", path="a", old="c", new="y"),
        call("read_file", path="a"),
        call("list_files", path="."),
        workspace=tmp_path / "new" if is_on_disk else None,
    )
    assert "Send it again" in second and "not 2 times" in unclear
    assert (text, listed) == ("x c c", "a")


def test_the_users_own_file_tools_keep_their_names():
    def read_file(path: str) -> str:
        return "x" * 9_000

    (start,) = told(call("read_file", path="a"), tools=[read_file])
    assert "search_workspace_files" in start


def test_a_file_is_no_workspace(root):
    with pytest.raises(SetupError, match="must be a folder"):
        build_graph(ScriptedModel([]), workspace=root / "plan.txt")
