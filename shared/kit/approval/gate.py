"""Pause before the calls that need a person, and run each approved one at most once."""

import asyncio
import json
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any

from langchain_core.messages import AnyMessage, ToolCall, ToolMessage
from langchain_core.tools import BaseTool
from langgraph.errors import GraphBubbleUp
from langgraph.types import interrupt

from ..tools.declared import is_destructive
from ..tools.effects import unknown_outcome
from ..tools.guards import Refused, Watch
from ..tools.keys import key_of
from ..tools.toolbox import Run, Toolbox
from ..trust.sources import in_own_words
from ..turn.errors import SetupError
from ..turn.history import calls_of, describe, error_result, to_json
from ..turn.private import pauses_in, resume_values
from ..turn.running import RunningNode, current_node
from ..turn.state import Input, Update
from ..turn.waiting import OutOfTime, on_thread
from .decisions import Decision, Pending, Record
from .ledger import Ledger, as_message, as_record
from .ledgers import check_has_ledger, ledger_of
from .reviews import as_review, read_review

Rule = Callable[[dict[str, Any]], bool]  # given the arguments, False lets a call through

ID_LENGTH = 12
POLL_SECONDS = 0.05
UNKNOWN = "It may or may not have taken effect, and it was not run again."


@dataclass(frozen=True)
class Approval:
    """Which calls wait for a person: `["refund"]`, or `{"refund": lambda a: a["amount"] > 100}`.

    A tool that declares itself destructive waits too, unless it is given here with `False`.
    A name may be a glob, such as `delete_*`.
    `ledger` is needed only with a checkpointer that is not SQLite, Postgres or in memory.
    """

    tools: Collection[str] | Mapping[str, Rule | bool]
    ledger: Ledger | None = None
    _is_nested: bool = field(default=False, repr=False)

    @property
    def rules(self) -> dict[str, Rule | bool]:
        gated = [self.tools] if isinstance(self.tools, str) else self.tools
        return dict(gated) if isinstance(gated, Mapping) else dict.fromkeys(gated, True)

    def gate(self, toolbox: Toolbox, checkpointer: Any) -> "Gate":
        toolbox.has_gate = True
        return Gate(self, toolbox, checkpointer)

    def under(self, checkpointer: Any) -> "Approval":
        """For an agent nested in a graph that has `checkpointer`."""
        if not self.ledger and not self._is_nested:
            check_has_ledger(checkpointer)
        return replace(self, _is_nested=True)

    def among(self, agents: Mapping[str, Sequence[BaseTool]]) -> dict[str, "Approval | None"]:
        """Each agent's part, by the tools that it has. A name that none of them has is refused."""
        rules = self._rules_for([tool for tools in agents.values() for tool in tools])
        parts = {
            agent: {name: rules[name] for tool in tools for name in names_of(tool) & rules.keys()}
            for agent, tools in agents.items()
        }
        return {agent: replace(self, tools=own) if own else None for agent, own in parts.items()}

    def _rules_for(self, tools: Sequence[BaseTool]) -> dict[str, Rule | bool]:
        known = sorted(set().union(*map(names_of, tools)))
        globs_first = sorted(self.rules.items(), key=lambda item: item[0] in known)
        rules = {name: rule for glob, rule in globs_first for name in matching(glob, known)}
        for name in (glob for glob in self.rules if not matching(glob, known)):
            raise SetupError(
                f"Approval is required for '{name}', but there is no such tool. The tools are: "
                f"{', '.join(dict.fromkeys(tool.name for tool in tools)) or 'none'}."
            )
        unnamed = [tool for tool in tools if not names_of(tool) & rules.keys()]
        return rules | {tool.name: True for tool in unnamed if is_destructive(tool)}


def matching(glob: str, names: Iterable[str]) -> list[str]:
    return [name for name in names if name == glob or fnmatchcase(name, glob)]


def names_of(tool: BaseTool) -> set[str]:
    """The names that gate it. A renamed tool keeps its first one in `metadata["also_named"]`."""
    return {tool.name, (tool.metadata or {}).get("also_named", tool.name)}


class Gate:
    """Holds back the calls that `approval` names, and runs each approved one at most once."""

    def __init__(self, approval: Approval, toolbox: Toolbox, checkpointer: Any) -> None:
        self._toolbox, self._ledger = toolbox, approval.under(checkpointer).ledger
        rules = approval._rules_for(toolbox.tools)
        self._rules = {
            tool.name: [rules[name] for name in names_of(tool) & rules.keys()]
            for tool in toolbox.tools
        }

    async def wait_for_decisions(self, state: Input) -> Update:
        """A node: pause until each call of the last message that needs a decision has one."""
        answers = None
        while question := await self.undecided(state["messages"], answers):
            answers = interrupt(question)
        return {}

    async def undecided(
        self, messages: Sequence[AnyMessage], answers: Any = None
    ) -> dict[str, Any] | None:
        """Record a person's `answers`. Returns what to ask next, while any call still waits."""
        node, reply, watch = current_node(), messages[-1], Watch(messages)
        gated = [
            self._pending(_id(node, reply, call), call)
            for call in calls_of(reply)
            if not self._toolbox.objection(call, reply)
            and not watch.is_pointless(call)
            and self._needs_approval(call)
            and not await self._was_made(reply, call)
        ]
        if not gated or node.meter.left("tool_calls") < 1:
            return None
        # Answers are keyed by call, so one that LangGraph replays can't settle another call.
        ledger, given = await self._ledger_for(node), answers if isinstance(answers, dict) else {}
        given, unfit = await self._by_call(given, gated)
        waiting, fault = await on_thread(self._settle, ledger, node.thread, gated, given)
        if not waiting:
            return None
        asked = {"pending": waiting, "fault": fault or unfit, "usage": node.usage_at_a_pause()}
        return asked | as_review(gated, waiting)

    async def _by_call(
        self, answers: dict[str, Any], gated: list[Pending]
    ) -> tuple[dict[str, Any], str | None]:
        """LangChain's `decisions` name no call, so they count only for a pause that was shown."""
        if "decisions" not in answers or not await _was_shown(gated):
            return answers, None
        if not (read := read_review(answers["decisions"], gated)):
            return {}, "Give one decision for each call: approve, edit or reject."
        edits = ((call["name"], read[call["id"]].args) for call in gated)
        misfits = (self._toolbox.misfit(name, args) for name, args in edits if args is not None)
        return ({}, fault) if (fault := next(filter(None, misfits), None)) else (read, None)

    async def oversee(self, reply: AnyMessage, call: ToolCall, run: Run) -> ToolMessage | Refused:
        """Run `call` if it may run. In a reply with a decision, no call at all runs twice."""
        node = current_node()
        ledger = await self._ledger_for(node)
        records = await on_thread(_records, ledger, node, reply)
        record = records.get(call["id"])
        if not record and self._needs_approval(call) and not await self._was_made(reply, call):
            if node.meter.left("tool_calls") < 1:
                return Refused("tool_call_limit")
            return error_result(call, "Not run: it needs a person's approval, and has none.")
        if record and record.decision.action == "reject":
            reason = record.decision.reason or "no reason was given"
            return in_own_words(
                error_result(call, f"Not run. A person rejected this call: {reason}")
            )
        if not records:
            return await self._toolbox.oversee(reply, call, run)
        effect = await self._toolbox.effect_of(reply, call)
        if effect and not record and (settled := await effect.settled()):
            return settled
        edit = record.decision.args if record else None
        approved: ToolCall = call if edit is None else {**call, "args": edit}
        result = await _once(ledger, node, _id(node, reply, call), approved, run, bool(record))
        if isinstance(result, ToolMessage) and edit is not None:
            note = f"A person changed the arguments to {to_json(edit)}.\n"
            result.content = (
                note + result.content
                if isinstance(result.content, str)
                else [note, *result.content]
            )
        if effect:
            await effect.ended(result)
        if result is None and record:
            return Refused("outcome_unknown", f"Check {describe(approved)} by hand. {UNKNOWN}")
        return result or unknown_outcome(call, "did not finish")

    async def _was_made(self, reply: AnyMessage, call: ToolCall) -> bool:
        """An earlier attempt made this call, so it won't run, and nobody need be asked."""
        effect = await self._toolbox.effect_of(reply, call)
        return bool(effect and effect.earlier_result())

    def _needs_approval(self, call: ToolCall) -> bool:
        is_gated = any(self._holds_back(rule, call) for rule in self._rules.get(call["name"], ()))
        return is_gated or bool(self._toolbox.reason_to_hold(call))

    def _pending(self, key: str, call: ToolCall) -> Pending:
        pending = Pending(id=key, name=call["name"], args=self._in_full(call))
        if why := self._toolbox.reason_to_hold(call):
            pending["why"] = why
        return pending

    def _holds_back(self, rule: Rule | bool, call: ToolCall) -> bool:
        try:
            # The rule sees what the tool will: "900" as 900, and the defaults filled in.
            arguments = self._toolbox.as_the_tool_reads(call) if callable(rule) else {}
            json.dumps(arguments, allow_nan=False, default=str)  # NaN is over no threshold
            verdict = rule(arguments) if callable(rule) else rule
        except Exception:
            return True
        return verdict is not False  # a rule that fails or forgets to return lets nothing through

    def _in_full(self, call: ToolCall) -> dict[str, Any]:
        """With the defaults that the model left out, since the person approves those too."""
        read = self._toolbox.as_the_tool_reads(call)
        defaults = {name: value for name, value in read.items() if name not in call["args"]}
        return call["args"] | dict(json.loads(to_json(defaults)))

    def _settle(
        self, ledger: Ledger, thread: str, gated: list[Pending], answers: Mapping[str, Any]
    ) -> tuple[list[Pending], str | None]:
        """Record the `answers`. Returns the calls that still wait, and any fault in an edit."""
        waiting, fault = [], None
        for call in gated:
            if decision := Decision.read(answers.get(call["id"])):
                ledger.decide(thread, call, decision)
            record = ledger.record(thread, call["id"])
            is_new_edit = (
                record and record.decision.action == "edit" and record.outcome == "not_run"
            )
            if (
                record
                and is_new_edit
                and (misfit := self._toolbox.misfit(call["name"], record.args))
            ):
                ledger.withdraw(thread, call["id"])
                record, fault = None, misfit
            if not record:
                waiting.append(call)
        return waiting, fault

    async def _ledger_for(self, node: RunningNode) -> Ledger:
        return node.ledger or self._ledger or await ledger_of(node.checkpointer)


async def gate_after_pausing(toolbox: Toolbox, messages: Sequence[AnyMessage]) -> Gate | None:
    """For an agent with no `approval=`, whose call is held. None if its graph can't pause."""
    node, reply = current_node(), messages[-1]
    try:
        gate = Gate(Approval([], node.ledger), toolbox, node.checkpointer)
    except SetupError:
        return None
    # The tools run in this same node. One that pauses by itself must not get these answers.
    ids = {_id(node, reply, call) for call in calls_of(reply)}
    for value in resume_values(node.config):
        if not (isinstance(value, dict) and value.keys() <= {*ids, "decisions"}):
            break
        await gate.undecided(messages, interrupt(None))
    await gate.wait_for_decisions({"messages": list(messages)})
    return gate


async def past_decisions(ledger: Ledger | None = None) -> list[Record]:
    """Inside a node: every decision on this thread so far, with what came of it."""
    node = current_node()
    found = node.ledger or ledger or await ledger_of(node.checkpointer)
    return await on_thread(found.records, node.thread)


async def _once(
    ledger: Ledger, node: RunningNode, key: str, call: ToolCall, run: Run, is_gated: bool
) -> ToolMessage | Refused | None:
    """The call's result, whichever process ran it, or None if nobody knows what came of it."""
    while (claim := await on_thread(ledger.claim, node.thread, key)).state == "running":
        if node.meter.left("seconds") <= 0:
            return None
        await asyncio.sleep(POLL_SECONDS)
    if claim.state != "yours":
        node.meter.charge(tool_calls=1)
        return as_message(call, claim.result) if claim.result else None
    async with claim:
        try:
            result = await run(call)
        except OutOfTime:
            return None
        except GraphBubbleUp:  # the tool itself paused, and LangGraph would start it again
            if is_gated:
                return None
            await on_thread(ledger.give_back, node.thread, key)
            raise
        if isinstance(result, Refused):
            await on_thread(ledger.give_back, node.thread, key)
        else:
            await on_thread(ledger.finish, node.thread, key, as_record(result))
        return result


async def _was_shown(gated: list[Pending]) -> bool:
    node = current_node()
    saver, place = node.checkpointer, {"configurable": {"thread_id": node.thread}}
    saved = saver.get_tuple(place) if node.is_sync else await saver.aget_tuple(place)
    values = [pause.value for pause in pauses_in(saved.pending_writes if saved else ())]
    shown = [call for one in values if isinstance(one, dict) for call in one.get("pending", ())]
    return bool({call["id"] for call in shown} & {call["id"] for call in gated})


def _records(ledger: Ledger, node: RunningNode, reply: AnyMessage) -> dict[str | None, Record]:
    found = {c["id"]: ledger.record(node.thread, _id(node, reply, c)) for c in calls_of(reply)}
    return {call_id: record for call_id, record in found.items() if record}


def _id(node: RunningNode, reply: AnyMessage, call: ToolCall) -> str:
    return key_of(node, reply, call)[:ID_LENGTH]
