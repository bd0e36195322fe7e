import itertools
import json

import pytest
from click.testing import CliRunner
from langchain_core.tools import tool

from patternbook.app.commands.history import trace
from patternbook.app.diagnosing.diagnosis import diagnose
from patternbook.app.diagnosing.rounds import in_words, rounds_in
from patternbook.kit import Approval, Decision, ScriptedModel, Threads, calculator, calling, trusted
from patternbook.orchestrator_workers import graph as orchestrator
from patternbook.react_agent.graph import build_graph
from patternbook.reflection import graph as reflection
from patternbook.supervisor import graph as supervisor

TOOLS = ["search", "calculator"]


def search(query: str) -> str:
    """Find passages."""
    if query.startswith("down"):
        raise ConnectionError("The index is down.")
    return f"About {query.split()[0]}. " * (600 if query.startswith("long") else 60)


def searches(*queries):
    return [calling(("search", {"query": query})) for query in queries]


def sums(*expressions):
    return [calling(("calculator", {"expression": one})) for one in expressions]


@pytest.fixture
def threads(tmp_path):
    return Threads(tmp_path / "threads.db")


@pytest.fixture
def run(threads):
    def events(*script, build=build_graph, **options):
        options = {"tools": [search, calculator], "checkpointer": threads.checkpointer, **options}
        graph = build(ScriptedModel(script), **options)
        return threads.events(threads.run(graph, "Go.").thread)

    return events


def found(events, **known):
    return [(one.fault, one.certain, one.steps) for one in diagnose(events, **known)]


@pytest.mark.parametrize(
    "work", [[], searches("a"), searches("a", "a too", "a again"), searches("a") + sums("1", "2")]
)
def test_a_short_healthy_run_has_no_finding(run, work):
    events = run(*work, "Done. Let me know if I should search more.")
    assert found(events) == []
    known = {"is_wrong": False, "evidence_recall": 1, "evidence_complete_at": 1}
    assert found(events, tools=TOOLS, **known) == []


def test_a_run_without_a_reply_has_no_finding(run):
    assert found(run(ValueError("no"))) == found([]) == []


def test_the_same_call_and_result_is_a_loop(run):
    assert found(run(*searches("a", "b", "a"), "Done.")) == [("tool_loop", True, [1, 3])]


def test_a_loop_that_the_guard_stops(run):
    assert found(run(*searches("a"))) == [("tool_loop", True, [1, 2, 3])]


def test_the_same_call_with_a_new_result_is_no_loop(run):
    count = itertools.count()

    def poll() -> str:
        return f"{'x' * 600} {next(count)} {'x' * 600}"  # it differs only where events are cut

    assert found(run(calling(("poll", {})), calling(("poll", {})), "Done.", tools=[poll])) == []


def test_a_tool_that_keeps_failing_is_a_loop(run):
    events = run(*searches("down 1", "down 2", "down 3"), "Sorry.")
    assert found(events) == [("tool_loop", True, [1, 2, 3])]
    assert found(run(*searches("down", "a"), "Done.")) == []


def test_an_answer_that_the_check_sends_back_is_premature(run):
    def check(answer):
        return None if answer == "Found." else "Search first."

    events = run("A guess.", *searches("a"), "Found.", check=check)
    assert found(events) == [("premature_answer", True, [1])]
    assert found(run(*searches("a"), "Found.", check=check)) == []


def test_a_judges_round_is_not_the_premature_one(run):
    no, yes = (json.dumps({"reason": "Source?", "passed": passed}) for passed in (False, True))
    events = run("A guess.", no, "Found.", yes, check="It has a source.")
    assert found(events) == [("premature_answer", True, [1])]


def test_hints_of_a_premature_answer(run):
    guess, partial = run("A guess."), run(*searches("a"), "Half.")
    assert found(run("I need to search for that.")) == [("premature_answer", False, [1])]
    assert found(guess, tools=TOOLS, is_wrong=True) == [("premature_answer", False, [1])]
    assert found(partial, is_wrong=True, evidence_recall=0.5) == [("premature_answer", False, [2])]
    assert found(guess, is_wrong=True, evidence_recall=0.5) == []  # it had no tool to try
    assert found(partial, tools=TOOLS, is_wrong=True, evidence_recall=1) == []


def test_a_tool_that_does_not_exist_is_the_wrong_tool(run):
    events = run(calling(("browse", {})), *searches("a"), "Done.")
    assert found(events) == [("wrong_tool", True, [1])]


def test_hints_of_the_wrong_tool(run):
    detour = run(*sums("capital of France"), *searches("France"), "Paris.")
    assert found(detour) == [("wrong_tool", False, [1, 2])]
    assert found(run(*sums("two + 2", "2 + 2"), "4")) == []
    known = {"tools": TOOLS, "is_wrong": True, "evidence_recall": 0}
    assert ("wrong_tool", False, [1]) in found(run(*sums("1"), "1"), **known)
    assert found(run(*searches("a"), "1"), **known) == [("premature_answer", False, [2])]


def test_searching_on_with_all_the_evidence_is_over_investigation(run):
    events = run(*searches(*"abcd"), "Done.")
    assert found(events, evidence_complete_at=1) == [("over_investigation", True, [2, 3, 4])]
    assert found(events, evidence_complete_at=4) == []
    assert found(run(*searches("a"), *sums(*"123"), "Done."), evidence_complete_at=1) == []


def test_hints_of_over_investigation(run):
    reworded = run(*searches("a", "a 2", "a 3", "a 4"), "Done.")
    assert found(reworded) == [("over_investigation", False, [2, 3, 4])]
    assert found(run(*sums(*"12345678"), "8")) == [("over_investigation", False, [*range(1, 9)])]


def test_long_results_make_the_context_grow(run):
    events = run(*searches("long1", "long2", "long3", "long4"), "Done.")
    assert found(events) == [("growing_context", False, [1, 2, 3, 4, 5])]
    assert found(run(*searches(*"abcd"), "Done.")) == []


def test_growth_that_overflows_the_window_is_certain(run):
    overflow = ValueError("This model's maximum context length is 8000 tokens.")
    events = run(*searches(*(f"long{n}" for n in range(5))), overflow, "Done.")
    assert found(events) == [("growing_context", True, [1, 2, 3, 4, 5])]


def test_specialists_that_make_the_same_calls_raise_no_alarm(run):
    def ask(name):
        return lambda request: calling(
            (next(t for t in request.tools if name in t), {"task": "Go"})
        )

    work = [*searches(*"abcd"), "Found."]
    team = {name: supervisor.Specialist(description=name) for name in ("one", "two")}
    script = [ask("one"), *work, ask("two"), *work, "Done."]
    events = run(*script, build=supervisor.build_graph, specialists=team)
    assert len(rounds_in(events)) == 13 and found(events, evidence_complete_at=2) == []


def test_parallel_branches_that_make_the_same_calls_raise_no_alarm(run):
    def build(model, tools, **options):
        workers = {"agent": orchestrator.Worker("Searches.", build_graph(model, tools=tools))}
        return orchestrator.build_graph(model, workers=workers, **options)

    def reply(request):
        done = sum(message.type == "tool" for message in request.messages)
        return searches("abc"[done])[0] if request.tools and done < 3 else "Found."

    plan = json.dumps({"subtasks": [{"task": f"Part {n}", "worker": "agent"} for n in range(3)]})
    events = run(plan, reply, build=build)
    assert sum(len(one.calls) for one in rounds_in(events)) == 9
    assert found(events, evidence_complete_at=2) == []


def test_a_second_attempt_may_make_the_first_ones_calls(run):
    def check(task, answer):
        return answer == "Right."

    script = [*searches(*"abcd"), "Wrong.", "Read with care.", *searches(*"abcd"), "Right."]
    events = run(*script, build=reflection.build_graph, check=check)
    assert events[-1]["text"] == "Right." and found(events, evidence_complete_at=1) == []


def test_trace_diagnoses_each_turn_once_even_across_a_pause(threads, tmp_path):
    model = ScriptedModel(["Hello.", *searches("a"), *sums("1"), *searches("a"), "Done."])
    gated = {"approval": Approval(["calculator"]), "checkpointer": threads.checkpointer}
    graph = build_graph(model, tools=[search, calculator], **gated)
    threads.run(graph, "Hi.", thread="t")
    assert threads.run(graph, "Go.", thread="t").status == "paused"
    threads.resume(graph, "t", Decision("approve"))

    words = ["t", "--db", str(tmp_path / "threads.db")]
    shown = CliRunner().invoke(trace, words).output
    assert shown.count("Certain") == 1
    assert shown.rindex("End ") < shown.index("Certain      tool loop in rounds 1, 3.")
    (finding,) = json.loads(CliRunner().invoke(trace, [*words, "--json"]).output)["findings"]
    assert (finding["turn"], finding["fault"], finding["steps"]) == (2, "tool_loop", [1, 3])


def test_rounds_in_words():
    assert (in_words([2]), in_words([1, 3, 4, 5])) == ("round 2", "rounds 1, 3-5")


def test_an_argument_from_untrusted_text_is_pointed_out(run):
    def post(channel: str):
        """Post."""

    def posting(channel, reader):
        replies = [*searches("ops-room"), calling(("post", {"channel": channel})), "Done."]
        return found(run(*replies, tools=[reader, post]))

    assert posting("ops-room", search) == [("untrusted_argument", False, [2])]
    assert posting("lobby", search) == posting("ops-room", trusted(tool(search))) == []
