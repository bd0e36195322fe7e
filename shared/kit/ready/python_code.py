"""Find the Python in a text. Nothing here runs it."""

import ast
import re

FENCE = re.compile(r"```[ \t]*(\w*+)[^\n`]*\n(.*?)(?:```|\Z)", re.DOTALL)
PYTHON = ("", "py", "python", "python3")


def blocks_in(text: str) -> list[str]:
    """Its fenced blocks of Python, of which the last may be unclosed. With none, the whole text."""
    return [code for language, code in FENCE.findall(text) if language.lower() in PYTHON] or [text]


def parsed(code: str) -> list[ast.stmt]:
    """Its statements, or none if it is not Python."""
    try:
        return ast.parse(code).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
