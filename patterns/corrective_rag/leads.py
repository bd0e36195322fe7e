"""Follow a passage to the one that it points at, without a model call.

"Where is the maker of the K2 pump based?" finds the page on that pump, which names its maker. The
page on the maker shares few words with the question, so only a search for that name finds it.
"""

import re
from collections.abc import Callable

from ..kit import Passage
from .passages import unseen

FOLLOWED = 2  # of the best hits
WORD = re.compile(r"\w+")
INSIDE_A_SENTENCE = re.compile(r"(?<![.!?]\s)(?<!^)\b\w+", re.MULTILINE)


def with_leads(
    search: Callable[[str], list[Passage]], query: str, hits: list[Passage]
) -> list[Passage]:
    """The `hits` for `query` with, after each of the best, one more that it leads to."""
    found: list[Passage] = []
    for hit in hits[:FOLLOWED]:
        lead = lead_from(hit, query)
        found += [hit, *unseen(search(lead) if lead else [], hits + found)[:1]]
    return found + hits[FOLLOWED:]


def lead_from(hit: Passage, query: str) -> str:
    """What `hit` leaves open of the query, and the names that it brings up. Empty with no name."""
    known = _words(f"{query} {hit['title']}")
    names = [
        word
        for word in INSIDE_A_SENTENCE.findall(hit["text"])
        if word[0].isupper() and word.casefold() not in known
    ]
    covered = _words(f"{hit['title']} {hit['text']}")
    still_open = [word for word in WORD.findall(query) if word.casefold() not in covered]
    return " ".join(dict.fromkeys(still_open + names)) if names else ""


def _words(text: str) -> set[str]:
    return set(WORD.findall(text.casefold()))
