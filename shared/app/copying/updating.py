"""Bring a copy up to this version, and keep what its owner has changed."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .. import catalogue
from ..errors import WrongCall
from . import package
from .features import DEMO
from .merging import merge
from .sources import Sources
from .writing import RECORD, Destination

CONFLICT = re.compile(rb"^>{7} patternbook\b", re.MULTILINE)


@dataclass(frozen=True)
class Update:
    written: list[str]
    removed: list[str]
    clashes: list[str]
    dependencies: list[str]
    diff: str


def update_copy(folder: Path, dry_run: bool) -> Update:
    destination = Destination(folder)
    if not destination.originals:
        raise WrongCall(f"{folder} has no {RECORD}. Give the folder that you gave to `copy`.")
    sources = _as_of_today(destination)
    old, new = destination.originals, sources.files
    on_disk = {one: (folder / one).read_bytes() for one in old | new if (folder / one).is_file()}
    if unresolved := sorted(place for place, text in on_disk.items() if CONFLICT.search(text)):
        raise WrongCall(
            "Nothing was updated. First resolve the <<<<<<< marks that the last update left in: "
            f"{', '.join(unresolved)}."
        )
    merged = merge(*map(_with_plain_line_ends, (old, on_disk, new)))
    yours = _with_plain_line_ends(on_disk)
    changes = {
        place: content.replace(b"\n", b"\r\n")
        if yours.get(place) != on_disk.get(place)
        else content
        for place, content in merged.files.items()
        if content != yours.get(place)
    }
    removed = sorted(on_disk.keys() - merged.files.keys())
    if not dry_run:
        destination.replace(changes, removed, new, package.version())
    needed = package.requirements(sources.libraries)
    return Update(sorted(changes), removed, merged.clashes, needed, merged.diff)


def _as_of_today(destination: Destination) -> Sources:
    sources, originals = Sources(), destination.originals
    for name in sorted({place.split("/")[0] for place in originals if "/" in place} - {"kit"}):
        if catalogue.hyphenated(name) in catalogue.names():
            sources.add_pattern(catalogue.find(name), [DEMO] * (f"{name}/run.py" in originals))
            continue
        for place in (one for one in originals if one.startswith(f"{name}/")):
            sources.files[place] = originals[place]  # such as one of the user's own: it stays
            with suppress(KeyError, SyntaxError, WrongCall):
                sources.add(place, originals[place])
    sources.complete(earlier=originals)
    return sources


def _with_plain_line_ends(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Git may change them on checkout, and that is no change of the user's."""
    return {
        place: content if b"\0" in content else content.replace(b"\r\n", b"\n")
        for place, content in files.items()
    }
