"""The shape of a plan, and what makes one fit to run."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter

from typing_extensions import TypedDict

from ..kit import Format

TEXT = {"type": "string"}
STEP = {
    "type": "object",
    "properties": {"id": TEXT, "task": TEXT, "needs": {"type": "array", "items": TEXT}},
    "required": ["id", "task"],
    "additionalProperties": False,  # a misspelt `needs` would let a step start too early
}


class PlanStep(TypedDict):
    id: str
    task: str
    needs: list[str]  # the ids of the steps whose results it reads


WHOLE_TASK = PlanStep(id="whole", task="The whole task", needs=[])


class PlanFormat(Format):
    """`ask_for` sends a plan that can't run back to the model, with its fault."""

    def __init__(self, most: int, done: Sequence[PlanStep]) -> None:
        steps = {"type": "array", "items": STEP, "maxItems": most}
        super().__init__({"type": "object", "properties": {"steps": steps}, "required": ["steps"]})
        self._done = done

    def parse(self, text: str) -> list[PlanStep]:
        written = [
            PlanStep(id=one["id"], task=" ".join(one["task"].split()), needs=one.get("needs", []))
            for one in super().parse(text)["steps"]
        ]
        steps = _without_finished(written, self._done)
        _check_steps([*self._done, *steps])
        _check_order(steps)
        return steps


def _without_finished(steps: list[PlanStep], done: Sequence[PlanStep]) -> list[PlanStep]:
    """A finished step that is planned again keeps its result, even under a new id."""
    old_ids = {step["task"].casefold(): step["id"] for step in done}
    repeats = [step for step in steps if step["task"].casefold() in old_ids]
    renamed = {step["id"]: old_ids[step["task"].casefold()] for step in repeats}
    return [
        {**step, "needs": [renamed.get(need, need) for need in step["needs"]]}
        for step in steps
        if step not in repeats
    ]


def _check_steps(steps: list[PlanStep]) -> None:
    ids = [step["id"] for step in steps]
    for step in steps:
        if not step["task"]:
            raise ValueError(f"step {step['id']} has no task")
        if ids.count(step["id"]) > 1:
            raise ValueError(f"the id {step['id']} is taken, so give that step a new one")
        if unknown := [need for need in step["needs"] if need not in ids]:
            raise ValueError(f"step {step['id']} needs {unknown[0]}, which is no planned step")


def _check_order(steps: list[PlanStep]) -> None:
    try:
        TopologicalSorter({step["id"]: step["needs"] for step in steps}).prepare()
    except CycleError as error:
        cycle = " -> ".join(error.args[1])
        raise ValueError(f"these steps wait for each other in a cycle: {cycle}") from None
