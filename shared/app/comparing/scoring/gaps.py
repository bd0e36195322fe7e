"""Tell an error that Python would raise too from one that is the sandbox's own."""

import ast
import builtins
import re

from ....kit.ready.python_code import parsed
from .programs import called_names

PYTHONS_TOO = ("AssertionError", "RecursionError", "UnboundLocalError", "SystemExit", "Exception")
OF_A_VALUE = ("ValueError", "IndexError", "KeyError", "ZeroDivisionError", "StopIteration")
PLAIN = r"'?(?:int|float|bool|str|list|tuple|dict|set|NoneType)'?"
WRONG_TYPE = re.compile(
    r".*\(\) (?:missing \d+ required|takes \d+ positional)"
    rf"|(?:unsupported operand type.*:|.* between instances of) {PLAIN} and {PLAIN}"
    rf"|{PLAIN} object is not (?:iterable|subscriptable|callable)|object of type {PLAIN} has no len"
    rf"|can only concatenate|{PLAIN} object (?:does not support item|cannot be interpreted)"
    rf"|{PLAIN} indices must be|unhashable type: {PLAIN}"
)


def may_be_the_sandboxs(kind: str, message: str, code: str) -> bool:
    """What isn't known to be Python's too may be. So may a limit, as the sandbox is slower."""
    nodes = [node for statement in parsed(code) for node in ast.walk(statement)]
    if kind in PYTHONS_TOO:
        return False
    if kind in OF_A_VALUE:
        is_unsupported = re.search(r"(?i)monty|not (?:yet )?supported|unsupported", message)
        return bool(is_unsupported) or any(map(_stops_early, nodes))
    if kind == "TypeError":
        return not WRONG_TYPE.match(message)
    if kind == "NameError" and (name := re.match(r"name '(\w+)'", message)):
        return hasattr(builtins, name[1]) or name[1].startswith("__") or name[1] in _bound(nodes)
    if kind == "AttributeError" and (of := re.match(rf"({PLAIN}) object .* '(\w+)'", message)):
        return hasattr(getattr(builtins, of[1].strip("'"), None), of[2])
    return True


def _stops_early(node: ast.AST) -> bool:
    """The sandbox works out all of a generator expression, where `any` would have stopped."""
    is_lazy = isinstance(node, ast.Call) and any(isinstance(a, ast.GeneratorExp) for a in node.args)
    return is_lazy and bool(called_names(node) & {"any", "all", "next", "islice", "takewhile"})


def _bound(nodes: list[ast.AST]) -> set[str]:
    """The names that top-level statements set. Where one of those failed, its name is missing."""
    top = [inner for node in nodes if isinstance(node, ast.Try) for inner in ast.walk(node)]
    aliases = [node for node in top if isinstance(node, ast.alias)]
    names = {(alias.asname or alias.name).partition(".")[0] for alias in aliases}
    used = [node for node in (nodes if "*" in names else top) if isinstance(node, ast.Name)]
    return names | {node.id for node in used if "*" in names or isinstance(node.ctx, ast.Store)}
