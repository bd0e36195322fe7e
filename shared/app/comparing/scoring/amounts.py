"""`--score number`: hold an answer's result against the expected number."""

import re
import unicodedata

from text_to_num import alpha2digit

from .doubt import NotScored
from .numbers import Number, is_same, may_be_same, numbers_in
from .results import read_result
from .stance import CONCLUDES, NEGATION, TAKES_BACK, Place, Stance, stance_on

OTHER_LANGUAGES = ("de", "es", "fr", "it", "nl", "pt", "da")
BOUND = re.compile(r"(?i)(?:\b(?:(?:more|less|fewer|greater) than|over|under)|[<>])[ $]*$")


def same_number(answer: str, expected: Number, task: str) -> float:
    """The texts are in plain notation."""
    reading = read_result(answer, task)
    if reading.unworked:
        raise NotScored("The answer ends on a sum or a formula, and not on its result.")
    if not reading.candidates:
        _doubt_other_notations(answer, expected)
        return 0.0
    for given in reading.candidates:
        if is_same(given, expected):
            if reading.candidates[1:]:
                raise NotScored(f"The answer has several results: {_listed(reading.candidates)}.")
            _doubt_a_match(answer, given, task)
            return 1.0
        if why := may_be_same(given, expected, answer):
            raise NotScored(f"The answer has {given.written} for {expected.written}, and {why}.")
    result = reading.candidates[-1]
    corrected = _correction(answer, result)
    if rivals := [number for number in (*reading.others, *corrected) if is_same(number, expected)]:
        raise NotScored(f"The answer has several results: {_listed([result, rivals[0]])}.")
    if result.value is None:
        raise NotScored(f"The answer's result, {result.written[:40]}, is not one number.")
    return 0.0


def _doubt_a_match(answer: str, given: Number, task: str) -> None:
    place = Place(answer, given.start, given.end)
    stance = stance_on(place, task)
    if any(other.value != given.value for other in _correction(answer, given)):
        stance = Stance.TAKEN_BACK
    nearby = numbers_in(place.before + given.written + place.after)
    is_said_again = sum(is_same(number, given) for number in nearby) == len(nearby) > 1
    if stance is Stance.ONE_OF_SEVERAL and is_said_again:  # "3/4, or 75%"
        stance = Stance.STATED
    if stance is not Stance.STATED:
        raise NotScored(f"The answer has the expected number, but {stance.value}.")
    if BOUND.search(place.before) and not NEGATION.search(place.lead):
        raise NotScored("The answer has the expected number, but only as a bound.")
    if re.search(r"[/^\u221a]", given.written) and given.written in task.replace(" ", ""):
        raise NotScored(f"The answer's result, {given.written}, may only repeat the task.")


def _correction(answer: str, result: Number) -> list[Number]:
    """The numbers after an "actually", or a further conclusion, that follows the result."""
    rest = answer[result.end + len(Place(answer, result.start, result.end).tail) :]
    cue = TAKES_BACK.search(rest) or CONCLUDES.search(rest)
    return numbers_in(rest[cue.end() :])[-1:] if cue else []


def _doubt_other_notations(answer: str, expected: Number) -> None:
    if numbers_in(answer):  # and it denied them
        return
    text = answer.encode(errors="replace").decode()
    foreign = (n for code in OTHER_LANGUAGES for n in numbers_in(alpha2digit(text, code, 0)))
    cue = {
        0: r"\b(?:no|none|nothing)\b(?! idea)",
        0.5: r"\bhalf\b",
        1: r"\b(?:(?<!no )one|once|single)\b",
    }
    cue |= {2: r"\b(?:twice|both|double|pair)\b"}
    if (
        re.search(cue.get(float(expected.value or 0), "(?!)"), answer, re.IGNORECASE)
        or any(unicodedata.numeric(character, None) is not None for character in answer)
        or any(is_same(number, expected) for number in foreign)
    ):
        raise NotScored("The answer has no digits, and may give its number in words.")


def _listed(numbers: list[Number]) -> str:
    return ", ".join(number.written[:40] for number in numbers[:5])
