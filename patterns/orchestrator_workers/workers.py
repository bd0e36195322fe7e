"""Who the orchestrator can give a subtask to."""

from dataclasses import dataclass

from ..kit import Step, checked_step


@dataclass(frozen=True)
class Worker:
    description: str  # the orchestrator chooses by it
    does: Step  # a system prompt, a function from text to text, or a compiled graph

    def __post_init__(self) -> None:
        checked_step(self.does, "A worker")


GENERALIST = {"generalist": Worker("Does any subtask.", "Do what is asked, briefly.")}
