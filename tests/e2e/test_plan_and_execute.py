"""A gated call inside a step of a plan, approved from another process."""

import json

import pytest

from tests.server import call, reply

QUICK_STARTS = True
pytestmark = pytest.mark.slow

TOOLS = '''
import pathlib

def pay(amount: int) -> str:
    """Pay."""
    with pathlib.Path(__file__).with_name("paid").open("a") as file:
        print(amount, file=file)
    return "Paid."
'''
STEPS = [
    {"id": "a", "task": "Pay the bill."},
    {"id": "b", "task": "Draft a note."},
    {"id": "c", "task": "Sum up.", "needs": ["a", "b"]},
]


def respond(request):
    text = request["messages"][-1]["content"]
    if "Example plan" in text:
        return reply(json.dumps({"steps": STEPS}))
    if text.startswith("Pay the bill."):
        return reply(None, call("pay", {"amount": 5}))
    return reply("Done.")


def test_a_gated_call_pauses_and_runs_once_from_a_new_process(cli, server, tmp_path):
    (tmp_path / "mine.py").write_text(TOOLS)
    flags = ("--tools", "mine.py", "--require-approval", "pay", "--thread", "t", "--json")
    paused = cli("run", "plan-and-execute", "Settle up.", *flags, *server.play(respond).flags)
    assert (paused.returncode, paused.json["pending"][0]["args"]) == (4, {"amount": 5})
    assert not (tmp_path / "paid").exists()

    assert cli("resume", "t", "--approve", "--json").json["status"] == "answered"
    assert (tmp_path / "paid").read_text().split() == ["5"]
    assert len(server.requests) == 6  # the plan, four calls in steps and the answer: none twice
