"""The user's own scoring function."""

import copy
import inspect
import numbers
import runpy
import sys
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ...errors import WrongCall
from ...running.user_files import existing
from ..cases import Case, listed
from ..reading.rows import as_text
from .doubt import NotScored


def own_scorer(file: str, name: str) -> Callable[[Case, Mapping[str, Any]], float]:
    function = _load(existing(file, "--score"), name)
    one_at_a_time = threading.Lock()  # It was hardly written with threads in mind.

    def score(case: Case, result: Mapping[str, Any]) -> float:
        arguments = copy.deepcopy((_as_dict(case), dict(result)))
        place = f"{file}: {name}() on case {case.id!r}"
        try:
            with one_at_a_time:
                value = function(*arguments)
        except (Exception, SystemExit) as error:
            raise NotScored(f"{place} raised {_in_one_line(error)}") from error
        if value is None:
            raise NotScored(f"{place} returned None.")
        return _as_score(value, place)

    return score


def _as_dict(case: Case) -> dict[str, Any]:
    return {**case.fields, "id": case.id, "input": case.input, "expected": _expected(case)}


def _expected(case: Case) -> Any:
    """A list or an object stays as the file has it. Anything else is a text."""
    written = case.fields.get("expected")
    if isinstance(written, list | dict):
        return written
    if case.expected and case.expected != (as_text(written),) and written is not None:
        return listed(written)  # a table's cell that spells a list
    return next(iter(case.expected), None)


def _as_score(value: Any, place: str) -> float:
    if getattr(value, "shape", None) == ():  # NumPy's booleans are no numbers.
        value = value.item()
    if not isinstance(value, numbers.Real) or not 0 <= float(value) <= 1:
        raise NotScored(f"{place} returned {value!r:.80}, not True, False or 0 to 1.")
    return float(value)


def _load(path: Path, name: str) -> Callable[..., Any]:
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # It may import its neighbours.
    try:
        function = runpy.run_path(str(path)).get(name)
    except (Exception, SystemExit) as error:
        raise WrongCall(f"--score: {path} can't be loaded: {_in_one_line(error)}") from None
    if not callable(function):
        raise WrongCall(f"--score: {path} must define {name}(case, result).")
    if inspect.iscoroutinefunction(function):
        raise WrongCall(f"--score: {name} in {path} must be a plain function, not async.")
    try:
        inspect.signature(function).bind({}, {})
    except (TypeError, ValueError):
        raise WrongCall(
            f"--score: {name} in {path} must take the arguments (case, result)."
        ) from None
    return function  # type: ignore[no-any-return]


def _in_one_line(error: BaseException) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())[:300]
