"""Find the passages that a claim came from, by the words that they share. No model is asked."""

import re
import unicodedata
from collections.abc import Collection, Sequence

FILLER = re.compile(
    """a|about|according|also|an|and|answer|any|are|as|at|be|been|but|by|can|do|does
    |documents?|for|from|has|have|how|i|if|in|is|it|its|may|no|not|of|on|or
    |passages?|s|so|that|the|their|there|they|this|to|up|was|we|were
    |what|when|which|who|will|with|yes|you|your""",
    re.VERBOSE,
)
UNSPACED = "\u0e01-\u109f\u1780-\u17d3\u3041-\u9fff\uac00-\ud7a3"  # such as Thai and Chinese
WORD = re.compile(rf"\d+(?:[.,]\d+)*|(?:[^\W\d_{UNSPACED}]|[\u0900-\u0963])+")
PAIR = re.compile(f"(?=([{UNSPACED}]{{2}}))")
STEM = 6  # letters


def words_of(text: str) -> set[str]:
    plain = unicodedata.normalize("NFKC", text).casefold()
    words = (word for word in WORD.findall(plain) if not FILLER.fullmatch(word))
    stems = (w.replace(",", "") if w[0].isdigit() else w.removesuffix("s")[:STEM] for w in words)
    return {*stems, *PAIR.findall(plain)}


def supporters(
    claim: set[str], asked: set[str], passages: Sequence[set[str]], named: Collection[int] = ()
) -> list[int]:
    """The places of the fewest passages that hold the claim's words.

    Every hit has words of the question, so the others count first. The passages that the model
    `named` only settle a tie.
    """
    news = claim - asked
    found, left = list[int](), set(news)

    def fit(at: int) -> tuple[int, int, bool]:
        return _weight(left & passages[at]), _weight(claim & passages[at]), at in named

    while True:
        best = max(range(len(passages)), key=fit)
        if not _is_much(left & passages[best], news):
            break
        found.append(best)
        left -= passages[best]
    left.clear()
    best = max(range(len(passages)), key=fit)
    return found or ([best] if _is_much(claim & passages[best], claim) else [])


def _weight(words: set[str]) -> int:
    return sum(2 if word[0].isdigit() else 1 for word in words)


def _is_much(shared: set[str], whole: set[str]) -> bool:
    """One word of many is chance."""
    return _weight(shared) >= 2 or 0 < len(whole) <= 3 * len(shared)
