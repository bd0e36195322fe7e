"""Compare texts word by word, as SQuAD does, but keep numbers and names like C++ apart."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

ARTICLES = frozenset({"a", "an", "the"})
# Thai, kana, Chinese and Korean: words have no spaces around them, so each character counts as one.
UNSPACED = "\u0e00-\u0e7f\u3041-\u30fa\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff"
MARKS = "".join(c for c in map(chr, range(0x300, 0x2000)) if unicodedata.category(c)[0] == "M")
LETTER = rf"(?:[^\W_{UNSPACED}]|[{MARKS}])"
WORD = re.compile(
    rf"(?:(?<!{LETTER})(?<![-%)])-)?(?:(?<![\w.])\.)?\d+(?:[.,/:^]\d+)*{LETTER}*"  # -1.5, 3/4, 7th
    rf"|{LETTER}+(?:\.\d+)*(?:(?:\+\+?|#|(?<=\b[a-z])-(?=$|[.,]))(?!\w))?"  # word, v1.2, C++, B-
    rf"|[{UNSPACED}]",
    re.IGNORECASE,
)
THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
INSIDE_A_WORD = re.compile(r"(?<=[^\W\d])[-.'\u2019](?=[^\W\d])")
# Words that say nothing of what a sentence is about.
FILLERS = frozenset(
    [
        "a",
        "an",
        "the",
        "of",
        "in",
        "on",
        "at",
        "to",
        "for",
        "from",
        "by",
        "with",
        "and",
        "or",
        "as",
        "is",
        "are",
        "was",
        "were",
        "be",
        "been",
        "do",
        "does",
        "did",
        "has",
        "have",
        "had",
        "will",
        "would",
        "can",
        "could",
        "it",
        "its",
        "he",
        "she",
        "they",
        "his",
        "her",
        "their",
        "them",
        "this",
        "that",
        "there",
        "what",
        "which",
        "who",
        "whom",
        "where",
        "when",
        "how",
        "many",
        "much",
        "s",
        "i",
        "you",
        "we",
    ]
)


class Word(NamedTuple):
    text: str
    start: int
    end: int


def normal(text: str) -> str:
    """NFKC. On its own, that would make 22 of 2² and 11/2 of 1½."""
    text = re.sub("[\u207b\u00b2\u00b3\u00b9\u2070\u2074-\u2079]+", r"^\g<0>", text)
    text = re.sub("[\u00bc-\u00be\u2150-\u215e]", r" \g<0>", text)
    text = re.sub(r"(?<=\d)[\u00a0\u2009\u202f](?=\d{3}\b)", "", text)  # between thousands
    text = unicodedata.normalize("NFKC", text).replace("\u2044", "/").replace("\u2019", "'")
    text = re.sub("[\u2010-\u2013\u2212]", "-", text.replace("\r\n", "\n"))
    return re.sub("-([$\u20ac\u00a3\u00a5])(?=[\\d.])", r"\1-", text)


def without_accents(text: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text))


def has_words(text: str) -> bool:
    return bool(WORD.search(text))


def words(text: str) -> list[str]:
    return [word.text for word in _located(normal(text))]


@lru_cache(maxsize=1024)  # A task's are asked for at each mention.
def stems(text: str) -> frozenset[str]:
    """The words that carry meaning, without accents and common English endings."""
    kept = (word for word in words(without_accents(text)) if word not in FILLERS)
    return frozenset(
        re.sub(r"(?<=[a-z]{3})(?:ies|ing|ed|es|e|y|(?<!s)s)$", "", word)
        for word in kept
        if has_words(word)
    )


@lru_cache(maxsize=16)  # An answer's are asked for with each label.
def _located(text: str) -> list[Word]:
    """A text that is all signs, such as `>=`, is kept as it is."""
    found = list(WORD.finditer(text)) or re.finditer(r"\S+", text)
    return [Word(_one_spelling(word[0].casefold()), *word.span()) for word in found]


def _one_spelling(word: str) -> str:
    if THOUSANDS.fullmatch(word):
        word = word.replace(",", "")
    return re.sub(r"^(-?\d+)\.00?$", r"\1", re.sub(r"^(-?)\.", r"\g<1>0.", word))


def places(part: Sequence[str], whole: Sequence[str]) -> list[int]:
    return [at for at in range(len(whole)) if part and whole[at : at + len(part)] == part]


def readings(answer: str, expected: str) -> Iterator[tuple[str, list[Word], list[str]]]:
    """The answer, its words and the expected ones, with `e-mail` as `e mail` and then `email`."""
    if words(expected) == ["a"]:  # the letter, so the article must go
        answer = re.sub(r"\ba (?=\w)|(?:^|(?<=[.!?] ))A (?!is\b|or\b|and\b)(?=[a-z])", "", answer)
    if "[" in expected or "(" in expected:  # a list, in which 1,2 is two numbers
        answer, expected = (re.sub(r",(?=\d)", ", ", text) for text in (answer, expected))
    for text, sought in ((answer, expected), map(_joined, (answer, expected))):
        given, wanted = _located(text), words(sought)
        # Nothing follows the A of "vitamin A", so it is no article.
        articles = ARTICLES - {*(word.text for word in given[-1:]), *wanted[-1:]}
        kept = [word for word in given if word.text not in articles]
        yield text, kept, [word for word in wanted if word not in articles]


def _joined(text: str) -> str:
    return INSIDE_A_WORD.sub("", text)


def occurs(phrase: str, text: str) -> bool:
    """Whether the words are there in a row, whatever the text makes of them."""
    if not has_words(phrase):
        return normal(phrase).strip() in normal(text)
    found = readings(normal(text), normal(phrase))
    return any(places(wanted, [word.text for word in given]) for _, given, wanted in found)
