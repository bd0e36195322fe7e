"""Tell a citation in square brackets from an answer in them."""

import re

BRACKETS = r"\[(?:[^\[\]\n]|\[[^\[\]\n]*\])*\]"
CITATION = re.compile(rf"(?<!\\)({BRACKETS})(?:\([^\s()]*\))?")  # `\[` opens a formula
ONLY_BRACKETS = re.compile(rf"[\s*`]*{BRACKETS}[\s*`.]*")
FILE = re.compile(r"\w\.[a-z]{2,5}\b|\b(?:page|row|p\.) ?\d")
BEFORE_A_SOURCE = re.compile(r"(?i)\b(?:according to|see|per|sources?|references?)\W*$")
BEFORE_A_VALUE = re.compile(
    r"(?i)(?:\b(?:is|are|was|were|be)|(?:answer|result|label)\W*:|=)[\s*`]*$"
)
AFTER_A_VALUE = re.compile(r"[*`]* (?:is|are|was|were)\b")


def without_citations(answer: str, keep_unclear: bool = False) -> str:
    """Brackets that the sentence can't do without lose only their marks.

    Those that are plainly a source always go. Any others go unless `keep_unclear`.
    """
    is_all = ONLY_BRACKETS.fullmatch(answer)

    def replacement(found: re.Match[str]) -> str:
        inside, before = found[1][1:-1], answer[max(0, found.start() - 40) : found.start()]
        if is_all or (BEFORE_A_VALUE.search(before) and not FILE.search(inside)):
            return inside
        if FILE.search(inside) or BEFORE_A_SOURCE.search(before):
            return " "
        return f" {inside}" if keep_unclear or AFTER_A_VALUE.match(answer, found.end()) else " "

    return CITATION.sub(replacement, answer)
