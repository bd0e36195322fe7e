"""What the model is told, and the one tool that it sees."""

from collections.abc import Collection

from langchain_core.tools import StructuredTool

PROMPT = """\
You solve tasks by writing short Python programs. Answer directly when no program is needed. You \
are bad at arithmetic, so the program must do all of it, with sum() and the like, and print the \
one final result. Base your answer on what it prints."""

SANDBOX = """\
Each program starts afresh, and you see only what it prints. It can import math, re, json and \
datetime, and has no files or network. These functions are already defined, so call them with no \
import, def or await:
{functions}"""


def run_python(functions: Collection[str]) -> StructuredTool:
    """It has no function: the graph runs the code, so that a program can pause halfway."""
    description = "Run a Python program, and get what it prints."
    if functions:  # told this only in the system prompt, a small model makes up its own data
        description += f" To get data, the program calls {', '.join(f'{f}()' for f in functions)}."
    return StructuredTool(
        name="run_python",
        description=description,
        args_schema={
            "type": "object",
            "properties": {"code": {"type": "string"}},
            "required": ["code"],
        },
        # A program changes nothing by itself: the calls that it makes are checked one by one.
        metadata={"stays_inside": True, "read_only": True},
    )
