"""Twelve turns at once, in two processes, stay within one owner's limit."""

import json
import subprocess
import sys
import time

import pytest

from patternbook.kit import Threads
from tests.command import ROOT
from tests.server import call, reply

pytestmark = pytest.mark.slow
LIMIT, PRICE = 0.6, 50
SIX_TURNS = f"""
import asyncio, json, sys
from patternbook.kit import Threads, calculator, load_model
from patternbook.react_agent.graph import build_graph

threads = Threads(daily_limit={LIMIT})
model = load_model("openai:scripted", base_url=sys.argv[1], price=(0, {PRICE}))
graph = build_graph(model, tools=[calculator], checkpointer=threads.checkpointer)
print("ready", flush=True)
input()

async def six():
    turns = (threads.arun(graph, "Go.", context={{"owner": "ann"}}) for _ in range(6))
    return await asyncio.gather(*turns)

print(json.dumps([[one.reason, one.usage["cost"]] for one in asyncio.run(six())]))
"""


def test_parallel_turns_stay_within_the_limit(db, server):
    billed = []

    def wordy(request):
        """It writes as much as it is allowed to, and never finishes."""
        billed.append(tokens := min(request.get("max_tokens", 2000), 2000))
        usage = {"prompt_tokens": 10, "completion_tokens": tokens, "total_tokens": tokens + 10}
        time.sleep(0.2)
        return reply(None, call("calculator", {"expression": str(len(billed))}), usage=usage)

    line = [sys.executable, "-c", SIX_TURNS, f"{server.play(wordy).address}/v1"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": ROOT}
    with subprocess.Popen(line, **pipes) as one, subprocess.Popen(line, **pipes) as other:
        assert one.stdout.readline() == other.stdout.readline() == "ready\n"
        for process in (one, other):
            print(file=process.stdin, flush=True)
        turns = json.loads(one.stdout.read()) + json.loads(other.stdout.read())
    bill = sum(billed) * PRICE / 10**6
    assert [reason for reason, _ in turns] == ["daily_limit"] * 12 and 0.9 * LIMIT < bill <= LIMIT
    with Threads(db) as threads:
        assert threads.spent_today("ann") == pytest.approx(bill)
