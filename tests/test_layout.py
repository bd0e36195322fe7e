"""Imports go one way: app -> patterns -> kit -> libraries."""

import ast
import graphlib
from importlib.util import resolve_name

from tests.command import ROOT

PATTERNS = {file.parent.name for file in ROOT.glob("patterns/*/pattern.toml")}


def imports_in(folder):
    """(file, the names below `patternbook` of a module that it imports)"""
    for file in (ROOT / folder).rglob("*.py"):
        package = ".".join(["patternbook", *file.relative_to(ROOT).parts[1:-1]])
        for node in ast.walk(ast.parse(file.read_bytes())):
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
