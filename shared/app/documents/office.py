"""Word, Excel and PowerPoint, through anydoc."""

import html
import re
from collections.abc import Iterator
from typing import Any

from anydoc import to_document, to_markdown_bytes
from langchain_core.documents import Document

from ...kit.ready.search import markdown_passages
from .package import NEW_SLIDE, prepared
from .rows import sheet_passages
from .text import Unreadable, plain, report_unread

ESCAPE = re.compile(r"\\([][<>*_~`$&\\\n])")
OLD_EQUATION = re.compile(rb'(?:ProgID|progId)="Equation')
FIRST_SHEET = re.compile(rb'<(?:\w+:)?sheet (?![^>]*state="(?:h|veryH)idden)[^>]*?name="([^"]*)')
NO_RESULT = re.compile(rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')


def read_word(data: bytes, name: str) -> Iterator[Document]:
    package = prepared(data)
    yield from markdown_passages(_markdown(package, "docx"), name)
    _report_equations(package)


def read_slides(data: bytes, name: str) -> Iterator[Document]:
    package = prepared(data)
    slides = dict(enumerate(_markdown(package, "pptx").split(NEW_SLIDE)[1:], 1))
    for number, slide in slides.items():
        yield from markdown_passages(slide, f"{name}, slide {number}")
    report_unread("slide", [number for number, slide in slides.items() if not slide.strip()])
    _report_equations(package)


def read_excel(data: bytes, name: str) -> Iterator[Document]:
    package = prepared(data)
    sheet = html.unescape(FIRST_SHEET.findall(package)[0].decode())  # An only one has no heading.
    problems = []
    for block in to_document(package, "xlsx").blocks:
        if block.table:
            rows = _sheet_rows(block.table.grid)
            unread = yield from sheet_passages(rows, f"{name}, sheet {sheet}")
            problems += [f"on sheet {sheet}, {one}" for one in unread]
        else:
            sheet = _text([block])
    if cell := NO_RESULT.search(package):
        problems.append(f"the formula in {cell[1].decode()} has no result. Save it from Excel")
    if problems:
        raise Unreadable(". Also ".join(problems[:1] + problems[1:][-1:]))


def _markdown(package: bytes, kind: Any) -> str:
    return plain(
        ESCAPE.sub(r"\1", to_markdown_bytes(package, kind, ocr="reject")).replace("&amp;", "&")
    )


def _report_equations(package: bytes) -> None:
    if OLD_EQUATION.search(package):
        raise Unreadable("its equations from MathType or Equation Editor 3 are pictures")


def _sheet_rows(grid: list[list[Any]]) -> Iterator[list[str]]:
    """A cell that is merged downwards counts in each of its rows."""
    for row in grid:
        slots = [grid[s.origin_row][at] if s.origin_col == at else s for at, s in enumerate(row)]
        yield [plain(_text(slot.cell.blocks)) if slot.cell else "" for slot in slots]


def _text(parts: list[Any]) -> str:
    return "".join(_text(part.content) if part.content else part.text or " " for part in parts)
