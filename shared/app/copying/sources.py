"""Find what a pattern needs, by following its imports."""

import ast
import re
import sys
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.util import resolve_name
from pathlib import Path

from .. import catalogue
from ..catalogue import PACKAGE, Pattern
from ..errors import WrongCall
from . import package
from .exports import EXPORTS, exports_of, init_for, place_of
from .features import DEMO, FEATURES, features_named

KIT = Path(__file__).parents[2] / "kit"
ABSOLUTE_IMPORT = re.compile(rb"^\s*(from|import) patternbook\b", re.MULTILINE)
LINK_OUT_OF_THE_FOLDER = re.compile(rb"\[([^\]]*)\]\(\.\./[^)]*\)")
OF_EVERY_DEMO = ("run.py", "pattern.toml", "tests/test_demo.py")


@dataclass
class Sources:
    """Files by their place in the copy, and the libraries that they import."""

    files: dict[str, bytes] = field(default_factory=dict)
    libraries: set[str] = field(default_factory=set)
    # A pattern's files that come only once the copy has some other file, under that one's place.
    _waiting: dict[str, dict[str, Path]] = field(default_factory=lambda: defaultdict(dict))
    _patterns: dict[str, Pattern] = field(default_factory=dict)

    @cached_property
    def exports(self) -> dict[str, str]:
        return exports_of(KIT)

    def add_pattern(self, pattern: Pattern, features: Iterable[str] = ()) -> None:
        """Without `features`: all but its demo, and the tests that need a feature."""
        name = pattern.folder.name
        if name not in self._patterns:
            self._patterns[name] = pattern
            for file in _files_of(pattern):
                inside = file.relative_to(pattern.folder).as_posix()
                needed = _needed_for(inside, pattern)
                if needed and needed not in self.files:
                    self._waiting[needed][f"{name}/{inside}"] = file
                else:
                    self._add_new(f"{name}/{inside}", file)
        for feature in sorted(features_named([*pattern.features, *features])):
            for module in FEATURES[feature]:
                self.add_kit_module(module.split("."))
            if feature == DEMO:
                self._add_new(f"{name}/run.py", pattern.folder / "run.py")

    def add(self, place: str, content: bytes) -> None:
        self.files[place] = content
        if place.endswith(".py"):
            for module, names in _imports(place, content):
                self._follow(module, names)
        for waiting, file in self._waiting.pop(place, {}).items():
            self._add_new(waiting, file)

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

    def add_kit_module(self, parts: list[str]) -> None:
        packages = [[*parts[:depth], "__init__"] for depth in range(1, len(parts))]
        if KIT.joinpath(*parts).with_suffix(".py").is_file():
            for one in [*packages, parts]:
                self._add_new(f"kit/{'/'.join(one)}.py", KIT.joinpath(*one).with_suffix(".py"))

    def complete(self, earlier: Iterable[str] = ()) -> None:
        """Add the kit's files among the `earlier` places, the kit's exports and the licence."""
        self.add_kit_module(["turn", "features"])
        for place in (one for one in earlier if one.startswith("kit/") and "__init__" not in one):
            self.add_kit_module(place.removesuffix(".py").split("/")[1:])
        self.files[EXPORTS] = init_for(self.files, self.exports, package.version())
        self.files["LICENSE-patternbook"] = package.licence()

    def _follow(self, module: str, names: list[str]) -> None:
        top, *rest = module.split(".")
        if top != PACKAGE:
            if top not in sys.stdlib_module_names:
                self.libraries.add(module)
        elif rest == ["kit"]:
            for name in names:
                self.add_kit_module(self.exports[name].split("."))
        elif rest:
            # The names count too, because `from . import faults` names a module.
            for parts in [rest, *([*rest, name] for name in names)]:
                self._add_module(parts)

    def _add_module(self, parts: list[str]) -> None:
        folder, place = parts[0], f"{'/'.join(parts)}.py"
        if folder == "kit":
            self.add_kit_module(parts[1:])
        elif place not in self.files:
            if folder not in self._patterns:
                self.add_pattern(catalogue.find(folder))
            if place in self._waiting[f"{folder}/run.py"]:
                self.add_pattern(self._patterns[folder], [DEMO])

    def _add_new(self, place: str, file: Path) -> None:
        if place in self.files:
            return
        content, inside = file.read_bytes(), place.partition("/")[2]
        if inside == "README.md":  # the docs and other patterns stay behind
            content = LINK_OUT_OF_THE_FOLDER.sub(rb"\1", content)
        elif content and inside.startswith("tests/") and inside.endswith(".py"):
            content = b"# mypy: ignore-errors\n" + content.removeprefix(b"\xef\xbb\xbf")
        self.add(place, content)


def _files_of(pattern: Pattern) -> list[Path]:
    files = []
    for file in sorted(pattern.folder.rglob("*")):
        parts = file.relative_to(pattern.folder).parts
        if file.is_file() and not any(part.startswith((".", "__pycache__")) for part in parts):
            if file.suffix == ".py" and ABSOLUTE_IMPORT.search(file.read_bytes()):
                raise WrongCall(
                    f"{file} can't be copied until it uses a relative import: from ..kit import ..."
                )
            files.append(file)
    return files


def _needed_for(inside: str, pattern: Pattern) -> str | None:
    """The file without which a copy has no use for the one `inside` the pattern's folder."""
    if any(Path(inside).is_relative_to(one) for one in (*OF_EVERY_DEMO, *pattern.demo)):
        return f"{pattern.folder.name}/run.py"
    feature = inside.removeprefix("tests/test_").removesuffix(".py")
    is_its_test = inside.startswith("tests/") and feature in FEATURES
    return place_of(FEATURES[feature][0]) if is_its_test else None


@cache
def _imports(place: str, content: bytes) -> list[tuple[str, list[str]]]:
    home = ".".join([PACKAGE, *place.split("/")[:-1]])
    found: list[tuple[str, list[str]]] = []
    for node in ast.walk(ast.parse(content, place)):
        if isinstance(node, ast.Import):
            found += [(alias.name, []) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), home)
            found.append((module, [alias.name for alias in node.names]))
    return found
