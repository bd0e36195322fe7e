"""What came of a step."""

from collections.abc import Iterable

from typing_extensions import TypedDict

from ..kit import Reply, describe, work_in
from .plans import PlanStep

FAILED = "FAILED:"  # how an agent says that it could not do its step
SHOWN = 300  # characters of a call, and of its result


class Report(TypedDict):
    step: PlanStep
    plan: int
    text: str
    calls: list[str]
    reason: str | None  # why the step is not done, if it isn't
    detail: str | None


def report_on(step: PlanStep, plan: int, reply: Reply) -> Report:
    reason, detail = (reply.stop.reason, reply.stop.detail) if reply.stop else (None, None)
    if not reason and reply.text.lstrip("*# ").upper().startswith(FAILED):
        reason, detail = "step_failed", f"Step {step['id']} could not be done."
    calls = [f"{describe(call)[:SHOWN]}: {seen.text[:SHOWN]}" for call, seen in work_in(reply.work)]
    return Report(step=step, plan=plan, text=reply.text, calls=calls, reason=reason, detail=detail)


def notes(reports: Iterable[Report]) -> str:
    return "\n\n".join(map(_note, reports))


def _note(report: Report) -> str:
    """A step that failed may still have had effects, so its calls are shown."""
    title = f"Step {report['step']['id']}: {report['step']['task']}"
    if not report["reason"]:
        return f"{title}\nResult: {report['text']}"
    calls = [f"It already called {call}" for call in report["calls"]]
    return "\n".join([title, f"Not finished: {report['text'] or report['detail']}", *calls])
