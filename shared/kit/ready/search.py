"""The search tool, and the passages that it searches."""

import re
from collections.abc import Iterator
from typing import Annotated

from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.tools import BaseTool, StructuredTool

PASSAGE_CHARACTERS = 600  # a small model reads about 20 tokens a second
HEADING_CHARACTERS = 150  # a longer "heading" is read as text
TABLE_HEADER_CHARACTERS = 2_000  # a longer header is not repeated
HEADER_ROWS = 3  # the most that may continue a header

ANY_SUBJECT = "the user's documents"

HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(\S.*)")
UNDERLINE = re.compile(r" {0,3}(={3,}|-{3,})\s*")
FENCE = re.compile(r" {0,3}(`{3,}(?=[^`]*$)|~{3,})")
# A header, a line of dashes, and the rows.
TABLE = re.compile(r"^(?=.*\|)(.++\n(?=.*\|)(?=.*-)[-:| \t]++)((?:\n(?=.*\|).++)+)", re.MULTILINE)
# Where to cut, best first: a paragraph, a sentence, a line, a word.
BREAKS = [re.compile(at) for at in (r"\n\s*\n", r"[.!?]\s|[\u3002\uff01\uff1f]", r"\n", r"\s")]


def search_tool(retriever: BaseRetriever, about: str = ANY_SUBJECT) -> BaseTool:
    """A tool named `search` that quotes any retriever's hits, each with its source."""

    def quote(hits: list[Document]) -> str:
        return "\n\n".join(map(quoted_hit, hits)) or f"Nothing in {about} matches."

    def search(query: Annotated[str, "A few keywords"]) -> str:
        return quote(retriever.invoke(query))

    async def asearch(query: str) -> str:
        return quote(await retriever.ainvoke(query))

    advice = " It finds facts on any topic, such as products, people and rules." * (
        about == ANY_SUBJECT
    )
    description = f"Search {about}.{advice} Each passage found starts with its source in brackets."
    metadata = {"read_only": True, "any_destination": True}  # a query goes only to the retriever
    return StructuredTool.from_function(
        search, asearch, name="search", description=description, metadata=metadata
    )


def quoted_hit(hit: Document) -> str:
    source, title = hit.metadata.get("source") or "unknown source", hit.metadata.get("title")
    label = f"[{source}] {title}:" if title and title != source else f"[{source}]"
    return " ".join(f"{label} {hit.page_content}".split())


def markdown_passages(text: str, source: str, title: str = "") -> list[Document]:
    """Split Markdown by heading, then by paragraph. Titles read `Title > Heading > Subheading`."""
    passages: list[Document] = []
    trail = {-1: " ".join(title.split())[:HEADING_CHARACTERS]}
    sections = list(_sections(text.removeprefix("\ufeff")))
    next_levels = [level for level, _, _ in sections[1:]] + [0]
    for (level, heading, body), next_level in zip(sections, next_levels, strict=True):
        trail = {depth: name for depth, name in trail.items() if depth < level} | {level: heading}
        if not body.strip() and next_level <= level:
            body = heading  # No passage below would carry this heading in its title.
        passages += text_passages(body, source, " > ".join(filter(None, trail.values())))
    return passages


def text_passages(
    text: str, source: str, title: str = "", size: int = PASSAGE_CHARACTERS
) -> list[Document]:
    """Split plain text into passages of at most `size` characters."""
    metadata = {"source": source, "title": title} if title else {"source": source}
    pieces = map(str.strip, _around_tables("\n".join(text.strip().splitlines()), size))
    return [Document(piece, metadata=dict(metadata)) for piece in pieces if piece]


def _around_tables(text: str, size: int) -> Iterator[str]:
    start = 0
    for table in TABLE.finditer(text) if len(text) > size else ():
        if len(table[1]) <= TABLE_HEADER_CHARACTERS:
            *before, last = _pieces(text[start : table.start()], size)
            caption = last if len(last) <= HEADING_CHARACTERS else ""
            yield from before if caption else [*before, last]
            yield from _table_pieces(caption, table[1], table[2].split("\n")[1:], size)
            start = table.end()
    yield from _pieces(text[start:], size)


def _table_pieces(caption: str, header: str, rows: list[str], size: int) -> Iterator[str]:
    """Whole rows under the header, which may take a passage past `size`."""
    unnamed = _empty_cells(header.partition("\n")[0])
    for _ in range(HEADER_ROWS):  # Under a title or a group of columns come their names.
        if unnamed and rows[1:] and len(header + rows[0]) <= TABLE_HEADER_CHARACTERS:
            unnamed &= _empty_cells(rows[0])
            header += f"\n{rows.pop(0)}"
    room = max(size - len(caption + header) - 1, size // 2)
    taken, label = "", ""
    for row in rows:
        continues = 0 in _empty_cells(row)  # Its first cell is merged with the one above.
        if taken and len(taken) + len(row) >= room:
            yield f"{caption}{header}{taken}"
            taken = label if continues else ""
        *starts, end = _pieces(row, max(size, TABLE_HEADER_CHARACTERS))
        yield from (f"{caption}{header}\n{start}" for start in starts)
        taken += f"\n{end}"
        if not continues:
            label = f"\n{row}" if len(row) <= size else ""
    yield f"{caption}{header}{taken}"


def _empty_cells(row: str) -> set[int]:
    """Their places. Markdown shows a merged cell as an empty one."""
    cells = re.split(r"(?<!\\)\|", row.strip().removeprefix("|").removesuffix("|"))
    return {at for at, cell in enumerate(cells) if not cell.strip()}


def _pieces(text: str, size: int) -> Iterator[str]:
    start = 0
    while len(text) - start > size:
        # A cut in the first quarter would leave a scrap, so take a lesser break further on.
        found = (list(at.finditer(text, start + size // 4, start + size)) for at in BREAKS)
        end = next((breaks[-1].end() for breaks in found if breaks), start + size)
        yield text[start:end]
        start = end
    yield text[start:]


def _sections(text: str) -> Iterator[tuple[int, str, str]]:
    """Each section's level, heading and body. What precedes the first heading has level 0."""
    level, heading, fence = 0, "", ""
    body: list[str] = []
    for line in text.splitlines():
        if not fence and (found := _take_heading(line, body)):
            yield level, heading, "\n".join(body)
            (level, heading), body = found, []
        else:
            body.append(line)
            fence = _fence_after(line, fence)
    yield level, heading, "\n".join(body)


def _take_heading(line: str, body: list[str]) -> tuple[int, str] | None:
    """The heading that this line makes, if any. An underlined one is taken out of `body`."""
    if len(line) <= HEADING_CHARACTERS and (marked := HEADING.match(line)):
        return len(marked[1]), re.sub(r"\s#+$", "", marked[2].strip()).strip()
    if not body or not UNDERLINE.fullmatch(line) or FENCE.match(body[-1]):
        return None
    stands_alone = len(body) == 1 or not body[-2].strip()
    if stands_alone and 0 < len(body[-1].strip()) <= HEADING_CHARACTERS:
        return (1 if "=" in line else 2), body.pop().strip()
    return None


def _fence_after(line: str, fence: str) -> str:
    """The code fence that is open after this line. Inside one, `#` starts a comment."""
    mark = FENCE.match(line)
    if not mark:
        return fence
    if not fence:
        return mark[1]
    return "" if mark[1].startswith(fence) and line.strip() == mark[1] else fence
