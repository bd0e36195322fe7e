"""Find where an answer names something, and what it makes of it in the end."""

import re

from .stance import Place, Stance, stance_on
from .words import has_words, places, readings

MOST_MENTIONS = 50  # the last ones of an answer
UNDECIDED = (Stance.HEDGED, Stance.ONE_OF_SEVERAL)


def mentions_of(expected: str, answer: str) -> list[Place]:
    if not has_words(expected):  # such as ">="
        signs = re.finditer(rf"(?<![<>=!]){re.escape(expected.strip())}(?![<>=])", answer)
        return [Place(answer, *found.span()) for found in signs if found[0]][-MOST_MENTIONS:]
    for text, given, wanted in readings(answer, expected):
        if starts := places(wanted, [word.text for word in given])[-MOST_MENTIONS:]:
            return [Place(text, given[at].start, given[at + len(wanted) - 1].end) for at in starts]
    return []


def final_stance(mentions: list[Place], task: str) -> tuple[Stance, Place]:
    """The stance that the answer ends with, and the mention that shows it."""
    stance, last = stance_on(mentions[0], task), mentions[0]
    for place in mentions[1:]:
        now = stance_on(place, task)
        if now is Stance.DENIED:
            stance, last = (Stance.TAKEN_BACK if stance is Stance.STATED else now), place
        elif now is Stance.STATED:
            if _outweighs(place, last, stance, task):
                stance, last = now, place
        elif now in UNDECIDED and place.is_concluded:
            stance, last = now, place
    return stance, last


def _outweighs(place: Place, earlier: Place, stance: Stance, task: str) -> bool:
    if place.is_marked or place.is_concluded:
        return True
    if stance is Stance.STATED:
        return place.echo_of(task) > earlier.echo_of(task)
    return place.is_a_predicate or place.stands_alone or place.echo_of(task) > 0
