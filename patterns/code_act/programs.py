"""Carry a program between the conversation and the sandbox."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, ToolCall, ToolMessage

from ..kit import Stop, Toolbox, Watch, calls_of, describe, task_position
from .functions import EDITED
from .sandbox import Program

SHOWN_CALLS = 10
SHOWN_TEXT = 200
NO_IMPORT = "The functions that you were given are already defined. Call them, with no import."
NO_OUTPUT = "The program printed nothing. Use print() to see a value."
ONE_AT_A_TIME = "Not run: send one program in each reply."


def program_in(messages: Sequence[AnyMessage], python: Toolbox) -> Program:
    """The first program of the last reply that is valid and no pointless repeat, if any is."""
    reply, watch = messages[-1], Watch(messages)
    for call in calls_of(reply):
        if not python.objection(call, reply) and not watch.is_pointless(call):
            return Program(
                id=str(call["id"]), code=call["args"]["code"], output="", count=0, made=[]
            )
    return Program()


def as_reply(messages: Sequence[AnyMessage], program: Program) -> AIMessage:
    """The program's call, as if a model had made it. Its ids are the same after a restart."""
    call = {**(program["call"] or {}), "id": f"{program['id']}.{program['count']}"}
    return AIMessage("", id=messages[-1].id, tool_calls=[call])


def with_result(program: Program, reply: AIMessage, result: ToolMessage) -> Program:
    call, text = reply.tool_calls[0], str(result.text)
    line = f"- {describe(call)[:SHOWN_TEXT]}: {text[:SHOWN_TEXT]}"
    return {
        **program,
        "result": {"name": call["name"], "text": text, "ok": result.status == "success"},
        "count": program["count"] + 1,
        "made": [*program["made"], line][-SHOWN_CALLS:],
        "was_edited": program.get("was_edited") or text.startswith(EDITED),
    }


def failed_programs(messages: Sequence[AnyMessage]) -> int:
    """A program that mends a failed one gets that one's results, and doesn't repeat its effects."""
    turn = messages[task_position(messages) :]
    return sum(message.type == "tool" and message.status == "error" for message in turn)


def keeps_asking(program: Program) -> Stop | None:
    """A loop that catches a rejection would ask the person for ever."""
    rejected = [line for line in program["made"] if "A person rejected this call" in line]
    return Stop("repeated_call", rejected[-1]) if len(rejected) > len(set(rejected)) else None


@dataclass
class Report:
    """Answers the model's calls for a `Toolbox`, with what the program did."""

    program: Program
    stop: Stop | None  # what cut it short

    async def oversee(self, reply: AnyMessage, call: ToolCall, run: Any) -> ToolMessage:
        is_ours = call["id"] == self.program.get("id")
        error = self.stop.detail if self.stop else self.program.get("error")
        text = self._account(error) if is_ours else ONE_AT_A_TIME
        status = "success" if is_ours and not error else "error"
        return ToolMessage(text, tool_call_id=call["id"], name=call["name"], status=status)

    def _account(self, error: str | None) -> str:
        program = self.program
        parts = [program["output"].rstrip(), error]
        if "ModuleNotFoundError" in (error or ""):
            parts.append(NO_IMPORT)
        # The model must know what took effect, or its next program would do it again.
        if program["count"] and (error or program.get("was_edited") or not parts[0]):
            parts += [f"Tool calls already made: {program['count']}. The last:", *program["made"]]
        return "\n".join(filter(None, parts)) or NO_OUTPUT
