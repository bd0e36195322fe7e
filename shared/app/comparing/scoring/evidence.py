"""How much of a case's evidence a run retrieved."""

import re
from collections.abc import Collection
from functools import lru_cache

from ..cases import Case
from .brackets import BRACKETS
from .words import occurs, words

Name = tuple[str, ...]

PASSAGE = re.compile(rf"^[ \t]*({BRACKETS}) ?(.{{0,1000}})", re.MULTILINE)
PLACE_IN_FILE = re.compile(r", ((page|slide|row) \d+|sheet .*)$")


def evidence_recall(case: Case, seen: str, known_sources: Collection[str] = ()) -> float | None:
    """An item that names a known source or title must head a passage. Others are phrases."""
    if not case.evidence:
        return None
    known = _all_names(frozenset(known_sources))
    retrieved = _names_of_passages(seen, known)
    found = [
        _name(item) in retrieved if _name(item) in known else occurs(item, seen)
        for item in case.evidence
    ]
    return sum(found) / len(found)


def _names_of_passages(seen: str, known: frozenset[Name]) -> set[Name]:
    names = set()
    for source, rest in PASSAGE.findall(seen):
        # A title can hold a colon itself, so take the longest that the corpus has.
        starts = (rest[: colon.start()] for colon in re.finditer(r":(?: |$)", rest))
        titles = [start for start in starts if _name(start) in known]
        for label in (source[1:-1], *titles[-1:]):
            names |= _names(label)
    return names


@lru_cache(maxsize=2)  # Every case of a comparison has the same corpus.
def _all_names(labels: frozenset[str]) -> frozenset[Name]:
    return frozenset(name for label in labels for name in _names(label))


def _names(label: str) -> set[Name]:
    """`hr/a.pdf, page 4` also answers to `a.pdf`, and `Leave > Sick days` to either heading."""
    spellings = {label, *label.split(" > ")}
    file = PLACE_IN_FILE.sub("", label)
    if re.search(r"\.\w+$", file):  # The title AC/DC is no path.
        for path in (label, file):
            parts = re.split(r"[/\\]", path)
            spellings |= {"/".join(parts[at:]) for at in range(len(parts))}
    return set(map(_name, spellings))


def _name(label: str) -> Name:
    return tuple(words(label))
