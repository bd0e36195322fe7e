"""Plan a copy, and carry it out."""

import keyword
import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..catalogue import Pattern
from ..errors import WrongCall
from ..running.options import Options
from . import package
from .features import DEMO, features_named
from .serving import AEGRA, CONFIG, MODULE, add_server
from .sources import KIT, Sources
from .tuning import FOLDER, tune
from .writing import Destination, naming_bad_files

FROM_A_FLAG = re.compile(rf"^\w+/({FOLDER}/|{MODULE}$)|^{CONFIG}$")
USAGE = """\
from patternbook.{folder}.graph import build_graph

graph = build_graph(model{tools})
"""
RESULT = """\
result = graph.invoke({"messages": [("user", "TASK")]})
print(result["answer"])
"""


@dataclass(frozen=True)
class Copy:
    files: list[str]
    dependencies: list[str]
    call: str
    run: str | None
    test: str
    serve: str | None
    backups: list[str]
    restored: list[str]


@naming_bad_files()
def copy_pattern(
    pattern: Pattern,
    folder: Path,
    options: Options,
    features: Sequence[str] = (),
    *,
    force: bool = False,
    dry_run: bool = False,
    server: bool = False,
) -> Copy:
    _check(folder, pattern)
    destination, sources, version = Destination(folder), Sources(), package.version()
    chosen, run_file = features_named(features), f"{pattern.folder.name}/run.py"
    if server or run_file in destination.originals:
        chosen.add(DEMO)
    if server or options.guard:  # so that a held call can wait for a person
        chosen.add("approval")
    try:
        sources.add_pattern(pattern, chosen)
    except (SyntaxError, KeyError, ImportError) as error:
        raise WrongCall(f"The imports of {pattern.name} can't be followed: {error!r}") from None
    untuned = tune(pattern, options, sources)
    if server:
        add_server(pattern, folder, _package_name(folder), options.prices(), sources)
    sources.complete(earlier=destination.originals)
    dependencies = package.requirements(sources.libraries) + (AEGRA if server else [])

    files = sources.files
    # What the flags have added counts as the user's own work, so `update` keeps it.
    originals = {one: files[one] for one in files if not FROM_A_FLAG.search(one)}
    originals |= {run_file: untuned} if untuned else {}
    if not (folder / "__init__.py").exists():
        files["__init__.py"] = f'"""Copied from patternbook {version}, and now yours."""\n'.encode()
    for name in {place.partition("/")[0] for place in files if "/" in place}:
        if (folder / f"{name}.py").exists():
            raise WrongCall(
                f"The copy's {name}/ would hide your {folder / name}.py. Rename that file, or "
                "choose another DEST."
            )
    only_adds = bool(features) and not untuned  # then --force too touches only what it must
    changes = destination.changes(files, None if only_adds else pattern.folder.name, force)
    if not dry_run:
        destination.write(changes, files, originals)

    def shown(place: str) -> str:
        return Path(_from_here(folder), place).as_posix()

    serve = f"aegra serve --config {_quoted(shown(CONFIG))} --host 127.0.0.1"
    return Copy(
        files=[shown(place) for place in sorted(files)],
        dependencies=dependencies,
        call=_call(folder, pattern),
        run=_run_command(folder, pattern) if run_file in files else None,
        test=f"python -m pytest {_quoted(shown(pattern.folder.name))}",
        serve=serve if server else None,
        backups=[shown(place) for place in destination.backups.values()],
        restored=[shown(place) for place in sorted(destination.restored)],
    )


def _call(folder: Path, pattern: Pattern) -> str:
    tools = ", tools=tools" if "tools" in pattern.accepts else ""
    usage = pattern.usage or USAGE.format(folder=pattern.folder.name, tools=tools)
    usage = usage.replace("from patternbook.", f"from {_package_name(folder)}.")
    return usage if "\nresult = " in usage else usage + RESULT


def _check(folder: Path, pattern: Pattern) -> None:
    if not folder.name.isidentifier() or keyword.iskeyword(folder.name):
        raise WrongCall(
            f"DEST becomes a Python package, and '{folder.name}' is not a valid package name."
        )
    if any(path.exists() and not path.is_dir() for path in (folder, *folder.parents)):
        raise WrongCall(f"{folder} is a file, or has a file in its path. DEST must be a folder.")
    if any(
        folder.resolve().is_relative_to(own.resolve()) for own in (KIT.parent, pattern.folder)
    ) or (folder.resolve() == pattern.folder.parent.resolve()):
        raise WrongCall("DEST is where the pattern comes from. Choose a folder in your project.")


def _package_name(folder: Path) -> str:
    parts = Path(_from_here(folder)).parts
    is_importable = all(part.isidentifier() and not keyword.iskeyword(part) for part in parts)
    return ".".join(parts) if parts and is_importable else folder.name


def _run_command(folder: Path, pattern: Pattern) -> str:
    parts = Path(_from_here(folder)).parts
    if parts and all(part.isidentifier() for part in parts):
        return f"python -m {'.'.join(parts)}.{pattern.folder.name}.run"
    root, command = _from_here(folder.parent), f"python -m {folder.name}.{pattern.folder.name}.run"
    return (
        f'set "PYTHONPATH={root}" && {command}'
        if os.name == "nt"
        else f"PYTHONPATH={_quoted(root)} {command}"
    )


def _from_here(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _quoted(word: str) -> str:
    return f'"{word}"' if os.name == "nt" else shlex.quote(word)
