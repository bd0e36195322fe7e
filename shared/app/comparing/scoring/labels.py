"""Classification: the labels of a task file, and the one that a run chose."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from ..cases import Case
from .brackets import without_citations
from .doubt import NotScored
from .mentions import final_stance, mentions_of
from .notation import in_plain_notation
from .stance import TAKES_BACK, Place, Stance
from .words import stems, words
from .yes_or_no import meaning_of, said_in


def label_key(label: str) -> tuple[str, ...]:
    return tuple(words(label))


def labels_of(cases: Sequence[Case]) -> list[str]:
    """Each label in its first spelling, sorted so that the order gives no case away."""
    spellings: dict[tuple[str, ...], str] = {}
    for case in cases:
        for label in case.expected:
            spellings.setdefault(label_key(label), label.strip())
    return sorted(spellings.values(), key=str.casefold)


def label_instruction(labels: Sequence[str]) -> str:
    return f"Answer with exactly one of these labels, and name no other: {', '.join(labels)}."


def label_in(result: Mapping[str, Any], labels: Sequence[str]) -> str | None:
    """The run's route, or else the one label that its answer chooses."""
    if (route := result.get("route")) not in (None, ""):
        known = {label_key(label): label for label in labels}
        return known.get(label_key(str(route)), str(route))
    with suppress(NotScored):
        return _chosen(_stances(_answer(result), labels))
    return None


def label_score(labels: Sequence[str], case: Case, result: Mapping[str, Any]) -> float:
    right = set(map(label_key, case.expected))
    if label := label_in(result, labels):
        return float(label_key(label) in right)
    stances = _stances(answer := _answer(result), labels)
    for label in (label for label in labels if label_key(label) in right):
        stance = stances.get(label)
        if stance not in (None, Stance.DENIED):
            why = Stance.ONE_OF_SEVERAL if stance is Stance.STATED else stance
            raise NotScored(f"The answer has the expected label, but {why.value}.")
        if not stance and stems(label) and stems(label) <= stems(answer):
            raise NotScored("The answer has the words of the expected label, in another form.")
        if not stance and len(labels) - 1 == [*stances.values()].count(Stance.DENIED) > 0:
            raise NotScored("The answer only denies the other labels.")
    return 0.0


def _answer(result: Mapping[str, Any]) -> str:
    """Brackets that may hold a label stay."""
    answer = without_citations(str(result.get("answer") or ""), keep_unclear=True)
    return in_plain_notation(answer)


def _chosen(stances: Mapping[str, Stance]) -> str | None:
    left = [label for label in stances if stances[label] not in (Stance.DENIED, Stance.NEGATED)]
    return left[0] if len(left) == 1 and stances[left[0]] is Stance.STATED else None


def _stances(answer: str, labels: Sequence[str]) -> dict[str, Stance]:
    """On each label that the answer names. If it sets some apart as its verdict, only on those."""
    if {meaning_of(label) for label in labels} == {True, False}:
        said = said_in(answer)
        return {label: Stance.STATED for label in labels if meaning_of(label) == said}
    named = _mentions(answer, labels)
    final = {label: final_stance(mentions, "") for label, mentions in named.items()}
    marked = [label for label in named if any(place.is_marked for place in named[label])]
    alone = [label for label in named if any(place.stands_alone for place in named[label])]
    if len(verdicts := marked or alone) == 1:
        stance, place = final[verdicts[0]]
        if stance is not Stance.DENIED and not TAKES_BACK.search(answer, place.end):
            return {verdicts[0]: stance}
    return {label: stance for label, (stance, _) in final.items()}


def _mentions(answer: str, labels: Sequence[str]) -> dict[str, list[Place]]:
    named: dict[str, list[Place]] = {}
    # Longest first, so that "not spam" doesn't also name "spam".
    for label in sorted(labels, key=lambda label: len(label_key(label)), reverse=True):
        taken = [place for places in named.values() for place in places]
        found = mentions_of(in_plain_notation(label), answer)
        if free := [p for p in found if not any(t.start <= p.start < t.end for t in taken)]:
            named[label] = free
    return named
