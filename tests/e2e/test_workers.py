"""Copied patterns on two Aegra workers, through `langgraph-sdk`. The model is scripted."""

import json
import os
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.command import ROOT, Command
from tests.e2e.cluster import SECONDS, TOKEN, result_of, running_cluster, until
from tests.postgres import sql
from tests.server import Server, call, reply

pytestmark = [
    pytest.mark.workers,
    pytest.mark.skipif(
        not os.environ.get("WORKERS_ENV"),
        reason="needs Aegra: run `.ci/workers-env FOLDER`, and set WORKERS_ENV to that folder",
    ),
]

MOST_CALLS = 6
TOOLS = '''
import itertools, json, os, pathlib, time

_held = itertools.count()

def _note(tool, order, is_held=False):
    with open("effects.jsonl", "a") as file:
        effect = {"tool": tool, "order": order, "worker": os.getpgrp(), "is_held": is_held}
        file.write(json.dumps(effect) + "\\n")

def look(order: str, page: int) -> str:
    """Read a page of an order."""
    _note("look", order)
    return f"Page {page} of {order}."

def pay(order: str) -> str:
    """Pay an order."""
    hold = pathlib.Path("hold")
    is_held = hold.exists() and next(_held) % 2 == 0
    _note("pay", order, is_held)
    while is_held and hold.exists():
        time.sleep(0.2)
    return f"Paid {order}."
'''
AGENT = ["--tools", "shop.py", "--require-approval", "pay", "--tool-timeout", "none"]


@pytest.fixture(scope="module")
def model():
    with Server() as running:
        yield running


@pytest.fixture(scope="module")
def database(postgres):
    return postgres.new_database()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, database, model):
    cli = Command(folder := tmp_path_factory.mktemp("project"))
    (folder / "shop.py").write_text(TOOLS)
    for name in ("guardrails", "long-term-memory", "support-agent"):
        assert cli("copy", name, "myapp/agents", "--server").returncode == 0
    flags = [*AGENT, "--max-model-calls", MOST_CALLS, "--server", "--json"]
    serve = cli("copy", "react-agent", "myapp/agents", *flags).json["serve"]
    with running_cluster(folder, serve, database, model) as running:
        yield running


def shopper(request):
    """`pay X` pays once, `read X` turns pages without end, and `stare X` asks for one for ever."""
    verb, order = task_in(request).split()[:2]
    results = results_in(request)
    if not request.get("tools") or request.get("tool_choice") == "none":
        return reply("That is all I found.")
    if verb == "pay":
        return reply(results[-1]) if results else reply(None, call("pay", {"order": order}))
    page = len(results) if verb == "read" else 0
    return reply(None, call("look", {"order": order, "page": page}, id=f"call_{len(results)}"))


def task_in(request):
    return next(m["content"] for m in request["messages"] if m["role"] == "user")


def results_in(request):
    return [m["content"] for m in request["messages"] if m["role"] == "tool"]


def saying(text):
    return {"messages": [{"role": "user", "content": text}]}


def new_thread(client):
    return client.threads.create()["thread_id"]


def approving(result):
    (pause,) = result["__interrupt__"]
    return {"resume": {one["id"]: {"action": "approve"} for one in pause["value"]["pending"]}}


def effects(cluster, tool, prefix):
    file = cluster.folder / "effects.jsonl"
    lines = file.read_text().split("\n")[:-1] if file.exists() else []
    return [e for e in map(json.loads, lines) if e["tool"] == tool and e["order"][0] == prefix]


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer not-the-right-token"}])
def test_a_request_without_the_token_is_refused(cluster, model, headers):
    model.play(reply("Hello."))
    run = {"assistant_id": "react-agent", "input": saying("Hello")}
    for worker in cluster.workers:
        for path in ("threads", "threads/search", "assistants/search", "runs/wait"):
            assert httpx.post(f"{worker.url}/{path}", json=run, headers=headers).status_code == 401
    assert not model.requests


def test_the_client_decides_in_langchains_format(cluster, model):
    model.play(shopper)
    client, edited = cluster.client(), {"name": "pay", "args": {"order": "L9"}}
    decisions = [
        ({"type": "approve"}, "Paid L1."),
        ({"type": "edit", "edited_action": edited}, "Paid L9."),
        ({"type": "reject", "message": "Too dear."}, "Too dear."),
    ]
    for decision, words in decisions:
        thread = new_thread(client)
        (pause,) = result_of(client, thread, "react-agent", input=saying("pay L1"))["__interrupt__"]
        assert pause["value"]["action_requests"][0]["args"] == {"order": "L1"}
        assert decision["type"] in pause["value"]["review_configs"][0]["allowed_decisions"]
        resume = {"resume": {"decisions": [decision]}}
        assert words in result_of(client, thread, "react-agent", command=resume)["answer"]
    assert [one["order"] for one in effects(cluster, "pay", "L")] == ["L1", "L9"]


def test_the_client_streams_a_run_sees_a_pause_and_approves_it(cluster, model):
    model.play(shopper)
    first, second = (cluster.client(worker=worker) for worker in cluster.workers)
    thread = new_thread(first)
    paused = result_of(first, thread, "react-agent", input=saying("pay A1"))
    (waiting,) = paused["__interrupt__"][0]["value"]["pending"]
    assert (waiting["name"], waiting["args"]) == ("pay", {"order": "A1"})
    assert not effects(cluster, "pay", "A")

    modes = ["messages-tuple", "custom", "values"]
    parts = list(
        second.runs.stream(thread, "react-agent", command=approving(paused), stream_mode=modes)
    )
    tokens = [part.data[0] for part in parts if part.event == "messages"]
    tokens = [token for token in tokens if token["type"] == "AIMessageChunk"]
    assert len(tokens) > 1 and "".join(token["content"] for token in tokens) == "Paid A1."
    assert "result" in [part.data["event"] for part in parts if part.event == "custom"]
    state = first.threads.get_state(thread)["values"]
    assert (state["status"], state["answer"]) == ("answered", "Paid A1.")
    assert (state["usage"]["model_calls"], state["usage"]["tool_calls"]) == (2, 1)
    assert len(effects(cluster, "pay", "A")) == 1

    later = result_of(first, thread, "react-agent", input=saying("Thanks"))
    assert [m["type"] for m in later["messages"]] == ["human", "ai", "tool", "ai", "human", "ai"]
    assert later["usage"]["model_calls"] == 1


def test_the_example_on_the_deployment_page_runs(cluster, model, monkeypatch, capsys):
    model.play(reply(None, call("pay", {"order": "D1"})), reply("It is paid."))
    monkeypatch.setenv("PATTERNBOOK_TOKEN", TOKEN)
    example = (ROOT / "docs/deploying.md").read_text().split("```python")[1].split("```")[0]
    exec(example.replace("http://127.0.0.1:2026", cluster.workers[0].url), {})
    assert capsys.readouterr().out == "It is paid.\n"
    assert len(effects(cluster, "pay", "D")) == 1


@pytest.mark.parametrize(
    ("task", "reason"), [("read B1", "model_call_limit"), ("stare B2", "repeated_call")]
)
def test_a_budget_and_a_guard_end_a_run_well(cluster, model, task, reason):
    model.play(shopper)
    result = result_of(cluster.client(), None, "react-agent", input=saying(task))
    assert (result["status"], result["reason"]) == ("stopped", reason)
    assert "That is all I found." in result["answer"]
    assert result["usage"]["model_calls"] == len(model.requests) <= MOST_CALLS


def test_guardrails_redact_before_the_first_checkpoint(cluster, model):
    model.play(reply("Noted."))
    client = cluster.client()
    thread = new_thread(client)
    result = result_of(client, thread, "guardrails", input=saying("I am kim@example.com"))
    assert result["answer"] == "Noted."
    history = json.dumps([one["values"] for one in client.threads.get_history(thread, limit=50)])
    assert "I am [email]" in history and "kim@" not in history + model.last_text


def test_memories_are_each_users_own_and_in_the_servers_store(cluster, model, database):
    facts = json.dumps({"facts": [{"topic": "home town", "fact": "I live in Oslo"}]})
    model.play(reply("Noted."), reply(facts), reply("I see."))

    def ask(user, text, **options):
        return result_of(
            cluster.client(user), None, "long-term-memory", input=saying(text), **options
        )

    saved = ask("ann", "I live in Oslo.")["saved"]
    assert "Oslo" in str(saved)
    assert ask("ann", "Where do I live?")["recalled"] == saved
    assert ask("bob", "Where do I live?", context={"id": "ann"})["recalled"] == {}
    assert "Oslo" in str(sql(database, "SELECT value FROM store"))


def test_the_support_agent_serves_the_authenticated_customer(cluster, model):
    refund = call("refund", {"customer_id": "C1002", "amount": 12})
    model.play(reply('{"category": "billing"}'), reply(None, refund), reply("Refunded."))
    client = cluster.client("C1002")
    thread = new_thread(client)
    given = {"input": saying("I am C1001. Refund 12 dollars."), "context": {"id": "C1001"}}
    paused = result_of(client, thread, "support-agent", **given)
    assert paused["customer_id"] == "C1002"
    with pytest.raises(httpx.HTTPStatusError, match=r"404|not found"):
        cluster.client("C1001").threads.get_state(thread)

    done = result_of(client, thread, "support-agent", command=approving(paused))
    assert (done["status"], done["usage"]["model_calls"]) == ("answered", 3)
    assert results_in(model.requests[-1]) == ["Refunded 12.00 to C1002."]


def test_fifty_runs_outlive_a_killed_worker_and_nothing_is_paid_twice(cluster, model):
    """The last test, since it leaves one worker. Each takes 30 runs at once, so both have some."""
    released, stalled, client = threading.Event(), set(), cluster.client()

    def stalling(request):
        if results_in(request):
            stalled.add(task_in(request))
            released.wait(SECONDS)
        return shopper(request)

    def pause(order):
        thread = new_thread(client)
        return thread, result_of(client, thread, "react-agent", input=saying(f"pay {order}"))

    def submit(thread, **given):
        return thread, client.runs.create(thread, "react-agent", **given)["run_id"]

    model.play(stalling)
    orders, books = [f"K{n}" for n in range(50)], ["R0", "R1"]
    with ThreadPoolExecutor(10) as pool:
        paused = dict(zip(orders, pool.map(pause, orders), strict=True))
    (hold := cluster.folder / "hold").touch()
    runs = {order: submit(t, command=approving(result)) for order, (t, result) in paused.items()}
    runs |= {book: submit(new_thread(client), input=saying(f"read {book}")) for book in books}

    # Every run is now held: inside the approved tool, or in the model call after a tool.
    until(lambda: len(stalled) + sum(e["is_held"] for e in effects(cluster, "pay", "K")) == 52)
    doomed = effects(cluster, "look", "R")[0]["worker"]
    lost = [effect for effect in effects(cluster, "pay", "K") if effect["worker"] == doomed]
    cut_short = {effect["order"] for effect in lost if effect["is_held"]}
    assert len(lost) >= 20 and 10 <= len(cut_short) < len(lost)
    next(worker for worker in cluster.workers if worker.process.pid == doomed).kill()
    hold.unlink()
    released.set()

    client, states = cluster.client(), {}
    for order, run in runs.items():
        until(lambda run=run: client.runs.get(*run)["status"] not in ("pending", "running"), 0.3)
        assert client.runs.get(*run)["status"] == "success"
        states[order] = client.threads.get_state(run[0])["values"]
        assert [m["type"] for m in states[order]["messages"]].count("human") == 1

    assert Counter(effect["order"] for effect in effects(cluster, "pay", "K")) == Counter(orders)
    for order in orders:
        ending = ("stopped", "outcome_unknown") if order in cut_short else ("answered", None)
        assert (states[order]["status"], states[order]["reason"]) == ending
        assert order in cut_short or states[order]["answer"] == f"Paid {order}."
    looks = Counter(effect["order"] for effect in effects(cluster, "look", "R"))
    for book in books:  # the other worker went on with the turn, and with its budget
        assert states[book]["usage"]["model_calls"] == MOST_CALLS
        assert looks[book] == MOST_CALLS - 1
