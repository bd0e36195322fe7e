"""Grade an attempt: by an outside check where there is one, and otherwise by the model."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from ..kit import Caller, Check, Format, Stop, ask_for, run_function, takes_the_task

JUDGE = """\
Task: {request}

{attempt}

{criteria} Give a reason in one sentence, then your verdict."""
SCORES = {"right": 1.0, "partly right": 0.5, "wrong": 0.0}
FIELDS = {"reason": {"type": "string"}, "verdict": {"enum": list(SCORES)}}
VERDICT = Format({"type": "object", "properties": FIELDS, "required": list(FIELDS)})
LONGEST_FEEDBACK = 4_000  # characters; a test runner's output can be any length


class Grade(NamedTuple):
    score: float  # from 0 to 1, and only 1 passes
    feedback: str = ""  # what went wrong


Finding = tuple[float, str] | bool | None  # None: this check doesn't apply to the task
Checker = Callable[[str, str], Finding | Awaitable[Finding]]


async def by_function(check: Check | None, task: str, answer: str) -> Grade | Stop | None:
    if not callable(check):
        return None
    if takes_the_task(check):
        finding = await run_function(check, task, answer)
    else:  # as in every pattern, a check of the answer alone passes it with None
        finding = await run_function(check, answer)
        finding = True if finding is None or finding == "" else finding
    match finding:
        case Stop() | None:
            return finding
        case str():
            return Grade(0, finding[:LONGEST_FEEDBACK])
        case bool():
            return Grade(float(finding), "" if finding else "It fails the check.")
        case (int() | float() as score, str() as feedback) if 0 <= score <= 1:
            return Grade(float(score), feedback[:LONGEST_FEEDBACK])
    return Stop("function_failed", "A check returns True, False, (0 to 1, feedback) or None.")


async def by_model(judge: Caller, criteria: str, request: str, attempt: str) -> Grade | Stop:
    text = JUDGE.format(request=request, attempt=attempt, criteria=criteria)
    reply = await ask_for(judge, VERDICT, text)
    return reply.stop or Grade(SCORES[reply.value["verdict"]], reply.value["reason"])
