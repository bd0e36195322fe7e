"""The reference pages that are made from the code: the command line, and the kit's names."""

import ast
import inspect
import re
from collections.abc import Iterator
from pathlib import Path

import click

from patternbook.app.cli import cli

KIT = Path(__file__).parents[1] / "shared" / "kit"
BOOSTED = "---\nsearch:\n  boost: 4\n---"  # so that a search for a flag finds its definition first
FIRST_GROUPS = ["turn", "calls", "tools", "models", "approval", "threads", "ready"]
Function = ast.FunctionDef | ast.AsyncFunctionDef


def command_line() -> str:
    intro = (
        "This page lists every command and flag of the `patternbook` program. "
        "To read the same text in a terminal, add `--help` or `-h` to a command."
    )
    return "\n\n".join(
        [BOOSTED, "# Command line", intro, *_command(click.Context(cli, None, "patternbook"))]
    )


def _command(context: click.Context) -> Iterator[str]:
    command = context.command
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
    yield f"## {context.command_path.removeprefix('patternbook ')}"
    yield f"```text\n{usage}\n```"
    yield _prose(inspect.cleandoc(command.help or "").replace("\b\n", ""))
    options = [one for one in command.params if isinstance(one, click.Option)]
    rows = [
        f"| `{record[0]}` | {_prose(record[1]).replace('|', '&#124;')}"
        f"{' You can repeat this flag.' if option.multiple else ''} |"
        for option in options
        if (record := option.get_help_record(context))
    ]
    if rows:
        yield "\n".join(["| Flag | Meaning |", "|---|---|", *rows])
    if isinstance(command, click.Group):
        for name, child in command.commands.items():
            if not child.hidden:
                yield from _command(click.Context(child, context, name))


def kit() -> str:
    """From the source, which keeps type aliases and the comments on fields as they were written."""
    groups: dict[str, list[tuple[str, Path]]] = {name: [] for name in FIRST_GROUPS}
    for line in _parsed(KIT / "__init__.pyi").body:
        if isinstance(line, ast.ImportFrom) and line.module:
            file = KIT.joinpath(*line.module.split(".")).with_suffix(".py")
            names = groups.setdefault(line.module.partition(".")[0], [])
            names += [(alias.name, file) for alias in line.names]

    intro = (
        "The kit is the library of helpers that all the patterns share. This page lists its public "
        "classes, functions and types. Import them from `patternbook.kit` itself, as in "
        "`from patternbook.kit import Budget`, because its submodules are private."
    )
    parts = ["# The kit", intro]
    for group, names in groups.items():
        home = KIT / group / "__init__.py" if (KIT / group).is_dir() else KIT / f"{group}.py"
        summary = (ast.get_docstring(_parsed(home)) or "").partition("\n\n")[0]
        parts += [f"## {group.capitalize()} {{#group-{group}}}", _prose(summary)]
        for name, file in sorted(names, key=lambda entry: entry[0].lower()):
            parts += _entry(name, file)
    return "\n\n".join(parts)


def _entry(name: str, file: Path) -> list[str]:
    lines = file.read_text("utf-8").splitlines()
    (node,) = [node for node in _parsed(file).body if _name_of(node) == name]
    docstring = ast.get_docstring(node) if isinstance(node, ast.ClassDef | Function) else None
    code = "\n".join(_outline(node, lines))
    return [f"### `{name}`", _prose(docstring or ""), f"```python\n{code}\n```"]


def _outline(node: ast.stmt, lines: list[str], is_member: bool = False) -> list[str]:
    """A definition's own lines, without its body and its private members."""
    if not isinstance(node, ast.ClassDef | Function):
        return lines[node.lineno - 1 : node.end_lineno]
    head = lines[_first_line(node) : _first_line(node.body[0])]
    if not head:  # `def name() -> None: ...`, on one line
        return lines[node.lineno - 1 : node.end_lineno]
    while not head[-1].strip() or head[-1].lstrip().startswith("#"):
        head.pop()
    if isinstance(node, ast.ClassDef):
        members: list[str] = []
        for member in filter(_is_public, node.body):
            members += [""] * (bool(members) and isinstance(member, Function))
            members += _outline(member, lines, is_member=True)
        if members:
            return head + members
    elif is_member and ast.get_docstring(node):
        return head + _outline(node.body[0], lines)
    return [*head[:-1], re.sub(r":( +#.*)?$", r": ...\1", head[-1], count=1)]


def _first_line(node: ast.stmt) -> int:
    return min(part.lineno for part in [node, *getattr(node, "decorator_list", [])]) - 1


def _is_public(member: ast.stmt) -> bool:
    name = _name_of(member)
    return name in ("__init__", "__enter__") or not (name or "_").startswith(("_", "model_config"))


def _name_of(node: ast.stmt) -> str | None:
    match node:
        case ast.ClassDef() | ast.FunctionDef() | ast.AsyncFunctionDef():
            return node.name
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name
    return None


def _parsed(file: Path) -> ast.Module:
    return ast.parse(file.read_bytes())


def _prose(text: str) -> str:
    """Outside backticks, `<` stays text, and a flag is set as code."""

    def marked(found: re.Match[str]) -> str:
        return found[1] or ("&lt;" if found[0] == "<" else f"`{found[0]}`")

    return re.sub(r"(`[^`]*`)|<|(?<!\w)--[a-z][a-z-]*", marked, text)
