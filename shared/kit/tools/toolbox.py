"""Run the tool calls of one reply: all at once, each under its own deadline."""

import asyncio
import difflib
import inspect
import math
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from itertools import takewhile
from typing import Any, Protocol

from langchain_core.messages import AIMessage, AnyMessage, ToolCall, ToolMessage
from langchain_core.tools import BaseTool, StructuredTool
from langgraph.types import interrupt

from ..calls.replies import FORMAT_BREAK, unusable_calls
from ..trust.sources import OWN_WORDS, TRUST, VOUCHES, Sources, in_own_words
from ..turn.errors import SetupError
from ..turn.features import optional
from ..turn.history import calls_of, error_result, to_json
from ..turn.private import resume_values
from ..turn.running import current_node
from ..turn.streams import with_no_text_streamed
from ..turn.waiting import OutOfTime
from .declared import is_destructive, is_read_only, is_trusted, may_repeat, stays_inside
from .effects import ANSWERS_USED, Effect, Record, unknown_outcome
from .guards import Refused, Watch, call_print
from .holding import reason_to_hold, refusal_of
from .invoking import ReadyTool
from .keys import its_questions, key_of, running_call
from .results import COMMANDS, NO_OUTPUT

Tools = Sequence[BaseTool | Callable[..., Any]]
Run = Callable[[ToolCall], Awaitable[ToolMessage | Refused]]
DEFAULT_TIMEOUT = 60
DEFAULT_CONCURRENCY = 32
NEEDS_A_GATE = (
    "Not run: {name} says that it is destructive, so it needs a person's approval, and this agent "
    "was built without `approval=`. Tell the user."
)


class Overseer(Protocol):
    async def oversee(self, reply: AnyMessage, call: ToolCall, run: Run) -> ToolMessage | Refused:
        """Decide whether to `run` a valid call, and return what came of it."""


class Toolbox:
    """Every call gets exactly one result. A fault becomes a result that says how to go on."""

    def __init__(
        self, tools: Tools, timeout: float | None = DEFAULT_TIMEOUT, prompt: str = ""
    ) -> None:
        """An address or a value in the agent's system `prompt` is trusted."""
        self._prompt = prompt
        self.tools = [as_tool(tool) for tool in tools]
        for name, count in Counter(tool.name for tool in self.tools).items():
            if count > 1:
                raise SetupError(f"Two tools are named {name}. Rename one.")
        if timeout is not None and not timeout > 0:
            raise SetupError(f"The tool timeout can't be {timeout}. It must be above 0, or None.")
        self._ready = {tool.name: ReadyTool(tool) for tool in self.tools}
        self._direct = {tool.name for tool in self.tools if tool.return_direct}
        self._timeout = timeout or math.inf
        self.has_gate = False

    async def run(
        self, messages: Sequence[AnyMessage], gate: Overseer | None = None
    ) -> list[ToolMessage]:
        """Answer the calls of the last message."""
        node, reply, watch = current_node(), messages[-1], Watch(messages)
        calls, held = calls_of(reply), {}
        if gate is None and (held := self._held(reply)):
            gate = await self._gate_for_now(messages)
        at_once = node.config.get("max_concurrency") or DEFAULT_CONCURRENCY
        # LangGraph hands out answers in the order of the `interrupt()` calls, so these can't race.
        slots = asyncio.Semaphore(1 if calls[1:] and resume_values(node.config) else at_once)

        async def answer(call: ToolCall) -> ToolMessage:
            async with slots:
                started = time.monotonic()
                with with_no_text_streamed():  # what a tool's own model writes is not the answer
                    outcome = self._refusal(call, reply, watch)
                    if not outcome and not gate and call["id"] in held:
                        outcome = refusal_of(self._ready[call["name"]].tool, call, held[call["id"]])
                    outcome = outcome or self._marked(call, await self._run(call, reply, gate))
            return self._noted(call, outcome, watch, time.monotonic() - started)

        if len(calls) == 1:
            return [await answer(calls[0])]
        results = await asyncio.gather(*map(answer, calls), return_exceptions=True)
        for result in results:
            if isinstance(result, BaseException):  # an interrupt, raised once the others are done
                raise result
        return [result for result in results if isinstance(result, ToolMessage)]

    def refusal(self, call: ToolCall, messages: Sequence[AnyMessage]) -> ToolMessage | None:
        """For a call that the graph carries out itself: its result, if it must not be made."""
        *_, reply = asked = _up_to_the_reply(messages)
        outcome = self._refusal(call, reply, watch := Watch(asked))
        if not outcome and (stop := current_node().reserve_tool_call()):
            outcome = Refused(stop.reason)
        return self._noted(call, outcome, watch) if outcome else None

    def result(
        self, call: ToolCall, messages: Sequence[AnyMessage], text: str, ok: bool = True
    ) -> ToolMessage:
        """For a call that the graph has carried out itself: its result, as the guards need it."""
        result = error_result(call, text)
        result.status = "success" if ok else "error"
        self._marked(call, result)
        return self._noted(call, result, Watch(_up_to_the_reply(messages)))

    async def oversee(self, reply: AnyMessage, call: ToolCall, run: Run) -> ToolMessage | Refused:
        """Run a call that needs no approval, unless it has run or may have."""
        tool = self._ready[call["name"]].tool
        if is_destructive(tool) and not self.has_gate:
            return error_result(call, NEEDS_A_GATE.format(name=tool.name))
        effect = await self.effect_of(reply, call)
        return await (effect.once(run) if effect else run(call))

    async def effect_of(self, reply: AnyMessage, call: ToolCall) -> Effect | None:
        """What keeps a valid call from running twice, unless its tool may safely be repeated."""
        node, ready = current_node(), self._ready[call["name"]]
        if may_repeat(ready.tool):
            return None
        # By the arguments as the tool gets them, so that "45" and 45.0 are the same.
        read, required = ready.read(call["args"]), ready.parameters.get("required", ())
        core = {name: read[name] for name in required if name in read} or read
        whole = call_print({**call, "args": read})
        action = f"{whole if core == read else call_print({**call, 'args': core})} {whole}"
        return Effect(await Record.of(node), node, call, key_of(node, reply, call), action)

    def direct_answer(self, messages: Sequence[AnyMessage]) -> AIMessage | None:
        """The last round's results from tools with `return_direct`, which end the loop."""
        results: list[Any] = [*takewhile(lambda one: one.type == "tool", reversed(messages))]
        direct = [
            one for one in results[::-1] if one.name in self._direct and one.status == "success"
        ]
        texts = [one.text for one in direct if one.text != NO_OUTPUT]
        return AIMessage("\n\n".join(texts)) if direct else None

    def objection(self, call: ToolCall, reply: AnyMessage) -> str | None:
        """Why a call of `reply` can't be run as it is, if it can't."""
        name, unusable = call["name"], unusable_calls(reply).get(call["id"])
        if unusable and (name in self._ready or name in (FORMAT_BREAK, "unnamed")):
            return unusable
        if name not in self._ready:
            nearest = difflib.get_close_matches(name, self._ready, n=1)
            hint = f" Did you mean {nearest[0]}?" if nearest else ""
            return f"There is no tool named {name}.{hint} The tools are: {', '.join(self._ready)}."
        if current_node().may_only_read and not is_read_only(self._ready[name].tool):
            return f"{name} can't be used while an earlier call waits for approval. Answer now."
        if not unusable and len(calls_of(reply)) > 1 and _is_a_copy(call, reply):
            return "This reply already has this very call, which is run once."
        return self.misfit(name, call["args"])

    def misfit(self, name: str, arguments: dict[str, Any]) -> str | None:
        if fault := self._ready[name].fault_in(arguments):
            takes = to_json(self._ready[name].parameters.get("properties", {}))
            return f"The arguments do not fit {name}: {fault}. It takes {takes}"
        return None

    def as_the_tool_reads(self, call: ToolCall) -> dict[str, Any]:
        return self._ready[call["name"]].read(call["args"])

    def reason_to_hold(self, call: ToolCall) -> str | None:
        """Why a valid call needs a person, if untrusted text may be behind it."""
        sources = Sources(current_node(), self._prompt)
        return reason_to_hold(self._ready[call["name"]].tool, call, sources)

    def _held(self, reply: AnyMessage) -> dict[str | None, str]:
        known = (call for call in calls_of(reply) if call["name"] in self._ready)
        return {call["id"]: why for call in known if (why := self.reason_to_hold(call))}

    async def _gate_for_now(self, messages: Sequence[AnyMessage]) -> Overseer | None:
        """Pause for a person before any call of the reply has run, if this graph can pause."""
        try:
            gate = optional("approval.gate", "approval", "Approval")
        except SetupError:  # then a held call is refused
            return None
        overseer: Overseer | None = await gate.gate_after_pausing(self, messages)
        return overseer

    def _marked(self, call: ToolCall, result: ToolMessage | Refused) -> ToolMessage | Refused:
        if isinstance(result, ToolMessage):
            tool, is_done = self._ready[call["name"]].tool, result.status == "success"
            if is_trusted(tool) or stays_inside(tool):
                vouches = is_done and not stays_inside(tool)
                result.response_metadata |= VOUCHES if vouches else OWN_WORDS
        return result

    def _refusal(
        self, call: ToolCall, reply: AnyMessage, watch: Watch
    ) -> ToolMessage | Refused | None:
        if objection := self.objection(call, reply):
            return in_own_words(error_result(call, f"Error: {objection}"))
        return Refused("repeat") if watch.is_pointless(call) else None

    def _noted(
        self, call: ToolCall, outcome: ToolMessage | Refused, watch: Watch, seconds: float = 0
    ) -> ToolMessage:
        node, refusal = current_node(), outcome if isinstance(outcome, Refused) else None
        result = (
            in_own_words(error_result(call, outcome.words))
            if isinstance(outcome, Refused)
            else outcome
        )
        node.commands += result.additional_kwargs.pop(COMMANDS, [])
        watch.mark(call, result, call["name"] if call["name"] in self._ready else "", refusal)
        ready = self._ready.get(call["name"])
        node.tell(
            "result",
            id=call["id"],
            name=call["name"],
            text=str(result.text),
            ok=result.status == "success",
            seconds=round(seconds, 3),
            trust=result.response_metadata.get(TRUST, "untrusted"),
            read_only=bool(ready and (is_read_only(ready.tool) or stays_inside(ready.tool))),
        )
        return result

    async def _run(
        self, call: ToolCall, reply: AnyMessage, gate: Overseer | None
    ) -> ToolMessage | Refused:
        token, questions = running_call.set((reply, call)), its_questions.set([])
        try:
            outcome = await (gate or self).oversee(reply, call, self._start)
            if isinstance(outcome, ToolMessage):
                # A call that is not run again must still use its answers up, or the next gets them.
                used = outcome.additional_kwargs.pop(ANSWERS_USED, 0)
                for _ in range(used - len(its_questions.get())):
                    interrupt(None)
            return outcome
        except OutOfTime as late:
            timed_out = f"timed out after {late.args[0]:.3g} seconds"
            if not may_repeat(self._ready[call["name"]].tool):
                return unknown_outcome(call, timed_out)
            advice = "Go on without it, or try something smaller."
            return error_result(call, f"Error: {call['name']} {timed_out}. {advice}")
        finally:
            running_call.reset(token)
            its_questions.reset(questions)

    async def _start(self, call: ToolCall) -> ToolMessage | Refused:
        node = current_node()
        if stop := node.reserve_tool_call():
            return Refused(stop.reason)
        node.tell("start", id=call["id"], name=call["name"], args=call["args"])
        seconds = min(self._timeout, node.meter.left("seconds"))
        result = await self._ready[call["name"]].run(
            call, node, seconds, math.isfinite(self._timeout)
        )
        if asked := its_questions.get():
            result.additional_kwargs[ANSWERS_USED] = len(asked)
        return result


def _up_to_the_reply(messages: Sequence[AnyMessage]) -> Sequence[AnyMessage]:
    results = sum(1 for _ in takewhile(lambda one: one.type == "tool", reversed(messages)))
    return messages[: len(messages) - results]


def _is_a_copy(call: ToolCall, reply: AnyMessage) -> bool:
    twins = (c for c in calls_of(reply) if c["args"] == call["args"] and c["name"] == call["name"])
    return next(c for c in twins if c["id"] not in unusable_calls(reply))["id"] != call["id"]


def as_tool(tool: BaseTool | Callable[..., Any]) -> BaseTool:
    """A LangChain tool as it is, or one made from a sync or async function."""
    if isinstance(tool, BaseTool):
        return tool
    if not inspect.isroutine(inspect.unwrap(tool)):
        raise SetupError(f"A tool is a LangChain tool or a function, not {type(tool).__name__}.")
    kind = "coroutine" if inspect.iscoroutinefunction(tool) else "func"
    function: dict[str, Any] = {kind: tool}
    return StructuredTool.from_function(
        description=inspect.getdoc(tool) or tool.__name__,
        metadata=getattr(tool, "metadata", None),
        **function,
    )
