"""`tasks`, against a loopback server with invented rows in each source's own format."""

import json
import re
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from click.testing import CliRunner

from patternbook.app.cli import cli as program
from patternbook.app.comparing.cases import read_cases
from patternbook.app.tasks import download, sets
from patternbook.app.tasks.sample import Sample
from patternbook.app.tasks.sql import Queried

PUBLISHED = sets.task_sets()


def lines(*rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def case(id, input, expected, **more):
    return {"id": id, "input": input, "expected": expected, **more}


def question(id, answer, *titles):
    return {
        "question_id": id,
        "question_text": f"Who is {id}? ",
        "answers_objects": [{"number": "", "date": {}, "spans": [answer]}],
        "contexts": [
            {"id": str(at), "title": one, "paragraph_text": f"On {one}.", "is_supporting": at > 0}
            for at, one in enumerate(titles)
        ],
    }


def asking(id, *tools):
    return {"id": id, "question": [[{"role": "user", "content": f"Do {id}."}]], "function": tools}


def pour(name, kind, number, text, **more):
    # `type` and `optional` are also the names of two arguments.
    properties = {
        "litres": {"type": "array", "items": {"type": number}, **more},
        "type": {"type": text},
        "optional": {"type": "boolean"},
    }
    parameters = {"type": kind, "properties": properties, "required": ["litres"]}
    return {"name": name, "description": "Pours tea.", "parameters": parameters}


POUR = pour("tea.pot.pour", "dict", "float", "any", optional=True)
POUR_AS_SCHEMA = pour("tea_pot_pour", "object", "number", "string")
SCRIPT = """CREATE TABLE public.pond (name text DEFAULT ''::text NOT NULL, depth real);
INSERT INTO public.pond (name, depth) VALUES ('Mill', 1), ('Ash', 2);
"""
QUERIES = "db_name,db_type,query_category,query,question,instructions\n"
SOURCES = {
    "math-hard": {
        "problems": lines(
            *({"input": f"Sum {n}?", "code": "pass", "target": n * 1e6} for n in range(6))
        )
    },
    "multihop": {
        "questions": lines(
            question("a1", "Zoë", "Wren", "Zoë", "Line\u2028break"),
            question("b2", "no", "Unused"),
            question("c3", "yes", "Elm", "Oak"),
        )
    },
    "routing": {"messages": 'text,category\n"Two\nlines",a\nPlain,b\n"A ""£"", lost",c\n'},
    "tool-calls": {
        "parallel": lines(asking("parallel_0", POUR), asking("parallel_1", POUR)),
        "parallel_calls": lines(
            {"id": "parallel_1", "ground_truth": [{"tea.pot.pour": {"type": ["green", ""]}}] * 2}
        ),
        "irrelevance": lines(asking("irrelevance_0", POUR)).rstrip(),
    },
    "sql": {
        "questions": QUERIES
        + "atis,sqlite,ratio,SELECT nothing;,Unused?,\n"
        + 'geography,sqlite,order_by,"SELECT name FROM pond;SELECT name, 1 FROM pond;",Ponds?,\n'
        + "geography,sqlite,ratio,SELECT AVG(depth) FROM pond;,How deep?,\n"
        + "academic,sqlite,ratio,SELECT 7;,Seven?,\n",
        "geography": SCRIPT,
        "academic": "",
    },
}
CALL = {"name": "tea_pot_pour", "one_of": {"type": ["green", ""]}}
TITLES = ["Elm", "Line\u2028break", "Oak", "Wren", "Zoë"]
GEOGRAPHY = {"database": "geography", "settings": {"database": "sql/geography.sql"}}
ACADEMIC = {"database": "academic", "settings": {"database": "sql/academic.sql"}}
SAMPLES = {
    "math-hard": Sample([case(f"gsm-hard-{n}", f"Sum {n}?", f"{n}000000") for n in (4, 1, 5, 2)]),
    "multihop": Sample(
        [
            case("c3", "Who is c3?", "yes", evidence=["Oak"]),
            case("a1", "Who is a1?", "Zoë", evidence=["Zoë", "Line\u2028break"]),
        ],
        {"multihop-corpus.jsonl": lines(*({"title": t, "text": f"On {t}."} for t in TITLES))},
    ),
    "routing": Sample(
        [case("banking77-test-2", 'A "£", lost', "c"), case("banking77-test-0", "Two\nlines", "a")]
    ),
    "tool-calls": Sample(
        [
            case("parallel_1", "Do parallel_1.", [CALL, CALL], tools=[POUR_AS_SCHEMA]),
            case("irrelevance_0", "Do irrelevance_0.", [], tools=[POUR_AS_SCHEMA]),
        ]
    ),
    "sql": Queried(
        [
            case("sql-3", "Seven?", [[[7]]], **ACADEMIC),
            case("sql-2", "How deep?", [[[1.5]]], **GEOGRAPHY),
            case(
                "sql-1",
                "Ponds?",
                [[["Mill"], ["Ash"]], [["Mill", 1], ["Ash", 1]]],
                **GEOGRAPHY,
            ),
        ],
        {
            "sql/academic.sql": "",
            "sql/geography.sql": "CREATE TABLE pond (name text DEFAULT '' NOT NULL, depth real);\n"
            "INSERT INTO pond (name, depth) VALUES ('Mill', 1), ('Ash', 2);\n",
        },
    ),
}


class Files(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.server.files.get(self.path.removeprefix("/raw/"))
        if callable(body):
            return body(self)
        if body is None:
            return self.send_error(404)
        return self.send(body.encode() if isinstance(body, str) else body)

    def send(self, body, missing=0):
        self.send_response(200)
        self.send_header("Content-Length", str(len(body) + missing))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Mirror(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Files)
        self.url, self.files = f"http://127.0.0.1:{self.server_port}/raw/", {}

    def put(self, name, **files):
        self.files |= {PUBLISHED[name].paths[key]: body for key, body in files.items()}


@pytest.fixture
def mirror():
    with Mirror() as server:
        for name, files in SOURCES.items():
            server.put(name, **files)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def out(tmp_path):
    return tmp_path / "new" / "tasks"


@pytest.fixture
def tasks(mirror, out, monkeypatch):
    """The command, with the invented samples' ids and digests in place of the published ones."""
    invented = {
        name: replace(PUBLISHED[name], ids=[c["id"] for c in one.cases], digest=one.digest())
        for name, one in SAMPLES.items()
    }
    monkeypatch.setattr(sets, "task_sets", lambda: invented)
    words = ["tasks", "--out", str(out), "--source", mirror.url]
    return lambda *more: CliRunner().invoke(program, [*words, *more], catch_exceptions=False)


def written(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {path.relative_to(folder).as_posix(): path.read_text("utf-8") for path in files}


def failure(done, code=1):
    assert (done.exit_code, done.stdout) == (code, "")
    (line,) = done.stderr.splitlines()
    return line


def test_with_no_name_every_set_is_saved_for_compare_with_its_credit(tasks, out):
    done = tasks()
    assert done.exit_code == 0, done.stderr
    files = written(out)
    for name, sample in SAMPLES.items():
        tuning, rest = f"{name}-tuning.jsonl", f"{name}.jsonl"
        assert files.pop(tuning) == lines(*sample.cases[:1], *sample.cases[3:])
        assert files.pop(rest) == lines(*sample.cases[1:3])
        assert read_cases(out / rest)[0].input == sample.cases[1]["input"]
        assert {file: files.pop(file) for file in sample.beside} == sample.beside
        assert f"{PUBLISHED[name].credit}. Licence: {PUBLISHED[name].licence}" in done.stdout
    assert not files


def test_no_database_is_both_tuned_on_and_reported_on():
    cases = [{"id": at, "database": name} for at, name in enumerate("bacabc")]
    tuning, reported = Queried(cases).split()
    assert [[one["id"] for one in part] for part in (tuning, reported)] == [[1, 3], [0, 4, 2, 5]]


def test_only_the_named_sets_are_saved(tasks, out):
    assert tasks("math_hard", "math-hard").stdout.count("Licence") == 1
    assert set(written(out)) == {"math-hard.jsonl", "math-hard-tuning.jsonl"}


@pytest.mark.parametrize("name", SOURCES)
def test_a_mirror_with_a_bom_and_crlf_gives_the_same_sample(tasks, mirror, name):
    mirror.put(name, **{k: "\ufeff" + v.replace("\n", "\r\n") for k, v in SOURCES[name].items()})
    assert tasks(name).exit_code == 0


@pytest.mark.parametrize(
    ("name", "key", "old", "new"),
    [
        ("math-hard", "problems", "4000000.0", "4000001.0"),
        ("multihop", "questions", "On Wren.", "On wrens."),
        ("routing", "messages", "Plain,b\n", "Plain,b\nOne more,b\n"),
        ("tool-calls", "parallel_calls", "green", "black"),
        ("sql", "questions", "AVG", "MAX"),
        ("sql", "geography", "real", "double precision"),
    ],
)
def test_other_rows_are_reported_and_not_saved(tasks, mirror, out, name, key, old, new):
    mirror.put(name, **{key: SOURCES[name][key].replace(old, new)})
    assert f"{name} has other rows than the published sample" in failure(tasks(name))
    assert not written(out)


def test_the_order_and_last_digits_of_sqlites_results_may_differ(tasks, mirror):
    questions = SOURCES["sql"]["questions"].replace("AVG(depth)", "AVG(depth) - 1e-15")
    mirror.put("sql", questions=questions.replace("1 FROM pond", "1 FROM pond ORDER BY name"))
    assert tasks("sql").exit_code == 0


@pytest.mark.parametrize("name", SOURCES)
@pytest.mark.parametrize(
    "spoil",
    [lambda text: text[: len(text) // 2], lambda _: "", lambda _: "<html>", lambda _: "[" * 10**5],
)
def test_a_cut_or_foreign_file_is_reported(tasks, mirror, out, name, spoil):
    mirror.put(name, **{key: spoil(text) for key, text in SOURCES[name].items()})
    assert f"{name} is cut short, or in another format" in failure(tasks(name))
    assert not written(out)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (None, "the server answered 404"),
        (b"\xff\xfe", "not UTF-8"),
        (lambda reply: reply.send(b"CREATE", missing=9), "without sending complete message"),
        (lambda reply: reply.send(b" " * (download.LARGEST_BYTES + 1)), "larger than 20 MiB"),
    ],
)
def test_a_failed_download_names_its_file_and_leaves_no_part(tasks, mirror, out, body, cause):
    mirror.put("sql", geography=body)
    assert re.search(rf"Can't download http.*/geography.sql: .*{cause}", failure(tasks("sql")))
    assert not written(out)


def test_a_silent_server_is_given_up(tasks, mirror, monkeypatch):
    monkeypatch.setattr(download, "SILENT_SECONDS", 0.1)
    mirror.put("routing", messages=lambda reply: reply.rfile.read(1))
    assert "the server was silent" in failure(tasks("routing"))


@pytest.mark.parametrize(
    "statement",
    [
        "ATTACH '{file}' AS other; CREATE TABLE other.t (a);",
        "VACUUM INTO '{file}';",
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT COUNT(*) FROM n;",
    ],
)
def test_downloaded_sql_writes_no_file_and_ends(tasks, mirror, tmp_path, statement):
    mirror.put("sql", geography=SCRIPT + statement.format(file=tmp_path / "made.db"))
    assert "in another format" in failure(tasks("sql"))
    assert not list(tmp_path.iterdir())


def test_a_second_run_passes_but_never_overwrites_a_changed_file(tasks, out):
    assert [tasks("routing").exit_code, tasks("routing").exit_code] == [0, 0]
    (out / "routing.jsonl").unlink()
    (out / "routing-tuning.jsonl").write_text("mine")
    assert "routing-tuning.jsonl exists, with other content" in failure(tasks("routing"), 2)
    assert written(out) == {"routing-tuning.jsonl": "mine"}


@pytest.mark.parametrize("in_the_way", ["", "sql"])
def test_a_folder_that_cant_be_written_gets_no_part_of_a_set(tasks, out, in_the_way):
    (out / in_the_way).parent.mkdir(parents=True)
    (out / in_the_way).write_text("mine")
    assert "Can't write in" in failure(tasks("sql"), 2)
    assert list(written(out.parent).values()) == ["mine"]


@pytest.mark.parametrize("source", ["", "mirror", "ftp://127.0.0.1", "http://[", "http://:1e9"])
def test_a_source_that_is_no_web_address_is_refused(tasks, source):
    assert "--source needs an address" in failure(tasks("--source", source), 2)


def test_a_wrong_name_or_folder_is_refused_before_any_download(tasks, out):
    assert "Did you mean routing?" in failure(tasks("sql", "rooting"), 2)
    assert "--out needs" in failure(tasks("--out", ""), 2)
    assert not out.exists()


def test_the_real_command_holds_a_download_to_the_published_digest(cli, mirror):
    mirror.put("routing", messages="text,category\n" + "Hello,greeting\n" * 3080)
    done = cli("tasks", "routing", "--out", "tasks", "--source", mirror.url)
    assert (done.returncode, done.stdout) == (1, "")
    assert "routing has other rows than the published sample" in done.stderr
    assert not Path(cli.folder, "tasks").exists()


def test_a_broken_connection_is_one_line_without_the_password(cli, mirror):
    mirror.put("math-hard", problems=lambda reply: None)
    done = cli("tasks", "--out", "tasks", "--source", mirror.url.replace("//", "//me:secret@"))
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1
    assert f"Can't download {mirror.url}reasoning-machines/" in line and "secret" not in line


def test_each_published_set_has_fixed_commits_and_distinct_rows():
    sizes = {name: len(set(one.ids)) for name, one in PUBLISHED.items()}
    assert sizes == {"math-hard": 60, "multihop": 60, "routing": 120, "tool-calls": 100, "sql": 60}
    for one in PUBLISHED.values():
        assert all(re.match(r"[\w-]+/[\w-]+/[0-9a-f]{40}/", path) for path in one.paths.values())
