"""Bring a copy up to this version, and keep what its owner has changed."""

import re
from codecs import BOM_UTF8
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .. import catalogue
from ..errors import WrongCall
from . import package
from .exports import EXPORTS, names_in
from .features import DEMO, FEATURES
from .merging import merge
from .sources import Sources
from .writing import RECORD, Destination, naming_bad_files

CONFLICT = re.compile(rb"^>{7} patternbook\b", re.MULTILINE)


@dataclass(frozen=True)
class Update:
    written: list[str]
    removed: list[str]
    clashes: dict[str, str]  # what happened to each
    dependencies: list[str]
    diff: str


@naming_bad_files()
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
    yours = _plain(on_disk)
    merged = merge(_plain(old), yours, _plain(new))
    changes = {
        place: _saved_like(on_disk.get(place) or new.get(place, b""), content)
        for place, content in merged.files.items()
        if content != yours.get(place)
    }
    removed = sorted(on_disk.keys() - merged.files.keys())
    if not dry_run:
        destination.replace(changes, removed, new)
    needed = package.requirements(sources.libraries)
    clashes = {
        place: _cause(merged.files.get(place, b""), place in on_disk, place in new)
        for place in merged.clashes
    }
    return Update(sorted(changes), removed, clashes, needed, merged.diff)


def _cause(result: bytes, is_yours: bool, is_ours: bool) -> str:
    if CONFLICT.search(result):
        return "you and patternbook changed the same lines, so both go between <<<<<<< marks"
    if not is_yours:
        return "you removed or renamed it and patternbook changed it, so it comes back"
    if not is_ours:
        return "you changed it and patternbook removed it, so it stays until you delete it"
    return "the two changes can't be merged, so yours stays"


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
    # What the user's code imports from the kit has to stay, wherever its module is now.
    names = names_in(originals.get(EXPORTS, b"")).keys() & sources.exports.keys()
    modules = [module for feature in destination.features for module in FEATURES[feature]]
    for module in [*modules, *(sources.exports[name] for name in sorted(names))]:
        sources.add_kit_module(module.split("."))
    sources.complete(earlier=originals)
    return sources


def _plain(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Git may change line ends, and an editor may add a BOM. Neither is a change of the user's."""
    return {
        place: content
        if b"\0" in content
        else content.removeprefix(BOM_UTF8).replace(b"\r\n", b"\n")
        for place, content in files.items()
    }


def _saved_like(before: bytes, content: bytes) -> bytes:
    if b"\0" in content:
        return content
    start = BOM_UTF8 if before.startswith(BOM_UTF8) else b""
    return start + (content.replace(b"\n", b"\r\n") if b"\r\n" in before else content)
