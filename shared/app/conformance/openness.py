"""The part of the contract that lets ordinary LangGraph in: messages, streams and other graphs."""

import itertools
from functools import partial
from typing import Any

from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START

from ...kit import (
    Budget,
    Caller,
    MeteredGraph,
    Result,
    ScriptedModel,
    Update,
    begin,
    calling,
    finished,
    or_stop,
)
from ...kit.testing import Request
from ..catalogue import Pattern
from .models import SCHEMA_FOLLOWS, Plausible
from .trial import Trial, require

MARK = "Mark7731"  # it is valid base64 too


def attachments_reach_the_model(pattern: Pattern) -> None:
    for name, block in {
        "image": {"type": "image", "base64": MARK, "mime_type": "image/png"},
        "text file": {"type": "text-plain", "text": MARK, "mime_type": "text/plain", "title": "a"},
    }.items():
        trial = Trial(pattern)
        trial.input = {"messages": [HumanMessage([{"type": "text", "text": trial.task}, block])]}
        _is_sent(trial, f"an attached {name}")


def a_system_message_reaches_the_model(pattern: Pattern) -> None:
    trial = Trial(pattern)
    trial.input = {"messages": [SystemMessage(f"Follow rule {MARK}."), HumanMessage(trial.task)]}
    _is_sent(trial, "the caller's system message")


def an_earlier_turn_reaches_the_model(pattern: Pattern) -> None:
    trial = Trial(pattern)
    earlier = [HumanMessage("What is my code?"), AIMessage(f"It is {MARK}.")]
    trial.input = {"messages": [*earlier, HumanMessage(trial.task)]}
    _is_sent(trial, "an earlier answer that came with the input")

    trial = Trial(pattern)
    trial.input = {"messages": [HumanMessage(f"{trial.task}\nMy code is {MARK}.")]}
    trial.run()
    trial.model.requests.clear()
    trial.input = {"messages": [HumanMessage(trial.task)]}
    _is_sent(trial, "the thread's earlier task")


def _is_sent(trial: Trial, what: str) -> None:
    """It is not enough that a classifier or a grader sees it, if another call writes the answer."""
    trial.answered(trial.run())
    requests = trial.model.requests
    writing = [one for one in requests if SCHEMA_FOLLOWS not in one.text] or requests
    sent = [str(message.content) for one in writing for message in one.messages]
    require(not sent or MARK in "".join(sent), f"{what} never reaches the model that answers")


def the_stream_shows_the_answer_once(pattern: Pattern) -> None:
    """A greedy model has every draft rejected, and runs into the limit."""
    for subgraphs, is_greedy in itertools.product((False, True), repeat=2):
        trial = Trial(pattern, [Plausible(is_greedy, is_varied=True)], Budget(model_calls=12))
        stream = 'stream_mode="messages"' + " with subgraphs=True" * subgraphs
        for _ in range(2):  # an earlier turn's text must not come again
            shown, answer = trial.streamed(subgraphs)
            times, rest = shown.count(answer), shown.replace(answer, "").strip()
            require(times == 1, f"{stream} shows the answer {times} times")
            require(not rest, f"{stream} shows text that is not the answer: {rest[:80]!r}")


def a_foreign_graph_around_it(pattern: Pattern) -> None:
    """It is a tool of `create_agent`, which runs alone, and then as a step of a metered graph."""

    def consult() -> str:
        """Ask the pattern."""
        result = trial.graph.invoke(trial.input)
        results.append(result)
        return str(result["answer"])

    def line(request: Request) -> str | AIMessage:
        last = request.messages[-1]
        return last.text if last.type == "tool" else calling(("consult", {}))

    async def run_the_agent(state: Result) -> Update:
        step = create_agent(model, [consult])
        return finished(or_stop(await Caller(model, Budget()).run(step)).text)

    metered = MeteredGraph(Result).add_node(begin).add_node(run_the_agent)
    metered.add_edge(START, "begin").add_edge("begin", "run_the_agent")
    model = ScriptedModel([line])
    agent: Any = create_agent(model, [consult], checkpointer=InMemorySaver())
    for outer in (agent, metered.compile(InMemorySaver())):
        trial, results = Trial(pattern), list[Any]()
        trial.graph.checkpointer = None
        model.requests.clear()
        whole = trial.driven(outer, trial.input)
        require(results, f"as a tool of create_agent it gave no result: {whole.get('detail')}")
        trial.answered(trial.ended_well(results[0]))
    counted, made = whole["usage"]["model_calls"], trial.calls + len(model.requests)
    require(counted == made, f"the outer graph's usage has {counted} model calls, of {made} made")


def a_foreign_graph_inside_it(pattern: Pattern) -> None:
    """Only a tool lets any pattern take one. The second agent never stops by itself."""
    if "tools" not in pattern.accepts:
        return

    def again() -> str:
        """Go round again."""
        return "Again."

    for line, limit in (("Found.", None), (lambda _: calling(("again", {})), 8)):
        model = ScriptedModel([line])
        agent = create_agent(model, [again]).with_config(recursion_limit=40)
        trial = Trial(pattern, budget=Budget(model_calls=limit))
        trial.in_each_probe = partial(agent.invoke, {"messages": [("user", "Look it up.")]})
        counted, made = trial.run()["usage"]["model_calls"], trial.calls + len(model.requests)
        fault = f"with create_agent in a tool, usage has {counted} model calls, of {made} made"
        require(counted == made, fault)
        require(made <= (limit or made), f"it made {made} model calls on a budget of {limit}")


CHECKS = (
    attachments_reach_the_model,
    a_system_message_reaches_the_model,
    an_earlier_turn_reaches_the_model,
    the_stream_shows_the_answer_once,
    a_foreign_graph_around_it,
    a_foreign_graph_inside_it,
)
