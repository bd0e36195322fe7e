"""`deep-agent` on a job of 200 rounds with large results, whose process is killed half-way."""

import json
import re
import secrets

import pytest

from tests.command import finish
from tests.server import Response, call, reply

QUICK_STARTS = True
ROUNDS, WINDOW, KILLED_IN = 200, 16_000, 100
TOOLS = '''
import pathlib

def fetch(number: int) -> str:
    """Fetch one report."""
    with pathlib.Path(__file__).with_name("fetched").open("a") as log:
        log.write(f"{number} ")
    filler = "Nothing new today.\\n" * 5_300
    return f"Report {number}.\\n{filler}Code of {number}: SECRET{number}"
'''


def scripted(request):
    """It has no memory: each reply follows from the request's last message."""
    last = request["messages"][-1]["content"]
    if code := re.search(r"Code of 1: (\w+)", last):
        return reply(f"The first code is {code[1]}.")
    done = int(found[1]) if (found := re.match(r"Report (\d+)", last)) else 0
    if done == ROUNDS:
        return reply(None, call("search_files", {"text": "Code of 1:"}, "search"))
    return reply(None, call("fetch", {"number": done + 1}, f"call{done}"))


@pytest.mark.slow
def test_200_rounds_of_100_kb_fit_the_window_and_survive_a_kill(cli, server, tmp_path):
    def kill(_):
        running.kill()
        return Response(drops=True)

    secret = secrets.token_hex(4)
    (tmp_path / "tools.py").write_text(TOOLS.replace("SECRET", secret))
    server.play(*[scripted] * KILLED_IN, kill, scripted)
    running = cli.start(
        *("run", "deep-agent", "What is the first report's code?", "--thread", "t", "--quiet"),
        *("--tools", "tools.py", "--set", "workspace=work", "--context-tokens", WINDOW),
        *("--max-model-calls", 300, "--max-tool-calls", 300, "--no-stream", *server.flags),
    )
    assert finish(running, seconds=200).stdout == ""
    result = cli("resume", "t", "--json", seconds=200).json

    assert (result["status"], result["answer"]) == ("answered", f"The first code is {secret}1.")
    assert (tmp_path / "fetched").read_text().split() == [str(n + 1) for n in range(ROUNDS)]
    sizes = [file.stat().st_size for file in tmp_path.glob("work/.results/*")]
    assert len(sizes) == ROUNDS and min(sizes) > 100_000
    sent = [json.dumps(request) for request in server.requests]
    assert max(map(len, sent)) < WINDOW * 4  # bytes, with all of JSON's own
    assert [secret in text for text in sent].index(True) == len(sent) - 1
