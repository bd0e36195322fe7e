"""Decide whether a reply can stand as the turn's answer."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from langchain_core.messages import AnyMessage
from pydantic import BaseModel

from ..turn.endings import Stop, answered, stopping
from ..turn.history import feedback, task_position
from ..turn.nesting import run_function
from ..turn.nodes import current_step
from ..turn.state import Update
from .caller import Caller
from .transcript import transcript
from .typed import Format, ask_for

Finding = str | bool | None  # None or True passes an answer, and text says what is wrong with it
Check = Callable[[str], Finding | Awaitable[Finding]] | str  # a function, or criteria in words

MOST_RETURNS = 3
JUDGE = "{work}\n\nDoes the assistant's last answer meet these criteria?\n{criteria}"
RESTATE = "{work}\n\nGive the assistant's last answer in the form below."


class Verdict(BaseModel):
    reason: str
    passed: bool


class Reviewer:
    """Holds a final answer to the caller's `check` and `response_format`."""

    def __init__(self, caller: Caller, check: Check | None, response_format: Any) -> None:
        self._caller, self._check = caller, check
        self._form = None if response_format is None else Format(response_format)

    def briefed(self, prompt: str) -> str:
        """The prompt, with the format that the answer must have."""
        if self._form is None:
            return prompt
        return f"{prompt}\n\nYour final answer must be {self._form.instruction}".strip()

    async def review(self, messages: Sequence[AnyMessage]) -> Update:
        """Accept the last message, send it back with what is wrong, or stop."""
        turn = messages[task_position(messages) :]
        fault = await self._fault_in(turn)
        if isinstance(fault, Stop):
            return stopping(fault)
        if not fault:
            return await self._accept(turn)
        if sum(message.type == "human" for message in turn) > MOST_RETURNS:
            return stopping(Stop("check_failed", fault))
        current_step().tell("notice", text=f"The answer goes back: {fault}")
        return {"messages": [feedback(f"That answer is not accepted yet: {fault}")]}

    async def _fault_in(self, turn: Sequence[AnyMessage]) -> str | Stop | None:
        if self._check is None:
            return None
        if isinstance(self._check, str):
            question = JUDGE.format(
                work=transcript(turn, self._caller.room()), criteria=self._check
            )
            reply = await ask_for(self._caller, Format(Verdict), question)
            if reply.stop or reply.value.passed:
                return reply.stop
            return reply.value.reason or self._check
        outcome = await run_function(self._check, turn[-1].text.strip())
        if isinstance(outcome, str | Stop):
            return outcome
        return None if outcome is None or outcome else "it does not pass the check."

    async def _accept(self, turn: Sequence[AnyMessage]) -> Update:
        draft = turn[-1].text.strip()
        if self._form is None:
            return answered(draft)
        try:
            value = self._form.parse(draft)
        except ValueError as error:
            work = f"{transcript(turn, self._caller.room())}\n(That does not fit yet: {error}.)"
            reply = await ask_for(self._caller, self._form, RESTATE.format(work=work))
            if reply.stop:
                return stopping(reply.stop)
            value = reply.value
        return answered(self._form.dump(value)) | {"structured_response": value}
