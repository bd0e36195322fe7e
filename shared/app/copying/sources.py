"""Find what a pattern needs, by following its imports."""

import ast
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib.util import resolve_name
from pathlib import Path

from .. import catalogue
from ..catalogue import PACKAGE, Pattern
from ..errors import WrongCall

KIT = Path(__file__).parents[2] / "kit"
ABSOLUTE_IMPORT = re.compile(rb"^\s*(from|import) patternbook\b", re.MULTILINE)
LINK_OUT_OF_THE_FOLDER = re.compile(rb"\[([^\]]*)\]\(\.\./[^)]*\)")
# An agent works without the gate: it refuses a held call, where it would have paused.
GATE = "approval", "gate"
OPTIONAL_IMPORT = "kit/tools/toolbox.py", ".".join([PACKAGE, "kit", *GATE])


@dataclass
class Sources:
    """Files by their place in the copy, the kit's names in use, and the libraries imported."""

    files: dict[str, bytes] = field(default_factory=dict)
    kit_names: set[str] = field(default_factory=set)
    libraries: set[str] = field(default_factory=set)

    def add_pattern(self, pattern: Pattern) -> None:
        for file in sorted(pattern.folder.rglob("*")):
            place = file.relative_to(pattern.folder.parent)
            is_hidden = any(part.startswith((".", "__pycache__")) for part in place.parts)
            if file.is_file() and not is_hidden:
                if file.suffix == ".py" and ABSOLUTE_IMPORT.search(file.read_bytes()):
                    raise WrongCall(f"To be copied, {file} must write: from ..kit import ...")
                self._add_new(place.as_posix(), file)

    def add(self, place: str, content: bytes) -> None:
        self.files[place] = content
        if place.endswith(".py"):
            for module, names in _imports(place, content):
                if (place, module) != OPTIONAL_IMPORT:
                    self._follow(module, names)

    def add_tools_file(self, place: str, content: bytes, home: Path) -> list[Path]:
        """Follow the imports of a user's tools file. Returns the files in `home` that it needs."""
        siblings = []
        for module, names in _imports(f"{place.partition('/')[0]}/tools.py", content):
            top = module.partition(".")[0]
            own = [*home.glob(f"{top}.py"), *home.glob(f"{top}/**/*.py")] if top != PACKAGE else []
            if own and top not in sys.stdlib_module_names:
                siblings += own
            elif top != PACKAGE or module == f"{PACKAGE}.kit":
                self._follow(module, names)
        return siblings

    def add_kit_name(self, name: str) -> None:
        self.kit_names.add(name)
        self.add_kit_module(kit_exports()[name].split("."))

    def _follow(self, module: str, names: list[str]) -> None:
        top, *rest = module.split(".")
        if top != PACKAGE:
            if top not in sys.stdlib_module_names:
                self.libraries.add(module)
        elif rest == ["kit"]:
            for name in names:
                self.add_kit_name(name)
        elif rest[:1] == ["kit"]:
            self.add_kit_module(rest[1:])
            for name in names:  # `from . import faults` names a module
                self.add_kit_module([*rest[1:], name])
        elif rest and not self._has(rest[0]):
            self.add_pattern(catalogue.find(rest[0]))

    def _has(self, folder: str) -> bool:
        return any(place.startswith(f"{folder}/") for place in self.files)

    def add_kit_module(self, parts: list[str]) -> None:
        packages = [[*parts[:depth], "__init__"] for depth in range(1, len(parts))]
        if KIT.joinpath(*parts).with_suffix(".py").is_file():
            for one in [*packages, parts]:
                self._add_new(f"kit/{'/'.join(one)}.py", KIT.joinpath(*one).with_suffix(".py"))

    def _add_new(self, place: str, file: Path) -> None:
        if place not in self.files:
            content = file.read_bytes()
            if place.partition("/")[2] == "README.md":  # the docs and other patterns stay behind
                content = LINK_OUT_OF_THE_FOLDER.sub(rb"\1", content)
            self.add(place, content)


def kit_exports() -> dict[str, str]:
    """The module of each of the kit's public names."""
    return names_in((KIT / "__init__.pyi").read_bytes())


def names_in(init: bytes) -> dict[str, str]:
    imports = (node for node in ast.parse(init).body if isinstance(node, ast.ImportFrom))
    return {alias.name: node.module or "" for node in imports for alias in node.names}


def pruned_init(names: set[str], version: str) -> bytes:
    exports = kit_exports()
    lines = [f'"""The part of patternbook {version}\'s kit that the patterns beside it use."""', ""]
    for module in sorted({exports[name] for name in names}):
        own = [name for name in exports if name in names and exports[name] == module]
        lines.append(f"from .{module} import {', '.join(own)}")
    lines += ["", "__all__ = [", *(f'    "{name}",' for name in sorted(names)), "]", ""]
    return "\n".join(lines).encode()


def _imports(place: str, content: bytes) -> Iterator[tuple[str, list[str]]]:
    package = ".".join([PACKAGE, *place.split("/")[:-1]])
    for node in ast.walk(ast.parse(content, place)):
        if isinstance(node, ast.Import):
            yield from ((alias.name, []) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield module, [alias.name for alias in node.names]
