"""Run Python that a model wrote, in Monty: with no files, no network, and limits."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pydantic_monty import Monty, MontyError, MontySession, ResourceLimits, TimeZone


@contextmanager
def sandboxed(
    seconds: float, megabytes: int, sleep_seconds: float = 1, zone: str | TimeZone = "utc"
) -> Iterator[MontySession]:
    """A session of `pydantic_monty` in a process of its own. Monty itself sets no limits."""
    limits = ResourceLimits(
        max_feed_duration_secs=seconds,
        max_total_sleep_secs=sleep_seconds,
        max_memory=megabytes * 2**20,
    )
    # A pool for each program costs milliseconds, and threads then share nothing.
    with (
        Monty(max_processes=1) as pool,
        pool.checkout(limits=limits, os_policy={"timezone": zone}) as session,
    ):
        yield session


def error_in(
    code: str, seconds: float, megabytes: int, hear: Callable[[str], None] = lambda _: None
) -> MontyError | None:
    """Run `code` to its end, or to the error that this returns. `hear` gets what it prints."""
    try:
        with sandboxed(seconds, megabytes) as session:
            # With `pass` at the end, no last value has to be brought out.
            session.feed_run(f"{code}\npass", print_callback=lambda _, text: hear(text))
    except MontyError as error:
        return error
    return None
