"""Checks that need no model, and the redactor that applies them."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from ..kit import SetupError
from .reading import as_it_reads, readings

Action = Literal["block", "redact"]
Span = tuple[int, int]
# A function returns the pieces at fault, or their places, or True for the whole text.
Find = str | re.Pattern[str] | Callable[[str], Iterable[str | Span] | bool]

LATIN = "a-zA-Z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u024f\u1e00-\u1eff"
INDIC = "\u0900-\u0963\u0970-\u0dff"  # `\w` lacks their vowel signs
# No space marks where a word ends in Thai, Lao, Tibetan, Burmese, Khmer, Japanese, Chinese, Korean.
UNSPACED = "\u0e01-\u109f\u1780-\u17d3\u3041-\u30fa\u30fc-\u9fff\uac00-\ud7a3\U00020000-\U0003ffff"
IN_A_WORD = rf"(?:[^\W_¹²³⁴-⁹{UNSPACED}]|[{INDIC}])"

# An address ends where the script changes. Each pattern starts only at the edge of a word and
# looks a bounded way ahead, so that a long text takes no quadratic time.
OTHER = rf"(?:(?![\d{LATIN}]){IN_A_WORD})"
JOINT = r"(?!--|\.\.)[._+'-]{1,3}"
MAILBOX = (
    rf"(?<![0-9{LATIN}])[0-9{LATIN}]++(?:{JOINT}[0-9{LATIN}]++){{0,15}}+"
    rf"|(?<!{OTHER}){OTHER}++(?:(?:{JOINT})?(?:\d++|{OTHER}++)){{0,15}}+"
    rf"|(?<![{UNSPACED}])[{UNSPACED}]++"
)
LABEL = rf"(?:{IN_A_WORD}|-){{1,63}}+"
ENDING = rf"(?:xn--[a-z0-9]+|[{LATIN}]{{2,}}|{OTHER}{{2,}})"
NO_SENTENCE = r"(?-i:(?![A-Z][a-z]))"  # as in "ana@example.com.Then"
DOMAIN = (
    rf"{LABEL}\.(?:(?:{LABEL}\.){{1,8}}{NO_SENTENCE})?{ENDING}"
    rf"|[{UNSPACED}]{{1,63}}+\.(?:{ENDING}|[{UNSPACED}]{{2}})"
)
EMAIL = rf"(?![bfru]')(?:{MAILBOX})[_+-]{{0,3}}@(?:{DOMAIN})"  # b'...' is Python's quoting

API_KEY = re.compile(
    r"""(?: (?<![a-zA-Z]) (?i:sk-) (?=[\w-]{0,40}?(?:\d|[a-z][A-Z]|\w{16}))  # not sk-learn-intro
          | (?<![aeiouAEIOU]) sk- (?=[a-zA-Z\d]{20})  # after a vowel, it ends task, risk or desk
          | sk- (?=proj-\w{16}|ant-api|(?=\w{0,40}[a-z][A-Z])(?=\w{0,40}\d)[a-zA-Z\d]{32})
          | github_pat_ | xox[abprs]- | AIza
        ) [\w-]{15,} [a-zA-Z\d]
      | gh[pousr]_ [a-zA-Z\d]{16,} | AKIA [A-Z\d]{16,}
      | (?: [sr]k_(?:live|test)_ | gsk_ | hf_ | xai- | lsv2_[ps][tk]_ )
        (?=[a-zA-Z\d]{0,40}?(?:\d|[a-z][A-Z])) [a-zA-Z\d]{24,} (?:_[a-f\d]{10}\b)?""",
    re.ASCII | re.VERBOSE,
)

GAP = r"(?:[\s._\u2010-\u2015-]{1,3}|\+)"
GROUPED = rf"\d{{4}}(?:{GAP}\d{{4}}){{2}}{GAP}\d\d?|\d{{4,12}}(?:{GAP}\d{{3,15}}){{1,4}}"
DIGIT_GROUPS = re.compile(rf"(?<!\d)(?=(\d{{13,19}}|{GROUPED})(?!\d))")
CARD = re.compile(r"[3-6]\d{12,13}|[1-9]\d{14}|[2-9]\d{15,18}")  # so no timestamp and no ISBN


@dataclass(frozen=True)
class Rule:
    """`find` is a regular expression (in any letter case, unless compiled) or a sync function."""

    name: str
    find: Find
    action: Action = "block"

    def __post_init__(self) -> None:
        check_action(self.name, self.action)
        try:
            if not callable(self.find):
                _compiled(self.find)
        except (re.error, TypeError, OverflowError, RecursionError) as error:
            raise SetupError(f"The check {self.name} has an invalid pattern: {error}.") from None

    def spans(self, text: str) -> list[Span]:
        """The places in `text` of what the rule finds, however it is spelled or escaped there."""
        # Of two finds with one end, the later reading knows the start: the n of \n is no letter.
        starts: dict[int, int] = {}
        for reading in readings(text):
            for start, end in sorted(self._found_in(reading.text), reverse=True):
                starts[reading.ends[end]] = reading.starts[start]
        return sorted((start, end) for end, start in starts.items())

    def _found_in(self, text: str) -> list[Span]:
        if not callable(self.find):
            return [match.span() for match in _compiled(self.find).finditer(text) if match[0]]
        found = self.find(text)
        if isinstance(found, bool):
            return [(0, len(text))] if found else []
        # None raises here, so a function that forgets to return lets nothing through.
        pieces = {found} if isinstance(found, str) else set(found)
        return [span for piece in pieces - {""} for span in _places(piece, text)]


def check_action(name: str, action: str) -> None:
    if action not in ("block", "redact"):
        raise SetupError(f"The action of the check {name} must be block or redact, not {action!r}.")


def redact(text: str, checks: Sequence[object]) -> str:
    """`text`, with `[name]` for all that the redacting rules among `checks` find.

    LangGraph stores a graph's input before any node runs, so call this on the input first.
    """
    rules = [check for check in checks if isinstance(check, Rule) and check.action == "redact"]
    found = sorted((*span, rule.name) for rule in rules for span in rule.spans(text))
    pieces, done = [], 0
    for start, end, name in found:
        if text[max(start - 1, 0) : end + 1] == f"[{name}]":
            continue  # redacted already
        if start >= done:  # finds that overlap become one
            pieces += [text[done:start], f"[{name}]"]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def any_of(phrases: Iterable[str]) -> str:
    """A pattern for whole words or phrases, however they are spaced."""
    # An edge is where one side is not in a word, so in a script without spaces it is anywhere.
    edge = f"(?:(?<!{IN_A_WORD})|(?!{IN_A_WORD}))"
    longest_first = sorted(map(as_it_reads, phrases), key=len, reverse=True)
    spaced = (rf"{edge}\s*".join(map(re.escape, phrase.split())) for phrase in longest_first)
    return f"{edge}(?:{'|'.join(spaced)}){edge}"


def card_numbers(text: str) -> Iterator[Span]:
    """Runs of 13 to 19 digits with a valid check digit, also where other numbers adjoin them."""
    for groups in DIGIT_GROUPS.finditer(text):
        start, digits = groups.start(), ""
        before = text[max(start - 2, 0) : start]
        for group in re.finditer(r"\d+", groups[1]):
            digits += "".join(str(int(digit)) for digit in group[0])
            is_fraction = not group.start() and re.fullmatch(r"\d\.", before)
            is_sum = "+" in groups[1][: group.end()] and not re.search(r"=$|[^\d\s]\+", before)
            if CARD.fullmatch(digits) and not (is_fraction or is_sum) and _passes_luhn(digits):
                yield start, start + group.end()


def _passes_luhn(digits: str) -> bool:
    doubled = (sum(divmod(2 * int(digit), 10)) for digit in digits[-2::-2])
    return (sum(map(int, digits[::-2])) + sum(doubled)) % 10 == 0


def _places(piece: str | Span, text: str) -> list[Span]:
    if isinstance(piece, tuple) and 0 <= piece[0] < piece[1] <= len(text):
        return [piece]
    if not isinstance(piece, str) or piece not in text:
        raise ValueError("it named a piece that is not in the text")
    return [match.span() for match in re.finditer(re.escape(piece), text)]


def _compiled(pattern: str | re.Pattern[str]) -> re.Pattern[str]:
    return pattern if isinstance(pattern, re.Pattern) else re.compile(pattern, re.IGNORECASE)
