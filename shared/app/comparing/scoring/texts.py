"""`--score exact`, `contains` and `f1`. The texts are in plain notation."""

import re
from collections import Counter

from .amounts import same_number
from .doubt import NotScored
from .mentions import mentions_of
from .numbers import NUMBER, Number, is_same, numbers_in, only_number
from .rivals import stance_among_rivals
from .stance import NEGATION, SENTENCE_END, Place, Stance, stance_on
from .words import readings, stems, without_accents, words
from .yes_or_no import meaning_of, said_in

OPERATORS = re.compile(r"[<>\u2264\u2265\u2260\u00b1]|(?<=[\w)]) ?[+*=] ?(?=[\w(])")
CURRENCIES = re.compile("[$\u20ac\u00a3\u00a5]")


def exact(answer: str, expected: str, task: str) -> float:
    answer = answer if "Answer:" in expected else answer.strip().removeprefix("Answer:")
    given, wanted = _bare_number(answer), _bare_number(expected)
    if given and wanted and _are_amounts(given, wanted, task):
        is_equal = given.value == wanted.value
    else:
        is_equal = any(
            [w.text for w in own] == wanted for _, own, wanted in readings(answer, expected)
        )
    if is_equal:
        _doubt_other_signs(answer, expected)
        _doubt_other_signs(expected, answer)
        if answer.rstrip().endswith("?") and "?" not in expected:
            raise NotScored(f"The answer has the expected words, but {Stance.HEDGED.value}.")
    elif _unaccented(answer) == _unaccented(expected) != []:
        raise NotScored("The answer differs from the expected one only in its accents.")
    return float(is_equal)


def contains(answer: str, expected: str, task: str) -> float:
    if answer.strip() == expected.strip():
        return 1.0
    if (meaning := meaning_of(expected)) is not None:
        return float(said_in(answer) == meaning)
    mentions, number = mentions_of(expected, answer), _bare_number(expected)
    if number and (mentions or _has_the_amount(answer, number, task)):
        return _contains_number(answer, expected, number, task)
    if not mentions:
        _doubt_a_near_miss(answer, expected, task)
        return 0.0
    stance = stance_among_rivals(mentions, task)
    if stance is Stance.DENIED and not NEGATION.search(task):
        return 0.0
    if stance is not Stance.STATED:
        raise NotScored(f"The answer has the expected words, but {stance.value}.")
    _doubt_other_signs(answer, expected)
    return 1.0


def f1(answer: str, expected: str, task: str) -> float:
    """Shared words earn their share only if the answer stands by them."""
    if meaning_of(expected) is not None or mentions_of(expected, answer):
        if not contains(answer, expected, task):
            return 0.0
        return _shared(answer, expected) or 1.0  # "true" for "yes"
    if (share := _shared(answer, expected)) == 1:
        raise NotScored("The answer has the expected words, but in another order.")
    if share and bool(NEGATION.search(answer)) != bool(NEGATION.search(expected)):
        raise NotScored("Of the answer and the expected one, only one has a negation.")
    return share or exact(answer, expected, task)


def _shared(answer: str, expected: str) -> float:
    shares = []
    for _, given, wanted in readings(answer, expected):
        common = Counter(word.text for word in given) & Counter(wanted)
        shares.append(2 * common.total() / (len(given) + len(wanted) or 1))
    return max(shares)


def _contains_number(answer: str, expected: str, number: Number, task: str) -> float:
    if same_number(answer, number, task):
        _doubt_other_signs(answer, expected)
        return 1.0
    same = [Place(answer, n.start, n.end) for n in numbers_in(answer) if is_same(n, number)]
    if any(stance_on(place, task) is not Stance.DENIED for place in same[-20:]) or not same:
        raise NotScored("The answer has the expected number, but its result seems to be another.")
    return 0.0


def _has_the_amount(answer: str, number: Number, task: str) -> bool:
    equal = (given for given in numbers_in(answer) if given.value == number.value)
    return any(_are_amounts(given, number, task) for given in equal)


def _bare_number(text: str) -> Number | None:
    rest = NUMBER.sub("", CURRENCIES.sub("", text), count=1)
    return None if rest.strip(" \n%.") else only_number(text)


def _are_amounts(given: Number, wanted: Number, task: str) -> bool:
    """Version 3.10 is not 3.1, and 007 is not 7."""
    is_a_code = any(re.match(r"0\d", number.written) for number in (given, wanted))
    return not is_a_code and not re.search(r"(?i)\b(?:version|release|section)\b", task)


def _doubt_other_signs(answer: str, expected: str) -> None:
    """Words are compared without signs, though `x > 5` is not `x < 5`."""
    given, wanted = ({s.strip() for s in OPERATORS.findall(text)} for text in (answer, expected))
    paid, priced = (set(CURRENCIES.findall(text)) for text in (answer, expected))
    if wanted - given or (paid and priced and not paid & priced):
        raise NotScored("The answer has the expected words, but with other signs.")


def _doubt_a_near_miss(answer: str, expected: str, task: str) -> None:
    """A short form of a name, another word order or a plural may be right, or may not."""
    wanted, last = stems(expected), stems(" ".join(words(expected)[-1:]))
    telling = {word for word in words(expected) if len(word) == 1 or re.search(r"\d", word)}
    numbers = {word for word in telling if not word.isalpha()}
    for sentence in SENTENCE_END.split(answer) if wanted else ():
        found = stems(sentence) & wanted
        is_new = (found & (last | numbers)) - stems(task)
        has_the_rest = (numbers | (telling & set(words(expected)[-1:]))) <= set(words(sentence))
        if has_the_rest and (len(found) > len(wanted) / 2 or is_new):
            raise NotScored("The answer has a part of the expected words, or another form of them.")


def _unaccented(text: str) -> list[str]:
    return words(without_accents(text))
