"""Plain text and Markdown, and what every reader shares."""

from pathlib import Path

from langchain_core.documents import Document

from ...kit.ready.search import markdown_passages, text_passages

# With every code page to choose from, short Western text is often taken for another.
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "cp1251", "cp932", "gb18030"]


class Unreadable(Exception):
    """Why a file was skipped. Passages that its reader had already yielded are kept."""


def decode(data: bytes) -> str:
    from charset_normalizer import from_bytes

    matches = from_bytes(data, cp_isolation=ENCODINGS, threshold=100, preemptive_behaviour=False)
    # Bytes that are valid UTF-8 are UTF-8, even where another reading scores better.
    match = min(matches, key=lambda m: "utf_8" not in m.could_be_from_charset, default=None)
    if match is None or "\0" in str(match):
        raise Unreadable("not text, or not saved as UTF-8")
    return str(match)


def read_text(path: Path, name: str) -> list[Document]:
    return text_passages(decode(path.read_bytes()), name)


def read_markdown(path: Path, name: str) -> list[Document]:
    return markdown_passages(decode(path.read_bytes()), name)
