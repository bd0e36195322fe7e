"""What the model is told, and the one tool that it sees."""

from langchain_core.tools import StructuredTool

PROMPT = """\
You solve tasks by writing short Python programs. Answer directly when no program is needed. Base \
your answer on what the program prints."""

SANDBOX = """\
Each program starts afresh, and you see only what it prints. It can import math, re, json and \
datetime, and has no files or network. It can call these functions, with no import or await:
{functions}"""


# It has no function: the graph runs the code, so that a program can pause halfway.
RUN_PYTHON = StructuredTool(
    name="run_python",
    description="Run a Python program, and get what it prints.",
    args_schema={
        "type": "object",
        "properties": {"code": {"type": "string"}},
        "required": ["code"],
    },
    # A program changes nothing by itself: the calls that it makes are checked one by one.
    metadata={"stays_inside": True, "read_only": True},
)
