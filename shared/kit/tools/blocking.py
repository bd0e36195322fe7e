"""Hold an `async` tool to its deadline even if it blocks, as with `time.sleep` or `requests`.

Another event loop won't do, because clients belong to the loop that they were first used on. So the
tool stays on the caller's loop, and only the code between two of its `await`s runs on another
thread. The loop waits for that code, as it would have anyway, but not past the deadline.
"""

import asyncio
import math
import queue
import time
import types
from collections.abc import Callable, Coroutine, Generator
from functools import partial
from typing import Any

from ..turn.waiting import OutOfTime, submit

CLEAN_UP_SECONDS = 0.1  # for what a tool does when it is cancelled


@types.coroutine
def never_blocking_past(
    deadline: float, work: Coroutine[Any, Any, Any]
) -> Generator[Any, Any, Any]:
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    if math.isinf(deadline) or loop.get_debug():  # in debug mode, a loop refuses other threads
        return (yield from work.__await__())
    pieces: queue.SimpleQueue[Callable[[], Any] | None] = queue.SimpleQueue()
    outcomes: queue.SimpleQueue[tuple[Any, BaseException | None]] = queue.SimpleQueue()

    def run_pieces() -> None:
        asyncio._set_running_loop(loop)
        try:
            while piece := pieces.get():
                try:
                    outcomes.put((_as_task(loop, task, piece), None))
                except BaseException as error:
                    outcomes.put((None, error))
            work.close()
        finally:
            asyncio._set_running_loop(None)

    submit(run_pieces)
    seconds, piece = deadline - time.monotonic(), partial(work.send, None)
    try:
        while True:
            pieces.put(piece)
            try:
                awaited, error = outcomes.get(
                    True, max(deadline - time.monotonic(), CLEAN_UP_SECONDS)
                )
            except queue.Empty:
                raise OutOfTime(seconds) from None
            if isinstance(error, StopIteration):
                return error.value
            if error:
                raise error
            try:
                piece = partial(work.send, (yield awaited))
            except BaseException as thrown:
                piece = partial(work.throw, thrown)
    finally:
        pieces.put(None)


def _as_task(loop: Any, task: Any, piece: Callable[[], Any]) -> Any:
    """From Python 3.14, each thread has its own current task."""
    if asyncio.current_task() is task:
        return piece()
    asyncio._enter_task(loop, task)
    try:
        return piece()
    finally:
        asyncio._leave_task(loop, task)
