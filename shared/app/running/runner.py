"""The one runner that every pattern goes through."""

import json
import sqlite3
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import click

from ...kit import Decision, SetupError, Thread, Threads
from ...kit.standalone import EXIT_CODES
from ...kit.storage.database import StoreUnavailable
from ...kit.storage.sqlite import cause_of
from ...kit.turn.text import one_line
from ..catalogue import Pattern
from ..errors import WrongCall
from ..terminal import console
from ..terminal.table import table_in
from ..terminal.trace import Trace, totals
from . import approving, asking, wiring
from .attaching import Block
from .options import Options
from .remembering import to_remember


@dataclass(frozen=True)
class Display:
    as_json: bool = False
    quiet: bool = False
    stream: bool = True
    is_chat: bool = False


@cache
def hold_back_warnings() -> list[str]:
    """They wait in this list until the run starts, so that a wrong call is one line."""
    lines: list[str] = []
    wiring.collect_warnings(lines.append)
    return lines


class Runner:
    """A pattern, built once from its options, on a store of threads."""

    def __init__(
        self, pattern: Pattern, options: Options, threads: Threads, display: Display
    ) -> None:
        self._held_back = hold_back_warnings()
        self.pattern, self.threads, self.display = pattern, threads, display
        choice = wiring.chosen_model(options)
        # The arguments first: a wrong call should not have to wait for a download.
        arguments = wiring.arguments_for(pattern, options)
        self.graph = wiring.build(
            pattern,
            wiring.model_for(options),
            arguments,
            threads.checkpointer,
            threads.store if pattern.needs_store else None,
        )
        self._options = options
        self._context = wiring.runtime_context(pattern, options)
        self._trace = Trace(sys.stderr)
        self._stored = to_remember(options, choice.name)
        address = self._stored["base_url"] or self._stored["server_in_environment"]
        self._held_back.append(wiring.model_line(choice, address))

    def run(self, task: str, thread: str, attachments: Sequence[Block] = ()) -> Thread:
        prepared = partial(wiring.prepared_input, self.pattern, self._options)
        files = [
            one | {"text": prepared(one["text"])} if "text" in one else one for one in attachments
        ]
        content = [{"type": "text", "text": prepared(task)}, *files] if files else prepared(task)
        run = partial(self.threads.run, self.graph, content, thread=thread, options=self._stored)
        return self._asking_in_person(self._turn(thread, run))

    def answer(self, paused: Thread, text: str) -> Thread:
        question = paused.questions[0]
        given = {"answer": asking.as_answer(question, text), "question": question["id"]}
        resume = partial(self.threads.resume, self.graph, paused.thread, **given)
        return self._turn(paused.thread, resume)

    def resume(self, thread: str, decision: Decision | None, calls: Sequence[str]) -> Thread:
        result = self._decide(thread, decision, calls)
        if decision and decision.action == "edit" and set(calls) & set(_ids(result)):
            raise WrongCall(f"{result.detail} The call is still waiting for approval.")
        return result if decision else self._asking_in_person(result)

    def report(self, result: Thread) -> int:
        """Print how the turn ended, and return its exit code."""
        is_on_screen = console.shows_both_streams() and not self.display.quiet
        if self.display.as_json:
            console.say(json.dumps(self._as_data(result)))
        elif result.answer and not (is_on_screen and result.answer == self._trace.last_reply):
            console.say(result.answer)
        own = {name: result.outputs.get(name) for name in self.pattern.outputs}
        if not self.display.as_json and (table := table_in(own)):
            console.say(f"\n{table}")
        if result.detail and result.detail not in result.answer:
            console.note(result.detail)
        if result.pending:
            console.note(approving.how_to_decide(result, self.threads.location))
        if result.questions:
            console.note(asking.how_to_answer(result, self.threads.location))
        if not self.display.quiet:
            ending = result.status + (f" ({result.reason})" if result.reason else "")
            console.note(f"{ending}: {totals(result.usage)}. Thread {result.thread}")
        return EXIT_CODES[result.status]

    def _asking_in_person(self, result: Thread) -> Thread:
        has_person = console.has_person() and not self.display.as_json
        while has_person and (result.pending or result.questions):
            if result.detail:
                console.note(result.detail)
            if self.display.is_chat:  # lines pasted ahead were meant as messages
                console.discard_typed_ahead()
            if result.pending and (decision := approving.ask(result.pending[0])):
                result = self._decide(result.thread, decision, _ids(result)[:1])
            elif not result.pending and (text := asking.ask(result.questions[0])):
                result = self.answer(result, text)
            else:
                break
        return result

    def _decide(self, thread: str, decision: Decision | None, calls: Sequence[str]) -> Thread:
        return self._turn(
            thread, partial(self.threads.resume, self.graph, thread, decision, calls=calls)
        )

    def _turn(self, thread: str, drive: Callable[..., Thread]) -> Thread:
        go_on = approving.resume_line(thread, self.threads.location)
        console.interrupt_note = f"Interrupted. To go on: {go_on}"
        try:
            return drive(context=self._context, on_event=self._show, tokens=self.display.stream)
        except SetupError:
            raise
        except StoreUnavailable as error:
            raise click.ClickException(
                f"{error} When it is back, run this to go on: {go_on}"
            ) from error
        except sqlite3.Error as error:
            cause = f"The store {self.threads.location} can't be used: {cause_of(error)}."
            raise click.ClickException(
                f"{cause} When that is fixed, run this to go on: {go_on}"
            ) from error
        except Exception as error:
            raise click.ClickException(
                f"{self.pattern.name} failed with {one_line(error)}"
            ) from error
        finally:
            self._trace.rest()

    def _show(self, event: dict[str, Any]) -> None:
        # An edit that is refused resumes and pauses again, and its error should be the only line.
        while self._held_back and event["event"] not in ("resume", "pause", "end"):
            self._trace.rest()
            console.note(self._held_back.pop(0))
        if not self.display.quiet:
            self._trace(event)

    def _as_data(self, result: Thread) -> dict[str, Any]:
        common = ("pattern", "thread", "status", "answer", "reason", "detail", "usage")
        own = {name: result.outputs.get(name) for name in self.pattern.outputs}
        return own | {name: getattr(result, name) for name in (*common, "pending", "questions")}


def _ids(thread: Thread) -> list[str]:
    return [call["id"] for call in thread.pending]
