"""Write LaTeX, Markdown, and numbers in words the one way that the scorers read."""

import re
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache

from text_to_num import alpha2digit

from .words import normal

GROUP = r"\{((?:[^{}]|\{[^{}]{0,200}\}){0,200})\}"
ARGUMENT = rf" ?(?:{GROUP}|(\w))"
SIMPLE = re.compile(r"-?[\d.,]+|\u221a?[\d.]*\u03c0?|[a-z]")
SYMBOLS = {
    "times": "*",
    "cdot": "*",
    "div": "\u00f7",
    "pi": "\u03c0",
    "approx": "=",
    "pm": "\u00b1",
}
SYMBOLS |= {"neq": "is not", "ne": "is not", "le": "<", "leq": "<", "ge": ">", "geq": ">"}
SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
SCALES["trillion"] = 10**12
PARTS = {"half": 2, "halves": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "sixth": 6}
PARTS |= {"seventh": 7, "eighth": 8, "ninth": 9, "tenth": 10}
PART = rf"(?P<part>{'|'.join(PARTS)})s?\b"
MONTH = "January|February|March|April|May|June|July|August|September|October|November|December"
# Words that the library would take for numbers.
NO_NUMBER = re.compile(
    r"(?i)((?:(?<=\bno )|(?<=\bthe )|(?<=\beach )|(?<=\bevery )|(?<=\bthis )|(?<=\bthat )"
    r"|(?<=\bwhich )|(?<=\bany )|(?<=\blast )|(?<=\bother ))one\b"
    r"(?![- ](?:hundred|thousand|million))|\bone(?= (?:of|another|can|could|might|must|by one)\b)"
    r"|(?:(?<=\d )|(?<=\bper ))second\b)"
)


@lru_cache(maxsize=16)
def in_plain_notation(text: str) -> str:
    """Letter case stays, since it tells a name from a word."""
    text = _without_latex(normal(text))
    text = re.sub(r"~~([^~\n]+)~~", r"not \1,", text)
    text = re.sub(r"(?<=\d)\*\*(?=\d)", "^", text)
    text = re.sub(r"\*\*|__|`|(?<![\w*)])\*(?=\w)|(?<=\w)\*(?![\w*(]| [\d($])", "", text)
    text = re.sub(r"(?i)\bye(?:p|ah)\b", "yes", re.sub(r"(?i)\bnope\b", "no", text))
    text = re.sub(r"(?i)\bcan(?:'t|not)\b", "can not", text)
    text = re.sub(r"(?i)n't\b", " not", re.sub(r"(?i)\bwon't", "will not", text))
    text = re.sub(r"(?i)\b(it|that|there)'s\b", r"\1 is", text).replace(" & ", " and ")
    text = re.sub(r" {2,}", " ", _in_digits(text))
    text = re.sub(
        rf"\b({MONTH}) (\d\d?)(?:st|nd|rd|th)?\b(?![.,:]\d)(?:,(?= \d{{4}}))?", r"\2 \1", text
    )
    return re.sub(rf"\b(\d\d?)(?:st|nd|rd|th) (?:of )?({MONTH})\b", r"\1 \2", text)


def _without_latex(text: str) -> str:
    text = re.sub(r"(?<=\d)(?:\{,\}|,?\\!|\\,(?=\d{3}\b))", ",", text)
    text = re.sub(r"\^(?:\\circ|\{\\circ\})|\\(?:left|right|displaystyle)\b|\\[()\[\]]", "", text)
    text = re.sub(r"\\[,;:! ]|\\q?quad\b", " ", re.sub(r"\\([$%])", r"\1", text))
    text = re.sub(r"\\([a-z]+)(?![a-z])", lambda found: SYMBOLS.get(found[1], found[0]), text)
    for _ in range(3):  # levels of nesting
        text = re.sub(rf"\\(?:text|math|mbox)[a-z]*{GROUP}", r"\1", text)
        text = re.sub(rf"\\sqrt{ARGUMENT}", lambda m: f"\u221a{_enclosed(m[1] or m[2])}", text)
        text = re.sub(rf"\^{GROUP}", lambda m: f"^{_enclosed(m[1])}", text)
        text = re.sub(r"(?<=\d)(?=\\[dt]?frac)", " ", text)
        text = re.sub(rf"\\[dt]?frac{ARGUMENT}{ARGUMENT}", _fraction, text)
    # Of several boxes in a row, none is the answer alone.
    text = re.sub(r"\}\$*(,? or |,? and |, )\$*\\boxed\{", r"\1", text)
    text = re.sub(rf"\\(?:boxed|fbox) ?{GROUP}", r"Answer: \1", text)
    return re.sub(r"(?<=\d)\$(?=[\s.,]|$)|\$+(?![\d.-])", "", text)


def _fraction(found: re.Match[str]) -> str:
    return f"{_enclosed(found[1] or found[2])}/{_enclosed(found[3] or found[4])}"


def _enclosed(part: str | None) -> str:
    part = (part or "").strip()
    return part if SIMPLE.fullmatch(part) else f"({part})"


def _in_digits(text: str) -> str:
    def sub(pattern: str, written: Callable[[re.Match[str]], object], text: str) -> str:
        return re.sub(pattern, lambda found: str(written(found)), text, flags=re.IGNORECASE)

    def scaled(found: re.Match[str]) -> str:
        return f"{(Decimal(found[1]) * SCALES[found[2].lower()]).normalize():f}"

    scale = rf"(?<![\d,.])(\d{{1,15}}(?:\.\d{{1,15}})?) ({'|'.join(SCALES)})\b"
    text = sub(r"\bhalf a dozen\b", lambda _: 6, sub(scale, scaled, text))
    text = sub(
        rf"\ba (?=(?:{'|'.join(SCALES)}|half|quarter\b(?! *\w)|third of)\b)", lambda _: "one ", text
    )
    # The library would write "two thirds" as "2 3rds".
    top = r"\b(?P<top>one|two|three|four|five|six|seven|eight|nine)[- ]"
    text = sub(top + PART, lambda m: f"{_digits(m['top'])}/{PARTS[m['part'].lower()]}", text)
    pieces = NO_NUMBER.split(text)
    text = "".join(piece if at % 2 else _digits(piece) for at, piece in enumerate(pieces))
    text = re.sub(r"(?<=\d) and (?=1/[24]\b|3/4\b)", " ", sub(scale, scaled, text))
    return re.sub(r"(?<=\d) ?per ?cent\b", "%", text)


def _digits(text: str) -> str:
    return str(alpha2digit(text.encode(errors="replace").decode(), "en", 0))
