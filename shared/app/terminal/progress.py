"""Progress on standard error: a bar at a terminal, and a line now and then elsewhere."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress

from .console import is_fancy, note

SECONDS_BETWEEN_LINES = 1


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    """Gives a function to call with (done, total). Work that is over in a moment shows nothing."""
    if not is_fancy():
        yield _lines(title)
        return
    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(title, visible=False)
        yield lambda done, total: bar.update(task, completed=done, total=total, visible=True)


def _lines(title: str) -> Callable[[int, int], None]:
    shown_at, shown = time.monotonic(), -1

    def show(done: int, total: int) -> None:
        nonlocal shown_at, shown
        percent = 100 * done // max(total, 1)
        is_due = time.monotonic() - shown_at > SECONDS_BETWEEN_LINES or (
            done == total and shown >= 0
        )
        if is_due and percent // 10 != shown // 10:
            shown_at, shown = time.monotonic(), percent
            note(f"{title}: {percent}%")

    return show
