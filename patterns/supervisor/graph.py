"""A supervisor gives tasks to specialists, reads their reports, and answers the user itself.

The supervisor is a ReAct loop whose tools are the specialists: `ask_NAME(task)`. A specialist runs
as a node and not inside that tool, so it has no tool's deadline, and it can pause for a person.
"""

from collections.abc import Mapping
from typing import Any, Literal

from langgraph.graph import END, START
from langgraph.types import Checkpointer, Overwrite
from typing_extensions import TypedDict

from ..kit import (
    Approver,
    Budget,
    Check,
    Context,
    Graph,
    Growing,
    MeteredGraph,
    Model,
    SetupError,
    Tools,
    Update,
    new_turn,
    open_calls,
    team_of,
    tell,
)
from ..react_agent.graph import ReAct
from ..react_agent.graph import State as AgentState
from ..react_agent.graph import build_graph as build_agent
from .team import Specialist, ask_tool

PROMPT = """\
You lead a team of specialists. Give each part of the work to the one that suits it. A specialist \
sees only the task that you write, so put every fact that it needs into it. Then answer the user \
from the reports, and say what could not be done."""

# After any other failure, the supervisor reads the report and decides what to do. But all agents
# share one budget, and a call that may have taken effect must not be given to anyone again.
ENDS_THE_TURN = (
    "model_call_limit",
    "tool_call_limit",
    "token_limit",
    "cost_limit",
    "daily_limit",
    "time_limit",
    "outcome_unknown",
)


class Delegation(TypedDict):
    specialist: str
    task: str
    reason: str | None  # why the specialist did not finish, or None if it did


class State(AgentState):
    """`messages` has the tasks and the reports. A specialist's own steps never enter it."""

    delegations: Growing[Delegation]


def build_graph(
    model: Model,
    *,
    specialists: Mapping[str, Specialist],
    tools: Tools = (),
    prompt: str = PROMPT,
    approval: Approver | None = None,
    tool_timeout: float | None = 60,
    check: Check | None = None,
    response_format: Any = None,
    context: Context = Context(),
    budget: Budget = Budget(),
    checkpointer: Checkpointer = None,
) -> Graph:
    """`prompt` is the supervisor's. Every specialist gets `tools`, beside its own.

    `approval` holds for each specialist that has a tool of that name.
    """
    if not specialists:
        raise SetupError("A supervisor needs at least one specialist.")

    def as_an_agent(name: str, specialist: Any, its_tools: Tools, its_approval: Any) -> Graph:
        return build_agent(
            specialist.model or model,
            tools=its_tools,
            prompt=specialist.prompt or specialist.description,
            approval=its_approval,
            tool_timeout=tool_timeout,
            context=context,
            budget=budget,
        )

    team = team_of(specialists, tools, approval and approval.under(checkpointer), as_an_agent)
    ways_to_ask = [ask_tool(name, one, tools) for name, one in specialists.items()]
    supervisor = ReAct(
        model,
        ways_to_ask,
        prompt,
        budget=budget,
        context=context,
        check=check,
        response_format=response_format,
    )

    async def begin(state: State) -> Update:
        return new_turn(state, delegations=Overwrite([]))

    async def delegate(state: State) -> Update:
        """One specialist does the next task, and its report becomes the result of that call."""
        call, toolbox = open_calls(state["messages"])[0], supervisor.toolbox
        if refusal := toolbox.refusal(call, state["messages"]):  # no such specialist, or a loop
            return {"messages": [refusal]}
        name, task = call["name"].removeprefix("ask_"), call["args"]["task"]
        tell(f"{name} takes the task: {task}")
        attempt = retries(state["delegations"], task)
        report = await supervisor.caller.run(
            team[name], task, prompt, name=name, attempt=attempt, with_earlier_turns=False
        )
        text, stop = report.text, report.stop
        if stop:
            text = f"Error: {name} did not finish. {stop.detail}\n{text}".strip()
        done = Delegation(specialist=name, task=task, reason=stop.reason if stop else None)
        result = toolbox.result(call, state["messages"], text, ok=not stop)
        update = {"messages": [result], "delegations": [done]}
        return update | (stop.as_update() if stop and stop.reason in ENDS_THE_TURN else {})

    def after_delegating(state: State) -> Literal["delegate", "supervise", "wrap_up"]:
        if state["reason"]:
            return "wrap_up"
        return "delegate" if open_calls(state["messages"]) else "supervise"

    # A StateGraph whose nodes share the budget. It keeps one model call back for `wrap_up`.
    graph = MeteredGraph(State, budget, wrap_up=True)
    graph.add_node("begin", begin)
    graph.add_node("supervise", supervisor.think)  # it gives out tasks, or answers
    graph.add_node("delegate", delegate)
    graph.add_node("finish", supervisor.finish)  # the answer stands, unless `check` sends it back
    graph.add_node("wrap_up", supervisor.wrap_up)  # after a limit: answer from the reports so far

    graph.add_edge(START, "begin")
    graph.add_edge("begin", "supervise")
    graph.add_conditional_edges(
        "supervise",
        supervisor.after_thinking,
        {"act": "delegate", "finish": "finish", "wrap_up": "wrap_up"},
    )
    graph.add_conditional_edges("delegate", after_delegating)
    graph.add_conditional_edges(
        "finish", supervisor.after_finishing, {"think": "supervise", "wrap_up": "wrap_up", END: END}
    )
    graph.add_edge("wrap_up", END)
    return graph.compile(checkpointer, name="supervisor")


def retries(done: list[Delegation], task: str) -> int:
    """How often work was given again, after a failure or in the same words.

    A retry gets the results of the tool calls made before it, so their effects are not repeated.
    """
    tasks = [*(one["task"] for one in done), task]
    failures, repeats = sum(bool(one["reason"]) for one in done), len(tasks) - len(set(tasks))
    return failures + repeats
