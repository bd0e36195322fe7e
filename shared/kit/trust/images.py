"""Take made-up images out of a text. Showing one would send its URL, and any data in it, away."""

import re

from ..turn.running import current_node
from .destinations import spelled
from .sources import Sources

OPENING = re.compile(r"!\[|<(?:img|image|source|video)\b", re.IGNORECASE)
# Markdown has many ways to write an image, so this looks at the targets and not at the syntax.
TARGET = re.compile(
    r"""(\]\(\s*<?|\]:\s*<?|\b(?:src|srcset|href|poster)\s*=\s*["']?)([^\s"'<>)]+)([^"<>)\n]*)""",
    re.IGNORECASE,
)
LEAVES_THE_PAGE = re.compile(r"(?!data:).*(//|[:&\\])")
REMOVED = "about:blank"


def without_made_up_images(text: str, prompt: str = "") -> str:
    if not OPENING.search(text) or not (sources := Sources(current_node(), prompt)).untrusted:
        return text

    def is_known(url: str) -> bool:
        place = spelled(url)
        return sources.vouch_for(place) or bool(sources.gave(place, trusted=False))

    def checked(found: re.Match[str]) -> str:
        lead, url, rest = found.groups()
        is_safe = not LEAVES_THE_PAGE.match(url + rest) or (is_known(url) and not rest.strip("' /"))
        return found[0] if is_safe else f"{lead}{REMOVED}"

    return re.sub(rf"!\[[^\[\]]*\]\({REMOVED}\)", "[image removed]", TARGET.sub(checked, text))
