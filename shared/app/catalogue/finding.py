"""Find patterns by folder, and read what they say of themselves, without importing them."""

import json
import os
import sys
import tomllib
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from ..errors import WrongCall, unknown
from ..terminal.console import note

PACKAGE = __name__.partition(".")[0]
ROOTS = [Path(root).resolve() for root in sys.modules[PACKAGE].__path__]
RESERVED = ("kit", "app", "tests")
SETTING_TYPES = ("string", "integer", "number", "boolean", "file", "path", "database")


@dataclass(frozen=True)
class Pattern:
    folder: Path
    summary: str
    kind: str
    related: list[str] = field(default_factory=list)
    accepts: list[str] = field(default_factory=list)  # flags, beyond those that all patterns take
    prompts: list[str] = field(default_factory=list)  # the presets of --prompt
    outputs: list[str] = field(default_factory=list)
    lasting: list[str] = field(default_factory=list)  # the outputs that outlive a turn
    own_tools: list[str] = field(default_factory=list)  # those that its graph adds by itself
    needs_store: bool = False  # whether `build` takes LangGraph's store, for memory across threads
    takes_labels: bool = False  # whether `build` takes the `labels` of `compare --score label`
    features: list[str] = field(default_factory=list)  # those of `copy --with` that it always has
    demo: list[str] = field(default_factory=list)  # its files and folders that only `run.py` uses
    usage: str = ""  # the Python that builds its `graph`, where that takes more than a model
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)
    examples: list[dict[str, Any]] = field(default_factory=list)

    @property
    def name(self) -> str:
        return hyphenated(self.folder.name)

    @property
    def package(self) -> str:
        return f"{PACKAGE}.{self.folder.name}"

    def load(self) -> ModuleType:
        """Its `run.py`."""
        try:
            module = import_module(f"{self.package}.run")
        except (Exception, SystemExit) as error:
            if isinstance(error, ModuleNotFoundError) and self.folder.parent in ROOTS:
                raise  # one of patternbook's own dependencies
            raise WrongCall(f"{self.folder} is broken: {error!r}") from None
        if not callable(getattr(module, "build", None)):
            raise WrongCall(f"{self.folder} is broken: its run.py has no `build`.")
        return module


def folders() -> list[Path]:
    """Every pattern's folder: the catalogue's own, and then those on `PATTERNBOOK_PATH`."""
    found = [file.parent for root in ROOTS for file in sorted(root.glob("*/pattern.toml"))]
    for entry in _users_folders():
        files = [*entry.glob("pattern.toml"), *sorted(entry.glob("*/pattern.toml"))]
        found += [file.parent for file in files]
    return list(dict.fromkeys(folder.resolve() for folder in found))


def names() -> list[str]:
    return [hyphenated(folder.name) for folder in folders()]


def find(name: str) -> Pattern:
    matches = [folder for folder in folders() if hyphenated(folder.name) == hyphenated(name)]
    if not matches:
        raise unknown("pattern", name, names())
    for refused in matches[1:]:
        note(f"Warning: {refused} is left out, since it has the same name as {matches[0]}.")
    return adopt(matches[0])


def adopt(folder: Path) -> Pattern:
    """Read the pattern in `folder`, and let `..kit` and `..other_pattern` hold there."""
    folder = folder.resolve()
    if folder.name in RESERVED or not folder.name.isidentifier():
        raise WrongCall(
            f"{folder} needs another name. It must be a valid Python package name that "
            "patternbook doesn't reserve."
        )
    for other in folders():
        if other == folder:
            break
        if hyphenated(other.name) == hyphenated(folder.name):
            raise WrongCall(f"{folder} has the same name as {other}. Rename it.")
    search_path = sys.modules[PACKAGE].__path__
    parents = dict.fromkeys(str(one.parent) for one in [folder, *folders()])
    search_path.extend([parent for parent in parents if parent not in search_path])
    return _read(folder)


def home_for_new_patterns() -> Path:
    """The first folder of `PATTERNBOOK_PATH`, or else `patterns` in the checkout or here."""
    in_checkout = [root for root in ROOTS if root.name == "patterns"]
    return [*_users_folders(), *in_checkout, Path("patterns")][0].resolve()


def _users_folders() -> list[Path]:
    entries = os.environ.get("PATTERNBOOK_PATH", "").split(os.pathsep)
    return [Path(os.path.expanduser(entry)) for entry in entries if entry]  # noqa: PTH111


def _read(folder: Path) -> Pattern:
    file = folder / "pattern.toml"
    try:
        pattern = Pattern(folder, **tomllib.loads(file.read_text("utf-8-sig")))
        _check(pattern)
    except OSError as error:
        raise WrongCall(f"{file} can't be read: {error.strerror}.") from None
    except (ValueError, TypeError, RecursionError) as error:
        raise WrongCall(
            f"{file} is broken: {str(error).removeprefix('Pattern.__init__() ')}"
        ) from None
    return pattern


def _check(pattern: Pattern) -> None:
    json.dumps([pattern.summary, pattern.kind, pattern.settings, pattern.examples])  # no dates
    if not isinstance(pattern.usage, str):
        raise ValueError("`usage` must be a string")
    if not all(key.isidentifier() for key in pattern.settings):
        raise ValueError(
            "a setting's name is an argument of `build`, so it must be a Python identifier, with "
            "no hyphen"
        )
    for name in ("related", "accepts", "prompts", "outputs", "lasting", "features", "demo"):
        items = getattr(pattern, name)
        if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
            raise ValueError(f"`{name}` must be a list of names")
    if not all(isinstance(e, dict) and isinstance(e.get("input"), str) for e in pattern.examples):
        raise ValueError("each [[examples]] needs an `input`")
    for key, about in dict(pattern.settings).items():
        if (
            not isinstance(about, dict)
            or about.get("type") not in SETTING_TYPES
            or "help" not in about
        ):
            raise ValueError(
                f"[settings.{key}] needs `help`, and a `type` of {', '.join(SETTING_TYPES)}"
            )


def hyphenated(name: str) -> str:
    return name.strip().lower().replace("_", "-")
