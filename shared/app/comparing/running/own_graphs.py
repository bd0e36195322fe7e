"""The user's own graph as a contender: `FILE.py:NAME`."""

import inspect
import re
import sys
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from langchain_core.language_models import BaseChatModel
from langgraph.graph import StateGraph
from langgraph.pregel import Pregel

from ....kit import SetupError
from ....kit.ready.files import run_file
from ....kit.turn.text import one_line
from ...catalogue import Pattern
from ...errors import WrongCall, unknown
from ...running.user_files import existing

NAMED = re.compile(r"(?P<file>.+\.py)(?::(?P<name>\w*))?", re.IGNORECASE)
MODEL_NAMES = ("model", "llm", "chat_model")
SETTING_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean"}
FILLED_IN = (*MODEL_NAMES, "tools", "prompt", "checkpointer", "store", "config")


@dataclass(frozen=True, kw_only=True)
class OwnGraph(Pattern):
    """It stands in for a pattern, whose `run.py` is made here."""

    file: Path
    typed: str
    target: Any  # a graph, or a function that returns one

    @property
    def name(self) -> str:
        return self.typed

    @property
    def takes_a_model(self) -> bool:
        return _model_parameter(self.target) is not None

    def load(self) -> ModuleType:
        module = ModuleType(self.typed)
        vars(module).update(build=self._build, demo_tools=_no_tools)
        return module

    def _build(self, model: BaseChatModel, checkpointer: Any, store: Any, **given: Any) -> Any:
        graph = self.target
        try:
            if not _is_a_graph(graph):
                graph = self._call(model, {"checkpointer": checkpointer, "store": store}, given)
            graph = graph.compile() if isinstance(graph, StateGraph) else graph
        except (Exception, SystemExit) as error:
            raise SetupError(f"{self.typed} can't be built: {one_line(error)}") from error
        if not isinstance(graph, Pregel):
            raise SetupError(f"{self.typed} returned {type(graph).__name__}, and not a graph.")
        if "messages" not in graph.channels:
            raise SetupError(
                f"{self.typed} has no `messages` in its state, so it can't receive a test case."
            )
        # Its own checkpointer may hold real conversations.
        return graph.copy({"checkpointer": checkpointer, "store": graph.store or store})

    def _call(self, model: BaseChatModel, ours: dict[str, Any], given: dict[str, Any]) -> Any:
        parameters = _parameters(self.target)
        arguments = {name: value for name, value in ours.items() if name in parameters}
        if _takes_any(self.target):  # a copy's `build_tuned` needs it for its approvals
            arguments["checkpointer"] = ours["checkpointer"]
        if "config" in parameters and _is_required(parameters["config"]):
            arguments["config"] = {"configurable": {}}
        if name := _model_parameter(self.target):
            arguments[name] = model
        wanted = (*self.accepts, *self.settings)
        return self.target(**arguments, **{k: v for k, v in given.items() if k in wanted})


def own_graph(typed: str) -> OwnGraph | None:
    """None for the name of a pattern."""
    if not (named := NAMED.fullmatch(typed)):
        return None
    file = existing(named["file"], typed).resolve()
    members = vars(run_file(file, _package_of(file)))
    if named["name"] not in members:
        graphs = [name for name, value in members.items() if _may_be_meant(value, members)]
        if not named["name"]:
            example = next(iter(graphs), "NAME")
            raise WrongCall(f"Name the graph or its function, as in {named['file']}:{example}.")
        raise unknown(f"name in {named['file']}", named["name"], graphs)
    target = members[named["name"]]
    if not (_is_a_graph(target) or callable(target)) or inspect.iscoroutinefunction(target):
        raise WrongCall(f"{typed} must be a graph, or a plain function that returns one.")
    parameters = _parameters(target)
    return OwnGraph(
        folder=file.parent,
        summary="",
        kind="own",
        accepts=[name for name in ("tools", "prompt") if name in parameters or _takes_any(target)],
        needs_store=True,
        settings={
            name: {"type": SETTING_TYPES[type(one.default)], "help": ""}
            for name, one in parameters.items()
            if name not in FILLED_IN and type(one.default) in SETTING_TYPES
        },
        file=file,
        typed=f"{Path(named['file']).as_posix()}:{named['name']}",
        target=target,
    )


def _package_of(file: Path) -> str | None:
    """Import the package that the file is in, so that its imports work as in the application."""
    root = file.parent
    while (root / "__init__.py").exists() and root.name.isidentifier():
        root = root.parent
    for folder in map(str, (root, Path.cwd())):
        if folder not in sys.path:
            sys.path.append(folder)
    if not (name := ".".join(file.parent.relative_to(root).parts)):
        return None
    try:
        found = import_module(name).__file__
    except (Exception, SystemExit) as error:
        raise WrongCall(f"The package of {file} can't be imported: {one_line(error)}") from None
    if Path(found or "").resolve().parent != file.parent:
        raise WrongCall(f"{file} is in a package called {name}, and so is {found}. Rename one.")
    return name


def _is_a_graph(value: Any) -> bool:
    return isinstance(value, Pregel | StateGraph)


def _may_be_meant(value: Any, members: dict[str, Any]) -> bool:
    is_its_own = inspect.isfunction(value) and value.__module__ == members["__name__"]
    return _is_a_graph(value) or (is_its_own and _model_parameter(value) is not None)


def _parameters(target: Any) -> dict[str, inspect.Parameter]:
    try:
        return {} if _is_a_graph(target) else dict(inspect.signature(target).parameters)
    except (TypeError, ValueError):
        return {}


def _model_parameter(target: Any) -> str | None:
    return next((name for name in _parameters(target) if name in MODEL_NAMES), None)


def _takes_any(target: Any) -> bool:
    return any(one.kind == one.VAR_KEYWORD for one in _parameters(target).values())


def _is_required(parameter: inspect.Parameter) -> bool:
    return parameter.default is parameter.empty


def _no_tools(*_docs: Any, **_: Any) -> list[Any]:
    return []
