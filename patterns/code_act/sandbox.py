"""Run a program in Monty as far as its next tool call, and freeze it there."""

import base64
import time
import zlib
from dataclasses import asdict, dataclass
from typing import Any

from pydantic_monty import (
    FunctionSnapshot,
    MontyComplete,
    MontyError,
    MontyRuntimeError,
    MontySession,
    MontySyntaxError,
    TimeZone,
)
from typing_extensions import TypedDict

from ..kit import SetupError, sandboxed
from .functions import Functions

LARGEST_FROZEN = 2**20  # bytes, compressed: it goes into a checkpoint at every tool call
LONGEST_ERROR = 2_000
SLEEPS = ("system.sleep", "system.async_sleep")
CUT = "\n[Output past the limit was dropped. Print less.]"


@dataclass(frozen=True, kw_only=True)
class Limits:
    """What one program may use. The time that its tools take does not count."""

    seconds: float = 5
    megabytes: int = 128
    output: int = 8_000  # characters

    def __post_init__(self) -> None:
        for name, limit in asdict(self).items():
            if not 0 < limit <= 10**6:
                raise SetupError(
                    f"The sandbox's limit on {name} can't be {limit}. It must be above 0, and at "
                    "most 1,000,000."
                )


class Program(TypedDict, total=False):
    """A program as plain data. It has ended when it has no `call`."""

    id: str  # of the model's call that holds the code
    code: str
    output: str
    error: str
    frozen: str  # the interpreter, stopped at `call`
    call: dict[str, Any] | None  # the tool's name and arguments
    result: dict[str, Any]  # what came of `call`
    count: int  # how many calls it has made
    made: list[str]  # the last few of them, in words
    slept: float  # seconds
    was_edited: bool  # whether a person changed the arguments of one


class Sandbox:
    """It mounts no folder and serves no system call but sleep, so tools are the only way out."""

    def __init__(self, functions: Functions, limits: Limits) -> None:
        self._functions, self._limits = functions, limits

    def advance(self, program: Program) -> Program:
        """Start `program`, or go on from its frozen call. It blocks, and calls no tool itself."""
        after: Program = {**program, "call": None, "frozen": "", "result": {}}
        seconds, megabytes = self._limits.seconds, self._limits.megabytes
        try:
            with sandboxed(
                seconds, megabytes, sleep_seconds=seconds, zone=_hosts_zone()
            ) as session:
                self._run(session, program, after)
        except (MontyRuntimeError, MontySyntaxError) as error:
            after["error"] = _shortened(_located(error))
        except MontyError as error:  # the worker died, or was killed at a limit
            after["error"] = _shortened(f"The sandbox stopped: {error}")
        return after

    def _run(self, session: MontySession, program: Program, after: Program) -> None:
        def show(_: str, text: str) -> None:
            output, limit = after["output"] + text, self._limits.output
            after["output"] = output if len(output) <= limit else output[:limit] + CUT

        # These only make the names known: every call of one stops below.
        names = {name: _placeholder(name) for name in self._functions.names}
        options: dict[str, Any] = {"print_callback": show, "external_lookup": names}
        stop: Any
        if program.get("frozen"):
            stop = session.load_snapshot(_thawed(program["frozen"]), **options)
            stop = stop.resume(self._functions.outcome(**program["result"]))
        else:
            stop = session.feed_start(
                self._functions.without_their_imports(program["code"]), **options
            )
        while not isinstance(stop, MontyComplete):
            if isinstance(stop, FunctionSnapshot) and stop.function_name in SLEEPS:
                stop = stop.resume(self._sleep(stop.args[0], after))
                continue
            if not self._is_tool_call(stop):
                stop = stop.resume_auto()  # refuses files, imports and the environment
                continue
            try:
                call = self._functions.call(stop.function_name, stop.args, stop.kwargs)
                after["frozen"], after["call"] = _frozen(stop.dump()), call
                return
            except (TypeError, MemoryError) as error:
                stop = stop.resume({"exception": error})
        if stop.output is not None:  # a last expression is shown, as in a notebook
            show("stdout", _as_text(stop.output))

    def _sleep(self, seconds: float, program: Program) -> Any:
        """Monty leaves the waiting to us, and forgets its total whenever a program is frozen."""
        if (total := program.get("slept", 0) + seconds) > self._limits.seconds:
            return {"exception": TimeoutError(f"sleep limit exceeded: {self._limits.seconds:g}s")}
        program["slept"] = total
        time.sleep(seconds)
        return {"return_value": None}

    def _is_tool_call(self, stop: Any) -> bool:
        is_call = isinstance(stop, FunctionSnapshot) and not stop.is_os_function
        return is_call and stop.function_name in self._functions.names


def _hosts_zone() -> TimeZone:
    now = time.localtime()
    return {"offset_seconds": now.tm_gmtoff, "name": now.tm_zone}


def _placeholder(name: str) -> Any:
    def function() -> None: ...

    function.__name__ = name
    return function


def _frozen(dump: bytes) -> str:
    if len(packed := zlib.compress(dump, 1)) > LARGEST_FROZEN:
        raise MemoryError("the program holds too much data to call a tool: keep less in variables")
    return base64.b64encode(packed).decode()


def _thawed(frozen: str) -> bytes:
    return zlib.decompress(base64.b64decode(frozen))


def _as_text(value: Any) -> str:
    try:
        return str(value)
    except (ValueError, RecursionError):
        return "[The last value is too large to show.]"


def _located(error: MontyRuntimeError | MontySyntaxError) -> str:
    """The error and the last lines that led to it, which is all that a model needs."""
    lines = [f"Line {at.line}: {(at.source_line or '').strip()}" for at in error.traceback()[-3:]]
    return "\n".join([*lines, error.display("type-msg")])


def _shortened(error: str) -> str:
    half = LONGEST_ERROR // 2
    return error if len(error) <= LONGEST_ERROR else f"{error[:half]} [...] {error[-half:]}"
