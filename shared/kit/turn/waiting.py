"""Wait for work that may never end, without being held up by it."""

import asyncio
import contextlib
import contextvars
import functools
import math
import os
import queue
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")
IDLE_SECONDS = 30
MOMENT_SECONDS = 0.005

_idle_threads: list["queue.SimpleQueue[Callable[[], Callable[[], None]]]"] = []
_idle_loops: list[asyncio.AbstractEventLoop] = []
_loop_owners: set["asyncio.Task[Any]"] = set()  # the tasks that `run_to_end` is running
_finding_shared_loop = threading.Lock()  # or first callers that come at once each make their own


class OutOfTime(Exception):
    """The deadline passed. Unlike `TimeoutError`, the work itself never raises it."""


async def within(seconds: float, work: Awaitable[T]) -> T:
    """Unlike `asyncio.wait_for`, this does not wait for work that ignores its cancellation."""
    future = asyncio.ensure_future(work)
    try:
        if not future.done():
            await _end_or_deadline(future, seconds)
        if not future.done():
            raise OutOfTime(seconds)
        return future.result()
    finally:
        future.cancel()


async def _end_or_deadline(future: "asyncio.Future[Any]", seconds: float) -> None:
    """`asyncio.wait` for one future, without its bookkeeping for many."""
    loop = future.get_loop()
    alarm = loop.create_future()

    def ring(_: object = None) -> None:
        if not alarm.done():
            alarm.set_result(None)

    future.add_done_callback(ring)
    timer = loop.call_later(seconds, ring) if math.isfinite(seconds) else None
    try:
        await alarm
    finally:
        if timer:
            timer.cancel()


def on_thread(function: Callable[..., T], *args: Any) -> "asyncio.Future[T]":
    """Run blocking code on a daemon thread: one that hangs can't keep the process from ending."""
    work, loop = submit(function, *args), asyncio._get_running_loop()
    # Waking by way of the loop costs more than a quick call does. The only task of a sync caller
    # holds nobody up by waiting a moment for the thread itself.
    if loop and _loop_owners == {asyncio.current_task(loop)} and _succeeds_at_once(work):
        done: asyncio.Future[T] = loop.create_future()
        done.set_result(work.result())
        return done
    return asyncio.wrap_future(work)


def on_shared_loop(coroutine: Coroutine[Any, Any, T]) -> "asyncio.Future[T]":
    """Run async code for a sync caller, always on one loop, since clients bind to their loop."""
    with _finding_shared_loop:
        loop = _shared_loop()
    return asyncio.wrap_future(asyncio.run_coroutine_threadsafe(coroutine, loop))


def run_to_end(coroutine: Coroutine[Any, Any, T]) -> T:
    """Like `asyncio.run`, but it reuses loops, and works where a loop already runs (Jupyter)."""
    if asyncio._get_running_loop():
        elsewhere: Future[T] = submit(run_to_end, coroutine)
        return elsewhere.result()
    try:
        loop = _idle_loops.pop()
    except IndexError:
        loop = asyncio.new_event_loop()
    task = loop.create_task(coroutine)
    _loop_owners.add(task)
    try:
        return loop.run_until_complete(task)
    finally:
        _loop_owners.discard(task)
        if task.cancel():  # Ctrl-C: let the task clean up
            loop.run_until_complete(asyncio.wait([task], timeout=1))
        elif not task.cancelled():
            task.exception()  # or asyncio would log a Ctrl-C that struck inside the task
        _idle_loops.append(loop)


def _succeeds_at_once(work: "Future[Any]") -> bool:
    try:
        return work.exception(timeout=MOMENT_SECONDS) is None
    except TimeoutError:
        return False


@functools.cache
def _shared_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()

    def run_for_good() -> None:
        while True:
            with contextlib.suppress(SystemExit, KeyboardInterrupt):  # from a task that a tool made
                loop.run_forever()

    threading.Thread(target=run_for_good, daemon=True).start()
    return loop


def submit(function: Callable[..., T], *args: Any) -> "Future[T]":
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()
    context = contextvars.copy_context()

    def job() -> Callable[[], None]:
        try:
            return functools.partial(future.set_result, context.run(function, *args))
        except BaseException as error:
            # A future can't carry StopIteration, and its waiter would never wake.
            safe = RuntimeError(repr(error)) if isinstance(error, StopIteration) else error
            return functools.partial(future.set_exception, safe)

    try:
        inbox = _idle_threads.pop()
    except IndexError:
        inbox = queue.SimpleQueue()
        threading.Thread(target=_work, args=(inbox,), daemon=True).start()
    inbox.put(job)
    return future


def _work(inbox: "queue.SimpleQueue[Callable[[], Callable[[], None]]]") -> None:
    while True:
        try:
            report = inbox.get(timeout=IDLE_SECONDS)()
        except queue.Empty:
            try:
                return _idle_threads.remove(inbox)
            except ValueError:
                continue  # taken just now, so a job is on its way
        _idle_threads.append(inbox)  # before the caller wakes, so that its next job finds it
        report()
        del report


def _forget_threads() -> None:
    global _finding_shared_loop
    _finding_shared_loop = threading.Lock()
    _idle_threads.clear()
    _idle_loops.clear()
    _loop_owners.clear()
    _shared_loop.cache_clear()


if hasattr(os, "register_at_fork"):  # a forked child has none of its parent's threads
    os.register_at_fork(after_in_child=_forget_threads)
