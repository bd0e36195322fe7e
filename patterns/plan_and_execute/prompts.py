"""What the planner, each step's agent and the writer of the answer are told."""

from collections.abc import Sequence

from ..kit import Tools, as_tool
from .plans import WHOLE_TASK, PlanStep
from .reports import FAILED, Report, notes

PROMPT = "You are a careful assistant. Base what you say on what the tools return, and be brief."
PLAN = """\
Plan the task in as few steps as it needs, at most {most}. Write each step as a full instruction, \
with every detail and condition of the task that applies to it. \
In "needs", list the steps whose results it uses. If the task is simple, give no steps.

Each step is done by an assistant with these tools:
{tools}

Example task: How much taller is the mill than the barn?
Example plan: {{"steps": [{{"id": "a", "task": "Look up the height of the mill.", "needs": []}}, \
{{"id": "b", "task": "Look up the height of the barn.", "needs": []}}, \
{{"id": "c", "task": "Subtract the barn's height from the mill's.", "needs": ["a", "b"]}}]}}

Task: {request}"""
REPLAN = """

So far:
{notes}

Not started: {waiting}

A step failed. Plan all that is left, in a way that avoids the failure. Don't repeat finished \
steps: name their ids in "needs". If there is no other way, give no steps."""
STEP = """\
{notes}{task}

Do only this step, and report the result. If it can't be done, reply "{failed}" and why."""
BACKGROUND = "\n\nFor background, it is one step towards: {request}"
# A plan can restate a request up to this length. Shown it, a small model does the other steps too.
SHORT_REQUEST = 200
ANSWER = "{notes}\n\nUse only these results to answer the task.\n\nTask: {request}"


def to_plan(
    task: str, reports: Sequence[Report], waiting: Sequence[PlanStep], tools: Tools, most: int
) -> str:
    listed = "\n".join(f"- {one.name}: {one.description}" for one in map(as_tool, tools)) or "None."
    text = PLAN.format(most=most, tools=listed, request=task)
    left = " ".join(step["task"] for step in waiting) or "Nothing."
    return text + REPLAN.format(notes=notes(reports), waiting=left) if reports else text


def to_execute(task: str, reports: Sequence[Report], step: PlanStep) -> str:
    """An agent reads the results that its step needs, and what has failed, and no more."""
    if step == WHOLE_TASK:
        return task
    known = notes(one for one in reports if one["reason"] or one["step"]["id"] in step["needs"])
    brief = STEP.format(notes=known and f"{known}\n\n", failed=FAILED, task=step["task"])
    return brief + BACKGROUND.format(request=task) if len(task) > SHORT_REQUEST else brief


def to_answer(task: str, reports: Sequence[Report]) -> str:
    return ANSWER.format(notes=notes(reports), request=task)
