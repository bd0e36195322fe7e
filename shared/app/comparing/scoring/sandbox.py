"""Run a case's tests on an answer's code, in Monty: no files, no network, and limits."""

import ast
import re
import string
from functools import cache

from pydantic_monty import MontyRuntimeError

from ....kit.ready.python_code import parsed
from ....kit.ready.sandbox import error_in
from ...errors import WrongCall
from ..cases import Case, listed
from .doubt import NotScored
from .gaps import may_be_the_sandboxs
from .programs import CAUGHT, called_names, functions_in, programs_of

SECONDS, MEGABYTES = 10, 256
MOST_ERRORS = 100
NOT_RUN = (ast.FunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)
# Monty has no `string` module, whose constants many exercises use.
CONSTANTS = {
    name: text for name in string.__all__ if isinstance(text := getattr(string, name), str)
}
STRING = "class _string:" + "".join(f"\n    {name} = {text!r}" for name, text in CONSTANTS.items())
IMPORTS_STRING = re.compile(r"^([ \t]*)import string$", re.MULTILINE)


def check_tests(case: Case) -> None:
    """Refuse tests that could not tell a right answer from a wrong one."""
    entry_point, statements = _entry_point(case), parsed(_tests(case))
    if not _tests(case).strip():
        problem = "has no tests. Add a 'tests' column, or choose one with --column tests=NAME."
    elif not statements:
        problem = "has tests that are not valid Python. Fix them."
    elif entry_point and not entry_point.isidentifier():
        problem = f"has the entry_point {entry_point!r}. Give a function's name."
    elif "check" in _never_called(statements) and not entry_point:
        problem = "has tests that never call check(). Add an 'entry_point' column."
    elif not _can_fail(statements, _calls(case)):
        problem = "has tests that can't fail. Write asserts, test_ functions or check(candidate)."
    elif missing := _missing_modules(case):
        problem = f"has tests that import {missing[0]}, which the sandbox lacks. Use plain asserts."
    else:
        return
    raise WrongCall(f"--score tests: case {case.id!r} {problem}")


def _can_fail(statements: list[ast.stmt], calls: list[str]) -> bool:
    """Nothing here starts a test that is a method or is async."""
    nodes = [node for statement in statements for node in ast.walk(statement)]
    methods = [node for one in statements if isinstance(one, ast.ClassDef) for node in one.body]
    unstarted = [*methods, *(node for node in statements if isinstance(node, ast.AsyncFunctionDef))]
    return (
        any(isinstance(node, ast.Assert | ast.Raise) for node in nodes)
        and not any(getattr(node, "name", "").startswith("test") for node in unstarted)
        and bool(calls or not all(isinstance(node, NOT_RUN) for node in statements))
    )


def passes_tests(case: Case, answer: str) -> bool:
    entry_point = _entry_point(case)
    try:
        programs = programs_of(case.input, answer, entry_point)
    except RecursionError:
        raise NotScored("The answer's code is nested too deeply to be run.") from None
    if not programs:
        if entry_point not in case.input and functions_in(answer):
            raise NotScored(f"The answer has no {entry_point}(), but the task never names it.")
        return False
    if _passes(case, programs[0]):
        return True
    if any(_passes(case, draft) for draft in programs[1:]):
        raise NotScored("The answer has several versions of its code, and only an earlier passes.")
    return False


def _passes(case: Case, program: str) -> bool:
    # The tests come last, so that their `check` replaces any that the answer has.
    parts = [program, f"_candidate = {_entry_point(case) or None}", _tests(case), *_calls(case)]
    errors = _errors_of(code := "\n".join(parts))
    for kind, message in errors:
        if may_be_the_sandboxs(kind, message, code):
            raise NotScored(f"The sandbox may be unable to run this code. {kind}: {message[:200]}")
    return not errors


def _errors_of(code: str) -> list[tuple[str, str]]:
    """Empty if it runs to its end. Else the error that ended it, and those that it caught."""
    caught: dict[tuple[str, str], None] = {}

    def hear(text: str) -> None:
        if len(caught) < MOST_ERRORS:
            caught.update(dict.fromkeys(re.findall(rf"{CAUGHT} (\w+) (.*)", text)))

    code = IMPORTS_STRING.sub(r"\1string = _string", code)
    error = error_in(f"{STRING}\n{code}", SECONDS, MEGABYTES, hear)
    if isinstance(error, MontyRuntimeError):
        return [(type(error.exception()).__name__, str(error.exception())), *caught]
    return [] if error is None else [(type(error).__name__, str(error))]


def _missing_modules(case: Case) -> list[str]:
    nodes = [node for statement in parsed(_tests(case)) for node in ast.walk(statement)]
    modules = [name.name for node in nodes if isinstance(node, ast.Import) for name in node.names]
    modules += [node.module or "." for node in nodes if isinstance(node, ast.ImportFrom)]
    return [module for module in modules if not _has_module(module)]


@cache
def _has_module(name: str) -> bool:
    return not _errors_of(f"import {name}")


def _calls(case: Case) -> list[str]:
    """What starts the functions that the tests only define."""
    waiting = _never_called(parsed(_tests(case)))
    calls = [f"{name}()" for name in waiting if name.startswith("test")]
    return [*calls, "check(_candidate)"] if "check" in waiting else calls


def _never_called(statements: list[ast.stmt]) -> list[str]:
    called = {name for node in statements for name in called_names(node)}
    return [n.name for n in statements if isinstance(n, ast.FunctionDef) and n.name not in called]


def _tests(case: Case) -> str:
    tests = listed(case.fields.get("tests")) or ""
    return "\n".join(map(str, tests)) if isinstance(tests, list) else str(tests)


def _entry_point(case: Case) -> str:
    return str(case.fields.get("entry_point") or "").strip()
