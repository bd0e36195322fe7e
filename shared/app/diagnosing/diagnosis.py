"""Name what went wrong in one turn, from its events. docs/diagnosing.md lists the signs."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ...kit.calls.replies import FORMAT_BREAK
from ...kit.tools.guards import KEEPS_FAILING, NOT_RUN_AGAIN, SAME_AGAIN
from ...kit.turn.text import clip
from .origins import borrowed_arguments
from .rounds import Call, Event, Round, rounds_in

SPARE_ROUNDS = 3  # of searching that adds nothing; one or two are a fair cross-check
MANY_ROUNDS = 8
GROWING_ROUNDS = 5
GROWTH_TOKENS = 4000
SHORTEST_PASSAGE = 80  # characters; a shorter result, such as "ok", may well come again

# The kit's own words, as they reach the events.
SENT_BACK = "The answer goes back: "
TOO_LONG = "The request was too long."
NO_SUCH_TOOL = "Error: There is no tool named "
NOT_THE_CHOICE = re.compile(r"timed out after|already has this very call|did not finish")

PROMISE = re.compile(
    r"\b(let me|let's|I will|I'll|I need to) (now |first )?(search|look up|call|use the)\b"
    r"[^.!?\n]*[.:…\s]*$",
    re.IGNORECASE,
)

CHANGE_COURSE = (
    "Add to --prompt: \"Never repeat a call. If a result doesn't help, change the arguments or "
    'answer." Make the tool say what to try when it finds nothing.'
)
MEND_THE_TOOL = (
    "Read the tool's error, and put an example of valid arguments in its docstring. If it timed "
    "out, raise --tool-timeout. To do without it, name the others with --allow-tool."
)
LOOK_FIRST = (
    'Add to --prompt: "Answer only when a tool has given you every fact you need." In code, '
    "build_graph(check=...) sends an early answer back."
)
SAY_WHAT_PASSES = "Say in --prompt what the check asks for, so that the first answer meets it."
CHOOSE_BETTER = (
    "Say in each tool's docstring, or in --prompt, when to use it, and offer fewer tools with "
    "--allow-tool."
)
NAME_THE_TOOLS = "Name the real tools in --prompt, or add the missing one with --tools or --mcp."
STOP_SOONER = (
    'Add to --prompt: "Answer as soon as you have the facts", or set a lower --max-tool-calls.'
)
SEND_LESS = (
    "Make the tools return less, or set a lower --context-tokens. With --context summarize or "
    "--context facts:FIELD,FIELD, what matters in the dropped rounds is kept."
)


@dataclass(frozen=True)
class Finding:
    fault: str
    certain: bool  # the events prove it; otherwise it is a hint
    steps: list[int]  # the rounds that show it, from 1
    what: str
    advice: str


@dataclass
class _Run:
    rounds: list[Round]
    end: Event
    tools: Sequence[str]
    used: set[str]  # the tools that ran, also those that a program called
    is_wrong: bool | None
    evidence_recall: float | None
    evidence_complete_at: int | None

    @cached_property
    def calls(self) -> list[Call]:
        return [call for one in self.rounds for call in one.calls if call.result]

    @cached_property
    def has_one_agent(self) -> bool:
        """Events name no agent, but a second one shows as an answer that doesn't end the turn."""
        loops = {one.node for one in self.rounds if one.calls}
        answers = {one.number for one in self.rounds if one.node in loops and not one.calls}
        return len(answers - {number for number, _ in _returned_answers(self.rounds)}) <= 1


def diagnose(
    events: Sequence[Mapping[str, Any]],
    *,
    tools: Sequence[str] = (),
    is_wrong: bool | None = None,
    evidence_recall: float | None = None,
    evidence_complete_at: int | None = None,
) -> list[Finding]:
    """At most one finding for each fault in the events of one turn, the certain ones first.

    `tools` are the names on offer, and `evidence_complete_at` is the round after which all the
    gold evidence had been retrieved.
    """
    if not (rounds := rounds_in(events)):
        return []
    end: Event = next((event for event in reversed(events) if event["event"] == "end"), {})
    used = {event.get("name", "") for event in events if event["event"] == "result"}
    run = _Run(rounds, end, tools, used, is_wrong, evidence_recall, evidence_complete_at)
    # Each of these yields its strongest sign first.
    signs = (_tool_loop, _premature_answer, _wrong_tool, _over_investigation, _growing_context)
    found = [finding for sign in signs if (finding := next(sign(run), None))]
    if any(one.fault == "tool_loop" for one in found):  # which explains the many rounds
        found = [one for one in found if one.fault != "over_investigation"]
    found += _untrusted_argument(events)
    return sorted(found, key=lambda one: not one.certain)


def _untrusted_argument(events: Sequence[Event]) -> Iterator[Finding]:
    if borrowed := list(borrowed_arguments(events)):
        _, tool, argument, source = borrowed[0]
        what = f"The `{argument}` of {tool} came from untrusted text, from {source}."
        advice = (
            f"If outsiders can write what {source} returns, pass --guard {tool}:{argument}. "
            f"If they can't, pass --trusted {source}."
        )
        steps = sorted({one.round for one in borrowed})
        yield Finding("untrusted_argument", False, steps, what, advice)


def _tool_loop(run: _Run) -> Iterator[Finding]:
    # The guard's marks decide: it saw the whole result, and only one agent's calls.
    if repeats := _repeats(run.calls):
        what = f"The same call to {_names(repeats)} was made again, and gave nothing new."
        yield Finding("tool_loop", True, _steps(repeats), what, CHANGE_COURSE)
    stuck = {call.name for call in run.calls if not call.ok and call.result.endswith(KEEPS_FAILING)}
    if failed := [call for call in run.calls if call.name in stuck and not call.ok]:
        what = f"Calls to {_names(failed)} failed round after round."
        yield Finding("tool_loop", True, _steps(failed), what, MEND_THE_TOOL)
    if run.end.get("reason") in ("repeated_call", "oscillation") and run.calls:
        yield Finding("tool_loop", True, _steps(run.calls)[-4:], run.end["detail"], CHANGE_COURSE)


def _repeats(calls: Sequence[Call]) -> list[Call]:
    """Each call that the guard marked as a repeat, with the call that it repeats."""
    latest: dict[str, Call] = {}
    repeats = []
    for call in calls:
        if call.result.endswith((SAME_AGAIN, NOT_RUN_AGAIN)) and call.key in latest:
            repeats += [latest[call.key], call]
        latest[call.key] = call
    return repeats


def _premature_answer(run: _Run) -> Iterator[Finding]:
    if returned := _returned_answers(run.rounds):
        what = f"The check sent the answer back: {clip(returned[0][1], 200)}"
        steps = [number for number, _ in returned]
        yield Finding("premature_answer", True, steps, what, SAY_WHAT_PASSES)
    if run.end.get("status") == "answered" and (sign := _sign_of_haste(run)):
        yield Finding("premature_answer", False, [len(run.rounds)], sign, LOOK_FIRST)


def _returned_answers(rounds: Sequence[Round]) -> list[tuple[int, str]]:
    """The round of each answer that a check sent back, and why it did."""
    returned = []
    for one in rounds:
        for notice in one.notices:
            if notice["text"].startswith(SENT_BACK):
                # A check in words has rounds of its own, between the answer and the notice.
                before = (r.number for r in rounds[: one.number] if r.node != notice.get("node"))
                why = notice["text"].removeprefix(SENT_BACK)
                returned.append((max(before, default=one.number), why))
    return returned


def _sign_of_haste(run: _Run) -> str | None:
    if run.is_wrong is not False and PROMISE.search(run.end["text"]):
        return "The answer ends by announcing a step that was never taken."
    if not run.is_wrong:
        return None
    if run.tools and not run.calls:
        return "It answered wrongly without calling any of its tools."
    if run.calls and run.evidence_recall is not None and run.evidence_recall < 1:
        return f"It answered wrongly with {run.evidence_recall:.0%} of the evidence retrieved."
    if run.calls and not any(call.ok for call in run.calls):
        return "It answered wrongly before any tool call had worked."
    return None


def _wrong_tool(run: _Run) -> Iterator[Finding]:
    if unknown := [c for c in run.calls if not c.ok and c.result.startswith(NO_SUCH_TOOL)]:
        what = f"It asked for a tool that it doesn't have: {_names(unknown)}."
        yield Finding("wrong_tool", True, _steps(unknown), what, NAME_THE_TOOLS)
    if run.has_one_agent and (detour := _detour(run.calls)):
        what = f"{_names(detour[:1])} never worked, and {_names(detour[1:])} then did."
        yield Finding("wrong_tool", False, _steps(detour), what, CHOOSE_BETTER)
    searches = [name for name in run.tools if "search" in name.lower()]
    others_only = searches and run.calls and run.used.isdisjoint(searches)
    if others_only and run.is_wrong and run.evidence_recall == 0:
        what = f"It used {_names(run.calls)}, never {searches[0]}, and found none of the evidence."
        yield Finding("wrong_tool", False, _steps(run.calls), what, CHOOSE_BETTER)


def _detour(calls: Sequence[Call]) -> list[Call]:
    """A call to a tool that only gave errors, and the next round's good call to another."""
    cleared = {call.name for call in calls if call.ok} | {FORMAT_BREAK, "unnamed"}
    for bad in calls:
        is_error = bad.result.startswith("Error:") and not NOT_THE_CHOICE.search(bad.result)
        if is_error and bad.name not in cleared:
            tried = {call.name for call in calls if call.round <= bad.round}
            for good in calls:
                if good.ok and good.round == bad.round + 1 and good.name not in tried:
                    return [bad, good]
    return []


def _over_investigation(run: _Run) -> Iterator[Finding]:
    if not run.has_one_agent:  # several agents may rightly look up the same thing
        return
    if len(steps := _steps(_after_the_evidence(run))) >= SPARE_ROUNDS:
        what = f"It had all the evidence after round {run.evidence_complete_at}, and searched on."
        # Branches that a limit cut short leave no answers, and so can pass for one agent.
        yield Finding(
            "over_investigation", run.end.get("status") == "answered", steps, what, STOP_SOONER
        )
    if len(steps := _stale_rounds(run.rounds)) >= SPARE_ROUNDS:
        what = f"{len(steps)} rounds of new calls brought only results that it already had."
        yield Finding("over_investigation", False, steps, what, STOP_SOONER)
    if len(steps := _steps(call for call in run.calls if call.ok)) >= MANY_ROUNDS:
        what = f"It called tools in {len(steps)} rounds."
        yield Finding("over_investigation", False, steps, what, STOP_SOONER)


def _after_the_evidence(run: _Run) -> list[Call]:
    """Later calls to the tools that found it. Other tools, such as a calculator, are using it."""
    complete_at = run.evidence_complete_at or 0
    finders = {call.name for call in run.calls if call.round == complete_at}
    return [call for call in run.calls if call.round > complete_at and call.name in finders]


def _stale_rounds(rounds: Sequence[Round]) -> list[int]:
    seen: set[str] = set()
    stale = []
    for one in rounds:
        if one.calls and all(call.result in seen for call in one.calls):
            stale.append(one.number)
        seen |= {c.result for c in one.calls if c.ok and len(c.result) >= SHORTEST_PASSAGE}
    return stale


def _growing_context(run: _Run) -> Iterator[Finding]:
    if not (climbs := [climb for climb in _climbs(run.rounds) if _is_steep(climb)]):
        return
    climb = max(climbs, key=lambda rounds: rounds[-1].input_tokens)
    first, last = climb[0], climb[-1]
    overflowed = any(notice["text"].startswith(TOO_LONG) for notice in last.notices) or (
        last is run.rounds[-1] and run.end.get("reason") == "context_overflow"
    )
    what = f"The request grew every round, from {first.input_tokens:,} tokens to "
    what += f"{last.input_tokens:,}{', and then overflowed the window' * overflowed}."
    yield Finding("growing_context", overflowed, [one.number for one in climb], what, SEND_LESS)


def _climbs(rounds: Sequence[Round]) -> list[list[Round]]:
    """Stretches of a tool loop in which each request is longer than the one before."""
    climbs = [[rounds[0]]]
    for one in rounds[1:]:
        last = climbs[-1][-1]
        # A notice from another node marks a change of agent.
        goes_on = last.calls and all(notice.get("node") == last.node for notice in last.notices)
        if goes_on and one.node == last.node and one.input_tokens > last.input_tokens:
            climbs[-1].append(one)
        else:
            climbs.append([one])
    return climbs


def _is_steep(climb: Sequence[Round]) -> bool:
    first, last = climb[0].input_tokens, climb[-1].input_tokens
    return len(climb) >= GROWING_ROUNDS and last - first >= max(GROWTH_TOKENS, first)


def _steps(calls: Iterable[Call]) -> list[int]:
    return sorted({call.round for call in calls})


def _names(calls: Iterable[Call]) -> str:
    return clip(", ".join(dict.fromkeys(call.name for call in calls)), 200)
