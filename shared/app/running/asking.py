"""Get a person's answer to a question: at the terminal, or from `resume --answer`."""

from contextlib import suppress
from typing import Any

from ...kit import Thread
from ...kit.calls.arguments import read_value
from ...kit.threads.pauses import Question
from ..terminal import console
from .approving import resume_line


def ask(question: Question) -> str | None:
    """None if the person answers later."""
    if question["choices"]:
        console.note(_choices(question))
    return console.ask("Your answer (press Enter to answer later): ") or None


def as_answer(question: Question, text: str) -> Any:
    """The text itself or, where a number or an object is asked for, its value as JSON."""
    if question["schema"] and question["schema"].get("type") != "string":
        with suppress(ValueError):  # the schema's own error says what is wanted
            return read_value(text)
    return text


def how_to_answer(thread: Thread, store: str) -> str:
    line = f"To answer: {resume_line(thread.thread, store, '--answer', 'TEXT')}"
    return f"{_choices(thread.questions[0])}\n{line}" if thread.questions[0]["choices"] else line


def _choices(question: Question) -> str:
    return f"It suggests: {', '.join(question['choices'])}"
