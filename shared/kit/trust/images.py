"""Take made-up images out of a text. Showing one would send its URL, and any data in it, away."""

import re

from ..turn.running import current_node
from .destinations import spelled
from .sources import Sources

OPENING = re.compile(r"!\[|<(?:img|image|source|video)\b", re.IGNORECASE)
# Markdown has many ways to write an image, so this takes every target that may be one.
# The first line passes over what can't be: a label, a plain link, and code such as `list[int]:`.
TARGET = re.compile(
    r"""
      !\[[^\]=]* | (?<!\\)\[[^\[\]\\`<>=]*\](?=\() | \w\[[^\[\]\\=]*\]:
    | \]\(\s* (?=( <[^>\n]*> | (?: \\. | \([^\s()\\]*\) | \(\S* | [^\s)] )+ ))
    | \]:\s* (?=( <[^>\n]*> | \S+ ))
    | \b(?:src|srcset|href|poster)\s*=\s* (?=( "[^"]*"? | '[^']*'? | [^\s>]+ ))
    """,
    re.IGNORECASE | re.VERBOSE,
)
LEAVES_THE_PAGE = re.compile(r"(?s)(?!data:[\w/+;,=.-]*$).*(/\s*/|[:&\\])")
REMOVED = "about:blank"


def without_made_up_images(text: str, prompt: str = "") -> str:
    if not OPENING.search(text) or not (sources := Sources(current_node(), prompt)).untrusted:
        return text

    def is_known(place: str) -> bool:
        return sources.vouch_for(place) or bool(sources.named(place, trusted=False))

    kept, done = "", 0
    for found in (one for one in TARGET.finditer(text) if one.lastindex):
        start, end = found.span(found.lastindex or 0)
        url = text[start:end].strip("\"'<>")
        if LEAVES_THE_PAGE.match(url) and not is_known(spelled(url)):
            kept, done = kept + text[done:start] + REMOVED, max(done, end)
    return re.sub(rf"!\[[^\[\]]*\]\({REMOVED}\)", "[image removed]", kept + text[done:])
