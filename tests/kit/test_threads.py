import asyncio
import gzip
import os
import shutil
import sqlite3
import stat
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import pytest
from langchain_core.messages import HumanMessage

from patternbook.kit import (
    Approval,
    Budget,
    Decision,
    ScriptedModel,
    SetupError,
    ThreadBusy,
    Threads,
    calling,
)
from patternbook.react_agent.graph import build_graph
from tests.benchmarks.storage import bytes_stored
from tests.postgres import stored_bytes

PAY = calling(("pay", {"amount": 5}))
APPROVE = Decision("approve", by="the tester")
IMAGE = {"type": "image", "base64": "aW1hZ2U=", "mime_type": "image/png"}
WITH_AN_IMAGE = [{"type": "text", "text": "Read this."}, IMAGE]
TODAY = "patternbook.kit.threads.spending._today"
FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def threads(db):
    with Threads(db) as store:
        yield store


@pytest.fixture
def in_a_file(tmp_path):
    with Threads(tmp_path / "threads.db") as store:
        yield store


def payer(threads, *script, **options):
    paid = []

    def pay(amount: int) -> str:
        paid.append(amount)
        return f"paid {amount}"

    options |= {"tools": [pay], "approval": Approval(["pay"]), "checkpointer": threads.checkpointer}
    return build_graph(ScriptedModel([*script, "Done."]), **options), paid


def test_run_wait_decide_read_and_delete(threads, db):
    graph, paid = payer(threads, PAY)
    paused = threads.run(graph, "Pay a secret sum.")
    assert (paused.status, paused.reason, threads.waiting()) == (
        "paused",
        "needs_approval",
        [paused],
    )
    assert threads.resume(graph, paused.thread) == paused

    done = threads.resume(graph, paused.thread, Decision("edit", args={"amount": 3}, by="Desk 4"))
    assert (done.answer, paid, threads.waiting()) == ("Done.", [3], [])
    (record,) = threads.decisions(done.thread)
    assert (record.call["args"], record.args, record.decision.by) == (
        {"amount": 5},
        {"amount": 3},
        "Desk 4",
    )
    assert (record.outcome, record.result) == ("ran", "paid 3")
    with pytest.raises(SetupError, match="no such call"):
        threads.resume(graph, done.thread, APPROVE)

    threads.delete(done.thread)
    assert threads.all() == []
    threads.close()
    assert b"secret sum" not in stored_bytes(db)


def test_the_async_twins(threads):
    async def story():
        graph, paid = payer(threads, PAY)
        heard = []
        await threads.arun(graph, "Pay.", thread="t")
        (waiting,) = await threads.awaiting()
        await threads.aresume(graph, waiting.thread, APPROVE, on_event=heard.append, tokens=True)
        assert [event["event"] for event in heard] == [
            "resume",
            "start",
            "result",
            "token",
            "reply",
            "end",
        ]
        assert ((await threads.adecisions("t"))[0].outcome, paid) == ("ran", [5])
        assert (await threads.aevents("t"))[-1]["status"] == "answered"
        await threads.adelete("t")
        assert await threads.aall() == []

    asyncio.run(story())


def test_an_invalid_edit_keeps_the_call_waiting(threads):
    graph, paid = payer(threads, PAY)
    paused = threads.run(graph, "Pay.")
    still = threads.resume(graph, paused.thread, Decision("edit", args={"amount": "lots"}))
    assert (still.pending, paid) == (paused.pending, []) and "amount" in still.detail
    assert threads.decisions(paused.thread) == []


def test_a_decision_on_an_earlier_gate_does_not_settle_the_next(threads):
    graph, paid = payer(threads, PAY, calling(("pay", {"amount": 6})))
    first = [call["id"] for call in threads.run(graph, "Pay.", thread="t").pending]
    threads.resume(graph, "t", APPROVE, calls=first)
    with pytest.raises(SetupError, match="No call"):
        threads.resume(graph, "t", APPROVE, calls=first)
    assert paid == [5]


def test_each_nested_agent_of_a_batch_resumes_as_itself(threads):
    paid = []

    def pay(amount: int) -> str:
        paid.append(amount)
        return f"paid {amount}"

    def line(request):
        last = request.messages[-1]
        return last.text if last.type == "tool" else calling(("pay", {"amount": int(last.text)}))

    approval = Approval({"pay": lambda a: a["amount"] > 100}, threads.ledger)
    inner = build_graph(ScriptedModel([line]), tools=[pay], approval=approval)

    def delegate(task: str) -> str:
        return inner.invoke({"messages": [("user", task)]})["answer"]

    both = calling(("delegate", {"task": "5"}), ("delegate", {"task": "500"}))
    outer_model = ScriptedModel([both, lambda request: request.text])
    outer = build_graph(outer_model, tools=[delegate], checkpointer=threads.checkpointer)
    assert (threads.run(outer, "Go", thread="t").status, paid) == ("paused", [5])
    assert threads.resume(outer, "t", APPROVE).answer.endswith("paid 5\npaid 500") and paid == [
        5,
        500,
    ]


@pytest.mark.parametrize("odd", ["a\x00b", "a\ud800b", "a\uffff0000b"], ids=["nul", "half", "mark"])
def test_any_character_can_be_stored(threads, odd):
    def echo(text: str) -> str:
        return odd

    model = ScriptedModel([calling(("echo", {"text": "a\x00b"})), odd])
    options = {"approval": Approval(["echo"]), "checkpointer": threads.checkpointer}
    graph = build_graph(model, tools=[echo], **options)
    threads.run(graph, odd, thread="t")
    done = threads.resume(graph, "t", Decision("approve", reason=odd, by=odd))
    kept = odd.replace("\ud800", "?")
    assert (done.status, done.task, done.answer) == ("answered", kept, kept)
    assert graph.get_state({"configurable": {"thread_id": "t"}}).values["answer"] == kept
    assert threads.decisions("t")[0].outcome == "ran" and threads.events("t")[0]["text"] == kept
    assert threads.run(graph, "More.", thread="t").status == "answered"


def test_many_threads_at_once_in_one_process(threads):
    paid = []
    model = ScriptedModel([lambda r: "Done." if r.messages[-1].type == "tool" else PAY])

    def pay(amount: int) -> None:
        paid.append(amount)

    options = {"approval": Approval(["pay"]), "checkpointer": threads.checkpointer}
    graph = build_graph(model, tools=[pay], **options)

    async def story(name):
        await threads.arun(graph, "Pay.", thread=name)
        return (await threads.aresume(graph, name, APPROVE)).answer

    async def together():
        return await asyncio.gather(*(story(str(n)) for n in range(12)))

    assert (asyncio.run(together()), paid) == (["Done."] * 12, [5] * 12)


def interrupt_at(kind):
    def listen(event):
        if event["event"] == kind:
            raise KeyboardInterrupt

    return listen


def test_a_rejection_that_comes_too_late_is_refused_and_runs_nothing(threads):
    graph, paid = payer(threads, PAY)
    threads.run(graph, "Pay.", thread="t")
    with pytest.raises(KeyboardInterrupt):
        threads.resume(graph, "t", APPROVE, on_event=interrupt_at("resume"))
    with pytest.raises(SetupError, match="no such call"):
        threads.resume(graph, "t", Decision("reject"))
    assert paid == []


class Crash(BaseException):
    pass


def test_a_new_message_tells_the_model_what_had_already_run(threads):
    graph, _ = payer(threads, PAY, Crash(), lambda request: request.text)
    threads.run(graph, "Pay.", thread="t")
    with pytest.raises(Crash):
        threads.resume(graph, "t", APPROVE)
    assert (
        'must not be repeated: pay {"amount": 5}\nNews?'
        in threads.run(graph, "News?", thread="t").answer
    )


def test_a_busy_thread_is_refused_and_shows_as_running(threads):
    seen = []

    def meanwhile(_):
        seen.append(threads.get("t").status)
        for clash in (lambda: threads.run(graph, "Again", thread="t"), lambda: threads.delete("t")):
            with pytest.raises(ThreadBusy):
                clash()
        return "Done."

    graph, _ = payer(threads, meanwhile)
    assert (threads.run(graph, "Go", thread="t").answer, seen) == ("Done.", ["running"])


@pytest.mark.parametrize("at", ["task", "reply"])
def test_an_interrupted_turn_goes_on_within_its_budget(threads, at):
    graph, _ = payer(
        threads, lambda r: calling((f"x{len(r.messages)}", {})), budget=Budget(model_calls=3)
    )
    with pytest.raises(KeyboardInterrupt):
        threads.run(graph, "Go", thread="t", on_event=interrupt_at(at))
    assert threads.get("t").status == "interrupted"
    done = threads.resume(graph, "t")
    assert (done.answer, done.usage["model_calls"]) == ("Done.", 2)


@pytest.mark.skipif(os.name == "nt", reason="POSIX modes")
def test_the_files_are_private(in_a_file):
    threads = in_a_file
    threads.run(payer(threads)[0], "Go")
    assert {
        stat.S_IMODE(file.stat().st_mode) & 0o077 for file in threads.path.parent.rglob("*")
    } == {0}


def sql(path, statement):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(statement)


def foreign(path):
    path.unlink()
    sql(path, "CREATE TABLE invoices (n)")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: sql(path, "PRAGMA user_version = 99"), "newer"),
        (lambda path: path.write_text("Dear diary"), "not a patternbook store"),
        (foreign, "not a patternbook store"),
        (lambda path: path.write_bytes(path.read_bytes()[:6000]), "damaged"),
        (
            lambda path: path.write_bytes(
                path.read_bytes()[:8192].ljust(path.stat().st_size, b"x")
            ),
            "damaged",
        ),
    ],
)
def test_a_file_that_cannot_be_used_is_left_untouched(in_a_file, spoil, cause):
    threads = in_a_file
    threads.run(payer(threads)[0], "Go")
    threads.close()
    spoil(threads.path)
    before = threads.path.read_bytes()
    with pytest.raises(SetupError, match=cause):
        Threads(threads.path)
    assert threads.path.read_bytes() == before


def test_storage_grows_in_step_with_the_conversation():
    assert bytes_stored(80) < 4.4 * bytes_stored(20)


def test_a_store_of_format_1_opens_whole(tmp_path):
    with Threads(shutil.copy(FIXTURES / "store-format-1.db", tmp_path)) as threads:
        assert {t.thread: t.status for t in threads.all()} == {
            "done": "answered",
            "waits": "paused",
        }
        assert threads.decisions("done")[0].result == "paid 5" and threads.spent_today("ann") == 0
        graph, paid = payer(threads, lambda request: request.text)
        assert "Pay five." in threads.resume(graph, "waits", APPROVE).answer and paid == [5]


def assert_has_its_side_turn_and_spending(store):
    with Threads(store) as threads, patch(TODAY, lambda: "2026-12-30"):
        graph, paid = payer(threads)
        assert [one.text for one in threads.messages(graph, "waits")[-2:]] == ["Any news?", "Soon."]
        assert threads.spent_today("ann") == 0.25
        assert threads.resume(graph, "waits", APPROVE).status == "answered" and paid == [5]


def test_a_store_of_format_2_opens_whole(tmp_path):
    store = tmp_path / "store.db"
    store.write_bytes(gzip.decompress((FIXTURES / "store-format-2.db.gz").read_bytes()))
    assert_has_its_side_turn_and_spending(store)


@pytest.mark.parametrize("task", [WITH_AN_IMAGE, HumanMessage(WITH_AN_IMAGE, id="used twice")])
def test_a_task_may_have_attachments(threads, task):
    model = ScriptedModel(["Done."])
    graph = build_graph(model, checkpointer=threads.checkpointer)
    threads.run(graph, task, thread="t")
    done = asyncio.run(threads.arun(graph, task, thread="t"))
    asked = [one.content for one in model.requests[-1].messages if one.type == "human"]
    assert asked == [WITH_AN_IMAGE, WITH_AN_IMAGE]
    assert (done.task, done.outputs.get("has_attachments")) == ("Read this.", None)
    assert IMAGE["base64"] not in str(threads.events("t"))


@pytest.mark.parametrize(
    "task", [[], [" "], None, IMAGE, [("user", "Hi.")], [{"role": "user"}], [{"type": "text"}]]
)
def test_what_is_no_task_is_refused(in_a_file, task):
    with pytest.raises(SetupError, match="task is"):
        in_a_file.run(payer(in_a_file)[0], task)
    assert in_a_file.all() == []


@pytest.mark.parametrize("dies_at", ["task", "reply"])
def test_a_crash_never_loses_an_attachment_in_silence(threads, dies_at):
    def die(event):
        if event["event"] == dies_at:
            raise KeyboardInterrupt

    model = ScriptedModel(["First.", "Done."])
    graph = build_graph(model, checkpointer=threads.checkpointer)
    threads.run(graph, "Hello.", thread="t")
    with pytest.raises(KeyboardInterrupt):
        threads.run(graph, WITH_AN_IMAGE, thread="t", on_event=die)
    if dies_at == "task":  # before the first checkpoint
        with pytest.raises(SetupError, match="Send the message again"):
            threads.resume(graph, "t")
        done = threads.run(graph, WITH_AN_IMAGE, thread="t")
    else:
        done = threads.resume(graph, "t")
    assert done.answer == "Done."
    assert [one.content for one in model.requests[-1].messages].count(WITH_AN_IMAGE) == 1
