import csv
import io
import os
import subprocess
import sys
import tempfile
import zipfile
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from patternbook.app.documents import open_documents
from patternbook.kit.ready.search import search_tool
from patternbook.kit.turn.errors import SetupError
from tests.samples import write_pdf

posix = pytest.mark.skipif(os.name != "posix", reason="needs links, FIFOs and file modes")
NEEDS_OCR = "(a scan needs OCR first)"
NOTHING = "Nothing in the user's documents matches."


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PATTERNBOOK_CACHE", str(tmp_path / "cache"))
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs" / "zoo.md").write_text("# Zoo\nThe walrus sleeps.")
    return tmp_path / "docs"


def run(path, query="walrus"):
    lines, steps = [], []
    with closing(open_documents(path, lines.append, lambda *step: steps.append(step))) as index:
        return SimpleNamespace(found=search_tool(index).invoke(query), lines=lines, steps=steps)


def index_file(folder):
    (file,) = (folder.parent / "cache").rglob("*.sqlite")
    return file


@pytest.mark.parametrize(
    ("name", "text", "found"),
    [
        ("a.TXT", "# An otter", "[a.TXT] # An otter"),
        ("a.md", "# Pets\nAn otter", "[a.md] Pets: An otter"),
        (
            "a.html",
            "<title>T</title><script>otter()</script><h1>Pets</h1><!-- otter --><p># An ot<b>ter"
            "</b><table><tr><td>R&amp;D<td>2</table>",
            "[a.html] T > Pets: # An otter | R&D | 2 | | --- | --- |",
        ),
        ("deep.html", "<div>" * 1000 + "otter", "[deep.html] otter"),
        ("a.csv", "kind,legs\nhen,2\notter,4", "[a.csv, row 2] kind: otter; legs: 4"),
        ("a.csv", "name\nhen\notter, sea\nfox", "[a.csv, row 2] name: otter, sea"),
        ("a.tsv", "Title\ttext\nOtter\tSwims, dives", "[Otter] Swims, dives"),
        ("a.jsonl", '\n{"title": "Otter", "legs": 4, "x": null}\n', "[Otter] legs: 4"),
        ("a.jsonl", '"otter \\ud800"', "[a.jsonl, row 1] otter ?"),
    ],
    ids=lambda value: value[:12],
)
def test_text_formats(folder, name, text, found):
    (folder / name).write_text(text)
    assert run(folder, "otter").found == found
    assert run(folder / name, "otter").found == found


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "table",
    [
        'title,place,cost\nOtter,Café Zürich,"1,5"\nHen,Farm,2\n',
        "sep=;\r\nTITLE;place;cost\r\n;;\r\nOtter;Café Zürich;1,5\r\nHen;Farm;2\r\n",
        'Animals,,\nExported,today\n\n Title , place, cost\nOtter, Café Zürich, "1,5"\nHen,Farm,2',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(folder, table, encoding):
    (folder / "a.csv").write_bytes(table.encode(encoding))
    assert run(folder, "otter").found == "[Otter] place: Café Zürich; cost: 1,5"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("otter Zoë Bâgü-Noçlôvä", "utf-8"),
        ("otter 👩\u200d🔬 ✅", "utf-8"),
        ("otter charset=windows-1252 café", "utf-8"),
        ("otter 東京は日本の首都です。", "cp932"),
        ("otter 北京是中国的首都。", "gb18030"),
    ],
)
def test_text_is_not_garbled(folder, text, encoding):
    (folder / "a.txt").write_bytes(text.encode(encoding))
    assert run(folder, "otter").found == f"[a.txt] {text}"


@settings(
    derandomize=True,
    max_examples=25,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(cell=st.text('ab ,;"|\n'), separator=st.sampled_from(",;\t"))
def test_any_cell_survives(folder, cell, separator):
    table = io.StringIO()
    rows = [["title", "text"], ["Otter", f"x{cell}x"], ["Hen", "y"]]
    csv.writer(table, delimiter=separator).writerows(rows)
    path = Path(tempfile.mkdtemp(dir=folder), "a.csv")
    path.write_bytes(table.getvalue().encode())
    assert run(path, "otter").found == " ".join(f"[Otter] x{cell}x".split())


def test_a_pdf_names_its_pages(folder):
    (folder / "sub").mkdir()
    write_pdf(folder / "sub" / "a.pdf", ["A hen.", "", "An otter (café)."])
    result = run(folder, "otter")
    assert result.found == "[sub/a.pdf, page 3] An otter (café)."
    assert result.lines == [f"Skipped part of sub/a.pdf: little or no text on page 2 {NEEDS_OCR}."]


def test_what_is_skipped_is_named_on_every_run(folder):
    write_pdf(folder / "locked.pdf", ["secret"], encrypted=True)
    write_pdf(folder / "scan.pdf", [""])
    for name in ("bad.pdf", "bad.docx", "photo.png", "binary.txt"):
        (folder / name).write_bytes(bytes(range(256)))
    (folder / "empty.md").touch()
    (folder / "rows.jsonl").write_text('{"a": 1}\n{oops\n' + "[" * 100_000)
    with (folder / "huge.txt").open("wb") as file:
        file.truncate(101 * 10**6)
    with zipfile.ZipFile(folder / "bomb.docx", "w") as archive:
        archive.writestr("word/document.xml", "x")
        archive.infolist()[0].file_size = 10**9
    for _ in range(2):
        assert run(folder).lines == [
            "Skipped bad.docx: damaged, or not really a .docx file.",
            "Skipped bad.pdf: damaged, or not really a .pdf file.",
            "Skipped binary.txt: not text, or not saved as UTF-8.",
            "Skipped bomb.docx: it unpacks to more than 200 MB.",
            "Skipped empty.md: it holds no text.",
            "Skipped huge.txt: larger than 100 MB.",
            "Skipped locked.pdf: it is encrypted.",
            "Skipped part of rows.jsonl: line 2 is not a JSON value, nor are 1 more.",
            f"Skipped scan.pdf: little or no text on page 1 {NEEDS_OCR}.",
            "Skipped photo.png: no reader for .png files.",
        ]


def test_many_skipped_files_are_summed_up(folder):
    for number in range(30):
        (folder / f"{number}.png").touch()
    assert run(folder).lines[10:] == ["Skipped 20 more: no reader for .png files (20)."]


def test_hidden_folders_and_environments_are_not_searched(folder):
    for name in (".git", "node_modules", "env"):
        (folder / name).mkdir()
        (folder / name / "a.md").write_text("otter")
    (folder / "env" / "pyvenv.cfg").touch()
    assert run(folder, "otter").found == NOTHING
    assert run(folder / ".git", "otter").found == "[a.md] otter"


@posix
def test_links_pipes_and_odd_names_end_well(folder):
    (folder.parent / "outside.md").write_text("walrus")
    for name, target in {"up": "..", "here": ".", "loop": "loop", "a.md": "zoo.md"}.items():
        (folder / name).symlink_to(target)
    os.mkfifo(folder / "pipe\x1b.txt")
    result = run(folder)
    assert result.found == "[zoo.md] Zoo: The walrus sleeps."
    assert result.lines[0] == "Skipped pipe\\x1b.txt: not a regular file."
    assert result.lines[1].startswith("Skipped loop: ")


def test_a_wrong_path_is_a_setup_error(folder):
    with pytest.raises(SetupError, match="No such file or folder"):
        run(folder / "missing")
    (folder / "zoo.md").write_text("")
    with pytest.raises(SetupError, match=r"Nothing readable .* zoo\.md: it holds no text"):
        run(folder)


def test_an_unusable_cache_says_what_to_do(folder):
    (folder.parent / "cache").touch()
    with pytest.raises(SetupError, match="set PATTERNBOOK_CACHE"):
        run(folder)


def test_only_changes_are_read_again(folder):
    (folder / "changed.txt").write_text("otter")
    (folder / "deleted.txt").write_text("otter")
    assert run(folder).steps == [(0, 3), (1, 3), (2, 3), (3, 3)]
    assert run(folder).steps == []
    (folder / "changed.txt").write_text("a badger")
    (folder / "deleted.txt").rename(folder / "new.txt")
    result = run(folder, "otter")
    assert (result.found, result.steps[-1]) == ("[new.txt] otter", (2, 2))
    assert run(folder, "badger").found == "[changed.txt] a badger"


def test_an_interrupted_run_keeps_its_work(folder):
    def interrupt(done, total):
        if done == 1:
            raise KeyboardInterrupt

    (folder / "a.txt").write_text("otter")
    with pytest.raises(KeyboardInterrupt):
        open_documents(folder, print, interrupt)
    result = run(folder, "otter")
    assert (result.found, result.steps[-1]) == ("[a.txt] otter", (1, 1))


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"junk" * 500,
        lambda data: data[: len(data) // 2],
        lambda data: data[:8192] + b"\xff" * (len(data) - 8192),
        lambda data: data.replace(b"0sleep", b"0sheep"),
        lambda data: data.replace(b'["The', b"\0\0\0\0\0"),
    ],
)
def test_a_damaged_index_is_rebuilt(folder, damage):
    run(folder)
    index_file(folder).write_bytes(damage(index_file(folder).read_bytes()))
    result = run(folder, "sleeps")
    assert (result.found, result.steps[-1]) == ("[zoo.md] Zoo: The walrus sleeps.", (1, 1))


@posix
def test_the_index_is_private(folder):
    run(folder)
    assert index_file(folder).stat().st_mode & 0o777 == 0o600
    assert index_file(folder).parent.stat().st_mode & 0o777 == 0o700


def test_two_processes_share_the_work(folder):
    for number in range(200):
        (folder / f"{number}.txt").write_text(f"word{number}")
    script = (
        "import pathlib, sys; from patternbook.app.documents import open_documents; steps = [0];"
        "index = open_documents(pathlib.Path(sys.argv[1]), print, lambda d, t: steps.append(d));"
        "print(len(index.invoke('word199')), steps[-1])"
    )
    command, root = [sys.executable, "-c", script, folder], Path(__file__).parents[2]
    both = [subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE) for _ in range(2)]
    assert sorted(process.communicate()[0].strip() for process in both) == [b"1 0", b"1 201"]
