"""`runs` and `trace`."""

import json
import os
import sys
import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..diagnosing.rounds import Event, in_words, turns_in
from ..errors import WrongCall
from ..running.user_files import OF_THE_STORE, load_environment
from ..terminal.console import aligned, before_leaving, note, say
from . import flags

if TYPE_CHECKING:
    from ...kit import Record, Thread, Threads
    from ..diagnosing.diagnosis import Finding
    from ..terminal.trace import Trace

LISTED = (
    "thread",
    "pattern",
    "status",
    "reason",
    "task",
    "updated",
    "usage",
    "pending",
    "questions",
)


@click.command()
@click.option(
    "--waiting", is_flag=True, help="List only the threads that are waiting for a person."
)
@click.option("--delete", metavar="THREAD", multiple=True, help="Delete this thread permanently.")
@click.option(
    "--export", metavar="FILE", help="Save the answered threads as test cases for `compare`."
)
@click.option(
    "--thread", metavar="ID", multiple=True, help="With --export, export only this thread."
)
@flags.db
@flags.as_json
def runs(
    waiting: bool,
    delete: tuple[str, ...],
    export: str | None,
    thread: tuple[str, ...],
    db: str | None,
    as_json: bool,
) -> None:
    """List, export or delete threads (stored conversations)."""
    if export is not None and (waiting or delete):
        raise WrongCall("--export can't be combined with --waiting or --delete.")
    if export is not None:
        return _export(existing_store(db), list(dict.fromkeys(thread)), export, as_json)
    if thread:
        raise WrongCall("--thread works only with --export. To see a thread, use `trace`.")
    if delete:
        return _delete(existing_store(db), list(dict.fromkeys(delete)), as_json)
    found = []
    if db or _exists(_location(db)):
        threads = existing_store(db)
        found = threads.waiting() if waiting else threads.all()
    if as_json:
        return say(json.dumps([{name: getattr(one, name) for name in LISTED} for one in found]))
    return say(_table(found)) if found else note("No threads were found.")


@click.command()
@click.argument("thread")
@flags.db
@flags.as_json
def trace(thread: str, db: str | None, as_json: bool) -> None:
    """Show what happened in a thread, step by step.

    The trace has the tokens, cost and time of each model call, the approval decisions, and a
    diagnosis of what went wrong.
    """
    from ..diagnosing.diagnosis import diagnose
    from ..running.approving import exactly
    from ..terminal.trace import Trace

    threads = existing_store(db)
    found, events, records = threads.get(thread), threads.events(thread), threads.decisions(thread)
    if as_json:
        about = {name: getattr(found, name) for name in LISTED}
        findings = [
            {"turn": number, **asdict(finding)}
            for number, turn in enumerate(turns_in(events), 1)
            for finding in diagnose(turn)
        ]
        past = {"events": events, "decisions": list(map(asdict, records)), "findings": findings}
        return say(json.dumps(about | past))
    shown = Trace(sys.stdout, is_live=False)
    for turn in turns_in(events):
        _show_turn(shown, turn, found)
        for finding in diagnose(turn):
            shown.line("Certain" if finding.certain else "Hint", _finding(finding))
    for record in records:
        shown.line("Approval", _decision(record))
    for call in found.pending:
        shown.line("Waiting", f"{exactly(call)} (call {call['id']})")
    if found.status in ("running", "interrupted"):
        shown.line("Now", found.status)
    return None


def existing_store(db: str | None) -> "Threads":
    if not _exists(where := _location(db)):
        raise WrongCall(f"There are no threads yet: {where} does not exist.")
    return open_store(where)


def open_store(db: Path | str | None) -> "Threads":
    from ...kit import Threads

    threads = Threads(db)
    if hasattr(threads, "path"):  # closing leaves one whole file, which is fit for a backup
        before_leaving(threads.close)
    return threads


def _exists(where: Path | str) -> bool:
    return isinstance(where, str) or where.exists()  # a server speaks for itself


def _location(db: str | None) -> Path | str:
    from ...kit.threads.opening import store_location

    load_environment(Path(".env"), only=OF_THE_STORE)
    return store_location(db)


def _delete(threads: "Threads", names: list[str], as_json: bool) -> None:
    for name in names:
        threads.get(name)  # so that a misspelt name deletes nothing
    for name in names:
        threads.delete(name)
    say(json.dumps({"deleted": names}) if as_json else f"Deleted {', '.join(names)}.")


def _export(threads: "Threads", names: list[str], target: str, as_json: bool) -> None:
    from ..comparing.exporting import Unfit, case_from
    from ..comparing.storing import private

    file, cases = Path(os.path.expanduser(target)), []  # noqa: PTH111 (pathlib raises on odd names)
    if os.path.lexists(file):
        raise WrongCall(f"--export: {file} exists. Choose another file name.")
    for one in list(map(threads.get, names)) or reversed(threads.all()):
        try:
            cases.append(case_from(threads, one))
        except Unfit as why:
            note(f"Thread {one.thread} is left out: {why}.")
    if not cases:
        raise WrongCall("No thread can be exported as a test case, so nothing was written.")
    try:
        private.replace(file, "".join(json.dumps(one, ensure_ascii=False) + "\n" for one in cases))
    except OSError as error:
        raise WrongCall(f"--export: {file} can't be written: {error.strerror}.") from None
    note(
        "Each case expects what the agent did in that thread. Read the cases, and correct any "
        "mistakes."
    )
    if any("was_approved" in case for case in cases):
        note(
            "To let an approved tool call run in `compare`, replace its tool with a fake and "
            "rename `was_approved` to `approve`."
        )
    count = f"{len(cases):,} case{'s' * (len(cases) != 1)}"
    say(
        json.dumps({"file": str(file), "cases": len(cases)})
        if as_json
        else f"Wrote {count} to {file}."
    )


def _show_turn(shown: "Trace", turn: list[Event], thread: "Thread") -> None:
    from ..terminal.trace import spending, totals

    rounds = 0
    for event in turn:
        if event["event"] == "reply":
            rounds += 1
            shown.line(f"Round {rounds}", f"{event['node']}: {spending(event)}")
        shown(dict(event))
        if event["event"] == "end":
            ending = " ".join(filter(None, [event["status"], event["reason"], event["detail"]]))
            shown.line("End", f"{ending}: {totals(event['usage'] or thread.usage)}")


def _finding(finding: "Finding") -> str:
    fault = finding.fault.replace("_", " ")
    return f"{fault} in {in_words(finding.steps)}. {finding.what}\nTry: {finding.advice}"


def _table(threads: list["Thread"]) -> str:
    from ..running.approving import exactly

    rows: list[Any] = [("THREAD", "PATTERN", "STATUS", "UPDATED", "TASK")]
    for one in threads:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(one.updated))
        waits = [f"\n  waits for {exactly(call)} (call {call['id']})" for call in one.pending]
        waits += [f"\n  asks: {' '.join(asked['text'].split())[:200]}" for asked in one.questions]
        task = " ".join(one.task[:200].split())[:50] + "".join(waits)
        rows.append((one.thread, one.pattern or "", one.status, when, task))
    return aligned(rows)


def _decision(record: "Record") -> str:
    from ..running.approving import exactly

    decision = record.decision
    why = f": {decision.reason}" if decision.reason else ""
    approved = exactly({**record.call, "args": record.args})
    outcome = {
        "ran": f"ran {approved}, which returned: {record.result}",
        "unknown": f"started {approved}, and its outcome is unknown",
        "not_run": "not run",
    }
    return "\n".join(
        [
            f"{decision.action} by {decision.by or 'someone'} at {record.at}{why}",
            f"shown {exactly(record.call)} (call {record.call['id']})",
            outcome[record.outcome],
        ]
    )
