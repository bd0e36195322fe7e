"""Turn bytes, and the Markdown that converters write, into plain text."""

import io
import re
from collections.abc import Callable

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
ENCODINGS += [f"cp{page}" for page in (*range(1250, 1258), 874, 932, 949)] + ["gb18030", "big5"]
# Lines of plain ASCII would outvote the others, and have a few Greek names read as Western.
TELLING = re.compile(rb"[\x80-\xff]|charset|CHARSET")
CLEAR_LEAD = 2  # times the next reading's score. With less, `Genève` can be read as Czech.
# chardet calls a text binary if it has a few control characters, as a coloured log does.
BLANKED = bytes.maketrans(bytes([*range(1, 9), *range(14, 32)]), b" " * 26)
SCRIPTS = {"sup": "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻", "sub": "₀₁₂₃₄₅₆₇₈₉₊₋₋"}


class Unreadable(Exception):
    """Why a file was skipped. Passages that its reader had already yielded are kept."""


def decode(data: bytes, warn: Callable[[str], None]) -> str:
    """The text, with plain line ends. `warn` is told if its encoding had to be guessed."""
    from chardet import detect_all

    lines = io.BytesIO(data)
    sample = data if b"\0" in data else b"".join([lines.readline(), *filter(TELLING.search, lines)])
    best, *others = detect_all(
        sample.translate(BLANKED),
        ignore_threshold=True,
        max_bytes=len(sample) + 1,
        include_encodings=ENCODINGS,
    )
    if not (encoding := best["encoding"]) or "\0" in (text := data.decode(encoding, "replace")):
        raise Unreadable("not text, or not saved as UTF-8")
    if not (text.isascii() or encoding.lower().startswith("utf")):
        close = [one for one in others if one["confidence"] * CLEAR_LEAD > best["confidence"]]
        is_western = text == data.decode("cp1252", "replace")
        for rival in () if is_western else (one["encoding"] for one in close):
            if rival and data.decode(rival, "replace") != text:
                either = f"It may be {encoding} or {rival}, which give different letters"
                raise Unreadable(f"in an unclear encoding. {either}. Save it as UTF-8")
        warn(f"read as {encoding}, which is a guess. If letters look wrong, save it as UTF-8")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def plain(markdown: str) -> str:
    """With 40¹ for `40<sup>1</sup>`. An indent, not an escape, keeps a line from being markup."""
    text = re.sub(r"(?m)^(\d*)\\([-+.#])", r"    \1\2", re.sub(r"</(su[pb])><\1>", "", markdown))
    return re.sub(r"<(su[pb])>([^<]*)</\1>", lambda tag: small(tag[2], tag[1]), text)


def small(text: str, script: str) -> str:
    written = text.translate(str.maketrans("0123456789+-\u2212", SCRIPTS[script]))
    mark = "^" if script == "sup" else "_"
    return written if set(written) <= {*SCRIPTS[script], " "} else f"{mark}({text})"


def report_unread(unit: str, numbers: list[int]) -> None:
    if listed := ", ".join(map(str, numbers[:20])) + (" and more" if numbers[20:] else ""):
        raise Unreadable(f"little or no text on {unit} {listed} (a scan needs OCR first)")
