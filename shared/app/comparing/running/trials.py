"""Run one contender on one case, and write down what it did, before anyone scores it."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler

from ....kit import Graph
from ....kit.calls.wrappers import chat_models_in
from ....kit.storage.database import map_text
from ....kit.threads.turns import NO_USAGE, STORED_TEXT, Event
from ....kit.turn.nodes import UNLIMITED
from ....kit.turn.prices import price_of
from ....kit.turn.text import clip, encodable, one_line
from ..cases import Case
from ..replaying.requests import as_data
from ..scorers import evidence_recall
from ..storing.lines import ENDING, Line, calls_in, own_fields
from .conversation import Ending, Turn, is_built_on_the_kit, messages_in, own_results, plain
from .entrants import Entrant
from .observing import Observer
from .purse import Purse, Spent
from .script import Script


@dataclass
class Taken:
    """One turn."""

    task: str
    ending: Ending
    seen: Observer
    outputs: dict[str, Any]

    def __post_init__(self) -> None:
        self.usage = NO_USAGE | (self.ending.usage or self.seen.meter.usage())
        self.replies = [event for event in self.seen.events if event["event"] == "reply"]

    def as_fields(self) -> Line:
        asked = [call for reply in self.replies for call in calls_in(reply["calls"])]
        texts = [reply["text"] for reply in self.replies]
        return {name: getattr(self.ending, name) for name in ENDING} | {
            "is_an_answer": is_an_answer(self.ending.status, self.ending.answer, texts),
            "calls": asked + _unasked(self.seen.ran, asked),
            "ran": self.seen.ran,
        }

    def trace(self) -> list[Event]:
        """As a thread stores it, with long texts shortened."""
        ending = {name: getattr(self.ending, name) for name in ("status", "reason", "detail")}
        end = {"event": "end", **ending, "text": self.ending.answer, "usage": self.usage}
        events = [{"event": "task", "text": self.task}, *self.seen.events, end]
        return [one | {"text": clip(str(one.get("text", "")), STORED_TEXT)} for one in events]


class Trial:
    """`handlers` are further callbacks for the graph."""

    def __init__(
        self, entrant: Entrant, model: Any, purse: Purse, handlers: Sequence[BaseCallbackHandler]
    ) -> None:
        self._entrant, self._model, self._purse, self._handlers = entrant, model, purse, handlers
        self._price = price_of(chat_models_in(model)[0]) if model else None
        self._turns: list[Taken] = []

    def line(self, case: Case, sources: Collection[str]) -> Line:
        """Run the case. `sources` are all the sources and titles in the documents."""
        try:
            with self._entrant.built(case, self._model) as graph:
                self._converse(graph, case)
        except Spent:
            raise
        except Exception as error:  # one broken case must not cost the others
            ending = Ending("failed", "", "pattern_error", one_line(error))
            unseen = Observer(UNLIMITED, None, self._purse, False)
            self._turns.append(Taken(case.input, ending, unseen, {}))
        turns, last = [turn.as_fields() for turn in self._turns], self._turns[-1]
        # A later turn may go well after one that was stopped.
        worst = next((turn for turn in reversed(turns) if turn["status"] != "answered"), turns[-1])
        recall, complete_at = recall_of(case, self._retrieved(), sources)
        line = {
            **self._entrant.contender.row._asdict(),
            **{"id": case.id, "input": case.input, "expected": list(case.expected)},
            **turns[-1] | {name: worst[name] for name in ("status", "reason", "detail")},
            **{name: [call for turn in turns for call in turn[name]] for name in ("calls", "ran")},
            "usage": self._usage(),
            **{"score": None, "score_error": None, "findings": []},
            **{"evidence_recall": recall, "evidence_round": complete_at},
            **own_fields(last.outputs),
            "offered": self._entrant.offered(case),
            "turns": [
                fields | {"outputs": turn.outputs}
                for fields, turn in zip(turns, self._turns, strict=True)
                if case.turns
            ],
            "messages": list(map(as_data, messages_in(last.ending.state))),
            "trace": [event for turn in self._turns for event in turn.trace()],
        }
        return dict(plain(map_text(line, encodable)))

    def _converse(self, graph: Graph, case: Case) -> None:
        entrant, has_kit, script = self._entrant, is_built_on_the_kit(graph), Script(case)
        budget = UNLIMITED if has_kit and not entrant.is_own else entrant.budget
        for turn in case.turns or [case]:
            script.start(turn)
            observer = Observer(budget, self._price, self._purse, tells=not has_kit)
            task = entrant.task(case, turn)
            ending = Turn(graph, entrant.context(case), observer, self._handlers).take(task, script)
            if observer.is_spent:
                raise Spent
            listed = {name: ending.state.get(name) for name in entrant.contender.pattern.outputs}
            outputs = own_results(ending.state, has_kit) if entrant.is_own else listed
            self._turns.append(Taken(task, ending, observer, outputs))
            if ending.status in ("failed", "paused"):
                return

    def _usage(self) -> dict[str, Any]:
        usages: list[Any] = [turn.usage for turn in self._turns]
        totals: dict[str, Any] = {n: round(sum(u[n] or 0 for u in usages), 9) for n in NO_USAGE}
        is_unknown = any(usage["cost"] is None for usage in usages)
        if is_unknown or not (self._price or totals["cost"]):
            totals["cost"] = None
            self._purse.charge(None)
        return totals

    def _retrieved(self) -> list[tuple[int, str]]:
        """Each text with the round after which it came."""
        found, rounds = [], 0
        for turn in self._turns:
            found += [(rounds + after, text) for after, text in turn.seen.hits]
            for event in turn.seen.events:
                rounds += event["event"] == "reply"
                if event["event"] == "result" and event["ok"]:
                    found.append((rounds, event["text"]))
        return found


def is_an_answer(status: str, answer: str, replies: Sequence[str]) -> bool:
    """A stopped run may hand back raw observations. They can hold the answer, but aren't one."""
    is_written = any(answer in reply or answer.startswith(reply) for reply in replies if reply)
    return status == "answered" or is_written


def recall_of(
    case: Case, retrieved: Sequence[tuple[int, str]], sources: Collection[str] = ()
) -> tuple[float | None, int | None]:
    """The share of the evidence that was retrieved, and the round that completed it."""

    def after(round_: int) -> float | None:
        seen = "\n\n".join(text for when, text in retrieved if when <= round_)
        return evidence_recall(case, seen, sources)

    rounds = range(max((when for when, _ in retrieved), default=0) + 1)
    if (recall := after(rounds[-1])) != 1:
        return recall, None
    return recall, next(round_ for round_ in rounds if after(round_) == 1)


def _unasked(ran: Sequence[Line], asked: Sequence[Line]) -> list[Line]:
    """The calls that code made, such as a node or a program, and no model."""
    left, unasked = Counter(call["name"] for call in asked), []
    for call in ran:
        left[call["name"]] -= 1
        if left[call["name"]] < 0:
            unasked.append(call)
    return unasked
