import asyncio
import json

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command

from ...kit import Approval, Budget, ScriptedModel, SetupError, calling
from ...react_agent.graph import build_graph as build_agent
from ..graph import Judge, Rule, build_graph, redact
from ..rules import EMAIL, card_numbers
from ..run import SAMPLE, read_checks

THREAD = {"configurable": {"thread_id": "t"}}
MODES = ["values", "updates", "messages", "custom", "tasks", "checkpoints", "debug", "tools"]
EMAILS = Rule("email", EMAIL, "redact")
CIVIL, NAMES = Judge("civil", "No insults."), Judge("name", "No names.", "redact")
YES, NO = '{"allowed": true}', '{"allowed": false}'


def redacted(text, checks=SAMPLE):
    return redact(text, read_checks(checks)[0])


def said(text):
    return {"messages": [("user", text)]}


def guarded(replies, verdicts=(YES,), tools=(), approval=None, **options):
    """The guarded graph, the inner agent's model and the judge's."""
    model, judge = ScriptedModel(replies), ScriptedModel(verdicts)
    inner = build_agent(model, tools=tools, approval=approval)
    return build_graph(judge, inner=inner, **options), model, judge


@pytest.mark.parametrize("saver", [None, InMemorySaver()])
def test_redacted_text_reaches_neither_the_judge_nor_the_inner_graph(saver):
    graph, model, judge = guarded(["Noted."], before=[CIVIL, EMAILS], checkpointer=saver)
    result = graph.invoke(said("I am ann@example.com."), THREAD)

    assert [message.text for message in result["messages"]] == ["I am [email].", "Noted."]
    assert "ann@" not in str([model.requests, judge.requests, result])
    assert result["findings"] == [{"side": "input", "check": "email", "action": "redact"}]


def test_later_turns_see_nothing_that_was_redacted_or_blocked():
    checks = {"before": [EMAILS, Rule("topic", "poison")], "after": [EMAILS]}
    graph, model, _ = guarded(["Ask bo@example.com."], checkpointer=InMemorySaver(), **checks)
    assert graph.invoke(said("I am ann@example.com"), THREAD)["answer"] == "Ask [email]."
    blocked = graph.invoke(said("Which POISON?"), THREAD)
    assert (blocked["status"], len(model.requests)) == ("stopped", 1)
    assert blocked["detail"] == "A guardrail blocked it. The check 'topic' blocked the input."

    assert graph.invoke(said("Hello."), THREAD)["status"] == "answered"
    assert "I am [email]" in model.requests[-1].text
    assert "@" not in model.requests[-1].text and "POISON" not in model.requests[-1].text


def test_a_history_that_the_caller_sends_is_checked_too():
    graph, model, judge = guarded(["Fine."], before=[EMAILS, CIVIL])
    graph.invoke({"messages": [("user", "a@example.com"), ("ai", "b@example.com"), ("user", "Hi")]})
    assert "@" not in model.requests[0].text and len(judge.requests) == 1


def test_a_judge_redacts_what_it_quotes():
    graph, model, _ = guarded(["Hello."], ['{"quotes": ["Ann Lee"]}'], before=[NAMES])
    graph.invoke(said("I am Ann Lee."))
    assert model.requests[0].messages[-1].text == "I am [name]."


def forgets_to_return(text):
    pass


def raises(text):
    raise ValueError(text)


@pytest.mark.parametrize(
    ("check", "verdict", "reason"),
    [
        (CIVIL, NO, "blocked"),
        (CIVIL, "Looks fine: hush", "invalid_format"),
        (CIVIL, ValueError("Can't read hush"), "model_error"),
        (NAMES, '{"quotes": ["not there"]}', "invalid_format"),
        (Rule("mine", forgets_to_return), YES, "function_failed"),
        (Rule("mine", raises, "redact"), YES, "function_failed"),
    ],
)
def test_an_answer_that_fails_or_cannot_be_checked_is_withheld(check, verdict, reason):
    result = guarded(["hush"], [verdict], after=[check])[0].invoke(said("Hi."))
    assert result["reason"] == reason and "hush" not in str(result)


def test_a_text_too_long_for_the_judge_is_not_passed_half_read():
    graph, model, judge = guarded(["Hi."], before=[CIVIL], budget=Budget(tokens=2_000))
    assert graph.invoke(said("word " * 5_000))["reason"] == "blocked"
    assert not model.requests and not judge.requests


def look_up() -> str:
    """Look something up."""
    return "hush"


@pytest.mark.parametrize("way", ["stream", "astream", "astream_events"])
def test_nothing_unchecked_is_streamed(way):
    replies = [calling(("look_up", {})), "It is hush"]
    options = {"tools": [look_up], "after": [NAMES], "checkpointer": InMemorySaver()}
    graph = guarded(replies, ['{"quotes": ["hush"]}'], **options)[0]
    parts = getattr(graph, way)(said("Hi."), THREAD, stream_mode=MODES, subgraphs=True)

    async def collected():
        return [part async for part in parts]

    streamed = str(list(parts) if way == "stream" else asyncio.run(collected()))
    assert "It is [name]" in streamed
    assert "hush" not in streamed and "look_up" not in streamed and "quotes" not in streamed


def test_the_inner_graph_shares_the_budget_and_leaves_a_call_for_the_judge():
    replies = [lambda _: calling(("look_up", {}))]
    graph, _, judge = guarded(replies, tools=[look_up], after=[CIVIL], budget=Budget(model_calls=3))
    result = graph.invoke(said("Hi."))
    assert (result["reason"], result["usage"]["model_calls"]) == ("model_call_limit", 3)
    assert len(judge.requests) == 1 and "hush" in result["answer"]


def test_a_gate_inside_pauses_and_resumes():
    saver = InMemorySaver()
    options = {"approval": Approval(["look_up"]).under(saver), "checkpointer": saver}
    replies = [calling(("look_up", {})), "Ask bo@example.com"]
    graph = guarded(replies, tools=[look_up], after=[EMAILS], **options)[0]
    (call,) = graph.invoke(said("Hi."), THREAD)["__interrupt__"][0].value["pending"]
    result = graph.invoke(Command(resume={call["id"]: {"action": "approve"}}), THREAD)

    assert result["answer"] == "Ask [email]"
    assert (result["usage"]["model_calls"], result["usage"]["tool_calls"]) == (2, 1)


def test_it_guards_a_graph_that_is_not_built_on_the_kit():
    model = ScriptedModel(["a@b.cc"])
    plain = StateGraph(MessagesState).add_node("say", lambda _: {"messages": [model.invoke("Hi")]})
    graph = build_graph(model, inner=plain.add_edge(START, "say").compile(), after=[EMAILS])
    streamed = str(list(graph.stream(said("Hi."), stream_mode=MODES, subgraphs=True)))
    assert "[email]" in streamed and "a@b" not in streamed


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("Card 4111-1111-1111-1111 12 27.", "Card [card] 12 27."),
        ("No. 7 4111\u00a01111\u00a01111\u00a01111", "No. 7 [card]"),
        ("Order 4111111111111112, 2\u00b2", "Order 4111111111111112, 2\u00b2"),
        ("ANN\u200b@Example.com, sk-" + "a" * 20, "[email], [api-key]"),
    ],
)
def test_the_input_redactor(typed, expected):
    assert redacted(typed) == expected == redacted(expected)


def test_finds_that_overlap_leave_nothing_behind_and_redacting_twice_changes_nothing():
    rules = [Rule("pin", r"pin|\b4111", "redact"), Rule("card", card_numbers, "redact")]
    once = redact("pin 4111 1111 1111 1111", rules)
    assert once == "[pin] [pin]" == redact(once, rules)


def test_checks_are_read_from_a_file(tmp_path):
    toml = "[before.x]\nWords = ['Blue Bird']\naction = 'redact'\n"
    toml += "[after.civil]\npolicy = 'No insults.'"
    (file := tmp_path / "checks.toml").write_text(toml, "utf-8-sig")
    assert redacted("blue  bird, blue birds", checks=file) == "[x], blue birds"
    assert read_checks(file)[1] == [CIVIL]


@pytest.mark.parametrize(
    ("toml", "fault"),
    [
        ("", "no checks"),
        ("[before.a]\naction = 'block'", "exactly one"),
        ("[before.a]\npattern = '('", "invalid pattern"),
        (f"[after.a]\nwords = {json.dumps([' '])}", "at least 1"),
    ],
)
def test_a_wrong_file_is_refused(tmp_path, toml, fault):
    (file := tmp_path / "checks.toml").write_text(toml)
    with pytest.raises(SetupError, match=fault):
        read_checks(file)
