"""Read a yes or a no. The word alone says little: "I have no idea" holds one."""

import re

from .doubt import NotScored
from .stance import DOES_NOT_KNOW, TAKES_BACK, Place, Stance, stance_on
from .words import words

MEANINGS = {"yes": True, "true": True, "no": False, "false": False}
# As a reply of its own, or as what something is said to be.
SAID = re.compile(
    r"(?im)\byes\b|(?:^\W*|(?<=yes) and |[.!?,:;\"(] ?|\b(?:is|be|say|so|or|returns?|to)"
    r"(?: \w+ly| not| an?)? [\"']?)"
    r"(?P<word>no|true|false)(?= *(?:[^\w\s-]|- |$)| "
    r"(?:because|since|as|it|they|he|she|the|or|that|I|you|we)\b)"
)


def meaning_of(text: str) -> bool | None:
    return MEANINGS.get(" ".join(words(text)))


def said_in(answer: str) -> bool | None:
    """None if the answer says that it doesn't know, or is empty."""
    spans = [found.span("word" if found["word"] else 0) for found in SAID.finditer(answer)]
    said = [Place(answer, *span) for span in spans[-50:]]
    said = [place for place in said if place.is_marked][-1:] or said
    if not said:
        if DOES_NOT_KNOW.search(answer) or not words(answer):
            return None
        raise NotScored("The answer says neither yes nor no in so many words.")
    meanings = set()
    for place in said:
        stance, word = stance_on(place), answer[place.start : place.end].lower()
        if stance is Stance.DENIED and word in ("true", "false"):
            meanings.add(not MEANINGS[word])
        elif stance is Stance.STATED:
            meanings.add(MEANINGS[word])
        else:
            raise NotScored(f"The answer says {word}, but {stance.value}.")
    cue = TAKES_BACK.search(answer, said[-1].end + len(said[-1].after))
    if len(meanings) > 1 or (cue and meanings == {True} and cue[0].lower() != "actually"):
        raise NotScored("The answer says both yes and no.")
    return meanings.pop()
