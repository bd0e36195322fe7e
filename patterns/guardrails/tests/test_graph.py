import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from ...kit import Budget, ScriptedModel
from ..graph import Judge, Rule, build_graph, redact
from ..rules import EMAIL, card_numbers

THREAD = {"configurable": {"thread_id": "t"}}
MODES = ["values", "updates", "messages", "custom", "tasks", "checkpoints", "debug", "tools"]
EMAILS = Rule("email", EMAIL, "redact")
CIVIL, NAMES = Judge("civil", "No insults."), Judge("name", "No names.", "redact")
YES, NO = '{"allowed": true}', '{"allowed": false}'


def said(text):
    return {"messages": [("user", text)]}


def guarded(replies, verdicts=(YES,), **options):
    """The guarded graph, the inner graph's model and the judge's."""
    model, judge = ScriptedModel(replies), ScriptedModel(verdicts)
    inner = StateGraph(MessagesState).add_edge(START, "say")
    inner.add_node("say", lambda state: {"messages": [model.invoke(state["messages"])]})
    return build_graph(judge, inner=inner.compile(), **options), model, judge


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


def test_it_guards_a_graph_that_is_not_built_on_the_kit():
    model = ScriptedModel(["a@b.cc"])
    plain = StateGraph(MessagesState).add_node("say", lambda _: {"messages": [model.invoke("Hi")]})
    graph = build_graph(model, inner=plain.add_edge(START, "say").compile(), after=[EMAILS])
    streamed = str(list(graph.stream(said("Hi."), stream_mode=MODES, subgraphs=True)))
    assert "[email]" in streamed and "a@b" not in streamed


def test_finds_that_overlap_leave_nothing_behind_and_redacting_twice_changes_nothing():
    rules = [Rule("pin", r"pin|\b4111", "redact"), Rule("card", card_numbers, "redact")]
    once = redact("pin 4111 1111 1111 1111", rules)
    assert once == "[pin] [pin]" == redact(once, rules)
