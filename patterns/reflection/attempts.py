"""The record of each attempt, and what the next one is told."""

from collections.abc import Sequence

from typing_extensions import TypedDict

from ..kit import Reply, describe, work_in

SHOWN = 500  # characters of a call, and of its result
RETRY = """\
{request}

Your last answer was not accepted:
{answer}

Why: {feedback}
{calls}
Lessons from your attempts:
{lessons}

Use the lessons, and give a whole new answer."""
ALREADY = "\nThese calls were already made, and what they did is not undone:\n{calls}\n"


class Attempt(TypedDict):
    answer: str
    calls: list[str]  # each with its result
    score: float | None  # None if it was never checked
    feedback: str
    checked_by: str | None  # "function" or "model"


def attempt_in(reply: Reply) -> Attempt:
    calls = [f"{describe(call)[:SHOWN]}: {seen.text[:SHOWN]}" for call, seen in work_in(reply.work)]
    feedback = reply.stop.detail if reply.stop else ""
    return Attempt(answer=reply.text, calls=calls, score=None, feedback=feedback, checked_by=None)


def best_of(attempts: Sequence[Attempt]) -> Attempt:
    """A checked attempt beats an unchecked one. Of equals, the latest had the most lessons."""
    return max(reversed(attempts), key=lambda one: -1 if one["score"] is None else one["score"])


def earlier_twin(attempts: Sequence[Attempt]) -> Attempt | None:
    """An attempt that was checked, with the same calls, results and answer as the last."""
    *earlier, last = attempts
    checked = (one for one in earlier if one["checked_by"])
    return next((one for one in checked if account_of(one) == account_of(last)), None)


def account_of(attempt: Attempt) -> str:
    calls = [f"Tool call: {call}" for call in attempt["calls"]]
    return "\n".join([*calls, f"Answer: {attempt['answer']}"])


def briefing(request: str, attempts: Sequence[Attempt], lessons: Sequence[str]) -> str:
    if not attempts:
        return request
    calls = "\n".join(f"- {call}" for attempt in attempts for call in attempt["calls"])
    return RETRY.format(
        request=request,
        answer=attempts[-1]["answer"],
        feedback=attempts[-1]["feedback"],
        calls=calls and ALREADY.format(calls=calls),
        lessons="\n".join(f"- {lesson}" for lesson in lessons),
    )
