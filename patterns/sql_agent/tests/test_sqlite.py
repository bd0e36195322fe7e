import sqlite3
from contextlib import closing

import pytest

from ...kit import SetupError
from ..database import Limits, QueryError
from ..opening import open_database

SCRIPT = """
CREATE TABLE items (id integer PRIMARY KEY, pin integer, "order" text, "Unit Price" real);
CREATE INDEX by_pin ON items (pin);
CREATE TABLE secrets (pin integer);
CREATE VIEW pins AS SELECT pin FROM secrets;
CREATE VIRTUAL TABLE notes USING fts5(body);
INSERT INTO items VALUES (1, 1234, 'a', 2.5);
INSERT INTO secrets VALUES (1234);
INSERT INTO notes VALUES ('a red lamp');
"""


@pytest.fixture
def file(tmp_path):
    with closing(sqlite3.connect(tmp_path / "my #1.db")) as connection:
        connection.executescript(f"BEGIN; {SCRIPT} COMMIT;")
    return tmp_path / "my #1.db"


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM items",
        "WITH one AS (SELECT 1) UPDATE items SET pin = 0 RETURNING pin",
        "SELECT 1; DROP TABLE items",
        "CREATE TEMP TABLE copy AS SELECT * FROM items",
        "INSERT INTO notes (notes) VALUES ('rebuild')",
        "ATTACH '{folder}/new.db' AS other",
        "VACUUM INTO '{folder}/new.db'",
        "PRAGMA user_version = 7",
        "PRAGMA table_info(items)",
        "SELECT * FROM pragma_database_list",
        "SELECT load_extension('{folder}/nothing')",
        "COMMIT",
        "-- nothing",
        "SELECT '\0'",
    ],
)
def test_only_reading_is_allowed(file, sql):
    before = file.read_bytes()
    with pytest.raises(QueryError):
        open_database(file).query(sql.format(folder=file.parent))
    assert file.read_bytes() == before and list(file.parent.iterdir()) == [file]


@pytest.mark.parametrize("tables", [None, ["items", "notes"]])
@pytest.mark.parametrize(
    ("sql", "value"),
    [
        ("SELECT 'DROP TABLE items; --';", "DROP TABLE items; --"),
        ("SELECT id FROM items WHERE pin = 1234", 1),
        ("WITH two AS (SELECT 1 UNION SELECT 2) SELECT count(*) FROM two", 2),
        ("SELECT sum(value) FROM json_each('[1, 2]')", 3),
        ("SELECT body FROM notes WHERE notes MATCH 'lamp'", "a red lamp"),
    ],
)
def test_any_read_is_allowed(file, tables, sql, value):
    assert open_database(file, tables).query(sql).rows == [[value]]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM secrets",
        "SELECT count(*) FROM main.SECRETS",
        "SELECT id FROM items JOIN secrets USING (pin)",
        "WITH items AS (SELECT * FROM secrets) SELECT * FROM items",
        "SELECT * FROM pins",
        "SELECT * FROM notes",
        "SELECT sql FROM sqlite_master",
        "SELECT * FROM pragma_table_info('secrets')",
    ],
)
def test_an_unlisted_table_cannot_be_read(file, sql):
    with pytest.raises(QueryError):
        open_database(file, ["items"]).query(sql)


def test_a_view_needs_its_tables(file):
    with pytest.raises(SetupError, match="The view pins reads a table"):
        open_database(file, ["pins"])
    assert open_database(file, ["pins", "secrets"]).query("SELECT * FROM pins").rows == [[1234]]


def test_names_are_quoted_only_where_a_query_must(file):
    (table,) = open_database(file, ["items"]).tables
    assert list(table.columns) == ["id", "pin", '"order"', '"Unit Price"']


def test_an_endless_query_is_cancelled_and_a_huge_value_is_refused(file):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"
    with pytest.raises(QueryError, match=r"cancelled after 0\.05 seconds"):
        open_database(file, limits=Limits(seconds=0.05)).query(endless)
    with pytest.raises(QueryError, match="too big"):
        open_database(file).query("SELECT zeroblob(900000000)")


def test_what_cannot_be_opened_is_named(file):
    (notes := file.with_name("notes.txt")).write_text("These are not tables, but words.")
    (script := file.with_name("a.sql")).write_text(f"ATTACH '{file.parent}/new.db' AS other;")
    for where, tables, cause in [
        (file.with_name("none.db"), None, "There is no file"),
        (notes, None, "not a database"),
        (script, None, "too many attached"),
        (file, ["item"], "Did you mean items?"),
        (file, [], "at least one"),
        ("mysql://ann:sesame@127.0.0.1/shop", None, "^The database must be a SQLite file"),
    ]:
        with pytest.raises(SetupError, match=cause):
            open_database(where, tables)
