"""Plan a copy, and carry it out."""

import keyword
import os
import shlex
from dataclasses import dataclass
from pathlib import Path

from ..catalogue import Pattern
from ..errors import WrongCall
from ..running.options import Options
from . import package
from .serving import AEGRA, CONFIG, add_server
from .sources import GATE, KIT, Sources, kit_exports, pruned_init
from .tuning import tune
from .writing import Destination

FOR_A_SERVICE = ("Thread", "TurnEvent", "ask_user", "read_only")


@dataclass(frozen=True)
class Copy:
    files: list[str]
    dependencies: list[str]
    run: str
    test: str
    serve: str | None
    backups: list[str]


def copy_pattern(
    pattern: Pattern, folder: Path, options: Options, force: bool, dry_run: bool, server: bool
) -> Copy:
    _check(folder, pattern)
    destination, sources, version = Destination(folder), Sources(), package.version()
    try:
        sources.add_pattern(pattern)
    except (SyntaxError, KeyError, ImportError) as error:
        raise WrongCall(f"The imports of {pattern.name} can't be followed: {error!r}") from None
    untuned = dict(sources.files)
    given = {pair.partition("=")[0].strip().replace("-", "_") for pair in options.set}
    tune(pattern, options.checked(pattern), given, sources)
    if server or options.guard:  # so that a held call can wait for a person
        sources.add_kit_module([*GATE])
    for name in FOR_A_SERVICE if "Threads" in sources.kit_names else ():
        sources.add_kit_name(name)
    if server:
        add_server(pattern, folder, _package_name(folder), options.prices(), sources)
    dependencies = package.requirements(sources.libraries) + (AEGRA if server else [])

    destination.kit_names = (destination.kit_names | sources.kit_names) & kit_exports().keys()
    for name in destination.kit_names:  # so that the whole kit there is of one version
        sources.add_kit_name(name)
    files = sources.files | {
        "kit/__init__.py": pruned_init(destination.kit_names, version),
        "LICENSE-patternbook": package.licence(),
    }
    # What the flags have added counts as the user's own work, so `update` keeps it.
    originals = {one: files[one] for one in files if one.startswith(("kit/", "LICENSE"))} | untuned
    if not (folder / "__init__.py").exists():
        files["__init__.py"] = f'"""Copied from patternbook {version}, and now yours."""\n'.encode()
    for name in {place.partition("/")[0] for place in files if "/" in place}:
        if (folder / f"{name}.py").exists():
            raise WrongCall(f"The copy's {name}/ would hide your {folder / name}.py.")
    changes = destination.changes(files, pattern.folder.name, force)
    if not dry_run:
        destination.write(changes, files, originals, version)
    shown = [Path(_from_here(folder), place).as_posix() for place in sorted(files)]
    test = f"python -m pytest {_quoted(Path(_from_here(folder), pattern.folder.name).as_posix())}"
    config = _quoted(Path(_from_here(folder), CONFIG).as_posix())
    serve = f"aegra serve --config {config} --host 127.0.0.1" if server else None
    backups = [Path(_from_here(folder), one).as_posix() for one in destination.backups.values()]
    return Copy(shown, dependencies, _run_command(folder, pattern), test, serve, backups)


def _check(folder: Path, pattern: Pattern) -> None:
    if not folder.name.isidentifier() or keyword.iskeyword(folder.name):
        raise WrongCall(f"DEST becomes a Python package, and '{folder.name}' can't name one.")
    if any(path.exists() and not path.is_dir() for path in (folder, *folder.parents)):
        raise WrongCall(f"{folder} is a file, or inside one. DEST must be a folder.")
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
