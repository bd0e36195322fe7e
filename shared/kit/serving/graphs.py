"""Build a pattern for a server, which brings its own checkpointer, store and users."""

import tomllib
from collections.abc import AsyncGenerator, Callable, Iterable
from contextlib import aclosing
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AnyMessage, convert_to_messages
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_store
from langgraph.store.base import BaseStore, Op, Result

from ..models.choosing import choose_model
from ..models.loading import load_model
from ..tracing.switch import traced
from ..turn.errors import SetupError
from ..turn.state import Graph
from .tokens import SHORTEST_TOKEN, server_token


@cache  # Aegra runs the module that calls this once for each graph in it
def served(package: str, price: tuple[float, float] | None = None) -> Graph:
    """The graph that `package`'s `run.py` builds, on the model that `PATTERNBOOK_MODEL` names."""
    if not server_token():
        raise SetupError(f"Set PATTERNBOOK_TOKEN to {SHORTEST_TOKEN} or more random characters.")
    run = import_module(f"{package}.run")
    about = tomllib.loads(Path(str(run.__file__)).with_name("pattern.toml").read_text("utf-8-sig"))
    memory = {"store": _ServersStore()} if about.get("needs_store") else {}
    build = getattr(run, "build_tuned", run.build)
    # A gate won't build without a checkpointer. The server's takes the place of this one.
    graph: Graph = build(_model(price), checkpointer=InMemorySaver(), **memory)
    graph.__class__ = _served_class(run, type(graph))
    name = package.rpartition(".")[2].replace("_", "-")
    return traced(graph.copy({"checkpointer": None, "store": None, "name": name}))


def _served_class(run: ModuleType, base: Any) -> type[Graph]:
    """A class, since a server copies the graph for each run, and a copy keeps its class."""

    class Served(base):  # type: ignore[misc]
        async def astream(
            self, input: Any, config: Any = None, **options: Any
        ) -> AsyncGenerator[Any]:
            """Every async way of running a graph ends up here."""
            user = (config or {}).get("configurable", {}).get("langgraph_auth_user")
            if not user or not user.is_authenticated:
                raise SetupError("This run has no user. Check `auth` in langgraph.json.")
            if hasattr(run, "runtime_context"):  # whatever context the request itself gave
                options["context"] = run.runtime_context(user.identity)
            if hasattr(run, "prepare_input"):
                input = _prepared(input, run.prepare_input)
            options["durability"] = "sync"  # or a call's id may not outlast a crash
            stream: Any = super().astream(input, config, **options)
            async with aclosing(stream):
                async for part in stream:
                    yield part

    return Served


class _ServersStore(BaseStore):
    """Stands for the server's store, which exists only once a run has begun."""

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        return get_store().batch(ops)

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await get_store().abatch(ops)


@cache
def _model(price: tuple[float, float] | None) -> BaseChatModel:
    if choose_model().is_last_resort:
        raise SetupError("Set PATTERNBOOK_MODEL (as in openai:NAME), or a provider's API key.")
    return load_model(price=price)


def _prepared(input: Any, prepare: Callable[[str], str]) -> Any:
    if not isinstance(input, dict) or not (given := input.get("messages")):
        return input
    messages: list[Any] = convert_to_messages(given if isinstance(given, list) else [given])
    return input | {"messages": [_with_prepared_text(one, prepare) for one in messages]}


def _with_prepared_text(message: AnyMessage, prepare: Callable[[str], str]) -> AnyMessage:
    def prepared(part: Any) -> Any:
        if isinstance(part, list):
            return list(map(prepared, part))
        if isinstance(part, str):
            return prepare(part)
        return part | {"text": prepare(part["text"])} if "text" in part else part

    return message.model_copy(update={"content": prepared(message.content)})
