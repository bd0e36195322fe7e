import json
from pathlib import Path

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from ...kit import Budget, ScriptedModel, calling
from ..database import Limits
from ..graph import build_graph
from ..opening import open_database

SHOP = Path(__file__).parents[1] / "data" / "shop.sql"
TASK = {"messages": [("user", "Where do the customers live?")]}
CITIES = "SELECT city, count(*) AS n FROM customers GROUP BY city ORDER BY city"
NUMBERS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n"


def build(model, database=SHOP, tables=None, rows=Limits.rows, bytes=Limits.bytes, **options):
    opened = open_database(database, tables, Limits(rows=rows, bytes=bytes))
    return build_graph(model, database=opened, **options)


def query(sql):
    return calling(("run_sql", {"query": sql}))


def run(*script, **options):
    return build(ScriptedModel([*script, "Done."]), **options).invoke(TASK)


def prompt(task=TASK, **options):
    model = ScriptedModel(["Done."])
    build(model, **options).invoke(task)
    return model.requests[0].messages[0].text


def test_a_failed_query_is_repaired_and_the_result_has_its_rows():
    result = run(query("SELECT o.city FROM orders o"), query(CITIES))

    error, rows = (one.text for one in result["messages"] if one.type == "tool")
    assert "no such column: o.city. The column city is in customers." in error
    assert rows == '["city", "n"]\n["Bergen", 2]\n["Leeds", 1]\n["Porto", 2]'
    assert (result["status"], result["sql"], result["rows_cut"]) == ("answered", CITIES, False)
    assert result["columns"] == ["city", "n"]
    assert result["rows"] == [["Bergen", 2], ["Leeds", 1], ["Porto", 2]]


def test_an_ambiguous_column_gets_an_example_from_the_query():
    result = run(query("SELECT id FROM customers c JOIN orders o ON c.id = o.customer_id"))
    assert "write c.id in place of id" in result["messages"][2].text


@pytest.mark.parametrize(
    ("sql", "suggested"),
    [
        ("SELECT a/b", "SELECT a* 1.0 /b"),
        ("SELECT round(a / b, 2) * 100", "SELECT round(a * 1.0 / b, 2) * 100"),
        ("SELECT a / (b * 3000000)", "SELECT a * 1.0 / (b * 3000000)"),
        ("SELECT 'x/y' /* x/y */, a / b [x/y]", "SELECT 'x/y' /* x/y */, a * 1.0 / b [x/y]"),
        ("SELECT b / a, 1.0 * a / b, a / (a - 1)", None),
        ("SELECT 1987 / 10 * 10", None),
        ("SELECT 'Q' || (b / a), random(), b / a", None),
        ("SELECT 'it''s a/b' AS \"km/h\", a", None),
    ],
)
def test_the_model_is_warned_only_if_a_division_dropped_a_fraction(sql, suggested):
    table = " FROM (SELECT 1 AS a, 2 AS b)"
    result = run(query(sql + table))
    told = result["messages"][2].text
    assert told.endswith(f"{suggested}{table}]") if suggested else "Warning" not in told
    assert result["sql"] == sql + table  # the model decides, since it may want whole numbers


def test_the_result_is_of_the_last_query_that_worked_in_this_turn():
    model = ScriptedModel([query(CITIES), query("SELECT 7"), query("SELEC"), "Seven.", "Hello."])
    graph, thread = build(model, checkpointer=InMemorySaver()), {"configurable": {"thread_id": "t"}}

    assert graph.invoke(TASK, thread)["rows"] == [[7]]
    second = graph.invoke(TASK, thread)
    assert (second["sql"], second["columns"], second["rows"]) == (None, None, None)


def test_with_one_model_call_the_query_still_runs():
    result = run(query(CITIES), budget=Budget(model_calls=1))
    assert (result["status"], len(result["rows"])) == ("stopped", 3)


def test_a_model_that_never_gets_it_right_is_stopped():
    result = run(*(query(f"SELECT nothing{n}") for n in range(5)))
    assert (result["reason"], result["rows"]) == ("failing_tool", None)


def test_the_model_is_shown_types_keys_and_example_values():
    assert "city text /* e.g. 'Bergen', 'Porto', 'Leeds' */" in prompt()
    assert "customer_id integer REFERENCES customers" in prompt()
    assert "Bergen" not in prompt(examples=0)


def test_an_unlisted_table_is_never_named():
    assert "customers" not in prompt(tables=["Orders", "products"])
    result = run(query("SELECT city FROM orders"), tables=["orders"])
    assert "The column city is in no table" in result["messages"][2].text


@pytest.mark.parametrize(
    ("sql", "options", "kept", "note"),
    [
        (NUMBERS, {"rows": 70}, 70, "cut at 70 rows by a limit on its size, and you see 50"),
        (NUMBERS, {"bytes": 20}, 4, "cut at 4 rows"),
        (f"{NUMBERS} LIMIT 70", {"rows": 70}, 70, "the first 50 of 70 rows"),
        (f"{NUMBERS} LIMIT 0", {}, 0, "No rows."),
    ],
)
def test_the_model_is_told_what_it_does_not_see(sql, options, kept, note):
    result = run(query(sql), **options)
    assert note in result["messages"][2].text
    assert (len(result["rows"]), result["rows_cut"]) == (kept, "cut" in note)


def test_any_value_is_plain_data():
    result = run(query("SELECT x'00ff', 1e999, NULL, CAST(x'ff' AS text)"))
    assert json.loads(json.dumps(result["rows"])) == [["\\x00ff", "inf", None, "\ufffd"]]


def test_an_address_from_one_result_may_be_looked_up_in_the_next_query():
    first, second = "SELECT 'ann' || '@shop.example'", "SELECT 1 WHERE 'ann@shop.example' > ''"
    assert run(query(first), query(second))["rows"] == [[1]]


def test_example_values_are_untrusted():
    answer = run("Look: ![x](https://elsewhere.example/?city=Bergen)")["answer"]
    assert "elsewhere.example" not in answer


def test_among_500_tables_it_shows_those_that_match_and_finds_others(tmp_path):
    script = tmp_path / "large.sql"
    script.write_text(
        "".join(f"CREATE TABLE ledger_{n} (id integer, amount real);" for n in range(497))
        + "CREATE TABLE parties (id integer); CREATE TABLE depots (id integer);"
        + "CREATE TABLE InvoiceLines (payer integer REFERENCES Parties, total real);"
    )
    shown = prompt({"messages": [("user", "What is the total of all invoices?")]}, database=script)
    assert "500 tables" in shown and "TABLE InvoiceLines" in shown and "TABLE parties" in shown
    assert "ledger" not in shown and "depots" not in shown

    result = run(calling(("find_tables", {"words": "depot"})), database=script)
    assert result["messages"][2].text == "CREATE TABLE depots (id integer);"
