"""One build of a pattern's demo on a scripted model, and what every run of it must show."""

from collections.abc import Callable, Mapping
from typing import Any

from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from ...kit import Budget, Graph, ScriptedModel, history_fault
from ...kit.testing import Script
from ...kit.turn.private import INTERRUPT
from ..catalogue import Pattern
from .models import Plausible

THREAD: RunnableConfig = {"configurable": {"thread_id": "conformance"}}
USAGE = {"model_calls", "tool_calls", "input_tokens", "output_tokens", "cost", "seconds"}
MOST_PAUSES = 60


class Broken(Exception):
    """The pattern does not keep the contract."""


def require(holds: Any, fault: str) -> None:
    if not holds:
        raise Broken(fault)


class Trial:
    def __init__(
        self,
        pattern: Pattern,
        script: Script = (),
        budget: Budget = Budget(),
        saver: Any = None,
        **options: Any,
    ) -> None:
        self.pattern, self.probes = pattern, 0
        self.model = ScriptedModel(script or [Plausible()], metadata={"price": (1, 1)})
        self.task = pattern.examples[0]["input"] if pattern.examples else "Help me."
        self.input: dict[str, Any] = {"messages": [("user", self.task)]}
        self.in_each_probe: Callable[[], Any] = lambda: None

        def conformance_probe(number: int) -> str:
            """Look something up."""
            self.probes += 1
            self.in_each_probe()
            return f"Finding {number}."

        # In place of the demo's tools, so that a check never has their effects.
        tools = {"tools": [conformance_probe]} if "tools" in pattern.accepts else {}
        saver = InMemorySaver() if saver is None else saver
        self.graph: Graph = pattern.load().build(
            self.model, budget=budget, checkpointer=saver, **tools, **options
        )

    @property
    def calls(self) -> int:
        return len(self.model.requests)

    def run(self, way: str = "invoke", graph: Graph | None = None, resuming: bool = False) -> Any:
        return self.ended_well(
            self.driven(graph or self.graph, None if resuming else self.input, way)
        )

    def driven(self, graph: Graph, given: Any, way: str = "invoke") -> Any:
        """One turn of any graph, with every call that waits approved."""
        for _ in range(MOST_PAUSES):
            if way == "invoke":
                result = graph.invoke(given, THREAD)
            else:
                *_, result = graph.stream(given, THREAD, stream_mode="values")
            if not (given := _approval(result)):
                break
        return result

    async def arun(self, way: str) -> Any:
        given: Any = self.input
        for _ in range(MOST_PAUSES):
            if way == "ainvoke":
                result = await self.graph.ainvoke(given, THREAD)
            else:
                result = [v async for v in self.graph.astream(given, THREAD, stream_mode="values")][
                    -1
                ]
            if not (given := _approval(result)):
                break
        return self.ended_well(result)

    def streamed(self, subgraphs: bool) -> tuple[str, str]:
        """One turn: the assistant's text under `stream_mode="messages"`, and the answer."""
        given, shown = self.input, ""
        options: Any = {"stream_mode": ["messages", "values"], "subgraphs": subgraphs}
        for _ in range(MOST_PAUSES):
            for part in self.graph.stream(given, THREAD, version="v2", **options):
                if part["type"] == "values" and not part["ns"]:
                    result = {**part["data"], INTERRUPT: part["interrupts"]}
                elif part["type"] == "messages" and isinstance(part["data"][0], AIMessage):
                    shown += part["data"][0].text
            if not (given := _approval(result)):
                break
        return shown, self.ended_well(result)["answer"].strip()

    def answered(self, result: Mapping[str, Any]) -> None:
        status, counted = result["status"], result["usage"]["model_calls"]
        require(status == "answered", f"on sensible replies it ended with {result['reason']}")
        require(counted == self.calls, f"usage has {counted} model calls, of {self.calls} made")

    def ended_well(self, result: Mapping[str, Any]) -> Mapping[str, Any]:
        missing = {"messages", "answer", "status", "reason", "usage"} - result.keys()
        require(not missing, f"the result lacks {', '.join(sorted(missing))}")
        require(
            result["status"] in ("answered", "stopped", "failed"),
            f"the status is {result['status']}",
        )
        require(
            (result["status"] == "answered") == (result["reason"] is None),
            "status and reason disagree",
        )
        require(
            isinstance(result["answer"], str) and result["answer"].strip(), "there is no answer"
        )
        require(result["usage"].keys() >= USAGE, "usage lacks a total")
        require(not (fault := history_fault(result["messages"])), f"in the history, {fault}")
        require(result["messages"][-1].type == "ai", "the answer is not the last message")
        require("would refuse" not in (result.get("detail") or ""), str(result.get("detail")))
        return result


def _approval(result: Mapping[str, Any]) -> Any:
    answers = {
        pause.id: {call["id"]: {"action": "approve"} for call in pause.value["pending"]}
        for pause in result.get(INTERRUPT, ())
    }
    return Command(resume=answers) if answers else None
