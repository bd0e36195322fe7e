"""Tools that list, search and read texts which are too long for a model's window."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Annotated, Protocol

from langchain_core.tools import BaseTool, StructuredTool, ToolException

AROUND = 160  # characters on each side of a match
MATCHES_IN_EACH = 3  # of many files, so that the first does not crowd out the others


class Readable(Protocol):
    def paths(self, under: str) -> Iterable[str]:
        """Of the files in a folder, or of the one file that it names. Empty means all."""

    def read(self, path: str) -> str:
        """Raises `ToolException`, with words for the model."""


def reading_tools(files: Readable, noun: str, page: int) -> list[BaseTool]:
    """`list_NOUNs`, `search_NOUNs` and `read_NOUN`. Each returns about `page` characters at most.

    What they return is untrusted, whoever wrote the file.
    """
    what = noun.replace("_", " ")

    def listing(path: str = "") -> str:
        return _page_of(files.paths(path), page, "Give a longer path.") or "There are none."

    def search(text: str, path: str = "") -> str:
        if not text.strip():
            raise ToolException("Give the text to look for.")
        if not (paths := list(files.paths(path))):
            raise ToolException(f"There is no {what} to search there. See list_{noun}s.")
        found = _matches(files, paths, text.strip())
        return _page_of(found, page, "Narrow the text or the path.") or "Nothing matches."

    def read(path: str, offset: Annotated[int, "In characters. Below 0, from the end"] = 0) -> str:
        text = files.read(path)
        start = max(len(text) + offset, 0) if offset < 0 else offset
        if start >= len(text):
            return f"It has only {len(text)} characters." if text else "It is empty."
        rest = f"\n[It has {len(text)} characters. The next offset is {start + page}.]"
        return text[start : start + page] + rest * (start + page < len(text))

    described = {
        f"list_{noun}s": (listing, f"List the {what}s."),
        f"search_{noun}s": (search, f"Find a word or an exact phrase in one {what}, or in all."),
        f"read_{noun}": (read, f"Read a part of a {what}."),
    }
    facts = {"read_only": True, "any_destination": True}  # a path or a phrase is sent nowhere
    return [
        StructuredTool.from_function(function, name=name, description=words, metadata=facts)  # type: ignore[arg-type]
        for name, (function, words) in described.items()
    ]


def _matches(files: Readable, paths: list[str], wanted: str) -> Iterator[str]:
    """Plain text in any case, since a model's own regular expression could run for ever."""
    pattern = re.compile(re.escape(wanted), re.IGNORECASE)
    if len(paths) == 1:
        yield from _excerpts(paths[0], files.read(paths[0]), pattern)
        return
    for path in paths:
        with suppress(ToolException):  # a picture, or a file that is too large
            found = _excerpts(path, files.read(path), pattern)
            yield from islice(found, MATCHES_IN_EACH)
            if next(found, None):
                yield f"{path} has more matches."


def _excerpts(path: str, text: str, pattern: re.Pattern[str]) -> Iterator[str]:
    """The line around each match."""
    end = 0
    while match := pattern.search(text, end):
        earliest = max(match.start() - AROUND, 0)
        start = text.rfind("\n", earliest, match.start()) + 1 or earliest
        end = match.end() + len(text[match.end() : match.end() + AROUND].partition("\n")[0])
        yield f"{path}, offset {start}: {text[start:end]}"


def _page_of(lines: Iterable[str], room: int, advice: str) -> str:
    kept: list[str] = []
    for line in lines:
        if (room := room - len(line) - 1) < 0:
            return "\n".join([*kept, f"[There are more. {advice}]"])
        kept.append(line)
    return "\n".join(kept)
