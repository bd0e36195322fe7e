"""What only a database server can do to a store. The other tests of threads run on it too."""

import asyncio
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from patternbook.kit import Approval, Ledger, ScriptedModel, SetupError, ThreadBusy, Threads
from patternbook.react_agent.graph import build_graph
from tests.command import ROOT
from tests.kit.test_threads import (
    APPROVE,
    FIXTURES,
    PAY,
    assert_has_its_side_turn_and_spending,
    payer,
)
from tests.postgres import PASSWORD, drop_connections, sql, stored_bytes

on_a_server = pytest.mark.postgres
WITHOUT_THE_DRIVER = """
import sys
from patternbook.kit import SetupError, Ledger, Threads
Threads().store
assert not [name for name in sys.modules if "psycopg" in name]
sys.modules["psycopg"] = None
for kind in (Threads, Ledger):
    try:
        kind("postgresql://127.0.0.1/none")
    except SetupError as error:
        print(error)
"""


@pytest.fixture
def url(postgres):
    return postgres.empty_database()


def test_sqlite_needs_no_driver_and_postgres_names_it():
    line = [sys.executable, "-c", WITHOUT_THE_DRIVER]
    done = subprocess.run(line, cwd=ROOT, capture_output=True, text=True, timeout=120)
    assert done.stdout.count("pip install langgraph-checkpoint-postgres") == 2, done.stderr


@pytest.mark.parametrize("kind", [Threads, Ledger])
@pytest.mark.parametrize(
    "address",
    [
        "postgresql://me:top@secret@127.0.0.1/db",
        "postgresql://me:top/secret@127.0.0.1/db",
        "postgresql://me:secret%zz@127.0.0.1/db",
        "postgresql://127.0.0.1:1?password=top@secret",
        "postgresql://127.0.0.1/db?password=top&secret",
        "postgresql:/me:secret@127.0.0.1/db",
        "mysql://me:secret@127.0.0.1/db",
        "host=127.0.0.1 password=secret",
    ],
)
def test_a_malformed_address_is_refused_without_being_repeated(kind, address):
    with pytest.raises(SetupError, match="postgresql://USER") as refusal:
        kind(address)
    assert "secret" not in str(refusal.value)


def test_a_url_in_the_wrong_place_is_not_repeated_whole(cli):
    assert "(postgres://me@127.0.0.1/db)" in cli.refuses("runs", "postgres://me:pw@127.0.0.1/db")


@on_a_server
def test_the_password_is_never_shown(url):
    bare = url.replace(f":{PASSWORD}", "")
    for address in (url, f"{bare}?password={PASSWORD}"):
        with Threads(address) as threads, pytest.raises(SetupError) as refusal:
            threads.get("none")
        assert (threads.location, PASSWORD in str(refusal.value)) == (bare, False)
    with pytest.raises(SetupError, match="authentication failed") as refusal:
        Threads(url.replace(PASSWORD, "wrong-one"))
    assert "wrong-one" not in str(refusal.value)


@on_a_server
def test_racing_set_ups_leave_the_users_tables_alone(url):
    sql(url, "CREATE TABLE threads AS SELECT 1; CREATE TABLE checkpoints AS SELECT 2")
    with ThreadPoolExecutor(6) as pool:
        stores = list(pool.map(lambda kind: kind(url), [Threads, Ledger] * 3))
    assert stores[0].run(payer(stores[0])[0], "Go").answer == "Done."
    assert sql(url, "SELECT * FROM threads, checkpoints") == [(1, 2)]


@on_a_server
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        ("UPDATE patternbook.format SET version = 99; DROP TABLE patternbook.claims_v1", "newer"),
        ("INSERT INTO patternbook.checkpoint_migrations VALUES (99)", "newer"),
        ("DROP TABLE patternbook.format", "can't be opened"),
    ],
)
def test_a_store_that_cannot_be_used_is_left_untouched(url, spoil, cause):
    Threads(url).close()
    sql(url, spoil)
    before = stored_bytes(url)
    with pytest.raises(SetupError, match=cause):
        Threads(url)
    assert stored_bytes(url) == before


@on_a_server
def test_an_idle_connection_that_was_dropped_is_opened_again(url):
    with Threads(url) as threads:
        graph, paid = payer(threads, PAY)
        threads.run(graph, "Pay.", thread="t")
        drop_connections(url)
        assert (threads.resume(graph, "t", APPROVE).answer, paid) == ("Done.", [5])


@on_a_server
def test_a_run_that_lost_its_lock_writes_nothing_more(url):
    def overtaken(_):
        with pytest.raises(ThreadBusy):
            other.resume(others_graph, "t")
        drop_connections(url)
        with pytest.raises(ConnectionError):
            threads.ledger.forget("t")
        assert other.resume(others_graph, "t").answer == "Done."
        threads.all()  # it has a connection again, but not the lock
        stored.append(stored_bytes(url))
        return "Stale."

    stored = []
    with Threads(url) as threads, Threads(url) as other:
        others_graph, _ = payer(other)
        graph, _ = payer(threads, overtaken)
        with pytest.raises(ConnectionError, match="hold on the thread"):
            threads.run(graph, "Go", thread="t")
        assert [stored_bytes(url)] == stored
        assert threads.run(graph, "More", thread="t").answer == "Done."


@on_a_server
@pytest.mark.parametrize("overtaken", [False, True])
def test_losing_the_lock_during_an_approved_call_does_not_repeat_it(url, overtaken):
    paid, meanwhile = [], []

    def pay(amount: int) -> str:
        paid.append(amount)
        drop_connections(url)
        if overtaken:
            with ThreadPoolExecutor(1) as elsewhere:
                meanwhile.append(elsewhere.submit(other.resume, graph_on(other), "t").result())
        return "paid"

    def graph_on(store):
        model = ScriptedModel([lambda r: "Done." if r.messages[-1].type == "tool" else PAY])
        approval = Approval(["pay"])
        return build_graph(model, tools=[pay], approval=approval, checkpointer=store.checkpointer)

    with Threads(url) as threads, Threads(url) as other:
        threads.run(graph_on(threads), "Pay.", thread="t")
        with pytest.raises(ConnectionError):
            threads.resume(graph_on(threads), "t", APPROVE)
        assert [turn.reason for turn in meanwhile] == ["outcome_unknown"] * overtaken
        done = threads.resume(graph_on(threads), "t")
        assert (done.status, paid) == ("stopped" if overtaken else "answered", [5])
        assert threads.decisions("t")[0].result == "paid"


@on_a_server
def test_a_server_that_falls_silent_is_hung_up_on(url, monkeypatch):
    with Threads(url) as threads:
        others = "datname = current_database() AND application_name = 'patternbook'"
        ((backend,),) = sql(url, f"SELECT pid FROM pg_stat_activity WHERE {others}")

        def fall_silent(_):
            os.kill(backend, signal.SIGSTOP)
            monkeypatch.setattr("patternbook.kit.storage.postgres.BUSY_SECONDS", 0.2)
            return "Lost."

        try:
            with pytest.raises(ConnectionError, match="unavailable"):
                threads.run(payer(threads, fall_silent)[0], "Go")
        finally:
            os.kill(backend, signal.SIGCONT)


@on_a_server
def test_a_run_that_is_cancelled_as_it_starts_frees_its_thread(url):
    async def cancel():
        run = asyncio.ensure_future(threads.arun(graph, "Go", thread="t"))
        await asyncio.sleep(0)
        time.sleep(0.05)  # the loop stands still, so the lock is taken and never handed over
        run.cancel()

    with Threads(url) as threads:
        graph, _ = payer(threads)
        asyncio.run(cancel())
        deadline = time.monotonic() + 60
        while "running" in [one.status for one in threads.all()] and time.monotonic() < deadline:
            time.sleep(0.02)
        assert threads.run(graph, "Again", thread="t").answer == "Done."


@on_a_server
def test_a_store_of_format_1_opens_whole(url):
    sql(url, (FIXTURES / "postgres-format-1.sql").read_text("utf-8"))
    with Threads(url) as threads:
        statuses = {one.thread: one.status for one in threads.all()}
        assert statuses == {"done": "answered", "waits": "paused"}
        assert threads.decisions("done")[0].result == "paid 5"
        assert threads.store.get(("notes",), "home").value == {"text": "Lis\x00bon"}
        assert threads.spent_today("ann") == 0
        graph, paid = payer(threads, lambda request: request.text)
        assert "Pay five." in threads.resume(graph, "waits", APPROVE).answer and paid == [5]


@on_a_server
def test_a_store_of_format_2_opens_whole(url):
    for part in ("postgres-format-1.sql", "postgres-format-2.sql"):
        sql(url, (FIXTURES / part).read_text("utf-8"))
    assert_has_its_side_turn_and_spending(url)
