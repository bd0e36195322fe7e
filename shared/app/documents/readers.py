"""Choose a file's reader, and turn whatever goes wrong in it into a cause."""

from collections.abc import Callable, Iterable
from importlib import import_module
from pathlib import Path

from langchain_core.documents import Document

from .text import Unreadable, decode

MAX_MEGABYTES = 100
MAX_PASSAGES = 500_000

# By name, so that a converter is imported only when a file needs it.
READERS = {
    **dict.fromkeys([".md", ".markdown", ".mdx"], "...kit.ready.search:markdown_passages"),
    **dict.fromkeys([".txt", ".text", ".rst"], "...kit.ready.search:text_passages"),
    **dict.fromkeys([".html", ".htm"], ".pages:read_html"),
    **dict.fromkeys([".csv", ".tsv"], ".rows:read_csv"),
    **dict.fromkeys([".jsonl", ".ndjson"], ".rows:read_json_lines"),
    ".pdf": ".pdf:read_pdf",
    ".docx": ".office:read_word",
    ".xlsx": ".office:read_excel",
    ".pptx": ".office:read_slides",
}
BINARY = (".pdf", ".docx", ".xlsx", ".pptx")


def read_file(path: Path, name: str, warn: Callable[[str], None]) -> tuple[list[Document], str]:
    """A file's passages, and the cause if some or all of it was skipped."""
    passages: list[Document] = []
    try:
        for passage in _passages(path, name, warn):
            if len(passages) == MAX_PASSAGES:
                raise Unreadable(f"only its first {MAX_PASSAGES:,} passages are searched")
            passages.append(passage)
    except Unreadable as cause:
        return passages, str(cause)
    except (KeyboardInterrupt, SystemExit, ImportError):
        raise
    except BaseException as error:  # Parsers raise all sorts, and a Rust panic is no Exception.
        if isinstance(error, OSError) and error.errno:
            raise
        if type(error).__name__ == "ResourceLimitError":
            return passages, f"too large or too deeply nested to convert ({error})"
        return passages, f"damaged, or not really a {path.suffix.lower()} file"
    return passages, "" if passages else "it holds no text"


def _passages(path: Path, name: str, warn: Callable[[str], None]) -> Iterable[Document]:
    suffix = path.suffix.lower()
    if not path.is_file():
        raise Unreadable("not a regular file")
    if suffix not in READERS:
        raise Unreadable(f"no reader for {suffix} files" if suffix else "no file extension")
    if path.stat().st_size > MAX_MEGABYTES * 10**6:
        raise Unreadable(f"larger than {MAX_MEGABYTES} MB")
    module, function = READERS[suffix].split(":")
    reader = getattr(import_module(module, __package__), function)
    data = path.read_bytes()
    yield from reader(data if suffix in BINARY else decode(data, warn), name)
