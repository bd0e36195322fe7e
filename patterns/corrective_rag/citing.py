"""Follow each claim with its source. The program writes every citation, and the model's go."""

import re

from ..kit import Passage
from .support import supporters, words_of

CODE = r"```.*?```|`[^`\n]*`"
BRACKETS = r"\[\[[^\[\]\n]*\]\]|(?:\[[^\[\]\n]*\])+(?:\([^()\s]*\))?|【[^【】\n]*】"
FILE = r"(?<![\w./])[\w./-]+\.(?:md|txt|pdf|docx?|html?|csv|xlsx?|pptx?|rst)\b"
IN_PROSE = (
    rf"\((?:[Ss]ee |[Ff]rom )?{FILE}(?:, p[\w.]* ?\d+)?\)|\([Ss]ources?: [^()\n]*\)"
    rf"|\**\b(?:Sources?|References?):(?:[\s,;*]*(?:- )?(?:{FILE}|\[[^\[\]\n]*\](?!\()))+\.?"
)
ASIDE = re.compile(rf"(?P<code>{CODE})| ?(?:{BRACKETS}|{IN_PROSE})", re.DOTALL)
A_SOURCE = re.compile(
    rf"{FILE}|(?i:\b(sources?|references?):|\b(source|passage|doc|document|page|p\.) ?\d)"
    r"|\b(Handbook|Policy|Manual|Guide|Report|Wikipedia|et al)\b|[A-Z]\w+, (19|20)\d\d\b"
)
NUMBERS = re.compile(r"[\[\]【】^, ]*(?:[1-9]\d?\b[\[\]【】^, -]*)+")
END = re.compile(r" *($|\[)", re.MULTILINE)
BEFORE_A_VALUE = re.compile(r"(\b(is|are|be|to|in|of|as|or|and|use|list|array|returns)|[=:,\[])$")
BEFORE_A_THING = re.compile(r"\b(range|interval|vector|shape|file|named|called|[Oo]pen|[Cc]lick)$")
PLACEHOLDER = re.compile(r"\[(Your|Insert|Enter|Name|Date|Signature)\b")
BEFORE_A_NAME = re.compile(r"\b(according to|in|from|see|per)$", re.IGNORECASE)

NOTE = "\0"  # stands on both sides of the places of the passages that the model named
NOTES = re.compile(f"{NOTE}([^{NOTE}]*){NOTE}")
SENTENCE = re.compile(
    rf"(?:{CODE}|\[[^\[\]\n]*\]|.)+?"
    rf"(?:(?:(?<!\b\w)(?<!\b[A-Z][a-z])[.!?]|(?<=\d)\.(?<!^\d\.))(?=[\s{NOTE}])|[。।]|$)"
    rf"(?:\s{{0,9}}{NOTES.pattern})*",
    re.DOTALL | re.MULTILINE,
)
NO_ANSWER = re.compile(r"\bNO[ _]ANSWER\b|^\W*(?i:no answer( found| in the \w+)?)\s*([^\w\s]|$)")
ONLY_NO_ANSWER = re.compile(r"\W*no[ _]answer\W*", re.IGNORECASE)
ITEM_NUMBER = re.compile(r"^\s*\d+[.)] ")
YES_OR_NO = re.compile(r"\W*(yes|no)\W*", re.IGNORECASE)
ABOUT_THE_PASSAGES = re.compile(
    r"(?=.*(n't|\b(not|no|nothing|cannot|only))\b).*(passage|document|information|mention)",
    re.IGNORECASE | re.DOTALL,
)


def cited(reply: str, shown: list[Passage], question: str) -> tuple[str, list[Passage]]:
    """The answer with its sources, and the passages that they name. No answer is an empty one."""
    passages = [words_of(f"{passage['title']} {passage['text']}") for passage in shown]
    asked, claims, is_refused, has_news = words_of(question), [], False, False
    by_the_model = []
    for sentence in SENTENCE.finditer(_with_notes(reply.replace(NOTE, "").strip(), shown)):
        text = NOTES.sub("", sentence[0])
        is_refused |= bool(NO_ANSWER.search(text))
        if ONLY_NO_ANSWER.fullmatch(text):
            continue
        named = [int(at) for at in " ".join(NOTES.findall(sentence[0])).split()]
        claim = words_of(ITEM_NUMBER.sub("", text))
        places = supporters(claim, asked, passages, named)
        if not ABOUT_THE_PASSAGES.match(text):
            has_news |= any((claim - asked) & passages[at] for at in places)
        if YES_OR_NO.fullmatch(reply):  # it has no words of its own to go by
            places = supporters(asked, asked, passages)
        claims.append((text, places))
        by_the_model.append((text, named))
    if not any(places for _, places in claims):  # as when the answer is in another language
        claims = by_the_model
    # "NO ANSWER" beside a claim from the passages is about another part of the question.
    if (is_refused and not has_news) or not any(text.strip() for text, _ in claims):
        return "", []
    used = dict.fromkeys(at for _, places in claims for at in places)
    return _written(claims, shown), [shown[at] for at in used]


def _written(claims: list[tuple[str, list[int]]], shown: list[Passage]) -> str:
    """Sentences in a row that have the same sources name them once, after the last."""
    labels = [" ".join(dict.fromkeys(f"[{shown[at]['source']}]" for at in on)) for _, on in claims]
    parts = []
    for (text, _), label, following in zip(claims, labels, [*labels[1:], ""], strict=True):
        gap = "\n" if text.endswith("```") else " "  # a fence needs its line to itself
        parts.append(f"{text.rstrip()}{gap}{label}" if label and label != following else text)
    return "".join(parts).strip()


def _with_notes(reply: str, shown: list[Passage]) -> str:
    """Each of the model's citations becomes a note of the real passages that it names."""

    def noted(found: re.Match[str]) -> str:
        named = None if found["code"] else _named_by(found, shown)
        if named is None:
            return found[0]
        stand_in = " the documents" if BEFORE_A_NAME.search(_before(found)) else ""
        return f"{stand_in}{NOTE}{' '.join(map(str, named))}{NOTE}"

    return ASIDE.sub(noted, reply)


def _named_by(found: re.Match[str], shown: list[Passage]) -> list[int] | None:
    """None for a link, a quotation, a value or anything else that is no citation."""
    aside, before, texts = found[0].strip(), _before(found), [one["text"] for one in shown]
    is_index = found[0][0] == "[" and re.search(r"[a-zA-Z_)]$", before)
    is_last = re.search(r"[.!?。]$", before) and END.match(found.string, found.end())
    if "](" in aside or (is_index and re.search("['\"]", aside)) or _is_in(aside, texts):
        return None
    if PLACEHOLDER.match(aside) or (BEFORE_A_THING.search(before) and _goes_on(found)):
        return None
    if NUMBERS.fullmatch(aside):
        numbers = [int(number) for number in re.findall(r"\d+", aside)]
        named = [number - 1 for number in numbers if number <= len(shown)]
        could_be = len(named) == len(numbers) or ("," not in aside and numbers[0] < 10)
        is_value = is_index or BEFORE_A_VALUE.search(before) or not could_be
        return named if is_last or not is_value else None
    if named := [at for at, passage in enumerate(shown) if _names(aside, passage)]:
        return named
    is_title = is_last and re.match(r"\W+[A-Z][a-z]", aside)
    is_content = any(_is_in(file, texts) for file in re.findall(FILE, aside))
    return [] if is_title or (A_SOURCE.search(aside) and not is_content) else None


def _before(found: re.Match[str]) -> str:
    return found.string[max(found.start() - 20, 0) : found.start()]


def _goes_on(found: re.Match[str]) -> bool:
    return bool(re.match(r" \w", found.string[found.end() : found.end() + 2]))


def _is_in(piece: str, texts: list[str]) -> bool:
    return any(piece in text for text in texts)


def _names(aside: str, passage: Passage) -> bool:
    source = re.escape(passage["source"])
    return bool(re.search(rf"[\[(【:,;] ?{source}($|[\])】:,;.])", aside))
