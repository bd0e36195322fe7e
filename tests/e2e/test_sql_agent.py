"""`sql-agent` on a real Postgres server, and from the command line."""

import itertools
import json

import pytest

from patternbook.app.terminal.table import table_in
from patternbook.kit import SetupError
from patternbook.sql_agent.database import Limits, QueryError, Table
from patternbook.sql_agent.opening import open_database
from tests.postgres import PASSWORD, sql, stored_bytes
from tests.server import call, reply

on_postgres = pytest.mark.postgres
ROLES = itertools.count()
TABLES = """
CREATE TABLE secrets (pin int PRIMARY KEY);
CREATE TABLE "Items" (name text, pin int REFERENCES secrets);
CREATE SEQUENCE numbers;
CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM "Items" RETURNING 1';
INSERT INTO secrets VALUES (1234);
INSERT INTO "Items" VALUES ('lamp', 1234);
"""


class Shop:
    """A database, and a role that may write too: only the transaction stops it."""

    def __init__(self, postgres):
        self.owner, self.role = postgres.empty_database(), f"reader{next(ROLES)}"
        self.url = self.owner.replace("tester", self.role)
        self.do(
            f"{TABLES} CREATE ROLE {{role}} LOGIN PASSWORD '{PASSWORD}';"
            'GRANT ALL ON SCHEMA public TO {role}; GRANT ALL ON "Items", numbers TO {role}'
        )

    def do(self, statement):
        return sql(self.owner, statement.format(role=self.role))


@pytest.fixture
def shop(postgres):
    return Shop(postgres)


@on_postgres
def test_it_sees_what_its_role_can_read_and_gets_plain_values(shop):
    database = open_database(shop.url, ["items"])
    columns = {"name": "text", "pin": "integer"}
    assert database.tables == [Table('"Items"', columns, {"pin": "secrets"})]
    result = database.query(
        "SELECT name, name, avg(pin), 2.50, date '2025-03-02', ARRAY[1], NULL, true, 1e30 "
        """FROM "Items" WHERE name LIKE 'l%' GROUP BY name;"""
    )
    assert result.columns[:3] == ["name", "name", "avg"]
    assert result.rows == [
        ["lamp", "lamp", 1234, 2.5, "2025-03-02", "{1}", None, True, f"{10**30}"]
    ]
    assert database.query("SELECT generate_series(1, 45) ORDER BY 1 DESC -- a note").rows == [
        [number] for number in range(45, 0, -1)
    ]


@on_postgres
def test_only_reading_is_allowed(shop):
    database = open_database(shop.url)
    for statement, cause in {
        'DELETE FROM "Items"': "syntax error",
        'WITH gone AS (DELETE FROM "Items" RETURNING 1) SELECT * FROM gone': "data-modifying",
        'SELECT 1; COMMIT; DELETE FROM "Items"': "multiple commands",
        "SELECT wipe()": "read-only transaction",
        "SELECT nextval('numbers')": "read-only transaction",
        "SELECT set_config('transaction_read_only', 'off', true), wipe()": "read-write mode",
        'SELECT * INTO copied FROM "Items"': "INTO",
        "SELECT * FROM secrets": "permission denied",
    }.items():
        with pytest.raises(QueryError, match=cause):
            database.query(statement)
    assert shop.do('TABLE "Items"') == [("lamp", 1234)]


@on_postgres
def test_a_query_ends_on_the_server_at_its_deadline(shop):
    database = open_database(shop.url, limits=Limits(seconds=0.3))
    lifting = "SELECT set_config('statement_timeout', '0', false), pg_sleep((i / 30) * 600)"
    with pytest.raises(QueryError, match=r"cancelled after 0\.3 seconds"):
        database.query(f"{lifting} FROM generate_series(1, 30) i")
    assert shop.do("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'") == []


@on_postgres
def test_rows_and_bytes_are_limited(shop):
    database = open_database(shop.url, limits=Limits(rows=30, bytes=1_000))
    many = database.query("SELECT generate_series(1, 1000000000)")
    assert (len(many.rows), many.is_cut) == (30, True)
    large = database.query("SELECT repeat('x', n) FROM unnest(ARRAY[1, 5000000]) n")
    assert (large.rows, large.is_cut) == ([["x"]], True)


@on_postgres
@pytest.mark.parametrize(
    ("grant", "cause"),
    [
        ("ALTER ROLE {role} SUPERUSER", "a superuser"),
        ("ALTER ROLE {role} NOINHERIT; GRANT tester TO {role}", "a superuser"),
        ("GRANT pg_read_server_files TO {role}", "pg_read_server_files"),
        ("GRANT EXECUTE ON FUNCTION lo_export TO {role}", "may call lo_export"),
        ("GRANT SELECT (pin) ON secrets TO PUBLIC", "more than the listed tables: secrets"),
        ("GRANT pg_read_all_data TO {role}", "more than the listed tables: secrets"),
        ("ALTER FUNCTION wipe SECURITY DEFINER", "may call wipe"),
    ],
)
def test_a_role_with_wider_rights_is_refused_even_if_it_gets_them_later(shop, grant, cause):
    database = open_database(shop.url, ["Items"])
    shop.do(grant)
    with pytest.raises(QueryError, match=cause):
        database.query("SELECT 1")
    with pytest.raises(SetupError, match=cause):
        open_database(shop.url, ["Items"])


@on_postgres
def test_the_password_is_never_shown_stored_or_copied(shop, cli, server, tmp_path):
    script = server.play(reply(None, call("run_sql", {"query": 'TABLE "Items"'})), reply("One."))
    setting, store = ("--set", f"database={shop.url}"), str(tmp_path / "threads.db")
    ran = cli(
        "run", "sql-agent", "What is there?", *script.flags, *setting, "--db", store, "--json"
    )
    assert ran.json["rows"] == [["lamp", 1234]]
    assert shop.role.encode() in stored_bytes(store) and PASSWORD.encode() not in stored_bytes(
        store
    )

    cli("copy", "sql-agent", "agents", *setting)
    copied = (tmp_path / "agents/sql_agent/run.py").read_text()
    assert shop.role in copied and PASSWORD not in copied

    with pytest.raises(SetupError, match="authentication failed") as refusal:
        open_database(shop.url.replace(PASSWORD, "sesame"))
    assert "sesame" not in str(refusal.value)


@pytest.mark.slow
def test_the_terminal_shows_the_table_after_the_answer(cli, server, tmp_path):
    (tmp_path / "pets.csv").write_text("pet,legs\ncat,4\ncentipede,30\n")
    server.play(reply(None, call("run_sql", {"query": "SELECT * FROM pets"})), reply("Two pets."))
    ran = cli("run", "sql-agent", "Which pets?", *server.flags, "--set", "database=pets.csv")
    assert ran.stdout.splitlines() == [
        "Two pets.",
        "",
        "pet        legs",
        "---------  ----",
        "cat           4",
        "centipede    30",
        "(2 rows)",
    ]


def test_a_table_keeps_text_as_text_and_says_what_it_leaves_out():
    rows = [["a\nb\x1b[2J", 0.1 + 0.2], ["東京", None], *[["x" * 99, 1]] * 60]
    lines = table_in({"columns": ["name", "n"], "rows": rows, "rows_cut": True}).splitlines()
    assert lines[2].split() == ["a", "b\\x1b[2J", "0.3"]
    assert lines[3] == f"東京{' ' * 58}NULL" and lines[4] == f"{'x' * 57}...     1"
    assert lines[-1].startswith("(62 rows, cut short by a limit; these are the first 50")


@pytest.mark.parametrize(
    "outputs", ["{}", '{"columns": 3, "rows": 4}', '{"columns": ["a"], "rows": [1]}']
)
def test_other_outputs_of_those_names_are_no_table(outputs):
    assert table_in(json.loads(outputs)) is None
