"""A supervisor gives tasks to specialists, reads their reports, and answers the user itself."""

from collections.abc import Mapping
from typing import Literal

from langchain_core.language_models import BaseChatModel
from langgraph.graph import END, START
from langgraph.types import Checkpointer, Overwrite
from typing_extensions import TypedDict

from ..kit import (
    Approval,
    Budget,
    Caller,
    Graph,
    Growing,
    MeteredGraph,
    Result,
    Tools,
    Update,
    best_answer,
    new_turn,
    run_nested,
    tell,
)
from ..react_agent.graph import build_graph as build_agent
from .assignments import Assignment, not_started, report_on, take_assignments
from .team import Specialist, Team

PROMPT = """\
You lead a team of specialists. Give each part of the work to the one that suits it. A specialist \
sees only the task that you write, so put every fact that it needs into it. Then answer the user \
from the reports, and say what could not be done."""

# All agents spend from one budget, so nobody can go on after one of these.
LIMITS = {"model_call_limit", "tool_call_limit", "token_limit", "cost_limit", "time_limit"}


class Delegation(TypedDict):
    specialist: str
    task: str
    reason: str | None  # why the specialist did not finish, or None if it did


class State(Result):
    """`messages` has the tasks and the reports. A specialist's own steps never enter it."""

    waiting: list[Assignment]
    delegations: Growing[Delegation]


def retries(done: list[Delegation], task: str) -> int:
    """How often work was given again: after a failure, or in the same words."""
    tasks = [one["task"] for one in done] + [task]
    return sum(bool(one["reason"]) for one in done) + len(tasks) - len(set(tasks))


def build_graph(
    model: BaseChatModel,
    *,
    specialists: Mapping[str, Specialist],
    tools: Tools = (),
    prompt: str = PROMPT,
    budget: Budget = Budget(),
    tool_timeout: float | None = 60,
    approval: Approval | None = None,
    checkpointer: Checkpointer = None,
) -> Graph:
    """`prompt` is the supervisor's. Every specialist gets `tools`, beside its own.

    `approval` holds for each specialist that has a tool of that name.
    """
    team = Team(specialists, tools, approval.under(checkpointer) if approval else None)
    caller = Caller(model, budget)
    supervisor = build_agent(model, tools=team.ways_to_ask(), prompt=prompt, budget=budget)
    agents = {
        name: build_agent(
            specialist.model or model,
            tools=team.tools[name],
            prompt=specialist.prompt or specialist.description,
            budget=budget,
            tool_timeout=tool_timeout,
            approval=team.approvals.get(name),
        )
        for name, specialist in specialists.items()
    }

    async def begin(state: State) -> Update:
        return new_turn(state, waiting=[], delegations=Overwrite([]))

    async def supervise(state: State) -> Update:
        """The supervisor's loop runs until it answers, or asks a specialist."""
        result = await run_nested(supervisor, {"messages": state["messages"]})
        *work, last_words = result["messages"][len(state["messages"]) :]
        waiting, work = take_assignments(work)
        update = {"waiting": waiting, "reason": result["reason"], "detail": result["detail"]}
        if waiting or result["reason"] in LIMITS:
            return update | {"messages": work}
        ending = {"answer": result["answer"], "status": result["status"]}
        return update | ending | {"messages": [*work, last_words]}

    async def delegate(state: State) -> Update:
        """One specialist does one task, in a context that holds nothing else."""
        assignment, *rest = state["waiting"]
        name, task = assignment["specialist"], assignment["task"]
        tell(f"{name} takes the task: {task}")
        given = {"messages": [("user", task)]}
        result = await run_nested(agents[name], given, attempt=retries(state["delegations"], task))
        update = {
            "messages": [report_on(assignment, result)],
            "waiting": rest,
            "delegations": [Delegation(specialist=name, task=task, reason=result["reason"])],
        }
        # A call that may have taken effect must not be given to anyone again.
        if result["reason"] in {*LIMITS, "outcome_unknown"}:
            return update | {"reason": result["reason"], "detail": result["detail"]}
        return update

    async def wrap_up(state: State) -> Update:
        """The work can't go on: answer from the reports so far."""
        closed = [not_started(assignment) for assignment in state["waiting"]]
        so_far = {**state, "messages": [*state["messages"], *closed]}
        ending = await best_answer(caller, so_far, prompt)
        return ending | {"messages": [*closed, *ending["messages"]], "waiting": []}

    def after_supervising(state: State) -> Literal["delegate", "wrap_up", "__end__"]:
        if state["status"]:
            return "__end__"
        return "wrap_up" if state["reason"] else "delegate"

    def after_delegating(state: State) -> Literal["delegate", "supervise", "wrap_up"]:
        if state["reason"]:
            return "wrap_up"
        return "delegate" if state["waiting"] else "supervise"

    graph = MeteredGraph(State, budget, wrap_up=True)
    for step in (begin, supervise, delegate, wrap_up):
        graph.add_node(step.__name__, step)

    graph.add_edge(START, "begin")
    graph.add_edge("begin", "supervise")
    graph.add_conditional_edges("supervise", after_supervising)
    graph.add_conditional_edges("delegate", after_delegating)
    graph.add_edge("wrap_up", END)

    return graph.compile(checkpointer, name="supervisor")
