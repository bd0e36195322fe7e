"""`run`, `chat` and `resume`."""

import secrets
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .. import catalogue
from ..errors import WrongCall
from ..running.attaching import attachments_from
from ..running.options import Options
from ..running.user_files import LARGEST_BYTES, OF_THE_STORE, decoded, load_environment
from ..terminal import console
from . import flags
from .history import existing_store, open_store

if TYPE_CHECKING:
    from ..running.runner import Runner

GOODBYES = ("exit", "quit", "/exit", "/quit")


@click.command()
@click.argument("name")
@click.argument("task", required=False)
@click.option(
    "--attach",
    metavar="FILE",
    multiple=True,
    help="Send an image, PDF, audio, video or text file with the task. At most 20 MB in all.",
)
@flags.of_a_run
@flags.thread
@flags.db
@flags.stream
@flags.as_json
@flags.quiet
def run(
    name: str, task: str | None, attach: tuple[str, ...], thread: str | None, **given: Any
) -> int:
    """Run a pattern on TASK. `-` reads it from standard input; with none, an example runs."""
    pattern = catalogue.find(name)
    if task is None and attach:
        raise WrongCall("--attach needs a TASK that says what to do with the file.")
    if task is None and pattern.examples:
        task = pattern.examples[0]["input"]
    task = _from_standard_input() if task == "-" else task
    if not task or not task.strip():
        raise WrongCall("The task is empty.")
    thread, attachments = _named(thread), attachments_from(attach)
    runner = _runner(pattern, thread, **given)
    return runner.report(runner.run(task, thread, attachments))


@click.command()
@click.argument("name")
@flags.of_a_run
@flags.thread
@flags.db
@flags.stream
@flags.quiet
def chat(name: str, thread: str | None, **given: Any) -> None:
    """Talk with a pattern, on one thread. `exit` or the end of input ends it."""
    thread = _named(thread)
    runner = _runner(catalogue.find(name), thread, is_chat=True, **given)
    while (line := console.ask("> ")) is not None and line.lower() not in GOODBYES:
        if line:
            runner.report(runner.run(line, thread))


@click.command()
@click.argument("thread")
@click.option("--approve", is_flag=True, help="Run what waits.")
@click.option("--reject", metavar="REASON", help="Refuse it. The model reads the reason.")
@click.option("--edit", metavar="JSON|@FILE", help="Run one call with these arguments instead.")
@click.option("--answer", metavar="TEXT", help="Answer the question that the agent has asked.")
@click.option("--call", "calls", metavar="ID", multiple=True, help="Decide on this call only.")
@flags.db
@flags.stream
@flags.as_json
@flags.quiet
def resume(
    thread: str,
    approve: bool,
    reject: str | None,
    edit: str | None,
    answer: str | None,
    calls: tuple[str, ...],
    db: str | None,
    **display: bool,
) -> int:
    """Go on after a pause, a crash or Ctrl-C. A call that waits needs a decision."""
    console.reserve_output()
    from ..running import approving
    from ..running.remembering import for_resuming
    from ..running.runner import Display, Runner, hold_back_warnings

    hold_back_warnings()
    decision = approving.from_flags(approve, reject, edit, calls)
    threads = existing_store(db)
    found = threads.get(thread)
    if answer is not None and (decision or not found.questions):
        raise WrongCall("--answer is for a thread that has asked a question, and goes alone.")
    seen = calls or approving.calls_seen(found, decision)
    options = for_resuming(found)
    runner = Runner(catalogue.find(found.pattern or ""), options, threads, Display(**display))
    if answer is not None:
        return runner.report(runner.answer(found, answer))
    return runner.report(runner.resume(thread, decision, seen))


def _runner(
    pattern: catalogue.Pattern,
    thread: str,
    db: str | None,
    stream: bool,
    quiet: bool,
    as_json: bool = False,
    is_chat: bool = False,
    **given: Any,
) -> "Runner":
    console.reserve_output()
    Options(**given).checked(pattern)  # a wrong flag should not have to wait for the imports
    from ..running.remembering import for_a_later_turn
    from ..running.runner import Display, Runner, hold_back_warnings

    hold_back_warnings()
    load_environment(Path(".env"), only=OF_THE_STORE)
    threads = open_store(db)
    options = for_a_later_turn(Options(**given), pattern, threads, thread)
    return Runner(pattern, options, threads, Display(as_json, quiet, stream, is_chat))


def _named(thread: str | None) -> str:
    return secrets.token_hex(4) if thread is None else thread


def _from_standard_input() -> str:
    data = sys.stdin.buffer.read(LARGEST_BYTES + 1)
    if len(data) > LARGEST_BYTES:
        raise WrongCall(f"The task is over {LARGEST_BYTES // 2**20} MB. Pass long texts by --docs.")
    return decoded(data, "Standard input").strip()
