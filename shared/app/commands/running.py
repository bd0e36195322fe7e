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
    help="Send an image, PDF, audio, video or text file with the task. The limit is 20 MB for all "
    "files together.",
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
    """Run the pattern NAME on one TASK.

    If TASK is `-`, it is read from standard input. With no TASK, the pattern's first example runs.

    A turn is all the work done to answer one message. To lift a limit, set it to `none`.
    """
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
    """Chat with the pattern NAME in the terminal.

    Type `exit` or end the input to leave. Each message starts a turn, and the limits apply to each
    turn. To lift a limit, set it to `none`.
    """
    thread = _named(thread)
    runner = _runner(catalogue.find(name), thread, is_chat=True, **given)
    while (line := console.ask("> ")) is not None and line.lower() not in GOODBYES:
        if line:
            runner.report(runner.run(line, thread))


@click.command()
@click.argument("thread")
@click.option("--approve", is_flag=True, help="Approve the waiting tool calls, and run them.")
@click.option(
    "--reject", metavar="REASON", help="Reject the waiting tool calls. The model is told REASON."
)
@click.option(
    "--edit",
    metavar="JSON|@FILE",
    help="Replace the arguments of one waiting tool call, and run it.",
)
@click.option("--answer", metavar="TEXT", help="Answer the question that the agent has asked.")
@click.option(
    "--call", "calls", metavar="ID", multiple=True, help="Decide only the tool call with this id."
)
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
    """Continue a thread after a pause, a crash or Ctrl-C.

    If a tool call is waiting for approval, pass --approve, --reject or --edit. If the agent has
    asked a question, pass --answer. `runs --waiting` lists the threads that are waiting.

    The thread keeps its model and its tools, so this command takes neither --model nor --tools.
    """
    console.reserve_output()
    from ..running import approving
    from ..running.remembering import for_resuming
    from ..running.runner import Display, Runner, hold_back_warnings

    hold_back_warnings()
    decision = approving.from_flags(approve, reject, edit, calls)
    threads = existing_store(db)
    found = threads.get(thread)
    if answer is not None and (decision or not found.questions):
        raise WrongCall(
            "--answer is for a thread that has asked a question. It can't be combined with "
            "--approve, --reject or --edit."
        )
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
        raise WrongCall(
            f"The task is over {LARGEST_BYTES // 2**20} MB. Save a long text as a file, and "
            "pass it with --docs."
        )
    return decoded(data, "Standard input").strip()
