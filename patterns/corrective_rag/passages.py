"""Show passages to the model, by number."""

from langchain_core.documents import Document

Passage = dict[str, str]  # its source, title and text


def passage_of(hit: Document) -> Passage:
    return {
        "source": " ".join(str(hit.metadata.get("source") or "unknown source").split()),
        "title": str(hit.metadata.get("title") or ""),
        "text": hit.page_content,
    }


def unseen(passages: list[Passage], seen: list[Passage]) -> list[Passage]:
    return [one for at, one in enumerate(passages) if one not in seen + passages[:at]]


def quoted(passage: Passage) -> str:
    """On one line, so that no text inside it can pass for another passage."""
    title = "" if passage["title"] in ("", passage["source"]) else f"{passage['title']}:"
    return " ".join(f"[{passage['source']}] {title} {passage['text']}".split())


def numbered(passages: list[Passage]) -> str:
    lines = [f"{number}. {quoted(passage)}" for number, passage in enumerate(passages, 1)]
    return "\n".join(lines) or "Nothing."


def picked(shown: list[Passage], numbers: list[int]) -> list[Passage]:
    return [passage for number, passage in enumerate(shown, 1) if number in numbers]
