"""PDF, through PDFium."""

import ctypes
import re
from bisect import bisect
from collections.abc import Iterator
from typing import Any

from langchain_core.documents import Document
from pypdfium2 import PdfDocument, PdfiumError, raw

from ...kit.ready.search import text_passages
from .text import Unreadable, report_unread, small

MAX_PDF_PAGES = 50_000
STAMP_CHARACTERS = 300  # what a page number, a stamp and a footer may add to a scan
LABEL_CHARACTERS = 60


def read_pdf(data: bytes, name: str) -> Iterator[Document]:
    try:
        pdf = PdfDocument(data)
    except PdfiumError as error:
        is_locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        raise Unreadable("it is encrypted") if is_locked else error from None
    scans = []
    with pdf:
        pdf.init_forms()
        if len(pdf) > MAX_PDF_PAGES:
            raise Unreadable(f"more than {MAX_PDF_PAGES:,} pages")
        for number, page in enumerate(pdf, 1):
            letters = page.get_textpage()
            text = "\n".join([_text(letters), *_filled_in(page, letters).values()]).strip()
            yield from text_passages(text, f"{name}, page {number}")
            if not text or (len(text) < STAMP_CHARACTERS and _is_mostly_picture(page)):
                scans.append(number)
            page.close()
    report_unread("page", scans)


def _text(letters: Any) -> str:
    """Where a number goes on in smaller type, that is a footnote mark or an exponent."""

    def as_printed(number: re.Match[str]) -> str:
        start = number.start() + bisect(wide, number.start())
        first = raw.FPDFText_GetCharIndexFromTextIndex(letters, start)
        boxes = (letters.get_charbox(first + n, loose=True) for n in range(len(number[0])))
        sizes = [max(right - left, top - bottom) for left, bottom, right, top in boxes]
        cut = max(n for n, size in enumerate(sizes, 1) if size >= 0.9 * sizes[0])
        return number[0][:cut] + small(number[0][cut:], "sup")

    text = letters.get_text_range()
    wide = [one.start() for one in re.finditer("[\U00010000-\U0010ffff]", text)]  # two in UTF-16
    text = re.sub(r"\d+[-\u2212]?\d+", as_printed, text)
    return re.sub("[\x02\ufffe]", "-", text)  # PDFium's marks for a hyphen at a line's end


def _filled_in(page: Any, letters: Any) -> dict[str, str]:
    """Each field's value, and each typed note, after the text on its left."""
    lines: dict[str, str] = {}
    for at in range(raw.FPDFPage_GetAnnotCount(page)):
        field, box = raw.FPDFPage_GetAnnot(page, at), raw.FS_RECTF()
        raw.FPDFAnnot_GetRect(field, box)
        name = _string(raw.FPDFAnnot_GetFormFieldName, page.formenv, field)
        value = _string(raw.FPDFAnnot_GetFormFieldValue, page.formenv, field)
        if raw.FPDFAnnot_GetSubtype(field) == raw.FPDF_ANNOT_FREETEXT:
            value = _string(raw.FPDFAnnot_GetStringValue, field, b"Contents")
        raw.FPDFPage_CloseAnnot(field)
        if value:
            label = letters.get_text_bounded(0, box.bottom, box.left, box.top)[-LABEL_CHARACTERS:]
            lines.setdefault(name or value, f"{label} [{name or 'note'}: {value}]")
    return lines


def _string(getter: Any, *of: Any) -> str:
    buffer = (ctypes.c_ushort * (getter(*of, None, 0) // 2))()
    getter(*of, buffer, ctypes.sizeof(buffer))
    return bytes(buffer)[:-2].decode("utf-16-le", "replace")


def _is_mostly_picture(page: Any) -> bool:
    boxes = (image.get_bounds() for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return bool(area > page.get_width() * page.get_height() / 4)
