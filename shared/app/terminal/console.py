"""The process's own streams: what may reach them, and how the process ends."""

import math
import os
import re
import shlex
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn, TextIO

# Escape sequences could redraw the screen, and direction marks could reorder what is shown.
UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
GRACE_SECONDS = 2

_output: TextIO | None = None
_last_jobs: list[Callable[[], None]] = []
interrupt_note = "Interrupted."


def safe(text: str) -> str:
    return UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """Rows of cells as a table. The last column is not padded."""
    widths = [*(max(map(len, column)) for column in zip(*rows, strict=True))][:-1]
    return "\n".join("  ".join(map(str.ljust, row, [*widths, 0])) for row in rows)


def dollars(value: float | None) -> str:
    if not value:
        return "unknown" if value is None else "$0"
    places = max(2, 1 - math.floor(math.log10(abs(value))))  # two digits of even a tiny cost
    return f"${value:,.{places}f}"


def say(text: str) -> None:
    """Write to standard output, which only results may reach."""
    print(safe(text), file=_output or sys.stdout, flush=True)


def note(text: str) -> None:
    print(safe(text), file=sys.stderr, flush=True)


def ask(prompt: str) -> str | None:
    """A line from standard input, or None at its end."""
    if has_person():
        print(prompt, end="", file=sys.stderr, flush=True)
    line = sys.stdin.readline()
    return line.strip().removeprefix("\ufeff") if line else None


def discard_typed_ahead() -> None:
    if sys.platform == "win32":
        import msvcrt

        while msvcrt.kbhit():
            msvcrt.getwch()
    else:
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)


def is_fancy() -> bool:
    """Whether standard error may have colours and moving parts."""
    return (
        sys.stderr.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    )


def has_person() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stderr.isatty())


def shows_both_streams() -> bool:
    return (_output or sys.stdout).isatty() and sys.stderr.isatty()


def prepare() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    if sys.stdin:
        sys.stdin.reconfigure(errors="replace")  # type: ignore[union-attr]
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _interrupted)


def reserve_output() -> None:
    """From here on, whatever tools or their child processes print goes to standard error."""
    global _output
    if _output is None:
        sys.stdout.flush()
        _output = os.fdopen(os.dup(1), "w", encoding=sys.stdout.encoding, errors="backslashreplace")
        os.dup2(2, 1)
        sys.stdout = sys.stderr


def before_leaving(job: Callable[[], None]) -> None:
    """Like `atexit`, but after Ctrl-C too. The job must limit its own time."""
    if job not in _last_jobs:
        _last_jobs.append(job)


def clean_up() -> None:
    while _last_jobs:  # each is taken off first, so that a second Ctrl-C ends the wait
        _last_jobs.pop()()


def leave(code: int) -> NoReturn:
    """Exit, without waiting long for a thread that a tool left running."""
    clean_up()
    watchdog = threading.Timer(GRACE_SECONDS, os._exit, [code])
    watchdog.daemon = True
    watchdog.start()
    sys.exit(code)


def command_line(*words: str) -> str:
    """This program with `words`, quoted for the user's shell. It works from any folder."""
    program = Path(sys.argv[0]).absolute()
    start = [sys.executable, str(program)] if program.suffix == ".py" else [str(program)]
    return (subprocess.list2cmdline if os.name == "nt" else shlex.join)([*start, *words])


def _interrupted(number: int, _: object) -> None:
    # No unwinding: LangGraph would wait for the running node. Every finished step is on disk.
    show_cursor = "\x1b[?25h" if is_fancy() else ""
    os.write(2, f"{show_cursor}\n{safe(interrupt_note)}\n".encode(errors="replace"))
    try:
        clean_up()
    finally:
        os._exit(128 + number)
