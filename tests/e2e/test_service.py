"""examples/service on a copied pattern: two uvicorn processes that share Postgres."""

import json
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

import httpx
import pytest

from tests.command import ROOT
from tests.server import call, chunk, events, reply

pytestmark = pytest.mark.postgres

TOKENS = {"one": "customer:C1001", "three": "customer:C1003", "desk": "staff:desk 4"}
BILLING = reply('{"category": "billing"}')


@contextmanager
def serving(folder, variables):
    with socket.create_server(("127.0.0.1", 0)) as listener:  # requests queue until it is up
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        line = [sys.executable, "-m", "uvicorn", "service:app", "--fd", str(listener.fileno())]
        process = subprocess.Popen(
            line, cwd=folder, env=os.environ | variables, pass_fds=[listener.fileno()]
        )

    def ask(token, path, **body):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        options = {"json": body or None, "headers": headers, "timeout": 180, "trust_env": False}
        return httpx.request("POST" if body else "GET", address + path, **options)

    ask.address = address
    try:
        yield ask
    finally:
        process.kill()
        process.wait()


def copy_of_the_service(cli, server, tmp_path, store):
    assert cli("copy", "support-agent", "agents", "--with", "demo", "--with", "postgres").stdout
    shutil.copytree(ROOT / "examples" / "service", tmp_path, dirs_exist_ok=True)
    return {
        "PATTERNBOOK_DB": store,
        "SERVICE_TOKENS": json.dumps(TOKENS),
        "SERVICE_MODEL": "openai:scripted",
        "OPENAI_BASE_URL": f"{server.address}/v1",
        "OPENAI_API_KEY": "none",
    }


@pytest.fixture
def services(cli, server, postgres, tmp_path):
    variables = copy_of_the_service(cli, server, tmp_path, postgres.empty_database())
    with ExitStack() as stack:
        yield [stack.enter_context(serving(tmp_path, variables)) for _ in range(2)]


def lines_of(response):
    assert response.status_code == 200, response.text
    return [json.loads(line) for line in response.text.splitlines()]


def test_a_ticket_goes_from_one_process_to_the_other(services, server, postgres, tmp_path):
    first, second = services
    messages = "/tickets/t/messages"
    server.play(BILLING, reply("You paid twice this week."))
    *pieces, ending = lines_of(first("three", messages, text="Why is my balance negative?"))
    assert len(pieces) > 1 and "".join(piece["token"] for piece in pieces) == ending["answer"]
    assert ending == {"status": "answered", "answer": "You paid twice this week."}

    broken = events(chunk(role="assistant"), chunk(content="Your refund is den"), drops=True)
    server.play(BILLING, broken, reply("It is approved."))
    wrong, taken_back, *pieces, _ = lines_of(first("three", messages, text="And my refund?"))
    assert (wrong["token"], taken_back) == ("Your refund is den", {"discard": wrong["id"]})
    assert "".join(one["token"] for one in pieces if one["id"] != wrong["id"]) == "It is approved."

    refund = call("refund", {"customer_id": "C1003", "amount": 45})
    server.play(BILLING, reply(None, refund), reply("I have refunded it."))
    assert lines_of(second("three", messages, text="Refund it."))[-1]["status"] == "paused"
    assert "You paid twice" in server.last_text
    (waiting,) = first("desk", "/approvals").json()
    assert (waiting["ticket"], waiting["args"]) == ("t", {"customer_id": "C1003", "amount": 45})

    decision = f"/tickets/t/approvals/{waiting['id']}"
    assert first("one", messages, text="Show me this ticket.").status_code == 403
    for token, code in [("three", 403), ("made-up", 401), (None, 401)]:
        assert first(token, "/approvals").status_code == code
        assert first(token, decision, action="approve").status_code == code
    assert second("desk", "/approvals").json() == [waiting]

    postgres.stop()
    try:
        assert first("desk", decision, action="approve").status_code == 503
    finally:
        postgres.start()

    with ThreadPoolExecutor(2) as pool:
        clicks = list(pool.map(lambda ask: ask("desk", decision, action="approve"), services))
    won, lost = sorted(clicks, key=lambda click: click.status_code)
    assert (won.json()["answer"], lost.status_code) == ("I have refunded it.", 409)
    with closing(sqlite3.connect(tmp_path / "support-demo.db")) as records:
        assert records.execute("SELECT kind FROM records").fetchall() == [("refund",)]
    assert (second("desk", "/approvals").json(), len(server.requests)) == ([], 3)
