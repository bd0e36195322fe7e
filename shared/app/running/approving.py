"""Get a person's decision on a call: at the terminal, or from `resume`'s flags."""

import getpass
import json
from collections.abc import Sequence

from ...kit import Decision, SetupError, Thread
from ...kit.approval.decisions import Pending
from ...kit.calls.arguments import read_value
from ...kit.storage.addresses import is_postgres
from .. import STARTED
from ..errors import WrongCall
from ..terminal import console
from .user_files import existing, read_text

QUESTION = "approve, edit or reject? (press Enter to decide later) "


def from_flags(
    approve: bool, reject: str | None, edit: str | None, calls: Sequence[str]
) -> Decision | None:
    given = approve + (reject is not None) + (edit is not None)
    if given > 1 or (calls and not given):
        raise WrongCall("Give exactly one of --approve, --reject and --edit.")
    if edit is not None:
        return _edit(read_text(existing(edit[1:], "--edit")) if edit.startswith("@") else edit)
    if reject is not None:
        return Decision("reject", reason=reject, by=_user())
    return Decision("approve", by=_user()) if approve else None


def calls_seen(thread: Thread, decision: Decision | None) -> list[str]:
    """A decision without `--call` covers only what already waited when it was typed."""
    if decision and thread.pending and thread.updated > STARTED:
        raise WrongCall(
            f"Thread {thread.thread} changed after this command started, so nothing was decided. "
            "Check what is waiting now with `runs --waiting`."
        )
    return [call["id"] for call in thread.pending]


def ask(call: Pending) -> Decision | None:
    """None if the person decides later. Only a clear yes approves."""
    console.note(f"Waiting for approval: {exactly(call)}")
    while answer := console.ask(QUESTION):
        match answer.lower():
            case "approve" | "a" | "yes" | "y":
                return Decision("approve", by=_user())
            case "reject" | "r" | "no" | "n":
                return Decision("reject", reason=console.ask("Why? ") or "", by=_user())
            case "edit" | "e":
                try:
                    return _edit(console.ask("Enter all the call's arguments, as JSON: ") or "")
                except (WrongCall, SetupError) as error:
                    console.note(str(error))
    return None


def exactly(call: Pending) -> str:
    """Never shortened, and with every character that can't be seen spelled out."""
    text = json.dumps(call["args"], ensure_ascii=False)
    text += f" ({call['why']})" if "why" in call else ""
    visible = "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)
    return f"{call['name']} {visible}"


def how_to_decide(thread: Thread, store: str) -> str:
    lines = []
    for call in thread.pending:
        approve = resume_line(thread.thread, store, "--call", call["id"], "--approve")
        lines += [f"Waiting for approval: {exactly(call)}", f"  {approve}"]
    lines.append("Instead of --approve, you can pass --reject REASON or --edit JSON.")
    if is_postgres(store):
        lines.append(
            "If the database needs a password, set PGPASSWORD, or put the whole URL in "
            "PATTERNBOOK_DB."
        )
    return "\n".join(lines)


def resume_line(thread: str, store: str, *flags: str) -> str:
    if thread.startswith("-"):
        return console.command_line("resume", "--db", store, *flags, "--", thread)
    return console.command_line("resume", thread, "--db", store, *flags)


def _edit(text: str) -> Decision:
    try:
        arguments = read_value(text)
    except ValueError:
        raise WrongCall('An edit must be one JSON object, such as {"amount": 50}.') from None
    return Decision("edit", args=arguments, by=_user())


def _user() -> str:
    try:
        return getpass.getuser()
    except (OSError, KeyError):  # a container's user may have no name
        return "unknown"
