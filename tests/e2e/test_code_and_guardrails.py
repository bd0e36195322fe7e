"""`code-act` and `guardrails` from the command line, each step in a process of its own."""

import json
import os
from pathlib import Path

import pytest

from tests.server import call, reply

QUICK_STARTS = True
pytestmark = pytest.mark.slow

DONE = reply("Done.")
TOOLS = '''
import os, pathlib
HERE = pathlib.Path(__file__).parent

def _note(word):
    with (HERE / "log").open("a") as log:
        log.write(word + " ")

def price() -> int:
    """The price."""
    _note("price")
    return 40

def pay(amount: int) -> str:
    """Pay."""
    _note(f"pay-{amount}")
    return "paid"

def dies_once() -> str:
    """Stands for a crash."""
    if not (HERE / "died").exists():
        (HERE / "died").touch()
        os._exit(9)
    return "survived"
'''


def program(code):
    return reply(None, call("run_python", {"code": code}))


def test_a_program_goes_on_in_a_new_process_and_repeats_no_call(cli, server, tmp_path):
    (tmp_path / "mine.py").write_text(f"{TOOLS}\ndies_once.metadata = {{'idempotent': True}}")
    code = "n = price()\nprint('before')\nprint(pay(n + 2), price(), dies_once())"
    flags = (*server.play(program(code), DONE).flags, "--tools", "mine.py", "--thread", "t")
    paused = cli("run", "code-act", "Pay.", *flags, "--require-approval", "pay", "--json").json
    assert [(one["name"], one["args"]) for one in paused["pending"]] == [("pay", {"amount": 42})]

    assert cli("resume", "t", "--approve").returncode == 9
    result = cli("resume", "t", "--json").json
    assert (result["status"], result["usage"]["tool_calls"]) == ("answered", 4)
    assert (tmp_path / "log").read_text().split() == ["price", "pay-42", "price"]
    assert "paid 40 survived" in server.last_text and server.last_text.count("before") == 2


def test_it_ends_well_on_an_endless_loop_a_memory_hog_and_a_file(cli, server, tmp_path):
    (file := tmp_path / "mine.txt").write_text("the private text")
    hog = "hog = []\nwhile True: hog.append('x' * 10**6)"
    programs = map(program, ["while True: pass", hog, f"print(open({str(file)!r}).read())"])
    limits = ("--set", "seconds=1", "--set", "megabytes=16")
    ran = cli("run", "code-act", "Try.", *server.play(*programs, DONE).flags, *limits)

    assert (ran.returncode, ran.stdout.strip()) == (0, "Done.")
    assert all(f"{kind}Error" in ran.stderr for kind in ("Timeout", "Memory", "Permission"))
    assert "the private text" not in ran.stderr


def test_redacted_input_is_never_stored_shown_or_sent(cli, server):
    flags = server.play(reply("Use 4111 1111 1111 1111.")).flags
    ran = cli("run", "guardrails", "I am ann@example.com.", *flags)

    assert (ran.returncode, ran.stdout.strip()) == (0, "Use [card].")
    assert "on the input: redact" in ran.stderr and "4111 1111" not in ran.stderr
    store = Path(os.environ["PATTERNBOOK_DB"])
    stored = b"".join(
        file.read_bytes() for file in store.parent.glob(f"{store.name}*") if file.is_file()
    )
    assert b"I am [email]." in stored and b"ann@" not in stored
    assert "ann@" not in ran.stderr + json.dumps(server.requests, default=str)
