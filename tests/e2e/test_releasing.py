"""docs/releasing.md, step by step, on a scripted model that chooses tools by their descriptions."""

import re
import shlex
import shutil

import pytest

from tests.command import ROOT
from tests.e2e.manual.pages import blocks_of
from tests.server import call, reply

QUICK_STARTS = True
pytestmark = pytest.mark.slow


def shop_assistant(request):
    last = request["messages"][-1]
    said = " ".join(one["content"] for one in request["messages"] if one["role"] == "user")
    for tool in (one["function"] for one in request["tools"] if last["role"] == "user"):
        if any(
            w in tool["description"] and w in last["content"].lower() for w in ("where", "money")
        ):
            order = re.findall(r"[A-Z]\d", said)[-1]
            return reply(None, call(tool["name"], {"order": order}, id=f"call_{len(said)}"))
    return reply("Anything else?")


def test_ten_cases_become_a_job_that_needs_no_key_and_catches_a_broken_description(
    cli, server, tmp_path
):
    blocks = blocks_of(ROOT / "docs/releasing.md")
    text = {block.language: block.text for block in blocks}
    for block in (block for block in blocks if block.language in ("python", "jsonl")):
        (tmp_path / block.file).write_text(block.text)
    record, replay, rerun = (shlex.split(one.text)[1:] for one in blocks if not one.language)
    assert shlex.split(text["yaml"].rpartition("run: ")[2])[1:] == replay
    live = {"PATTERNBOOK_MODEL": "openai:scripted", "OPENAI_BASE_URL": f"{server.address}/v1"}
    live["OPENAI_API_KEY"] = "sk-never-stored"

    server.play(shop_assistant)
    assert "shop.py:build scored 100%" in cli(*record, **live).stdout
    assert not any("sk-never" in one.read_text() for one in tmp_path.glob("recorded/**/*.*"))

    checkout = shutil.copytree(tmp_path, tmp_path.with_name(f"{tmp_path.name}-ci"))
    server.play()
    passed = cli(*replay, cwd=checkout)
    assert passed.returncode == 0 and "from 100% in the baseline to 100%" in passed.stdout

    old, new = (line[1:] for line in text["diff"].splitlines())
    (checkout / "shop.py").write_text(text["python"].replace(old, new))
    failed = cli(*replay, cwd=checkout)
    assert (failed.returncode, server.requests) == (1, []) and text["text"] in failed.stderr

    server.play(shop_assistant)
    judged = cli(*rerun, cwd=checkout, **live)
    assert judged.returncode == 1 and "6 broke and 0 were mended. This is a clear" in judged.stdout
    assert 'Broke delivered: Where is order A1? It did not call track(order="A1").' in judged.stdout
