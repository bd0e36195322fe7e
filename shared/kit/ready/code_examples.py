"""A check for answers that are Python: run the examples that the task gives, in a sandbox."""

import ast
import re

from .python_code import blocks_in, parsed

# At the start of a line, or between backticks.
ASSERT = re.compile(r"^[ \t]*(assert\b.+)|`(assert\b[^`\n]+)`", re.MULTILINE)
# A call and its value: as in a doctest, or with an arrow or a word between them.
CALL = re.compile(
    r"^[\s>*-]{0,20}(\w+\(.*\))[ \t]*(?:\n|#? ?(?:=+>?|->|\u279e|(?:should )?returns?))\s*(.+)",
    re.MULTILINE,
)
ASKS_FOR_CODE = re.compile(r"\bdef \w|>>>|\b[Pp]ython\b")  # or `f(2) = 4` may be mathematics
FLOAT = re.compile(r"-?\d+\.\d+")
DEFINES = re.compile(r"^\s*(def|import|from) ", re.MULTILINE)
OWN_TEST = re.compile(r"assert\b|print\(|if __name__\b")
SECONDS, MEGABYTES = 2, 100
SHOWN = 300  # characters of an error


def passes_examples(task: str, answer: str) -> tuple[float, str] | None:
    """The share of the task's examples that hold, and what the others did. None if it has none.

    An example is an `assert` line, a doctest, or a line such as `double(2) -> 4`.
    """
    if not (examples := _examples_in(task)):
        return None
    blocks = blocks_in(answer)
    code = "\n".join(filter(DEFINES.search, blocks)) or "\n".join(blocks)
    code = _without_own_tests(code)
    if any(isinstance(part, ast.FunctionDef) for part in parsed(task)):
        # The task is a stub, with imports and helpers that the answer may rely on
        code = f"{_without_own_tests(task)}\n{code}"
    if error := _error_in(code):
        return 0, f"The answer must be Python code that runs, but: {error}"
    errors = {shown: _error_in(f"{code}\n{test}") for shown, test in examples.items()}
    faults = [f"`{shown}` fails with {error}" for shown, error in errors.items() if error]
    return 1 - len(faults) / len(examples), "\n".join(faults)


def _examples_in(task: str) -> dict[str, str]:
    """Each example as it is shown, with the code that tests it."""
    lines = ((bare or quoted).strip() for bare, quoted in ASSERT.findall(task))
    # Prose can start with that word too.
    examples = {line: line for line in lines if isinstance(next(iter(parsed(line)), 0), ast.Assert)}
    for call, value in (
        CALL.findall(task.replace("\r\n", "\n")) if ASKS_FOR_CODE.search(task) else []
    ):
        if parsed(call) and (literal := _literal(value)):
            holds = (
                f"abs(_got - {literal}) < 1e-6"
                if FLOAT.fullmatch(literal)
                else f"_got == {literal}"
            )
            test = f"_got = {call}\nassert {holds}, 'it returned ' + repr(_got)"
            examples[f"{call} == {literal}"] = test
    return examples


def _without_own_tests(code: str) -> str:
    """A right function may come with a wrong test of its own."""
    lines = code.split("\n")
    for part in parsed(code):
        is_test = OWN_TEST.match(lines[part.lineno - 1]) and part.col_offset == 0
        for number in range(part.lineno - 1, part.end_lineno or 0) if is_test else []:
            lines[number] = ""
    return "\n".join(lines)


def _literal(text: str) -> str | None:
    try:
        return repr(ast.literal_eval(text.strip().rstrip(".")))
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return None


def _error_in(code: str) -> str | None:
    from .sandbox import error_in  # slow to import, and most tasks have no examples

    error = error_in(code, SECONDS, MEGABYTES)
    return None if error is None else str(error)[:SHOWN]
