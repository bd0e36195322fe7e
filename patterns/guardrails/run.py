"""The demo: checks from a TOML file, around a ReAct agent."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool
from langgraph.types import Checkpointer
from pydantic import Field, model_validator

from ..kit import (
    Approval,
    Budget,
    Graph,
    SetupError,
    Table,
    Tools,
    calculator,
    main,
    read_settings,
    search_tool,
)
from ..react_agent.graph import build_graph as build_agent
from .graph import Judge, Rule, build_graph
from .rules import API_KEY, EMAIL, Action, Find, any_of, card_numbers

SAMPLE = Path(__file__).with_name("data") / "checks.toml"
DETECTORS: dict[str, Find] = {"email": EMAIL, "card": card_numbers, "api-key": API_KEY}
Text = Annotated[str, Field(min_length=1)]


class CheckTable(Table):
    action: Action = "block"
    detect: Literal["email", "card", "api-key"] | None = None
    words: Annotated[list[Text], Field(min_length=1)] | None = None
    pattern: Text | None = None
    policy: Text | None = None

    @model_validator(mode="after")
    def _has_one_test(self) -> Self:
        if len(self.model_fields_set - {"action"}) != 1:
            raise ValueError("give exactly one of detect, words, pattern and policy")
        return self

    def as_check(self, name: str) -> Rule | Judge:
        if self.policy:
            return Judge(name, self.policy, self.action)
        find = DETECTORS[self.detect] if self.detect else self.pattern or any_of(self.words or ())
        return Rule(name, find, self.action)


class ChecksFile(Table):
    before: dict[str, CheckTable] = Field(default_factory=dict)
    after: dict[str, CheckTable] = Field(default_factory=dict)


def read_checks(path: Path) -> tuple[list[Rule | Judge], list[Rule | Judge]]:
    file = read_settings(path, ChecksFile)
    if not file.before and not file.after:
        raise SetupError(f"{path} has no checks. Add a [before.NAME] or an [after.NAME] table.")
    return (
        [table.as_check(name) for name, table in file.before.items()],
        [table.as_check(name) for name, table in file.after.items()],
    )


def demo_tools(docs: Any = None, **_: Any) -> list[BaseTool]:
    return [calculator] if docs is None else [calculator, search_tool(docs)]


def build(
    model: BaseChatModel,
    *,
    checks: Path = SAMPLE,
    tools: Tools | None = None,
    approval: Approval | None = None,
    budget: Budget = Budget(),
    checkpointer: Checkpointer = None,
    **agent_options: Any,
) -> Graph:
    before, after = read_checks(checks)
    agent = build_agent(
        model,
        tools=demo_tools() if tools is None else tools,
        approval=approval.under(checkpointer) if approval else None,
        budget=budget,
        **agent_options,
    )
    return build_graph(
        model, inner=agent, before=before, after=after, budget=budget, checkpointer=checkpointer
    )


if __name__ == "__main__":
    main(build)
