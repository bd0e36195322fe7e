"""Tell when a new fact contradicts an old one. In doubt it doesn't, and both are kept."""

import re

from .statements import plain

NOW = (
    r"now|nowadays|these days|currently|actually|instead|recently|last (?:week|month)"
    r"|just(?= \w+ed\b)"  # elsewhere it means "only"
)
IS_NOW = re.compile(rf",? ?\b(?:{NOW})\b,?", re.IGNORECASE)
HAS_CHANGED = re.compile(rf"\b({NOW}|moved|relocated|my new)\b", re.IGNORECASE)
DENIAL = re.compile(r"\b(not|no longer)\b", re.IGNORECASE)
BESIDE_A_DENIAL = re.compile(r"\b(not|no longer|any ?more|do|also)\b")

# A value is one thing. With more words, a fact may say something that still holds.
PLACE = r"(?-i:[^\Wa-z]\w*(?:[ -][^\Wa-z]\w*){0,2}|\w+)"
VALUE = r"(?!.*\b(?:and|or|but|not|too|also|as well|if|on|in|at|for|with)\b)[^\s,;]+(?: \w+){0,2}"
HOME = re.compile(
    rf"I (?:live in|am (?:living|based) in|(?:have )?(?:moved|relocated) to) {PLACE}", re.IGNORECASE
)
HOME_TOPIC = re.compile(r"(current )?(home|city|town|location|residence)|move|relocation")
# A value looks like one: "my name is hard to spell" and "my email is down" give none.
NAME, NUMBER = r"(?-i:(?=[^\Wa-z]))", r"(?=.*\d)"
# People have one of these.
ONLY_ONE = re.compile(
    rf"my (?:(name) is {NAME}|(age|birthday) is {NUMBER}|(favou?rite \w+) is ){VALUE}"
    r"|I am \d+ (years old)",
    re.IGNORECASE,
)
# They may have two of these, so it takes a word such as "now".
USUALLY_ONE = re.compile(
    rf"(?:I (work as|work at|work for|drive) (?:(?=an? )|{NAME})"
    rf"|my (?:new )?(?:(job) is (?=an? )|(address|phone number) is {NUMBER}|(email) is (?=\S+@)))"
    rf"{VALUE}",
    re.IGNORECASE,
)


def contradicts(topic: str, fact: str, old_topic: str, old_fact: str) -> bool:
    new, old = (IS_NOW.sub("", plain(one)).strip(" .") for one in (fact, old_fact))
    if bool(DENIAL.search(new)) != bool(DENIAL.search(old)):
        return _what_is_denied(new) == _what_is_denied(old)
    has_changed, is_same_topic = bool(HAS_CHANGED.search(fact)), topic == old_topic
    if HOME.fullmatch(new) and HOME.fullmatch(old):
        if has_changed:
            return is_same_topic or all(map(HOME_TOPIC.fullmatch, (topic, old_topic)))
        return is_same_topic and topic in ("city", "town", "country")  # a "home" may be either
    has_new_value = _same(ONLY_ONE, new, old) or (has_changed and _same(USUALLY_ONE, new, old))
    return is_same_topic and has_new_value


def _what_is_denied(fact: str) -> list[str]:
    return BESIDE_A_DENIAL.sub("", fact.casefold()).split()


def _same(attribute: re.Pattern[str], new: str, old: str) -> bool:
    one, other = attribute.fullmatch(new), attribute.fullmatch(old)
    return bool(one and other and str(one.groups()).casefold() == str(other.groups()).casefold())
