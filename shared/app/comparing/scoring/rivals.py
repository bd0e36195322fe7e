"""Whether an answer that names the expected words gives something else as its answer."""

import re

from .mentions import MOST_MENTIONS, final_stance, mentions_of
from .stance import IS, MARKER, TAKES_BACK, Place, Stance, question_of, stance_on
from .words import FILLERS, has_words, stems, words

NAME = r"[A-Z][\w'-]{0,50}(?: [A-Z][\w'-]{0,50}){0,5}"
CHOICE = re.compile(rf"({NAME}|\w+),? or (?:the |an? )?({NAME}|\w+)")
ENDS_A_CLAUSE = r"(?=[.,;!]|$| (?:but|and)\b)"
NO_NAMES = FILLERS | {"sure", "certainly", "yes", "no", "ok", "okay", "hello", "hi", "here", "hmm"}
CHANGES_A_NAME = re.compile(r"\b(?:New|North|South|East|West|(?i:non|anti|ex|vice|un))[- ]$")
NAME_AND = re.compile(rf"\b(?:is|are|was|were|by|[Bb]oth) {NAME} and $")
BETWEEN_ITEMS = re.compile(r"[,;\n]| and ")
BULLET = re.compile(r"(?m)^ *(?:[-*\u2022]|\d+[.)]) ")
CONCEDES = re.compile(r"(?i)\W*(?:while|although|though|whereas) [^,]*$")
REFERS_BACK = re.compile(r"(?i)\s*(?:it|its|they)\b")
REPLACES = re.compile(r"(?i)\bbut (?:it is )?now\b")
CONTRASTS = re.compile(r"(?i)\b(?:but|however),? it (?:is|was)\b[^,]*$")


def stance_among_rivals(mentions: list[Place], task: str) -> Stance:
    stance, place = final_stance(mentions, task)
    if stance is not Stance.STATED:
        return stance
    if _is_taken_back(mentions[-1]):
        return Stance.TAKEN_BACK
    if _is_listed(place) or _is_part_of_more(place):
        return Stance.ONE_OF_SEVERAL
    is_beaten = not place.is_marked and _has_a_rival(place, mentions, task)
    return Stance.ONE_OF_SEVERAL if is_beaten else stance


def _is_taken_back(last: Place) -> bool:
    rest = last.text[last.end + len(last.tail) :]
    marks = (mark[0].lower() for mark in MARKER.finditer(rest))
    answers_anew = not last.is_marked and any("answer" in mark for mark in marks)
    return answers_anew or bool(TAKES_BACK.search(rest))


def _is_listed(place: Place) -> bool:
    """In a list with no sentence around it, as in "Lyon, Paris, Nice"."""
    if BULLET.fullmatch(place.before) and not has_words(place.after):
        return len(BULLET.findall(place.text)) > 1
    items = list(filter(has_words, BETWEEN_ITEMS.split(place.text[:1000])))
    longest = len(words(place.words)) + 1
    if any(len(words(item)) > longest or ":" in item for item in items):
        return False
    others = len(items) - len(BETWEEN_ITEMS.split(place.words))
    return others > (0 if " and " in place.before + place.after else 1)  # "Paris, France" is one


def _is_part_of_more(place: Place) -> bool:
    """As York is of "New York", and of "York and Leeds"."""
    is_paired = re.match(" and [A-Z][a-z]", place.after) or NAME_AND.search(place.before)
    return bool(CHANGES_A_NAME.search(place.before) or (_is_a_name(place) and is_paired))


def _has_a_rival(place: Place, mentions: list[Place], task: str) -> bool:
    if option := _other_option(place.words, task):
        rivals = mentions_of(option, place.text)
        return any(_is_chosen(rival, place, task) for rival in rivals)
    rivals = _of_the_same_kind(place, task)
    apart = (r for r in rivals if all(r.end <= m.start or m.end <= r.start for m in mentions))
    return any(_beats(rival, place, task) for rival in apart)


def _other_option(named: str, task: str) -> str | None:
    """For "Who was first, Ada or Bo?", the one that isn't `named`."""
    for choice in CHOICE.finditer(question_of(task)):
        first, second = stems(choice[1]), stems(choice[2])
        is_first, is_second = (bool(own & stems(named)) for own in (first - second, second - first))
        if is_first != is_second:
            return choice[2] if is_first else choice[1].split()[-1]
    return None


def _is_chosen(rival: Place, place: Place, task: str) -> bool:
    """Whether the answer may choose the question's other option."""
    if stance_on(rival, task) is not Stance.STATED:
        return False
    if place.start - len(place.lead) <= rival.start < place.start:
        return True
    if place.end <= rival.start < place.end + len(place.tail):
        return not _compares_as_asked(place.text[place.end : rival.start], task)
    if not has_words(place.lead + place.tail) or (place.is_concluded and place.start > rival.start):
        return False
    question = CHOICE.sub("", question_of(task))
    return rival.is_concluded or rival.echo_of(question) >= place.echo_of(question)


def _compares_as_asked(between: str, task: str) -> bool:
    """Only if the question is who is older does "Ada is older than Bo" choose Ada."""
    asked = f"{task} before earlier" if re.search(r"1st|first|earlier|older", task) else task
    compared = re.search(r"(\w+)(?: \w+)?? than\b|\b(before|after)\b", between)
    return bool(compared and stems(compared[1] or compared[2]) & stems(asked))


def _of_the_same_kind(place: Place, task: str) -> list[Place]:
    """What the answer states in a form that could stand in place of the mention."""
    if measure := re.fullmatch(r"[\d.,]+( \w+)", place.words):
        forms = [rf"(?<![\d.,])(\d[\d.,]*{re.escape(measure[1])})"]
    elif not _is_a_name(place):
        forms = [rf"\b{IS} ([\w:]+){ENDS_A_CLAUSE}"]
    elif _does_something_else(place, task):
        forms = [rf"\b({NAME})"]
    else:
        forms = [rf"\b{IS} ({NAME}){ENDS_A_CLAUSE}", rf"\b({NAME}) (?:is|was) the\b"]
        forms += [rf"\A({NAME})[.!]\s"]
    text, known = place.text, NO_NAMES | set(words(task))
    found = [Place(text, *one.span(1)) for form in forms for one in re.finditer(form, text)]
    new = [one for one in found if not set(words(one.words)) <= known][-MOST_MENTIONS:]
    return [one for one in new if stance_on(one, task) is Stance.STATED]


def _does_something_else(place: Place, task: str) -> bool:
    """As in "Bo wrote the music", where the question is who directed."""
    is_a_subject = not place.lead.strip() and has_words(place.tail)
    return is_a_subject and not place.echo_of(task) and not re.match(rf" {IS}\b", place.tail)


def _beats(rival: Place, place: Place, task: str) -> bool:
    is_later, is_a_name = rival.start > place.start, _is_a_name(place)
    if (place.is_concluded and not is_later) or CONCEDES.match(rival.before + rival.words):
        return False
    if is_later and _overrules(rival, place):
        return True
    refers_back = REFERS_BACK.match(place.lead)
    if place.stands_alone or (refers_back and not is_a_name):
        return False
    if lead := rival.echo_of(task) - place.echo_of(task):
        says_only_that = stems(rival.lead + rival.tail) <= stems(task)
        return lead > 0 and (says_only_that or not place.echo_of(task))
    if not is_a_name or (refers_back and place.echo_of(task)):
        return False
    is_the_answer = place.is_a_predicate or re.match(r" (?:is|was) (?:the|its)\b", place.tail)
    return not is_the_answer or stems(rival.lead) == stems(place.lead)


def _overrules(rival: Place, place: Place) -> bool:
    is_definite = _is_a_name(place) or place.words[0].isdigit()
    contrasts = rival.is_concluded or CONTRASTS.search(rival.before)
    return bool(REPLACES.search(rival.before) or (is_definite and contrasts))


def _is_a_name(place: Place) -> bool:
    return place.words[0].isupper()
