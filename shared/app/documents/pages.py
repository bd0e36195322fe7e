"""HTML, through html-to-markdown."""

import re
from collections.abc import Iterator

import html_to_markdown as html
from langchain_core.documents import Document

from ...kit.ready.search import markdown_passages
from .text import Unreadable, plain

# The converter reads no styles.
RAISED = re.compile(r"(?<=\d)<(a|span) (?=[^<>]*(?:href=.?#|super|note))[^<>]*>(\d+)</\1>")
STRUCK = re.compile(r"<(span) (?=[^<>]*line-through)[^<>]*>([^<]*)</\1>")


def read_html(page: str, name: str) -> Iterator[Document]:
    options = html.ConversionOptions(
        sup_symbol="<sup>",
        sub_symbol="<sub>",
        compact_tables=True,
        skip_images=True,
        strip_tags=["a", "b", "strong", "i", "em"],
        exclude_selectors=["nav", "svg", "template"],
        preprocessing=html.PreprocessingOptions(enabled=False),  # It drops forms and footers.
    )
    result = html.convert(STRUCK.sub(r"<s>\2</s>", RAISED.sub(r"<sup>\2</sup>", page)), options)
    text = re.sub(r"(?s)\A---\n.*?\n---\n", "", result.content or "")  # the page's metadata
    yield from markdown_passages(plain(text), name, result.metadata.document.title or "")
    if any("depth" in warning.message for warning in result.warnings):
        raise Unreadable("its tags nest more than 1,024 deep")
