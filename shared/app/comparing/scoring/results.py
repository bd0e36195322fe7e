"""Find the number that an answer gives as its result. What was expected plays no part in that."""

import re
from bisect import bisect
from itertools import groupby
from typing import NamedTuple

from .notation import MONTH
from .numbers import Number, numbers_in
from .stance import CONCLUDES, MARKER, SENTENCE_END, Place, Stance, question_of, stance_on
from .words import stems, words

CLEAR_LEAD = 2  # points by which one number of a sentence must beat the others
MOST_NUMBERS = 400  # at the end of an answer

NUMBERING = re.compile(
    r"(?im)^[ #]*\d{1,2}[.)](?= +\S)|\b(?:step|part|case) \d+\b|(?<=[a-z]{2}| m)\^[23]\b"
)
OPERATOR = (
    r"(?:[-+*/^\u00d7\u00f7\u00b7\u00b1\u221a]|x\b|x(?=\d)|times\b|plus\b|minus\b|"
    r"(?:divided|multiplied) by\b)"
)
UNIT = r"[ %)}]*(?:[a-z/]+[ )]*){0,3}?"
OPERATOR_AFTER = re.compile(
    rf"{UNIT}{OPERATOR}[ ($]*(?:[\d.\u221a]|[a-z]\b)|[\^!(](?=[\d(])|[a-z] ?[-+=]| times as"
)
OPERATOR_BEFORE = re.compile(
    rf"(?:[\d%)]|\d [a-z/ ]{{1,25}} |(?:\b|\d)[a-z] ) *{OPERATOR}[ ($]*$|[\u221a^]\($"
    rf"|\\[a-z]+\S* ?$"
)
EQUALS_AFTER = re.compile(
    r"(?:(?!\b(?:as|because|since|so|which)\b)[^=,;:\n]|,\d){0,80}(?:=|\u2248|\bequals\b)[ ($]*"
    r"(?:Answer: )?\$?-?[\d.]"
)
RANGE = re.compile(r" ?(?:-|to|or|and) ?\$?")
ASIDE = re.compile(
    r"(?i)\W*(?:\(|(?:let's |let me |to |we can )?(?:double-)?(?:check|verify|confirm)|note\b"
    r"|(?:this|that) is because|for (?:example|comparison|reference)|confidence|I hope|let me know"
    r"|that is \S+ (?:more|less|fewer) than|.*\?$)"
)
ASKS_FOR_A_YEAR = re.compile(r"(?i)^\W*when\b|\b(?:what|which) year\b")
PLAN = re.compile(r"(?i)\W*(?:to \w+|1st|let|we (?:need|know|can|have to)|given)\b")
WORKS_OUT = re.compile(
    r"(?i)=|\b(?:gives?|leaves?|leaving|makes?|we get|to get|now|then|in (?:all|total))\b"
)
IS_GIVEN_AS = re.compile(
    r"(?i)(?:\b(?:is|are|was|were|be|equals?|costs?|gives?|leaves?|leaving|makes?|get|total of"
    r"|comes? to)"
    r"|[=:\u2248])(?: (?:about|approximately|around|exactly|only|still|just|now"
    r"|up to))?[ $\u20ac\u00a3]*$"
)
IS_BACKGROUND = re.compile(
    r"(?i)\b(?:(?<!total )of|for|with|after|from|per|among|than|over|in|on|by|at|all|if \w+ \w+)"
    r"(?: (?:the|his|her|their|all|a|each))?[ $\u20ac\u00a3]*$"
)
EXPLAINS = re.compile(
    r"(?i)(?:\([^)]*|\b(?:because|since|which|after|given|assuming|if)\b[^,;]*|, as\b.*)$"
)


class Reading(NamedTuple):
    candidates: list[Number]  # one, where the answer has one reading
    others: list[Number]  # what stands beside them, and could be the result after all
    unworked: bool = False  # it ends on a sum or a formula, and no result


def read_result(text: str, task: str) -> Reading:
    """Both are in plain notation."""
    return _Reader(text, task).read()


class _Reader:
    def __init__(self, text: str, task: str) -> None:
        self.text = NUMBERING.sub(lambda found: " " * len(found[0]), text)
        self.task, self.question = task, question_of(task)
        self.given = {number.value for number in numbers_in(task)}
        self.ends = [end.end() for end in SENTENCE_END.finditer(self.text)]
        numbers = numbers_in(self.text)[-MOST_NUMBERS:]
        counts = [n for n in numbers if not re.match("st|nd|rd|th", self.text[n.end : n.end + 2])]
        self.numbers = counts or numbers

    def read(self) -> Reading:
        standing = [n for n in self.numbers if stance_on(self._place(n)) is not Stance.DENIED]
        if marked := self._after_the_marker(standing):
            return self._best_of(marked, is_marked=True)
        every = [list(own) for _, own in groupby(standing, self._sentence_number)]
        if not every:
            return Reading([], [])
        sentences = [own for own in every if not self._is_aside(own)] or every[:]
        has_news = any(n.value not in self.given for own in sentences for n in own)
        while has_news and self._only_repeats_the_task(sentences[-1]):
            sentences.pop()
        reading = self._first_or_last(sentences)
        passed_over = every[every.index(sentences[-1]) + 1 :][-10:]
        later = [number for own in passed_over for number in self._best_of(own).candidates]
        return reading._replace(others=[*reading.others, *later])

    def _first_or_last(self, sentences: list[list[Number]]) -> Reading:
        """An answer either works towards its result, or opens with it and then explains."""
        first, last = sentences[0], sentences[-1]
        closing = self._best_of(last)
        if first is last or not self._may_open_with_its_result(first):
            # An earlier sentence that is nearer to the question may hold the result after all.
            nearer = (own for own in sentences[-10:] if self._echo(own) > self._echo(last))
            earlier = [number for own in nearer for number in self._best_of(own).candidates]
            return closing._replace(others=[*closing.others, *earlier])
        opening = self._best_of(first)
        is_bare = len(words(self._sentence(first))) == 1
        lead = 1 if is_bare else self._echo(first) - self._echo(last)
        if not self._concludes(last) and lead > 0:
            return Reading(opening.candidates, [*opening.others, *closing.candidates])
        if lead > 0 or (lead == 0 and not self._concludes(last)):
            return Reading(_distinct([*opening.candidates, *closing.candidates]), closing.others)
        return closing

    def _after_the_marker(self, numbers: list[Number]) -> list[Number]:
        """The numbers of the sentence that the last "Answer:" opens."""
        for mark in reversed([*MARKER.finditer(self.text)][-20:]):
            later = [number for number in numbers if number.start >= mark.end()]
            if not later or SENTENCE_END.search(self.text[mark.end() : later[0].start].lstrip()):
                continue
            own, *rest = (list(own) for _, own in groupby(later, self._sentence_number))
            goes_on = any(self._concludes(one) and not self._is_aside(one) for one in rest)
            return [] if goes_on and not self._place(own[0]).is_marked else own
        return []

    def _best_of(self, numbers: list[Number], is_marked: bool = False) -> Reading:
        """The result among the numbers of one sentence."""
        results = [number for number in numbers if not self._is_operand(number)]
        if not results:
            return Reading([], numbers, unworked=True)
        most = max(self._place(number).echo_of(self.task) for number in results)
        points = {number: self._points(number, most, is_marked) for number in results}
        best = max(points.values())
        top = [number for number in results if points[number] > best - CLEAR_LEAD]
        top += [number for number in results if any(self._are_joined(number, one) for one in top)]
        top = _distinct(top)
        is_sure = is_marked and self._place(top[0]).is_marked
        return Reading(top, [] if is_sure else [n for n in results if points[n] > best - 4])

    def _points(self, number: Number, most_echo: int, is_marked: bool) -> int:
        place = self._place(number)
        signs = (
            (10, is_marked and place.is_marked),
            (3, self._has_the_unit(number)),
            (3, self._has_the_unit(number) and ASKS_FOR_A_YEAR.search(self.question)),
            (3, re.match(r" (?:out )?of (?:the |his |her |their )?\d", place.after)),
            (2, number.value not in self.given),
            (2, IS_GIVEN_AS.search(place.before)),
            (2, CONCLUDES.search(place.before)),
            (2, place.echo_of(self.task) == most_echo),
            (-2, IS_BACKGROUND.search(place.before)),
            (-3, EXPLAINS.search(place.before) and not IS_GIVEN_AS.search(place.before)),
            (-2, stance_on(place, self.task) is Stance.NEGATED),
            (-3, number.value is None or re.match(f" (?:{MONTH})", place.after)),
        )
        return sum(points for points, holds in signs if holds)

    def _has_the_unit(self, number: Number) -> bool:
        """Whether it is of the kind that the question asks for."""
        if ASKS_FOR_A_YEAR.search(self.question):
            return bool(re.fullmatch(r"1\d{3}|20\d\d", number.written))
        if re.search(r"(?i)\bpercent", self.question):
            return number.is_percent
        if asked := re.search(r"(?i)\bhow many (?:more )?(\w+)", self.question):
            unit = " ".join(self._place(number).tail.split()[:2])
            return bool(stems(asked[1]) & stems(unit))
        is_money = self.text[: number.start][-1:] in ("$", "\u20ac", "\u00a3")
        return is_money and bool(re.search(r"(?i)\bhow much\b|\bcost|\bprice", self.question))

    def _is_operand(self, number: Number) -> bool:
        place = self._place(number)
        if any(self._are_joined(number, other) for other in self._neighbours(number)):
            return bool(EQUALS_AFTER.match(place.after))
        if OPERATOR_AFTER.match(place.after) or OPERATOR_BEFORE.search(place.before):
            return True
        if not EQUALS_AFTER.match(place.after):
            return False
        if not re.match(r"[ %a-z]*=", place.after):  # a later equation has no part in it
            return not re.search(r"=[ $]*$", place.before)
        # In "7 = 3 + 4" the result comes first.
        rest = self._place(self._neighbours(number)[-1]).after
        return bool(EQUALS_AFTER.match(rest) or not OPERATOR_AFTER.match(rest))

    def _neighbours(self, number: Number) -> list[Number]:
        at = self.numbers.index(number)
        return self.numbers[max(0, at - 1) : at + 2]

    def _are_joined(self, a: Number, b: Number) -> bool:
        """As in "3-5", "3 or 4" and "between 3 and 5"."""
        first, second = sorted((a, b), key=lambda number: number.start)
        between = RANGE.fullmatch(self.text, first.end, second.start)
        if not between or between[0] == " - ":
            return False
        return not re.search(r"(?i)\b(?:from|add|adding) \$?$", self._place(first).before)

    def _only_repeats_the_task(self, numbers: list[Number]) -> bool:
        is_a_result = any(IS_GIVEN_AS.search(self._place(number).before) for number in numbers)
        is_old = all(number.value in self.given for number in numbers)
        answers = self._concludes(numbers) or any(map(self._has_the_unit, numbers)) or is_a_result
        return is_old and not (answers and (len(numbers) == 1 or self._concludes(numbers)))

    def _may_open_with_its_result(self, numbers: list[Number]) -> bool:
        sentence = self._sentence(numbers)
        is_new = any(number.value not in self.given for number in numbers)
        is_working = PLAN.match(sentence) or any(map(self._is_operand, numbers))
        return is_new and not is_working and self._sentence_number(numbers[0]) <= 1

    def _is_aside(self, numbers: list[Number]) -> bool:
        return bool(ASIDE.match(self._sentence(numbers)))

    def _concludes(self, numbers: list[Number]) -> bool:
        sentence = self._sentence(numbers)
        return bool(CONCLUDES.search(sentence) or WORKS_OUT.search(sentence))

    def _echo(self, numbers: list[Number]) -> int:
        return len(stems(self._sentence(numbers)) & stems(self.question))

    def _sentence(self, numbers: list[Number]) -> str:
        place = self._place(numbers[0])
        return place.before + numbers[0].written + place.after

    def _sentence_number(self, number: Number) -> int:
        return bisect(self.ends, number.start)

    def _place(self, number: Number) -> Place:
        return Place(self.text, number.start, number.end)


def _distinct(numbers: list[Number]) -> list[Number]:
    return list({number.value: number for number in numbers}.values())
