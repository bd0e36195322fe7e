import asyncio
import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from patternbook.kit import SetupError, Threads
from patternbook.long_term_memory.memories import Memories
from tests.command import ROOT
from tests.postgres import sql

FIXTURES = ROOT / "tests" / "fixtures"
WRITER = """
import sys
from langgraph.store.base import GetOp, PutOp
from patternbook.kit import Threads
print(flush=True), input()
with Threads(sys.argv[1]) as threads:
    for n in range(30):
        threads.store.batch([GetOp(("a",), "0"), PutOp(("a",), f"{sys.argv[2]} {n}", {"n": n})])
"""
SAVER = """
import sys
from patternbook.kit import Threads
from patternbook.long_term_memory.memories import Memories
with Threads(sys.argv[1]) as threads:
    print(flush=True), input()
    for n in range(30):
        facts = [("skill", f"I know {sys.argv[2]}{n}"), ("skill", "I know C")]
        Memories(threads.store, "ana").add(facts)
"""


def test_the_store_works_sync_and_async_and_outlives_its_process(db):
    with Threads() as threads:
        threads.store.put(("a",), "one", {"n": 1})
        asyncio.run(threads.store.aput(("a",), "two", {"n": 2}))
    with Threads() as threads:
        assert asyncio.run(threads.store.aget(("a",), "one")).value == {"n": 1}
        assert [item.key for item in threads.store.search(("a",), filter={"n": 2})] == ["two"]


def test_any_character_can_be_remembered(db):
    with Threads() as threads:
        memories = Memories(threads.store, "team-a")
        memories.save({"a\x00b": "c\x00d \uffff0000", "half": "e\ud800f"})
        assert memories.all()["a\x00b"] == "c\x00d \uffff0000"
        assert memories.all()["half"] in ("e?f", "e\ud800f")
        memories.forget("a\x00b")
        assert list(memories.all()) == ["half"]


@pytest.mark.slow
def test_processes_set_it_up_and_write_at_once(db):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": ROOT}
    command = [sys.executable, "-c", WRITER, db]
    writers = [subprocess.Popen([*command, name], **pipes) for name in "abc"]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.write(b"\n")
        writer.stdin.flush()
    for writer in writers:
        writer.communicate(timeout=60)
    with Threads(db) as threads:
        assert len(threads.store.search(("a",), limit=100)) == 90


def test_a_store_without_memories_gains_them_and_keeps_its_threads(tmp_path):
    with Threads(shutil.copy(FIXTURES / "store-format-1.db", tmp_path)) as threads:
        threads.store.put(("a",), "one", {"n": 1})
    with Threads(threads.path) as threads:
        assert threads.store.get(("a",), "one") and len(threads.all()) == 2


def test_memories_of_format_1_open(tmp_path):
    with Threads(shutil.copy(FIXTURES / "memories-format-1.db", tmp_path)) as threads:
        assert Memories(threads.store, "team-a").all() == {"home": "I live in Lisbon"}
        assert Memories(threads.store, "team_a").all() == {"pet": "I have a cat"}


def test_a_fact_of_format_1_is_joined_replaced_and_forgotten(tmp_path):
    with Threads(shutil.copy(FIXTURES / "memories-format-1.db", tmp_path)) as threads:
        moved, owner = Memories(threads.store, "team-a"), Memories(threads.store, "team_a")
        moved.add([("home", "I moved to Porto")])
        owner.add([("pet", "I have a dog")])
        assert moved.all() == {"home": "I moved to Porto"}
        assert list(owner.all().values()) == ["I have a dog", "I have a cat"]
        owner.forget(list(owner.all())[1])
        assert owner.all() == {"pet": "I have a dog"}


def test_memories_of_format_2_open(db):
    with Threads() as threads:
        for item in json.loads((FIXTURES / "memories-format-2.json").read_bytes()):
            threads.store.put(tuple(item["namespace"]), item["key"], item["value"])
        facts = Memories(threads.store, "ana").all()
    assert list(facts.values()) == ["I am allergic to eggs", "I am allergic to peanuts"]


@pytest.mark.slow
def test_processes_that_save_under_one_topic_at_once_lose_nothing(db):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": ROOT}
    savers = [subprocess.Popen([sys.executable, "-c", SAVER, db, name], **pipes) for name in "ab"]
    for saver in savers:
        saver.stdout.readline()
    for saver in savers:
        saver.stdin.write(b"\n")
        saver.stdin.flush()
    for saver in savers:
        saver.communicate(timeout=60)
    with Threads(db) as threads:
        facts = Memories(threads.store, "ana").all().values()
    assert sorted(facts) == sorted(
        ["I know C", *(f"I know {a}{n}" for a in "ab" for n in range(30))]
    )


def test_newer_tables_are_refused(db):
    with Threads() as threads:
        threads.store.put(("a",), "one", {"n": 1})
    if "://" in db:
        sql(db, "INSERT INTO patternbook.store_migrations VALUES (99)")
    else:
        with closing(sqlite3.connect(db)) as file, file:
            file.execute("INSERT INTO store_migrations VALUES (99)")
    with Threads() as threads, pytest.raises(SetupError, match="newer format"):
        threads.store.get(("a",), "one")
