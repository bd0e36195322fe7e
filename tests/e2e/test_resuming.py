"""`resume`, `runs` and `trace`, each step in a process of its own."""

import json
import os
import shlex
import subprocess

import pytest

from tests.command import Command, finish
from tests.postgres import PASSWORD, stored_bytes
from tests.server import Response, call, reply

QUICK_STARTS = True
pytestmark = pytest.mark.slow

DONE = reply("Done.")
RUN = ("run", "human-in-the-loop", "Refund it.", "--thread", "t")
DYING_TOOLS = '''
import os, pathlib, time
HERE = pathlib.Path(__file__).parent

def quick() -> str:
    """Quick."""
    with (HERE / "log").open("a") as log:
        log.write("quick ")
    return "quick result"

def dies_once() -> str:
    """Slow."""
    if not (HERE / "died").exists():
        (HERE / "died").touch()
        time.sleep(1)
        os._exit(9)
    return "slow result"
'''


def refunds(*amounts):
    return reply(None, *(call("refund", {"order": "A3", "amount": n}, f"c{n}") for n in amounts))


def refunded(folder):
    file = folder / "refunds.jsonl"
    lines = file.read_text().splitlines() if file.exists() else []
    return sorted(json.loads(line)["amount"] for line in lines)


def test_the_printed_command_approves_from_another_folder(cli, server, tmp_path, db):
    key = ("--model-option", "api_key=sk-never-stored")
    paused = cli(*RUN, *server.play(refunds(200, 300, 50), DONE).flags, *key, typed="approve\n")
    assert (paused.returncode, paused.stdout) == (4, "")
    assert 'waits for refund {"order": "A3", "amount": 300}' in cli("runs", "--waiting").stdout
    assert cli("resume", "t").returncode == 4
    assert "one call" in cli.refuses("resume", "t", "--edit", '{"order": "A3", "amount": 1}')

    first, _ = [
        shlex.split(line) for line in paused.stderr.splitlines() if line.endswith("--approve")
    ]
    assert Command(tmp_path.parent, first)().returncode == 4 and refunded(tmp_path) == []
    assert "greater than 0" in cli.refuses("resume", "t", "--edit", '{"order": "A3", "amount": 0}')
    (tmp_path / "edit.json").write_bytes(b'\xef\xbb\xbf{"order": "A3",\r\n "amount": 150}\r\n')
    assert cli("resume", "t", "--edit", "@edit.json", "--json").json["status"] == "answered"
    assert refunded(tmp_path) == [50, 150, 200]

    trace = cli("trace", "t").stdout
    assert "Round 2      think: 100 tokens in, 10 out, cost unknown" in trace
    assert 'shown refund {"order": "A3", "amount": 300}' in trace and "edit by " in trace
    assert b"sk-never-stored" not in stored_bytes(db)
    assert PASSWORD not in paused.stderr + trace and PASSWORD.encode() not in stored_bytes(db)
    assert cli("runs", "--delete", "t").returncode == 0 and cli("runs", "--json").json == []


def test_a_new_message_without_the_flag_does_not_lift_the_gate(cli, server, tmp_path):
    flags = server.play(DONE, refunds(40)).flags
    assert cli(*RUN, *flags, "--require-approval", "refund").returncode == 0
    assert (cli(*RUN, *flags).returncode, refunded(tmp_path)) == (4, [])


def test_a_gate_on_no_tool_is_a_wrong_call(cli, server):
    assert "no such tool" in cli.refuses(*RUN, *server.flags, "--require-approval", "refnud")


@pytest.mark.skipif(os.name == "nt", reason="needs a POSIX terminal")
@pytest.mark.parametrize(
    ("typed", "code", "amounts"),
    [("sure\nyes\n", 0, [200]), ("ok\n\n", 4, []), ("no\nToo much.\n", 0, [])],
)
def test_at_a_terminal_it_asks_on_the_spot(cli, server, tmp_path, typed, code, amounts):
    person, terminal = os.openpty()
    os.write(person, typed.encode())
    line = [*cli.program, *RUN, *server.play(refunds(200), DONE).flags]
    done = subprocess.run(line, cwd=tmp_path, stdin=terminal, stderr=terminal, timeout=60)
    assert (done.returncode, refunded(tmp_path)) == (code, amounts)
    assert b'refund {"order": "A3", "amount": 200}' in os.read(person, 100_000)


def test_a_busy_thread_is_refused_until_its_process_dies(cli, server, db):
    first = cli.start(*RUN, *server.play(Response(hangs=True), DONE).flags)
    assert server.was_asked.wait(30)
    assert "busy" in cli.refuses(*RUN, *server.flags)
    first.kill()
    finish(first)
    assert cli("runs", "--json").json[0]["status"] == "interrupted"
    assert cli("resume", "t").stdout == "Done.\n"


def test_finished_work_is_not_repeated_after_a_crash(cli, server, tmp_path, db):
    (tmp_path / "tools.py").write_text(DYING_TOOLS)
    server.play(reply(None, call("quick", {}, "1"), call("dies_once", {}, "2")), DONE)
    assert (
        cli(
            "run", "react-agent", "Go", *server.flags, "--tools", "tools.py", "--thread", "t"
        ).returncode
        == 9
    )
    usage = cli("resume", "t", "--json", cwd=tmp_path.parent).json["usage"]
    assert ((tmp_path / "log").read_text(), len(server.requests)) == ("quick ", 2)
    assert "quick result" in server.last_text and "outcome is unknown" in server.last_text
    assert usage["model_calls"] == 2


def test_a_second_support_turn_in_a_new_process_has_the_facts(cli, server):
    billing = reply('{"category": "billing"}')
    server.play(
        billing,
        reply(None, call("look_up_customer", {"customer_id": "C1002"})),
        DONE,
        billing,
        DONE,
    )
    support = ("run", "support-agent", "My balance?", *server.flags, "--thread", "t", "--json")
    assert cli(*support, "--set", "customer=c1002").json["account"]["balance"] == "89.50"
    assert "someone else" in cli.refuses(*support, "--set", "customer=C1001")
    cli(*support, "--set", "customer=C1002")
    assert "balance = 89.50" in server.last_text


@pytest.mark.postgres
def test_a_run_outlives_its_database_going_away(cli, server, postgres, tmp_path):
    def stop_the_database(request):
        postgres.stop()
        return DONE

    store = ("--db", postgres.empty_database().replace("postgresql:", "postgres:"))
    server.play(refunds(50), stop_the_database, DONE)
    try:
        failed = cli(*RUN, *server.flags, *store, "--quiet")
        refusal = cli.refuses("resume", "t", *store)
    finally:
        postgres.start()
    _model, line = failed.stderr.splitlines()
    assert failed.returncode == 1 and "is unavailable" in line and "can't be opened" in refusal
    assert PASSWORD not in line + refusal

    printed = shlex.split(line.partition("go on: ")[2])
    assert Command(tmp_path, printed)(PGPASSWORD=PASSWORD).stdout == "Done.\n"
    assert (refunded(tmp_path), len(server.requests)) == ([50], 3)
