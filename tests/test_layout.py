"""Imports go one way: app -> patterns -> kit -> libraries."""

import ast
import graphlib
import json
import os
import re
import subprocess
import sys
from importlib.util import resolve_name

import pytest

from tests.command import ROOT

PATTERNS = {file.parent.name for file in ROOT.glob("patterns/*/pattern.toml")}
# Each room of the kit, and those above it that it may import when it is loaded.
ROOMS = {
    "turn": "",
    "trust": "turn",
    "calls": "turn trust",
    "providers": "turn calls",
    "tools": "turn trust calls",
    "storage": "turn",
    "approval": "turn trust calls tools storage",
    "threads": "turn storage approval",
    "models": "turn calls",
    "ready": "turn trust tools",
    "mcp": "turn",
    "tracing": "turn",
    "serving": "turn models tracing",
    "standalone": "turn models tracing",
    "testing": "",
}
ALWAYS = ("turn", "trust", "calls", "tools")
HEAVY = (
    "sqlite3",
    "psycopg",
    "pydantic_monty",
    "langchain_openai",
    "openai",
    "opentelemetry",
    "mcp",
)
# What a pattern's own work needs of the other rooms, and of those libraries.
GATE = {"approval", "storage", "sqlite3"}
NEEDS = {
    "code_act": {"ready.sandbox", "pydantic_monty"},
    "corrective_rag": {"ready.passages"},
    "deep_agent": {"ready.reading", "ready.saved_results"},
    "human_in_the_loop": GATE,
    "long_term_memory": {"ready.keywords", "sqlite3"},
    "single_call": {"ready.passages"},
    "sql_agent": {"ready.keywords", "sqlite3"},
    "support_agent": GATE | {"ready.search"},
    "tool_search": {"ready.keywords", "ready.meaning", "sqlite3"},
}
# Each pattern gets a process that has LangGraph, and nothing of ours.
IMPORT_EACH = """
import importlib, json, os, sys, langgraph.graph
before = set(sys.modules)
for name in sys.argv[1:]:
    if not os.fork():
        importlib.import_module(f"patternbook.{name}.graph")
        print(json.dumps([name, sorted(set(sys.modules) - before)]), flush=True)
        os._exit(0)
    os.wait()
"""


def when_loaded(node):
    """Every node that is outside the functions."""
    yield node
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef):
            yield from when_loaded(child)


def imports_in(folder, walk=ast.walk):
    """(file, the names below `patternbook` of a module that it imports)"""
    for file in (ROOT / folder).rglob("*.py"):
        package = ".".join(["patternbook", *file.relative_to(ROOT).parts[1:-1]])
        for node in walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.level:
                yield (
                    file,
                    resolve_name("." * node.level + (node.module or ""), package).split(".")[1:],
                )
            elif isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module] if hasattr(node, "module") else [a.name for a in node.names]
                roots = {name.partition(".")[0] for name in names}
                assert not roots & {"patternbook", "patterns", "shared"}, f"{file}: not relative"


def test_the_kit_imports_only_itself_and_by_module():
    for file, module in imports_in("shared/kit"):
        assert module[0] == "kit" and len(module) > 1, file


def test_a_room_imports_only_from_rooms_above_it():
    for position, above in enumerate(ROOMS.values()):
        assert set(above.split()) <= set(list(ROOMS)[:position])
    for file, (_, room, *_) in imports_in("shared/kit", when_loaded):
        own = file.relative_to(ROOT / "shared/kit").parts[0].removesuffix(".py")
        assert room in (own, *ROOMS[own].split()), f"{file} imports from {room}/"


@pytest.fixture(scope="module")
def imported():
    if not hasattr(os, "fork"):
        pytest.skip("it needs fork")
    line = [sys.executable, "-c", IMPORT_EACH, *PATTERNS]
    printed = subprocess.check_output(line, cwd=ROOT, text=True)
    return dict(map(json.loads, printed.splitlines()))


@pytest.mark.parametrize("name", sorted(PATTERNS))
def test_a_graph_imports_only_what_it_needs(imported, name):
    optional = set(imported[name]) & set(HEAVY)
    for module in imported[name]:
        if module.startswith(("patternbook.kit.", "patternbook.app.")):
            part = module.split(".", 2)[2]
            optional.add(part if part.startswith("ready.") else part.partition(".")[0])
    assert optional - {*ALWAYS, "ready"} == NEEDS.get(name, set())


def test_the_app_names_no_pattern():
    for file, module in imports_in("shared/app"):
        assert module[0] in ("app", "kit"), file


def test_patterns_import_the_kit_and_other_graphs_without_cycles():
    builds_on = {name: set() for name in PATTERNS}
    for name in PATTERNS:
        for file, module in imports_in(f"patterns/{name}"):
            if module[0] != name and module != ["kit"]:
                assert module[0] in PATTERNS and module[1:] == ["graph"], file
                builds_on[name].add(module[0])
    graphlib.TopologicalSorter(builds_on).prepare()


def test_the_kits_init_only_re_exports():
    _docstring, *imports, names = ast.parse((ROOT / "shared/kit/__init__.pyi").read_bytes()).body
    exported = [alias.name for node in imports for alias in node.names]
    assert sorted(exported) == sorted(ast.literal_eval(names.value))


def test_a_pattern_the_template_or_the_docs_use_each_of_the_kits_names():
    *_, names = ast.parse((ROOT / "shared/kit/__init__.pyi").read_bytes()).body
    code = [*ROOT.glob("patterns/*/**/*.py"), *ROOT.glob("shared/app/catalogue/template/**/*.txt")]
    code.append(ROOT / "tests/fixtures/template-of-b96fae2.py.txt")
    pages = [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("patterns/*/README.md")]
    uses = [
        *matches(r"from \.+kit import (?:\([^)]*|.*)", code),
        *matches(r"(?s)```.*?```|`[^`]+`", pages),
    ]
    assert set(ast.literal_eval(names.value)) - set(re.findall(r"\w+", " ".join(uses))) == set()


def matches(pattern, files):
    return [found for file in files for found in re.findall(pattern, file.read_text("utf-8"))]
