"""Readers for laid-out documents: HTML, PDF and Word."""

import re
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from langchain_core.documents import Document

from ...kit.ready.search import markdown_passages, text_passages
from .text import Unreadable, decode

MAX_PDF_PAGES = 50_000
MAX_UNPACKED_MEGABYTES = 200

HTML_UNSEEN = {"script", "style", "template", "nav", "svg"}
HTML_BLOCK = re.compile(
    "p|div|li|tr|d[dlt]|[ou]l|h[1-6r]|pre|table|caption|figcaption|blockquote|section|article"
    "|main|aside|header|footer|address|details|summary|option|title|body"
)
OFFICE_CONTAINER = b"\xd0\xcf\x11\xe0"  # how an encrypted .docx, or an old .doc, begins

Block = tuple[int, str]  # a heading's level (0 for a paragraph), and the text


def read_pdf(path: Path, name: str) -> Iterator[Document]:
    blank = []
    number = 0
    for number, text in enumerate(_pdf_pages(path), 1):
        # PDFium marks a word that was hyphenated at the end of a line.
        yield from text_passages(re.sub("[\x02\ufffe]", "", text), f"{name}, page {number}")
        if not text.strip():
            blank.append(number)
    if len(blank) == number:
        raise Unreadable("it holds no text (a scan needs OCR first)")
    if blank:
        pages = ", ".join(map(str, blank[:5])) + (" and more" if blank[5:] else "")
        raise Unreadable(f"no text on page {pages} (blank or scanned)")


def _pdf_pages(path: Path) -> Iterator[str]:
    import pypdfium2

    try:
        pdf = pypdfium2.PdfDocument(path.read_bytes())
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
            raise Unreadable("it is encrypted") from None
        raise
    with pdf:
        if len(pdf) > MAX_PDF_PAGES:
            raise Unreadable(f"more than {MAX_PDF_PAGES:,} pages")
        for page in pdf:
            yield page.get_textpage().get_text_range()
            page.close()


def read_html(path: Path, name: str) -> list[Document]:
    from bs4 import BeautifulSoup

    # The added tag keeps the parser from warning about text that looks like a URL or XML.
    page = BeautifulSoup(f"<html>{decode(path.read_bytes())}", "html.parser")
    return _block_passages(_html_blocks(page), name)


def _html_blocks(page: Any) -> Iterator[Block]:
    from bs4.element import NavigableString, Tag

    level, text, waiting = 0, list[str](), [page]  # A stack, as unclosed tags nest without end.
    while waiting:
        node = waiting.pop()
        if isinstance(node, int):  # The edge of a block, and the level of what follows.
            if "".join(text).strip():
                yield level, "".join(text)
            level, text = node, []
        elif type(node) is NavigableString:  # Comments and declarations are subclasses.
            text.append(node)
        elif isinstance(node, Tag) and HTML_BLOCK.fullmatch(node.name):
            waiting += [0, *reversed(node.contents), _html_level(node.name)]
        elif isinstance(node, Tag) and node.name not in HTML_UNSEEN:
            if node.name in ("td", "th", "br") and "".join(text[-2:]).strip():
                text.append(" " if node.name == "br" else " | ")
            waiting += reversed(node.contents)
    yield level, "".join(text)


def _html_level(tag: str) -> int:
    """The page's title stands above all its headings."""
    if tag == "title":
        return 1
    return min(int(tag[1]) + 1, 6) if tag[1:].isdigit() else 0


def read_word(path: Path, name: str) -> list[Document]:
    import docx

    with path.open("rb") as file:
        if file.read(4) == OFFICE_CONTAINER:
            raise Unreadable("it is encrypted, or in the old .doc format")
        with zipfile.ZipFile(file) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_MEGABYTES * 10**6:
                raise Unreadable(f"it unpacks to more than {MAX_UNPACKED_MEGABYTES} MB")
            if archive.testzip():  # Reads in small steps, and fails where a size was understated.
                raise zipfile.BadZipFile
        return _block_passages(_word_blocks(docx.Document(file)), name)


def _word_blocks(document: Any) -> Iterator[Block]:
    """Reads the XML, since `document.paragraphs` leaves out form fields and tracked insertions."""
    from docx.oxml.ns import qn

    def text_of(element: Any) -> str:
        parts = element.iter(*map(qn, ("w:p", "w:t", "w:tab", "w:br", "w:noBreakHyphen")))
        return "".join(str(part) if part.tag != qn("w:p") else " " for part in parts)

    levels = {style.style_id: _word_level(style.name or "") for style in document.styles}
    outermost = "(.//w:p | .//w:tr)[not(ancestor::w:p or ancestor::w:tr)]"
    for block in document.element.body.xpath(outermost):
        if block.tag == qn("w:p"):
            yield levels.get(block.style, 0), text_of(block)
        else:
            yield 0, " | ".join(map(text_of, block.xpath("./w:tc | ./w:sdt")))


def _word_level(style: str) -> int:
    heading = re.fullmatch(r"heading (\d)", style.lower())
    return min(int(heading[1]) + 1, 6) if heading else int(style == "Title")


def _block_passages(blocks: Iterable[Block], name: str) -> list[Document]:
    lines = []
    for level, text in blocks:
        if line := " ".join(text.split()):
            # The indent keeps a paragraph that starts with "#" from becoming a heading.
            lines.append(f"{'#' * level} {line}" if level else f"    {line}")
    return markdown_passages("\n\n".join(lines), name)
