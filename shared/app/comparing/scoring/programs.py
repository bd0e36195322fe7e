"""Turn an answer into the Python program that it means. Nothing here runs it."""

import ast
import copy
import re
import textwrap

from ....kit.ready.python_code import blocks_in, parsed

CODE_STARTS = re.compile(r"^(?:def |class |import |from \S+ import |@\w)", re.MULTILINE)
MOST_DRAFTS = 3
CAUGHT = "\x00caught"
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def programs_of(task: str, answer: str, entry_point: str) -> list[str]:
    """The task's own code and then the answer's, without examples.

    The first has all of it. Each further one ends with a block that a later one redefines.
    """
    stub, given = _stub(task)
    blocks = blocks_in(answer.replace("\r\n", "\n"))
    parts = [_statements(block) for block in blocks if not _is_a_body(block)]
    if not _defines(written := [node for part in parts for node in part], entry_point):
        completed = next(filter(None, (_completed(stub, block) for block in blocks)), [])
        return [_program(completed, entry_point)] if completed else []
    versions = [at for at, part in enumerate(parts) if _names(part) & _later_names(parts, at)]
    drafts = [[node for part in parts[: at + 1] for node in part] for at in versions[-MOST_DRAFTS:]]
    return [_program([*given, *nodes], entry_point) for nodes in (written, *drafts)]


def functions_in(answer: str) -> set[str]:
    return {name for block in blocks_in(answer) for name in _names(_statements(block))}


def _program(statements: list[ast.stmt], entry_point: str) -> str:
    return "\n".join(_source(node) for node in statements if not _is_an_example(node, entry_point))


def _names(statements: list[ast.stmt]) -> set[str]:
    return {node.name for node in statements if isinstance(node, DEFINITIONS)}


def _later_names(parts: list[list[ast.stmt]], at: int) -> set[str]:
    return _names([node for part in parts[at + 1 :] for node in part])


def called_names(node: ast.AST) -> set[str]:
    calls = (call.func for call in ast.walk(node) if isinstance(call, ast.Call))
    return {function.id for function in calls if isinstance(function, ast.Name)}


def _stub(task: str) -> tuple[str, list[ast.stmt]]:
    """The code in a task, and its statements. It may end on a bare `def` line."""
    for code in (task, blocks_in(task)[-1]):
        if statements := parsed(code) or parsed(f"{code.rstrip()} pass"):
            return code.rstrip(), statements
    return "", []


def _statements(block: str) -> list[ast.stmt]:
    """Code without a fence may have prose before and after it."""
    if statements := parsed(textwrap.dedent(block)):
        return statements
    if not (start := CODE_STARTS.search(block)):
        return []
    code = block[start.start() :]
    margins = [line.start() for line in re.finditer(r"^\S", code, re.MULTILINE)][:200]
    return next(filter(None, (parsed(code[:end]) for end in (len(code), *margins[::-1]))), [])


def _is_a_body(block: str) -> bool:
    """Whether it returns from outside any function of its own."""
    loose = (node for node in parsed(textwrap.dedent(block)) if not isinstance(node, DEFINITIONS))
    return any(isinstance(inner, ast.Return) for node in loose for inner in ast.walk(node))


def _defines(statements: list[ast.stmt], entry_point: str) -> bool:
    names = _names(statements)
    targets = (t for node in statements if isinstance(node, ast.Assign) for t in node.targets)
    names |= {target.id for target in targets if isinstance(target, ast.Name)}
    return entry_point in names if entry_point else bool(names)


def _completed(stub: str, body: str) -> list[ast.stmt]:
    """The stub with this body, which may have lost all its indentation or its first line's."""
    last = (parsed(stub) or parsed(f"{stub} pass"))[-1:]
    if not last or not isinstance(last[0], ast.FunctionDef) or not body.strip():
        return []
    indented = re.search(r"^[ \t]+(?=\S)", stub.split("\n")[last[0].body[0].lineno - 1])
    margin = indented[0] if indented else "    "
    # A placeholder would end the function before the body is reached.
    stub = re.sub(r"\n[ \t]+raise NotImplementedError.*\Z", "", stub)
    bodies = (textwrap.indent(textwrap.dedent(body), margin), margin + body.lstrip())
    return next(filter(None, (parsed(f"{stub}\n{body}") for body in bodies)), [])


def _is_an_example(node: ast.stmt, entry_point: str) -> bool:
    if isinstance(node, DEFINITIONS):
        return False
    if isinstance(node, ast.If) and "__name__" in ast.unparse(node.test):
        return True
    if isinstance(node, ast.Assign) and isinstance(node.value, ast.Lambda):
        return False
    # `fill_table()` may prepare something; `main()` doesn't.
    return isinstance(node, ast.Assert) or bool(called_names(node) & {"print", "main", entry_point})


class _Telling(ast.NodeTransformer):
    """Have each `except` print what it caught, which may be something that the sandbox lacks."""

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> ast.ExceptHandler:
        self.generic_visit(node)
        node.type, node.name = node.type or ast.Name("Exception"), node.name or "_caught"
        node.body[:0] = parsed(f"print({CAUGHT!r}, type({node.name}).__name__, {node.name})")
        return node


def _source(node: ast.stmt) -> str:
    """An unused import that the sandbox lacks, or a broken example, is no wrong answer."""
    node = _Telling().visit(copy.deepcopy(node))
    if isinstance(node, DEFINITIONS):
        return ast.unparse(node)
    if isinstance(node, ast.ImportFrom) and node.module == "__future__":
        return ""  # It may only come first, and Monty evaluates no annotations anyway.
    if isinstance(node, ast.Import) and len(node.names) > 1:
        return "\n".join(_source(ast.Import([name])) for name in node.names)
    ignore = ast.ExceptHandler(ast.Name("Exception"), None, [ast.Pass()])
    return ast.unparse(ast.Try([node], [ignore], [], []))
