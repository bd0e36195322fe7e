"""Turn bytes, and the Markdown that converters write, into plain text."""

import re
from collections.abc import Callable

# With more code pages on offer, a Western `£5` or `20°C` is taken for letters of theirs.
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
ENCODINGS += ["cp1252", "cp1251", "cp1254", "cp1256", "cp932", "gb18030", "euc-kr"]
# chardet calls a text binary if it has a few control characters, as a coloured log does.
BLANKED = bytes.maketrans(bytes([*range(1, 9), *range(14, 32)]), b" " * 26)
SCRIPTS = {"sup": "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻", "sub": "₀₁₂₃₄₅₆₇₈₉₊₋₋"}


class Unreadable(Exception):
    """Why a file was skipped. Passages that its reader had already yielded are kept."""


def decode(data: bytes, warn: Callable[[str], None]) -> str:
    """The text, with plain line ends. `warn` is told if its encoding had to be guessed."""
    from chardet import detect

    found = detect(data.translate(BLANKED), max_bytes=len(data) + 1, include_encodings=ENCODINGS)
    if not (encoding := found["encoding"]) or "\0" in (text := data.decode(encoding, "replace")):
        raise Unreadable("not text, or not saved as UTF-8")
    if not (text.isascii() or encoding.lower().startswith("utf")):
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
