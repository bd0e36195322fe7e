"""Hold a pattern's answer to the caller's `check` and `response_format`."""

import inspect
import uuid
from collections.abc import Callable, Sequence
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, RemoveMessage
from pydantic import BaseModel

from ..turn.endings import Stop, Stopped, finished, gave_up, or_stop
from ..turn.errors import SetupError
from ..turn.history import calls_of, feedback, task_position
from ..turn.nesting import run_function
from ..turn.request import task_of
from ..turn.running import current_node, tell
from ..turn.state import Update
from .attempt import Reply
from .caller import Caller
from .transcript import transcript
from .typed import Format, ask_for

# A function of the answer, or of the task and the answer, or else criteria in words. A function
# passes the answer with None or True, and refuses it with False or with what is wrong.
Check = Callable[..., Any] | str

MOST_RETURNS = 3
NOT_YET = "That answer is not accepted yet: {fault}"
JUDGE = "{work}\n\nDoes the assistant's last answer meet these criteria?\n{criteria}"
REWRITE = "{work}\n\n" + NOT_YET + "\nReply with the whole answer again, and fix that."
RESTATE = "{work}\n\nGive the assistant's last answer in the form below."


class Verdict(BaseModel):
    reason: str
    passed: bool


class Reviewer:
    """An answer that fails the `check` goes back to the model, at most three times."""

    def __init__(
        self, caller: Caller, check: Check | None = None, response_format: Any = None
    ) -> None:
        self._caller, self._check = caller, check
        self._takes_task = callable(check) and takes_the_task(check)
        self._form = None if response_format is None else Format(response_format)
        self.schema = self._form.json_schema if self._form else None
        # Whether a reply is sure to stand as it is, so that its text can be shown as it comes.
        self.may_stream = check is None and response_format is None

    def briefed(self, prompt: str) -> str:
        """The prompt, with the format that the answer must have."""
        if self._form is None:
            return prompt
        return f"{prompt}\n\nYour final answer must be {self._form.instruction}".strip()

    async def finish(self, answer: Reply | str, with_its_work: bool = False) -> Update:
        """For a workflow: end the turn with this answer once it passes, or else with its stop.

        `with_its_work` also adds a nested agent's tool calls and results to the conversation.
        """
        reply = Reply(AIMessage(answer)) if isinstance(answer, str) else answer
        try:
            ending = await self._passed(or_stop(reply))
        except Stopped as stopped:
            ending = gave_up(stopped.stop, stopped.work_so_far)
        return ending | {"messages": [*(reply.work if with_its_work else ()), *ending["messages"]]}

    async def _passed(self, reply: Reply) -> Update:
        messages = current_node().read("messages")
        before = [*messages[task_position(messages) :][:1], *reply.work]
        for returns in range(MOST_RETURNS + 1):
            turn = [*before, reply.message]
            if not (fault := or_stop(await self._fault_in(turn), reply.text)):
                break
            if returns == MOST_RETURNS:
                or_stop(Stop("check_failed", fault), reply.text)
            tell(f"The answer goes back: {fault}")
            text = REWRITE.format(work=transcript(turn, self._caller.room()), fault=fault)
            reply = or_stop(await self._caller.write(text), reply.text)
        if self._form is None:
            return finished(reply.message) | {"structured_response": reply.value}
        value = or_stop(await self._typed(self._form, turn), reply.text).value
        return finished(self._form.dump(value)) | {"structured_response": value}

    def drafted(self, reply: AIMessage) -> Update:
        """For an agent: add its reply to the conversation, unseen if it may yet be rejected."""
        if self.may_stream or calls_of(reply):
            return {"messages": [reply]}
        current_node().add_unseen(reply.model_copy(update={"id": reply.id or str(uuid.uuid4())}))
        return {}

    async def review(self, messages: Sequence[AnyMessage]) -> Update:
        """For an agent: accept the last message, send it back with what is wrong, or stop."""
        turn, draft = messages[task_position(messages) :], messages[-1]
        if self.may_stream:
            return {"answer": draft.text.strip(), "status": "answered"}
        fault = await self._fault_in(turn)
        if isinstance(fault, str) and sum(one.type == "human" for one in turn) > MOST_RETURNS:
            fault = Stop("check_failed", fault)
        if isinstance(fault, Stop):
            return fault.as_update()
        if fault:
            tell(f"The answer goes back: {fault}")
            current_node().add_unseen(feedback(NOT_YET.format(fault=fault)))
            return {}
        shown: Any = draft.model_copy(update={"id": None})
        ending = finished(shown)
        if self._form:
            if (typed := await self._typed(self._form, turn)).stop:
                return typed.stop.as_update()
            ending = finished(self._form.dump(typed.value)) | {"structured_response": typed.value}
        # LangGraph streams a message only if its id is new.
        return ending | {"messages": [RemoveMessage(str(draft.id)), *ending["messages"]]}

    async def _fault_in(self, turn: Sequence[AnyMessage]) -> str | Stop | None:
        if self._check is None:
            return None
        if isinstance(self._check, str):
            work = transcript(turn, self._caller.room())
            question = JUDGE.format(work=work, criteria=self._check)
            reply = await ask_for(self._caller, Format(Verdict), question)
            if reply.stop or reply.value.passed:
                return reply.stop
            return reply.value.reason or self._check
        task = [task_of(turn)] if self._takes_task else []
        return fault_in(await run_function(self._check, *task, turn[-1].text.strip()))

    async def _typed(self, form: Format, turn: Sequence[AnyMessage]) -> Reply:
        try:
            return Reply(value=form.parse(turn[-1].text.strip()))
        except ValueError as error:
            work = f"{transcript(turn, self._caller.room())}\n(That does not fit yet: {error}.)"
            return await ask_for(self._caller, form, RESTATE.format(work=work))


def fault_in(finding: Any) -> str | Stop | None:
    """What is wrong with a text, by what its check returned."""
    if isinstance(finding, tuple):  # a score, of which only 1 passes, and feedback
        finding = finding[0] == 1 or finding[1] or False
    if isinstance(finding, str | Stop):
        return finding or None
    return None if finding is None or finding else "It does not pass the check."


def takes_the_task(check: Callable[..., Any]) -> bool:
    """Whether it is `check(task, answer)`, and not `check(answer)`."""
    for count in (1, 2):
        try:
            inspect.signature(check).bind(*["text"] * count)
        except TypeError:
            continue
        except ValueError:  # a built-in with no signature
            return False
        return count == 2
    raise SetupError("A check function must take (answer) or (task, answer).")
