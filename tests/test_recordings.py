"""Each recorded run shows its pattern doing the thing that it exists for, and answers rightly."""

import re

import pytest

from patternbook.app import catalogue
from tests.test_lab import RECORDED, saved

# What must happen, in this order, as "NODE KIND: TEXT", and then what the answer must say.
SHOWS = {
    "react-agent": (["think call: search", "think call: calculator.*10007"], "30021"),
    "human-in-the-loop": (
        ["think call: refund", "approve approval", "act result"],
        "refund of 250 dollars",
    ),
    "support-agent": (
        ["classify state.*billing", "call: refund", "approval", "result"],
        "Refund of 45",
    ),
    "sql-agent": (["think call: run_sql", "run_query result"], "Porto"),
    "code-act": (["call: run_python", "call_tool result", "observe result: 433"], "433"),
    "tool-search": (["select note: Offering 1 of 61", "call: get_order_status"], "shipped"),
    "deep-agent": (["result.*only the start", "call: search_files", "result.*FATAL"], "disk"),
    "plan-and-execute": (["plan state: steps", *["execute reply"] * 3, "answer reply"], "236"),
    "reflection": (
        ["Attempt 1 scores 0%", "reflect state: lessons", "scores 100%"],
        "round",
    ),
    "long-term-memory": (["save note: Saved", "__start__ input", "Recalled: .*city"], "Lisbon"),
    "supervisor": (["supervise call: ask_researcher", "supervise call: ask_analyst"], "1890"),
    "handoff": (["call: transfer_to_billing", "transfer note", "respond reply"], "203"),
    "guardrails": (["check_input note.*redact", "answer.*57", "check_input note.*block"], "Sorry"),
    "corrective-rag": (
        ["retrieve note.*: 0", "reword reply", "retrieve note.*: 1"],
        "27.*leave.md",
    ),
    "evaluator-optimizer": (
        ["feedback", "revise reply", "score = 1"],
        "^(?!.*inconvenience).*Monday",
    ),
    "prompt-chaining": (["results.*points", "results.*draft", "results.*final"], "quality"),
    "routing": (['classify state: route = "code"', "to_code reply"], "def count_words"),
    "parallelization": (["branch reply"] * 3, "## In short.*## Watch out for.*## Next step"),
    "orchestrator-workers": (
        ["subtasks", *["work reply"] * 2, "join reply"],
        "Colosseum.*carbonara",
    ),
    # Its second turn is the failure that the lab keeps.
    "single-call": (["respond reply", "answer.*39 pens"], "^(?!.*19,?123,?546)"),
}


@pytest.mark.parametrize("name", catalogue.names())
def test_it_shows_its_defining_steps_and_its_answer(name):
    (steps, answer), recording = SHOWS[name], saved(f"patterns/{name}")
    lines = (
        f"{step['node']} {message['kind']}: {message['text']}"
        for step in recording["steps"]
        for message in step["messages"]
    )
    for step in steps:  # each search goes on where the last one ended
        assert any(re.search(step, line, re.DOTALL) for line in lines), step
    assert re.search(answer, recording["steps"][-1]["messages"][0]["text"], re.DOTALL)


def test_the_failure_is_labelled():
    assert "failure" in saved("patterns/single-call")["caption"]


def test_the_default_model_made_every_real_recording():
    assert {saved(name)["model"] for name in RECORDED} == {"SmolLM3-3B", None}


@pytest.mark.parametrize("question", ["one-fact", "fact-and-sum", "two-hops"])
def test_the_agent_answers_each_question_of_the_lab_when_it_has_calls_enough(question):
    recording = saved(f"questions/{question}.cap-4")
    assert (recording["status"], recording["score"], recording["recall"]) == ("answered", 1, 1)
