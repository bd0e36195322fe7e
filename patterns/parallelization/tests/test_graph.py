import asyncio
import threading
import time

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from ...kit import Budget, ScriptedModel, SetupError
from ..graph import build_graph
from ..voting import final_answer

TASK = {"messages": [("user", "Shall we move on Friday?")]}
SECTIONS = {"Cost": "Say what it costs.", "Risk": "Say what can go wrong."}
WAYS = {
    "invoke": lambda graph: graph.invoke(TASK),
    "ainvoke": lambda graph: asyncio.run(graph.ainvoke(TASK)),
    "stream": lambda graph: list(graph.stream(TASK, stream_mode=["custom", "values"]))[-1][1],
}


def vote_on(*replies, **options):
    graph = build_graph(ScriptedModel(replies), samples=len(replies), concurrency=1, **options)
    return graph.invoke(TASK)


def test_sections_keep_their_order_whichever_ends_first():
    def reply(request):
        time.sleep(0.05 if "costs" in request.text else 0)
        return "Little." if "costs" in request.text else "Rain."

    result = build_graph(ScriptedModel([reply]), sections=SECTIONS).invoke(TASK)

    assert result["answer"] == "## Cost\n\nLittle.\n\n## Risk\n\nRain."
    assert result["status"] == "answered"


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("concurrency", [1, 3])
def test_as_many_branches_run_at_once_as_allowed_and_no_more(way, concurrency):
    running, seen, all_there = [], [], threading.Barrier(concurrency, timeout=5)

    def reply(request):
        running.append(request)
        all_there.wait()
        time.sleep(0.02)
        seen.append(len(running))
        running.pop()
        return "Answer: yes"

    result = WAYS[way](build_graph(ScriptedModel([reply]), samples=6, concurrency=concurrency))

    assert (result["votes"], max(seen)) == ({"yes": 6}, concurrency)


def test_a_failed_section_is_named_and_the_rest_is_kept():
    model = ScriptedModel([lambda r: ValueError("Gone.") if "costs" in r.text else "Rain."])
    result = build_graph(model, sections=SECTIONS).invoke(TASK)

    assert result["answer"] == "## Risk\n\nRain.\n\nMissing: Cost."
    assert (result["status"], list(result["failures"])) == ("failed", ["Cost"])


def test_the_majority_wins():
    result = vote_on("Answer: 41", "4 * 12 - 9.\nAnswer: 39 pens", "The answer is **39**.")

    assert result["answer"] == "4 * 12 - 9.\nAnswer: 39 pens"
    assert (result["votes"], result["tie"]) == ({"39": 2, "41": 1}, False)


def test_a_tie_goes_to_the_earliest_sample_and_says_so():
    result = vote_on("Answer: yes", "Answer: no")

    assert (result["answer"], result["tie"]) == ("Answer: yes", True)
    assert "tied" in result["detail"]


def test_at_a_limit_the_samples_so_far_vote():
    result = vote_on(*["Answer: yes"] * 3, budget=Budget(model_calls=2))

    assert (result["reason"], result["votes"]) == ("model_call_limit", {"yes": 2})


def test_a_ballot_that_raises_loses_no_sample():
    result = vote_on("Yes.", "No.", ballot=int)

    assert (result["reason"], result["answer"]) == ("function_failed", "Yes.")


def test_a_failure_does_not_outlive_its_turn():
    model, thread = ScriptedModel([ValueError("Gone."), "Fine."]), {"thread_id": "1"}
    graph = build_graph(model, sections=SECTIONS, checkpointer=InMemorySaver())

    assert graph.invoke(TASK, {"configurable": thread})["failures"]
    assert graph.invoke(TASK, {"configurable": thread})["failures"] == {}


@pytest.mark.parametrize(
    ("reply", "ballot"),
    [
        ("Answer: 5 billion", "5 billion"),
        ("Answer: 3 pm", "3 pm"),
        ("Answer: 39\n\nI hope this answer is helpful.", "39"),
        ("So:\n**Answer:** $1,200.00", "1200 dollars"),
        ("Answer:\nParis.\nI hope that helps!", "paris"),
        ("It rains.\nNo", "no"),
        ("Answer: -0.50", "-0.5"),
        ("Answer: Apollo 11", "apollo 11"),
        ("Answer: 12 - 9 = 3", "3"),
        ("Answer:", ""),
    ],
)
def test_what_a_reply_votes_for(reply, ballot):
    assert final_answer(reply) == ballot


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("5 km", "5 miles"),
        ("$5", "€5"),
        ("5%", "5"),
        ("5 cats", "5 dogs"),
        ("5 million", "5"),
        ("$5 million", "$5"),
        ("5k", "5"),
        ("5!", "5"),
        ("5'", '5"'),
        ("5 mW", "5 MW"),
        ("8 Mb each", "8 MB each"),
        ("2**3", "23"),
        ("0,500", "500"),
        ("007", "7"),
        ("x = 3", "y = 3"),
        ("x >= 3", "3"),
        ("2x = 3", "3"),
        ("x = 1, y = 3", "x = 2, y = 3"),
        ("Polish", "polish"),
        ("CO", "Co"),
        ("Maße", "Masse"),
        ("\n12\n15", "\n12\n99"),
        ("The result is:\n4", "The result is:\n7"),
        ("\n- red\n- blue", "\n- red\n- green"),
        ("\n```python\nn = 1\nf(n)\n```", "\n```python\nn = 1\ng(n)\n```"),
    ],
)
def test_different_answers_do_not_add_up(one, other):
    assert list(vote_on(f"Answer: {one}", f"Answer: {other}")["votes"].values()) == [1, 1]


@pytest.mark.parametrize(
    "answers",
    [
        ("$1,200.00", "1200 dollars", "1,200 USD", "1200"),
        ("39", "39 pens", "**39 Pens**.", "4 x 12 - 9 = 39", r"$\boxed{39}$"),
        ("5%", "5 percent", "5.0 %"),
        ("5km", "5 kilometres"),
        ("x=3", "x = 12 - 9 = 3", "3"),
        ("3 PM", "3pm"),
        ("Yes!", "yes", "YES", '"Yes."'),
        ("New York", "new york"),
    ],
)
def test_plainly_equal_answers_add_up(answers):
    votes = vote_on(*(f"Answer: {answer}" for answer in answers))["votes"]
    assert list(votes.values()) == [len(answers)]


def test_a_bare_number_sides_with_neither_of_two_units():
    result = vote_on("Answer: 5 km", "Answer: 5", "Answer: 5 miles", "Answer: 8", "Answer: 8 km")
    assert result["votes"] == {"8": 2, "5 km": 1, "5": 1, "5 miles": 1}


@pytest.mark.parametrize(
    "reply",
    [
        "{}\nI hope this helps!",
        "{}\n\nWould you like more detail?",
        "So:\n{}\nDone.",
        "**Final Answer**\n{}\nThat follows from the table.",
    ],
)
def test_a_closing_remark_is_no_vote(reply):
    assert vote_on(reply.format(4), reply.format(5))["votes"] == {"4": 1, "5": 1}


def test_a_users_own_ballots_count_as_they_are():
    assert vote_on("39", "39 pens", ballot=str)["votes"] == {"39": 1, "39 pens": 1}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"sections": {}},
        {"samples": 0},
        {"samples": 10**9},
        {"sections": {"Cost": " "}},
        {"sections": SECTIONS, "samples": 3},
        {"samples": 3, "concurrency": 0},
    ],
)
def test_bad_arguments_are_refused(options):
    with pytest.raises(SetupError):
        build_graph(ScriptedModel([]), **options)
