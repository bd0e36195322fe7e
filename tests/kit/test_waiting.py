"""Async work of sync callers."""

import subprocess
import sys

from tests.command import ROOT

# In a new process, which has no shared loop yet.
FIRST_CALLS_AT_ONCE = """
import asyncio, threading
from concurrent.futures import ThreadPoolExecutor
from patternbook.kit.turn.waiting import on_shared_loop, run_to_end

together = threading.Barrier(8)

async def own_loop():
    return asyncio.get_running_loop()

async def call():
    together.wait(60)
    return await on_shared_loop(own_loop())

with ThreadPoolExecutor(8) as pool:
    print(len(set(pool.map(lambda _: run_to_end(call()), range(8)))))
"""


def test_callers_that_start_at_once_share_one_loop():
    line = [sys.executable, "-c", FIRST_CALLS_AT_ONCE]
    done = subprocess.run(line, cwd=ROOT, capture_output=True, text=True, timeout=120)
    assert done.stdout == "1\n", done.stderr
