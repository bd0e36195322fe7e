"""`check` passes what the template gives, and finds a fault that is planted in it."""

import sys

import pytest

import patternbook
from patternbook.app import catalogue
from patternbook.app.catalogue import scaffold
from patternbook.app.conformance import CHECKS, run_check
from tests.command import ROOT
from tests.server import reply

ALONE = {"prompt))": "prompt, alone=True))", "stream=True": "stream=True, alone=True"}
# Only a call that wants a typed reply gets what the caller sent.
ONLY_A_CLASSIFIER = ALONE | {
    'return {"draft"': 'await caller.write("JSON Schema: {}")\n        return {"draft"'
}
# The draft is streamed, and stands unless a grader rejects it.
STREAMS_A_DRAFT = {
    "prompt))": "prompt, stream=True))",
    '        return {"draft": reply.text}': """\
        verdict = await caller.write('JSON Schema: {"type": "boolean"}')
        return finished(reply.message) if verdict.text == "true" else {"draft": reply.text}""",
    'add_edge("write", "polish")': """\
add_conditional_edges("write", lambda state: END if state["status"] else "polish")""",
}
# A bare thread has none of the node's context, so the meter never hears of what runs on it.
RUNS_A_TOOL_UNSEEN = {
    "    prompt: str = PROMPT,": "    prompt: str = PROMPT, tools=(),",
    '        return {"draft"': """\
        from concurrent.futures import ThreadPoolExecutor
        ThreadPoolExecutor().submit(tools[0], 1).result()
        return {"draft\"""",
    'accepts = ["prompt"]': 'accepts = ["prompt", "tools"]',
}
NEEDS_ITS_OWN_CHECKPOINTER = {
    "return graph.compile(checkpointer)": "return (compiled := graph.compile(checkpointer))",
    "        return new_turn(": """\
        compiled.checkpointer.get({"configurable": {"thread_id": "other"}})
        return new_turn(""",
}
COUNTS_TWICE_WHEN_NESTED = {
    "        return new_turn(": """\
        from ..kit.turn.running import current_node
        if outer := current_node().meter.outer:
            outer.charge(model_calls=2)
        return new_turn("""
}


@pytest.fixture
def written(tmp_path, monkeypatch):
    monkeypatch.setenv("PATTERNBOOK_PATH", str(tmp_path / "mine"))
    monkeypatch.setattr(patternbook, "__path__", list(patternbook.__path__))
    yield scaffold.write("planted")
    for name in [name for name in sys.modules if name.startswith("patternbook.planted")]:
        del sys.modules[name]


@pytest.mark.parametrize(
    ("check", "changes", "fault"),
    [
        ("attachments reach the model", ALONE, "an attached image never reaches"),
        ("attachments reach the model", ONLY_A_CLASSIFIER, "the model that answers"),
        ("a system message reaches the model", ALONE, "system message never reaches"),
        ("an earlier turn reaches the model", ALONE, "an earlier answer"),
        ("the stream shows the answer once", {").message)": ").text)"}, "answer 2 times"),
        ("the stream shows the answer once", STREAMS_A_DRAFT, "not the answer: 'A plausible"),
        ("a foreign graph around it", NEEDS_ITS_OWN_CHECKPOINTER, "raised AttributeError"),
        ("a foreign graph around it", COUNTS_TWICE_WHEN_NESTED, "has 6 model calls, of 4"),
        ("a foreign graph inside it", RUNS_A_TOOL_UNSEEN, "has 2 model calls, of 3"),
    ],
)
def test_a_planted_fault_is_found(written, check, changes, fault):
    for old, new in changes.items():
        file = written / ("pattern.toml" if old.startswith("accepts") else "graph.py")
        assert file.read_text().count(old) == 1
        file.write_text(file.read_text().replace(old, new))
    assert fault in run_check(check, catalogue.adopt(written))


@pytest.mark.parametrize("graph", [None, "template-of-b96fae2.py.txt"])
def test_a_pattern_from_this_template_or_the_last_one_runs_and_passes(written, cli, server, graph):
    if graph:
        (written / "graph.py").write_bytes((ROOT / "tests/fixtures" / graph).read_bytes())
    pattern = catalogue.adopt(written)
    assert {name: fault for name in CHECKS if (fault := run_check(name, pattern))} == {}
    assert cli("run", "planted", *server.play(reply("Blue.")).flags).stdout == "Blue.\n"
