"""Read what a reply votes for. Two answers get one spelling only if they are plainly equal."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

MARKER = re.compile(r"\banswer(?: is\b:?|:)", re.IGNORECASE)
ANSWER_LINE = re.compile(r"^[^\w\n]*(?:final )?answer(?::| *$)", re.IGNORECASE | re.MULTILINE)
MARKUP = re.compile(r"```\w*$|`|(?<![\w)])\*\*(?! \d)|\*\*(?![\w(]| \d)", re.MULTILINE)
SAYS_NOTHING = re.compile(r"[\s\\\[\]$*_=-]*$|(I )?hope th|let me know", re.IGNORECASE)
SIGN_OFF = re.compile(
    r"\W*(thank|done\W*$|q\.?e\.?d|good luck|feel free|happy to|if you)|.*\?\W*$", re.IGNORECASE
)
BLOCK_OF_CODE = re.compile(r"answer:[*\s]*```", re.IGNORECASE)
LIST_ITEM = re.compile(r"\s*([-*•]|\d+[.)]) ")
BARE_VALUE = re.compile(r"[^:]{0,39}[^:.!?]$")
FULL_STOP = re.compile(r"(?<!\.)\.$|(?<![\d!])!+$")  # 0.3... and 5! keep theirs
WRAPPED = re.compile(r"\"(.+)\"|'(.+)'|\$(.+)\$|\\\((.+)\\\)|\\boxed\{(.+)\}")
# With a capital, these are other words.
NAMES = {"Polish", "Turkey", "China", "March", "May", "August", "Nice", "Reading", "Mobile"}

AMOUNT = re.compile(
    r"(?:(?P<name>[^\W\d]\w*) = )?(?:(?:[-+*/^().,$\d \u00d7÷]|x(?= \d))+= )?"
    r"(?P<sign>[$€£¥₹]?)(?P<whole>-?(?:[1-9]\d{0,2}(?:,\d{3})+|\d+))(?P<decimals>\.\d+)?"
    r" ?(?P<unit>%|per cent|[$€£¥₹]|[^\W\d]+)?"
)
UNITS = {
    "dollars": r"\$|dollars?|usd",
    "euros": "€|euros?|eur",
    "pounds": "£|pounds?|gbp",
    "%": "%|per ?cent",
    "km": "km|kilomet(er|re)s?",
    "kg": "kg|kilo(gram)?s?",
    "am": "am",
    "pm": "pm",
}
# Without one of these words, the number would mean something else.
NO_UNIT = (
    r"(hundred|thousand|[a-z]+illion|dozen|lakh|crore|third|quarter|[a-z]+th|hal[fv]e?)s?$|.$"
    r"|(bn|pi|[ap]m|bce?|squared|cubed|factorial|below|less|fewer|more)$"
    r"|jan|feb|mar(ch)?$|apr|may$|jun|jul|aug|sep|oct|nov|dec"
)
NUMBER = r"-?\d+(?:\.\d+)?"
LABELLED = re.compile(rf"(?:[^\W\d]\w* = )?({NUMBER})(?: (?!{NO_UNIT})[a-z]+| months)?")


def final_answer(reply: str) -> str:
    """What follows the last "Answer:", or else the last line. "$1,200.00" is "1200 dollars"."""
    answer = " ".join(_ending(reply).replace("\u2212", "-").split())
    while wrapped := WRAPPED.fullmatch(answer := FULL_STOP.sub("", answer)):
        answer = wrapped[wrapped.lastindex or 0]
    answer = re.sub(r"(?<=[\w)]) ?= ?(?!=)", " = ", answer)
    return _amount(answer) or re.sub(r"(\d ?)?([^\W\d]+)", _uncapitalised, answer)


def pooled(ballots: Sequence[str]) -> list[str]:
    """The ballot "39 pens" joins "39", unless "39 boxes" leaves open what "39" means."""
    numbers = {one: found[1] for one in ballots if (found := LABELLED.fullmatch(one))}
    spellings = Counter(numbers.values())
    joined = {one: n for one, n in numbers.items() if n in numbers and spellings[n] == 2}
    return [joined.get(one, one) for one in ballots]


def _ending(reply: str) -> str:
    text = MARKUP.sub("", reply)
    *reasoning, ending = (ANSWER_LINE if ANSWER_LINE.search(text) else MARKER).split(text)
    lines = [line for line in ending.splitlines() if not SAYS_NOTHING.match(line)] or [""]
    if not reasoning:
        return next((line for line in reversed(lines) if not SIGN_OFF.match(line)), lines[-1])
    if BLOCK_OF_CODE.search(reply):
        return " ".join(lines)
    starts_below = not ending.partition("\n")[0].strip()
    if lines[0].rstrip().endswith(":") and lines[1:]:  # "The result is:" only leads up to it
        lines, starts_below = lines[1:], True

    def goes_on(line: str) -> bool:
        return bool(LIST_ITEM.match(line) or (starts_below and BARE_VALUE.match(line)))

    return " ".join([lines[0], *takewhile(goes_on, lines[1:])])


def _amount(answer: str) -> str:
    """The sum "12 - 9 = 3" is "3", but "x = 3" keeps its name."""
    if not (found := AMOUNT.fullmatch(answer)):
        return ""
    number = found["whole"].replace(",", "") + (found["decimals"] or "").rstrip("0").rstrip(".")
    units = dict.fromkeys(_unit(unit) for unit in found.group("unit", "sign") if unit)
    return " ".join([*([found["name"], "="] if found["name"] else []), number, *units])


def _unit(unit: str) -> str:
    usual = (name for name, spellings in UNITS.items() if re.fullmatch(spellings, unit.lower()))
    return next(usual, unit if len(unit) <= 3 else unit.lower())  # mW is not MW


def _uncapitalised(found: re.Match[str]) -> str:
    """Capitals that are only style go. Those of "US", "userId" and "5 Mb" carry meaning."""
    number, word = found.groups()
    is_style = word.istitle() or (word.isupper() and (len(word) > 3 or word in ("YES", "NO")))
    is_unit = number and len(word) <= 3
    return found[0].lower() if is_style and not is_unit and word not in NAMES else found[0]
