"""LangGraph's and LangChain's private names stay in one file, and an upgrade has not changed them.

This imports nothing of ours at its top, since that is what an upgrade may break.
"""

import ast
import dataclasses
import inspect
import pkgutil
import re
from functools import cache
from types import SimpleNamespace

import pytest
from langchain_core.messages import AIMessage
from langchain_core.tools import StructuredTool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Send, interrupt

from tests.command import ROOT

HOME = "shared/kit/turn/private.py"
CHAT_MODEL = "langchain_core.language_models:BaseChatModel"
OPENAI = "langchain_openai:ChatOpenAI"
MESSAGE_STREAM = "langgraph.pregel._messages:StreamMessagesHandler"
RETRIEVER = "langchain_core.retrievers:BaseRetriever"
TOOL = "langchain_core.tools:BaseTool"
POSTGRES = "langgraph.checkpoint.postgres:PostgresSaver"

# The protected methods that our subclasses override: our class, its base, and the methods.
OVERRIDES = {
    "app.comparing.replaying.player:_Model": (CHAT_MODEL, "_generate _get_ls_params _llm_type"),
    "kit.testing:ScriptedModel": (CHAT_MODEL, "_llm_type _generate _stream"),
    "kit.models.text_tools:TextToolModel": (
        CHAT_MODEL,
        "_llm_type _get_ls_params _generate _agenerate _stream _astream",
    ),
    "kit.models.openai_compatible:OpenAICompatible": (
        OPENAI,
        "_get_request_payload _create_chat_result _convert_chunk_to_generation_chunk "
        "_stream _astream",
    ),
    "kit.models.local:LocalClient": (OPENAI, "_get_request_payload"),
    "kit.ready.keywords:KeywordIndex": (RETRIEVER, "_get_relevant_documents"),
    "kit.ready.meaning:HybridIndex": (RETRIEVER, "_get_relevant_documents"),
    "kit.threads.memories:SharedStore": ("langgraph.store.sqlite:SqliteStore", "_cursor"),
    "kit.threads.postgres:ServerSaver": (POSTGRES, "_cursor _dump_blobs"),
    "kit.threads.postgres:ServerStore": ("langgraph.store.postgres:PostgresStore", "_cursor"),
    "kit.mcp.tools:ServerTool": (TOOL, "_run _arun"),
}
# Python's own, and ours that are read from outside their object.
NOT_THEIRS = {
    *("_asdict", "_replace", "_make", "_exit"),
    *("_get_running_loop", "_set_running_loop", "_enter_task", "_leave_task"),
    *("_ledger", "_outers", "_rules_for", "_load", "_is_loaded"),
}


@cache
def graph():
    """What a node sees in a plain graph, where a `Send` starts it, and how it was compiled."""
    seen = SimpleNamespace()

    def inner(state, config):
        seen.inner_path = config["configurable"]["checkpoint_ns"]

    def work(state, config):
        seen.keys, seen.metadata = config["configurable"], config["metadata"]
        StateGraph(MessagesState).add_node(inner).add_edge(START, "inner").compile().invoke(state)
        seen.read = seen.keys.get("__pregel_read", lambda _: None)(["messages"])
        seen.keys.get("__pregel_send", lambda _: None)([("messages", [AIMessage("Sent.")])])

    builder = StateGraph(MessagesState).add_node(work).add_node("pause", lambda _: interrupt("?"))
    builder.add_conditional_edges(START, lambda state: [Send("work", state)], ["work"])
    builder.add_edge("work", "pause").add_conditional_edges("work", lambda _: END, [END])
    seen.saver = InMemorySaver()
    compiled, thread = builder.compile(seen.saver), {"configurable": {"thread_id": "t"}}
    *_, (_, seen.result) = compiled.stream(
        {"messages": []}, thread, stream_mode="values", subgraphs=True
    )
    seen.node, seen.work = compiled.nodes["work"], work
    seen.stored = seen.saver.get(thread)["channel_values"]
    return seen


def has(target, name, *arguments):
    """Whether the class or module has it and, for a method, whether it takes these arguments."""
    found = getattr(pkgutil.resolve_name(target), name)
    return not arguments or inspect.signature(found).bind(*arguments)


def note(text: str) -> str:
    """Note a text."""


async def later(state):
    pass


def tool_node():
    return pkgutil.resolve_name("langgraph.prebuilt:ToolNode")([note])


def runnable(function):
    coerce = pkgutil.resolve_name("langgraph._internal._runnable:coerce_to_runnable")
    return coerce(function, name=None, trace=False)


def writers():
    return [type(writer).__name__ for writer in graph().node.writers]


def configurable_model():
    return pkgutil.resolve_name("langchain.chat_models:init_chat_model")(configurable_fields="any")


# What the file relies on, beside its imports.
RELIED_ON = {
    "__interrupt__": lambda: graph().result["__interrupt__"],
    "__pregel_task_id": lambda: graph().keys["__pregel_task_id"],
    "__pregel_checkpointer": lambda: graph().keys["__pregel_checkpointer"] is graph().saver,
    "__pregel_read": lambda: graph().read == {"messages": []},
    "__pregel_send": lambda: graph().result["messages"][-1].text == "Sent.",
    "__pregel_runtime": lambda: isinstance(graph().keys["__pregel_runtime"], Runtime),
    "__pregel_stream": lambda: graph().keys["__pregel_stream"],
    "__pregel_scratchpad": lambda: dataclasses.is_dataclass(graph().keys["__pregel_scratchpad"]),
    "subgraph_counter": lambda: callable(graph().keys["__pregel_scratchpad"].subgraph_counter),
    "resume": lambda: graph().keys["__pregel_scratchpad"].resume == [],
    "get_null_resume": lambda: graph().keys["__pregel_scratchpad"].get_null_resume(False) is None,
    "metadata": lambda: pkgutil.resolve_name(MESSAGE_STREAM)(print, False).metadata == {},
    "langgraph_triggers": lambda: graph().metadata["langgraph_triggers"],
    "__pregel_push": lambda: "__pregel_push" in graph().metadata["langgraph_triggers"],
    "checkpoint_ns": lambda: re.fullmatch(r"work:[^|]+\|inner:[^|]+", graph().inner_path),
    "branch:to:": lambda: "branch:to:pause" in graph().stored,
    "bound": lambda: graph().node.bound.func is graph().work,
    "node": lambda: graph().node.node.steps[0] is graph().node.bound,
    "writers": lambda: writers() == ["ChannelWrite", "ChannelWrite", "RunnableCallable"],
    "flat_writers": lambda: graph().node.flat_writers[-1] is graph().node.writers[-1],
    "trace_policy": lambda: type(graph().node.node)(
        later, later, trace_policy=graph().node.trace_policy
    ),
    "func": lambda: (
        runnable(later).func is None and StructuredTool.from_function(note).func is note
    ),
    "coroutine": lambda: "coroutine" in StructuredTool.model_fields,
    "_get_ls_params": lambda: has(CHAT_MODEL, "_get_ls_params", "self"),
    "_convert_input": lambda: has(CHAT_MODEL, "_convert_input", "self", "input"),
    "_ConfigurableModel": lambda: type(configurable_model()).__name__ == "_ConfigurableModel",
    "_model": lambda: has("langchain.chat_models.base:_ConfigurableModel", "_model", "self", {}),
    "_BUILTIN_PROVIDERS": lambda: has("langchain.chat_models.base", "_BUILTIN_PROVIDERS"),
    "_create_usage_metadata": lambda: has(
        "langchain_openai.chat_models.base", "_create_usage_metadata", {}
    ),
    "_client": lambda: pkgutil.resolve_name("langchain_ollama:ChatOllama")(model="m")._client.ps,
    "_run": lambda: has(TOOL, "_run"),
    "_arun": lambda: has(TOOL, "_arun"),
    "_injected_args": lambda: (
        {"state", "store", "runtime"} <= set(dir(tool_node()._injected_args["note"]))
    ),
    "_inject_tool_args": lambda: inspect.signature(tool_node()._inject_tool_args).bind(
        "call", "runtime"
    ),
    "_cursor": lambda: (
        has(POSTGRES, "_cursor", "self")
        and has("langgraph.checkpoint.postgres.aio:AsyncPostgresSaver", "_cursor", "self")
    ),
}


def is_private(name):
    return bool(re.fullmatch(r"_\w+", name)) and not name.endswith("__")


def nodes_of(file):
    return list(ast.walk(ast.parse(file.read_bytes())))


def their_imports(nodes):
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and not node.level and node.module.startswith("lang"):
            yield from (f"{node.module}:{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name.startswith("lang"))


def private_names_in(nodes, own):
    """Those that it imports, reads as attributes or spells as texts. `own` are fine on `self`."""
    found = {one for one in their_imports(nodes) if any(map(is_private, re.split("[.:]", one)))}
    for node in nodes:
        match node:
            case ast.Attribute(value=holder, attr=name) if is_private(name):
                if not (ast.unparse(holder) in ("self", "cls", "super()") and name in own):
                    found.add(name)
            case ast.Call(func=ast.Name("getattr" | "hasattr" | "setattr"), args=[_, text, *_]):
                found.update(filter(is_private, [str(getattr(text, "value", ""))]))
            case ast.Constant(str(text)) if re.fullmatch(r"__pregel\w+|__interrupt__", text):
                found.add(text)
    return found - NOT_THEIRS


def defined_in(nodes):
    for node in nodes:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield node.name
        elif isinstance(node, ast.Attribute | ast.Name) and isinstance(node.ctx, ast.Store):
            yield getattr(node, "attr", None) or node.id


@cache
def sources():
    files = [file for top in ("shared", "patterns") for file in (ROOT / top).rglob("*.py")]
    places = [file.relative_to(ROOT) for file in files]
    return {one.as_posix(): nodes_of(ROOT / one) for one in places if "tests" not in one.parts}


def require_unchanged(name, probe, user=HOME):
    try:
        fault = None if probe() else "it no longer holds what it did"
    except Exception as error:
        fault = repr(error)
    if fault:
        message = (
            f"An upgrade of LangGraph or LangChain has changed `{name}`: {fault}. Mend {user}."
        )
        pytest.fail(message, pytrace=False)


def test_no_other_file_uses_a_private_name():
    own = {name for nodes in sources().values() for name in defined_in(nodes)}
    found = {file: private_names_in(nodes, own) for file, nodes in sources().items()}
    assert {name for name in found.pop(HOME) if ":" not in name} <= RELIED_ON.keys()
    assert {file: names for file, names in found.items() if names} == {}, f"Move them to {HOME}."


@pytest.mark.parametrize(
    "code",
    [
        "from langgraph._internal import x",
        "from langchain_core.tools import _x",
        "import langgraph.pregel._x",
        "tool._run()",
        "self._convert_input(x)",
        "getattr(saver, '_cursor')",
        "config['configurable']['__pregel_read']",
    ],
)
def test_each_way_of_using_one_is_seen(code):
    assert private_names_in(list(ast.walk(ast.parse(code))), own={"_run", "_cursor"})


def test_every_overridden_protected_method_is_listed():
    found = {}
    for file, nodes in sources().items():
        module = ".".join(file.removesuffix(".py").split("/")[1:])
        for node in nodes:
            if isinstance(node, ast.ClassDef) and node.bases and not node.col_offset:
                kind = pkgutil.resolve_name(f"patternbook.{module}:{node.name}")
                if names := overridden_by(kind):
                    found[f"{module}:{node.name}"] = names
    assert found == {ours: set(names.split()) for ours, (_, names) in OVERRIDES.items()}


def overridden_by(kind):
    """The protected methods of theirs that it replaces, by itself or through a mixin of ours."""
    parents = getattr(kind, "__mro__", ())
    theirs = {name for one in parents if one.__module__.startswith("lang") for name in vars(one)}
    mixins = [
        one for one in parents if one.__bases__ == (object,) and one.__module__ == kind.__module__
    ]
    members = [member for one in (kind, *mixins) for member in vars(one).items()]
    methods = {name for name, value in members if callable(value) or isinstance(value, property)}
    return set(filter(is_private, methods & theirs))


@pytest.mark.parametrize("name", list(their_imports(nodes_of(ROOT / HOME))))
def test_an_import_is_still_there(name):
    require_unchanged(name, lambda: pkgutil.resolve_name(name))


@pytest.mark.parametrize("name", RELIED_ON)
def test_a_key_or_attribute_is_as_it_was(name):
    require_unchanged(name, RELIED_ON[name])


@pytest.mark.parametrize(
    ("ours", "base", "name"),
    [(ours, base, name) for ours, (base, names) in OVERRIDES.items() for name in names.split()],
)
def test_an_override_still_takes_what_its_base_does(ours, base, name):
    def fits():
        if isinstance(theirs := getattr(pkgutil.resolve_name(base), name), property):
            return True
        taken = inspect.signature(theirs).parameters.values()
        in_order = [one.name for one in taken if one.kind == one.POSITIONAL_OR_KEYWORD]
        by_name = {one.name: None for one in taken if one.kind == one.KEYWORD_ONLY}
        own = getattr(pkgutil.resolve_name(f"patternbook.{ours}"), name)
        return inspect.signature(own).bind(*in_order, **by_name)

    require_unchanged(f"{base}.{name}", fits, ours)


def test_a_change_is_reported_by_name(monkeypatch):
    monkeypatch.delattr(pkgutil.resolve_name("langgraph.prebuilt:ToolNode"), "_inject_tool_args")
    with pytest.raises(pytest.fail.Exception, match=f"has changed `_inject_tool_args`.*{HOME}"):
        test_a_key_or_attribute_is_as_it_was("_inject_tool_args")
