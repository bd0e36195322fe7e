"""What an agent needs of `approval=`. Only a graph that is given an `Approval` loads that."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from langchain_core.messages import AnyMessage
from langchain_core.tools import BaseTool

from ..turn.state import Input, Update
from .toolbox import Overseer, Toolbox


class AnyGate(Overseer, Protocol):
    async def wait_for_decisions(self, state: Input) -> Update: ...

    async def undecided(
        self, messages: Sequence[AnyMessage], answers: Any = None
    ) -> dict[str, Any] | None: ...


class Approver(Protocol):
    """The type of `approval=`. Pass an `Approval`."""

    def gate(self, toolbox: Toolbox, checkpointer: Any) -> AnyGate: ...

    def under(self, checkpointer: Any) -> "Approver": ...

    def among(
        self, agents: Mapping[str, Sequence[BaseTool]]
    ) -> Mapping[str, "Approver | None"]: ...
