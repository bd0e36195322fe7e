"""Turn a run's options into a model and a graph."""

import logging
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool
from langgraph.checkpoint.memory import InMemorySaver

from ...kit import (
    Approval,
    Budget,
    Context,
    Graph,
    KeywordIndex,
    ScriptedModel,
    load_model,
    search_tool,
    traced,
)
from ...kit.approval.gate import matching, names_of
from ...kit.mcp.loading import load_mcp_tools
from ...kit.models.choosing import EMBEDDED, KEYS, Choice, choose_model, provider_of
from ...kit.models.loading import NO_KEY
from ...kit.tools.declared import is_destructive
from ...kit.tracing.leaving import send_last_traces
from ..catalogue import Pattern
from ..documents import open_documents
from ..embedded import cache
from ..errors import WrongCall
from ..garbage import spare_what_is_loaded
from ..terminal import console
from ..terminal.progress import progress_bar
from .options import Options
from .tool_choice import choose_tools
from .tool_policy import POLICY, check_names, with_policy
from .user_files import existing

CHOOSE_TOOLS = ("tools", "mcp", "docs", *POLICY)
SMALL_MODEL = (
    "This is a small model, so expect mistakes. For a stronger one, set a provider's API key, "
    "or pass --model (such as --model ollama:qwen3)."
)


def collect_warnings(warn: Callable[[str], None]) -> None:
    warnings.showwarning = lambda text, *_, **__: warn(f"Warning: {' '.join(str(text).split())}")
    # Libraries log errors with their tracebacks, and the run reports the same errors in a line.
    logging.lastResort = logging.NullHandler()


def chosen_model(options: Options) -> Choice:
    choice = choose_model(options.model)
    if options.base_url and choice.is_last_resort:
        raise WrongCall("--base-url needs the model's name on that server: --model openai:NAME.")
    provider, _, file = choice.name.partition(":")
    if provider.lower() == "local" and file:
        return choice._replace(name=f"local:{existing(file, '--model')}")
    return choice


def model_for(options: Options) -> BaseChatModel:
    name, extra, price = chosen_model(options).name, options.model_options(), options.prices()
    if clash := extra.keys() & {"name", "model", "base_url", "tool_calling", "price"}:
        raise WrongCall(f"{clash.pop()} can't be set with --model-option. Use its own flag.")
    if name.lower() == EMBEDDED and not options.base_url:
        cache.ensure()
    if options.withholds_key and provider_of(name) in KEYS:
        extra.setdefault("api_key", NO_KEY)
    tool_calling: Any = options.tool_calling
    model = load_model(
        name, base_url=options.base_url, tool_calling=tool_calling, price=price, **extra
    )
    if not options.docs:  # their index is open by now
        spare_what_is_loaded()
    return model


def model_line(choice: Choice, address: str | None) -> str:
    if choice.name.lower() == EMBEDDED:
        return f"Model: embedded {cache.REPOSITORY} ({choice.because}). {SMALL_MODEL}"
    return f"Model: {choice.name}{f' at {address}' if address else ''} ({choice.because})"


def arguments_for(
    pattern: Pattern, options: Options, others: Sequence[BaseTool] = ()
) -> dict[str, Any]:
    """What the pattern's `build` gets, beside the model. Only what the user gave is passed.

    A flag may also name one of the `others`, which the caller puts in place of the tools.
    """
    spare_what_is_loaded()  # the last moment before the user's tools are
    arguments: dict[str, Any] = options.settings(pattern) | {"budget": _budget(options)}
    if options.prompt is not None:
        arguments["prompt"] = options.prompt
    if options.context is not None or options.context_tokens is not None:
        arguments["context"] = _context(options)
    if options.tool_timeout is not None:
        if options.tool_timeout != "none" and not float(options.tool_timeout) > 0:
            raise WrongCall(
                f"--tool-timeout can't be {options.tool_timeout}. It must be above 0, or none."
            )
        arguments["tool_timeout"] = _limit(options.tool_timeout)
    if "embeddings" in pattern.accepts:
        arguments["embeddings"] = _embeddings(options)
    if "tools" not in pattern.accepts:
        return arguments | ({"docs": documents(options)} if options.docs else {})
    if any(map(options.has, CHOOSE_TOOLS)):
        arguments["tools"] = _tools(pattern, options, others)
    gates = dict.fromkeys(options.auto_approve, False) | dict.fromkeys(
        options.require_approval, True
    )
    if options.earlier_gates:
        tools = arguments.get("tools") or _tools(pattern, options)
        present = {name for tool in tools for name in names_of(tool)} | set(pattern.own_tools)
        gates |= {name: True for name in options.earlier_gates if matching(name, present)}
    has_gate = gates or any(map(is_destructive, arguments.get("tools", ())))
    takes_one = "require-approval" in pattern.accepts
    return arguments | ({"approval": Approval(gates)} if has_gate and takes_one else {})


def runtime_context(pattern: Pattern, options: Options) -> Any:
    settings = options.settings(pattern, of_context=True)
    return pattern.load().runtime_context(**settings) if settings else None


def prepared_input(pattern: Pattern, options: Options, task: str) -> str:
    """What a pattern does to a task before anything stores or shows it."""
    prepare = getattr(pattern.load(), "prepare_input", None)
    return str(prepare(task, **options.settings(pattern))) if prepare else task


def build(
    pattern: Pattern, model: BaseChatModel, arguments: dict[str, Any], saver: Any, store: Any = None
) -> Graph:
    memory = {"store": store} if pattern.needs_store and store is not None else {}
    graph: Graph = pattern.load().build(model, checkpointer=saver, **memory, **arguments)
    graph.name = pattern.name  # a pattern may be another's graph, wired differently
    console.before_leaving(send_last_traces)
    return traced(graph)


def try_building(pattern: Pattern, arguments: dict[str, Any]) -> None:
    """Raise what is wrong with `arguments`, without a model. The graph is never run."""
    build(pattern, ScriptedModel([], metadata={"price": (0, 0)}), arguments, InMemorySaver())


def _budget(options: Options) -> Budget:
    given = {
        "model_calls": options.max_model_calls,
        "tool_calls": options.max_tool_calls,
        "tokens": options.max_tokens,
        "cost": options.max_cost,
        "seconds": options.timeout,
    }
    return replace(Budget(), **{name: _limit(v) for name, v in given.items() if v is not None})


def _limit(value: Any) -> Any:
    return None if value == "none" else value


def _context(options: Options) -> Context:
    strategy: Any
    strategy, _, names = (options.context or "trim").partition(":")
    fields = [name.strip() for name in names.split(",") if name.strip()]
    if fields and strategy.lower() != "facts":
        raise WrongCall("Only --context facts takes fields.")
    return Context(strategy.lower(), options.context_tokens, fields)


def _embeddings(options: Options) -> Embeddings | None:
    from ..embedded.embeddings import chosen_embeddings

    return chosen_embeddings(options.embeddings)


def documents(options: Options) -> KeywordIndex:
    path = Path(str(options.docs))
    with progress_bar("Indexing") as progress:
        return open_documents(path, warnings.warn, progress, _embeddings(options))


def _tools(pattern: Pattern, options: Options, others: Sequence[BaseTool] = ()) -> list[BaseTool]:
    tools = choose_tools(options.tools)
    if options.mcp:
        taken = {*pattern.own_tools, *(tool.name for tool in tools)}
        tools += load_mcp_tools(options.mcp, taken=taken, at_exit=console.before_leaving)
    docs = documents(options) if options.docs else None
    if not options.tools and not options.mcp:
        tools = pattern.load().demo_tools(docs, **options.settings(pattern))
    elif docs:
        search = search_tool(docs)
        if any(tool.name == search.name for tool in tools):
            search.name = "search_documents"
        tools.append(search)
    check_names([*tools, *others], options)
    return with_policy(tools, options)
