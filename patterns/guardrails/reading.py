"""Read a text as a person or a program would, and know where each letter of that came from."""

import html
import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

# Beside the format characters (Cf), these fillers and variation selectors show nothing.
INVISIBLE = re.compile("[\u034f\u115f\u1160\u180b-\u180d\u3164\ufe00-\ufe0f\U000e0100-\U000e01ef]")
PERCENT = "%(?:25){0,2}"  # a URL inside a URL is encoded again
ESCAPE = re.compile(
    r"\\{1,4}(?:[bfnrt]|u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2})|&#?[0-9a-zA-Z]{2,7};"
    rf"|(?i:{PERCENT}[c-f][0-9a-f](?:{PERCENT}[89ab][0-9a-f]){{1,3}}|{PERCENT}[0-9a-f]{{2}})"
)
LETTER = re.compile(".", re.DOTALL)
ESCAPE_OR_LETTER = re.compile(f"{ESCAPE.pattern}|.", re.DOTALL)


class Reading(NamedTuple):
    """`text[a:b]` was read from `original[starts[a] : ends[b]]`."""

    text: str
    starts: Sequence[int]
    ends: Sequence[int]


def readings(text: str) -> Iterator[Reading]:
    """As it is written, in plain letters, and with the escapes of JSON, URLs and HTML undone."""
    yield Reading(text, range(len(text) + 1), range(len(text) + 1))
    if not text.isascii() and (plain := _read(text, LETTER)).text not in (text, ""):
        yield plain
    if ESCAPE.search(text) and (unescaped := _read(text, ESCAPE_OR_LETTER)).text:
        yield unescaped


def as_it_reads(text: str) -> str:
    """Pasted text has no-break spaces, wide letters and invisible marks that a rule would miss."""
    return _read(text, LETTER).text


def _read(text: str, pieces: re.Pattern[str]) -> Reading:
    letters, starts, ends = list[str](), list[int](), [0]
    for piece in pieces.finditer(text):
        for letter in _plain(piece[0]):
            joined = unicodedata.normalize("NFC", letters[-1] + letter) if letters else ""
            if len(joined) == 1:  # an accent, typed after its letter
                letters[-1], ends[-1] = joined, piece.end()
            else:
                letters.append(letter)
                starts.append(piece.start())
                ends.append(piece.end())
    return Reading("".join(letters), [*starts, len(text)], ends)


@lru_cache(maxsize=8192)
def _plain(piece: str) -> str:
    if piece[0] == "\\" and len(piece) > 1:
        piece = ("\\" + piece.lstrip("\\")).encode().decode("unicode_escape")
    piece = html.unescape(unquote(re.sub(PERCENT, "%", piece)))
    if len(piece) == 1 and (unicodedata.category(piece) == "No" or piece in "™℠"):
        return piece  # as digits or letters, ² and ™ would join the number or address before them
    plain = INVISIBLE.sub("", unicodedata.normalize("NFKC", piece))
    if len(plain) > 4:
        return piece  # one sign for a whole phrase, which would multiply the work
    return "".join(letter for letter in plain if unicodedata.category(letter) != "Cf")
