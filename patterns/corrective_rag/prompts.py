"""What the model is asked, and how it may reply: only with the numbers that it was shown."""

from typing import Any

from ..kit import Format, Passage

GRADE = """\
Passages:
{passages}

Question: {request}

List the numbers of the passages that help to answer the question, if any do. \
Then say whether they are enough to answer it."""
REWORD = """\
Question: {request}

These searches did not find the whole answer:
{queries}

Found so far:
{passages}

Write a new search query for what is missing, with synonyms for the old words. \
Use at most eight words."""
# Asked for JSON or for citations as well, a small model is wrong more often.
ANSWER = """\
Passages:
{passages}

Question: {request}

Answer the question from the passages, in a full sentence. \
If they don't hold the answer, reply NO ANSWER."""


def _object(**fields: Any) -> Format:
    return Format({"type": "object", "properties": fields, "required": list(fields)})


def _numbers_of(shown: list[Passage]) -> dict[str, Any]:
    numbers = list(range(1, len(shown) + 1))
    return {"type": "array", "items": {"enum": numbers}, "maxItems": len(shown)}


def grade_format(shown: list[Passage]) -> Format:
    return _object(passages=_numbers_of(shown), enough={"type": "boolean"})


QUERY_FORMAT = _object(query={"type": "string"})
