"""Turn a user's Python file into tools."""

import hashlib
import inspect
import os
import pkgutil
import site
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from langchain_core.tools import BaseTool, StructuredTool
from langchain_core.utils.function_calling import convert_to_openai_tool

from ..turn.errors import SetupError
from ..turn.private import code_of
from ..turn.text import one_line


def load_tools(path: str | os.PathLike[str], package: str | None = None) -> list[BaseTool]:
    """Run a Python file, and return its LangChain tools or, if it has none, its public functions.

    Raises `SetupError` if the file is missing, doesn't import, or has no tools.
    With `package`, the file's relative imports start there.
    """
    file = Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib raises on an unknown ~name)
    if not os.path.isfile(file):  # noqa: PTH113 (pathlib raises on a name that is too long)
        problem = "is a folder" if os.path.isdir(file) else "does not exist"  # noqa: PTH112
        raise SetupError(f"The tools file {file} {problem}.")
    module = run_file(file, package)
    tools, functions = _tools_in(module), _functions_in(module)
    if tools and functions and not any(_is_defined_in(module, code_of(tool)) for tool in tools):
        warnings.warn(
            f"{file} holds LangChain tools, so these plain functions are left out: "
            f"{', '.join(functions)}. Mark one with @tool to offer it too.",
            stacklevel=2,
        )
    tools = tools or [_as_tool(name, function, file) for name, function in functions.items()]
    _check_names([tool.name for tool in tools], file)
    return tools


def _check_names(names: list[str], file: Path) -> None:
    if not names:
        raise SetupError(f"{file} has no tools: define a public function or a LangChain tool.")
    if repeated := [name for name in names if names.count(name) > 1]:
        raise SetupError(f"{file} has two tools called {repeated[0]!r}. Rename one.")


# Finding the tools


def _public(module: ModuleType) -> dict[str, Any]:
    members = vars(module)
    names = members.get("__all__", [name for name in members if not name.startswith("_")])
    return {name: members[name] for name in names if name in members}


def _tools_in(module: ModuleType) -> list[BaseTool]:
    tools: dict[int, BaseTool] = {}
    for value in _public(module).values():
        items = value if isinstance(value, list | tuple) else [value]
        tools |= {id(item): item for item in items if isinstance(item, BaseTool)}
    return list(tools.values())


def _functions_in(module: ModuleType) -> dict[str, Callable[..., Any]]:
    functions: dict[str, Callable[..., Any]] = {}
    for name, value in _public(module).items():
        if _is_defined_in(module, value) and value not in functions.values():
            functions[name] = value
    return functions


def _is_defined_in(module: ModuleType, value: Any) -> bool:
    # `isroutine` also knows a function behind a wrapper such as `functools.cache`.
    return inspect.isroutine(value) and getattr(value, "__module__", None) == module.__name__


def _as_tool(name: str, function: Callable[..., Any], file: Path) -> BaseTool:
    try:
        tool = _wrap(name, function)
        _check_arguments(function, tool)
    except Exception as error:
        code = getattr(inspect.unwrap(function), "__code__", None)
        line = f", line {code.co_firstlineno}" if code else ""
        raise SetupError(
            f"{file}{line}: {name} can't be a tool ({one_line(error)}). "
            f"Change its arguments, or rename it _{name} to leave it out."
        ) from error
    if not inspect.getdoc(function):
        warnings.warn(
            f"{name} in {file} has no docstring, so the model must guess what it does.",
            stacklevel=2,
        )
    return tool


def _wrap(name: str, function: Callable[..., Any]) -> BaseTool:
    is_async = any(map(inspect.iscoroutinefunction, (function, inspect.unwrap(function))))
    options: dict[str, Any] = {"name": name, "coroutine" if is_async else "func": function}
    try:
        tool = StructuredTool.from_function(**options, parse_docstring=True)
    except ValueError:  # No docstring, or its `Args:` don't fit: the model reads it whole.
        tool = StructuredTool.from_function(**options, description=inspect.getdoc(function) or "")
    tool.metadata = getattr(function, "metadata", None)
    tool.description = tool.description or name.replace("_", " ")
    return tool


def _check_arguments(function: Callable[..., Any], tool: BaseTool) -> None:
    """Fail now, and not in the middle of a run, on an argument that a model can't give."""
    convert_to_openai_tool(tool)
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.VAR_POSITIONAL):
            raise TypeError(f"a model can't pass {parameter} by name")
        is_taken = name in ("args", "kwargs", "callbacks", "run_manager", "self")
        is_swallowed = name == "config" and name in tool.args  # A RunnableConfig is not in `args`.
        if (is_taken or is_swallowed) and parameter.kind != parameter.VAR_KEYWORD:
            raise TypeError(f"LangChain reserves the argument name {name!r}")


# Running the file


def run_file(file: Path, package: str | None) -> ModuleType:
    source = file.resolve()
    # A name of its own, so that a file called json.py replaces nothing.
    module = ModuleType(f"_tools_{hashlib.sha256(bytes(source)).hexdigest()[:12]}")
    module.__file__, module.__package__ = str(source), package
    sys.modules[module.__name__] = module  # Dataclasses and pydantic look annotations up here.
    try:
        code = compile(source.read_bytes(), source, "exec", dont_inherit=True)
        with _siblings_first(source):
            exec(code, vars(module))
    except (Exception, SystemExit) as error:
        del sys.modules[module.__name__]
        raise SetupError(f"{file}{_line(error, source)}: {_cause(error, source)}") from error
    return module


def _line(error: BaseException, source: Path) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == str(source)]
    if isinstance(error, SyntaxError) and error.filename == str(source):
        lines.append(error.lineno)
    return f", line {lines[-1]}" if lines and lines[-1] else ""


def _cause(error: BaseException, source: Path) -> str:
    if isinstance(error, SystemExit):
        return f'it exits on import ({one_line(error)}). Put that under if __name__ == "__main__".'
    if "null bytes" in str(error) or "'utf-8' codec" in str(error):
        return f"{one_line(error)}. Save it as UTF-8 text."
    if isinstance(error, SyntaxError) and error.filename == str(source):
        return f"{type(error).__name__}: {error.msg}"
    return one_line(error)


class _SiblingFinder:
    """Finds the modules beside a file, but none that would hide the standard library or itself."""

    def __init__(self, source: Path) -> None:
        self.folder = source.parent
        modules = {module.name for module in pkgutil.iter_modules([str(self.folder)])}
        # As in Python, a folder with no __init__.py gives way to an installed package.
        folders = {
            entry.name
            for entry in self.folder.iterdir()
            if entry.name.isidentifier()
            and not PathFinder.find_spec(entry.name, site.getsitepackages())
            and any(entry.glob("*.py"))
        }
        self.names = (modules | folders) - {*sys.stdlib_module_names, source.stem, "__main__"}

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, [str(self.folder)]) if name in self.names else None
        if spec and spec.submodule_search_locations:
            # A plain list, or Python would search sys.path again for a folder of that name.
            spec.submodule_search_locations = [str(self.folder / name)]
        return spec

    def is_hidden(self, name: str) -> bool:
        """Whether a module from elsewhere is already imported under this sibling's name."""
        if name not in sys.modules:
            return False
        module = sys.modules[name]
        places = [*getattr(module, "__path__", []), getattr(module, "__file__", None) or ""]
        return not any(place and Path(place).resolve().parent == self.folder for place in places)


@contextmanager
def _siblings_first(source: Path) -> Iterator[None]:
    """Let a file import its siblings, and keep the program's own modules of those names."""
    finder = _SiblingFinder(source)
    hidden = set(filter(finder.is_hidden, finder.names))
    set_aside = _take_modules(hidden)
    if str(source.parent) not in sys.path:
        sys.path.append(str(source.parent))  # For imports inside functions. Last, it hides nothing.
    sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
        _take_modules(hidden)
        sys.modules.update(set_aside)


def _take_modules(packages: set[str]) -> dict[str, ModuleType]:
    names = [name for name in list(sys.modules) if name.partition(".")[0] in packages]
    return {name: sys.modules.pop(name) for name in names}
