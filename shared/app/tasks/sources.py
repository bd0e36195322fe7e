"""Turn each source's own format into cases. `read` gives a file's text, by its key in sets.toml."""

import csv
import io
import json
from collections.abc import Callable, Sequence

from .sample import Row, Sample, as_lines

Read = Callable[[str], str]
SCHEMA_TYPES = {"dict": "object", "float": "number", "tuple": "array", "any": "string"}


def math_hard(read: Read, ids: Sequence[str]) -> Sample:
    rows = numbered("gsm-hard", _json_rows(read("problems")))
    return Sample([case(id, rows[id]["input"], str(round(rows[id]["target"]))) for id in ids])


def routing(read: Read, ids: Sequence[str]) -> Sample:
    rows = numbered("banking77-test", csv_rows(read("messages")))
    return Sample([case(id, rows[id]["text"], rows[id]["category"]) for id in ids])


def multihop(read: Read, ids: Sequence[str]) -> Sample:
    rows = {row["question_id"]: row for row in _json_rows(read("questions"))}
    cases = []
    texts: dict[str, str] = {}
    for id in ids:
        row = rows[id]
        answer = row["answers_objects"][0]["spans"][0]
        evidence = [one["title"] for one in row["contexts"] if one["is_supporting"]]
        cases.append(case(id, row["question_text"], answer) | {"evidence": evidence})
        texts |= {one["title"]: one["paragraph_text"].strip() for one in row["contexts"]}
    corpus = as_lines({"title": title, "text": texts[title]} for title in sorted(texts))
    return Sample(cases, {"multihop-corpus.jsonl": corpus})


def tool_calls(read: Read, ids: Sequence[str]) -> Sample:
    rows: dict[str, Row] = {}
    answers: dict[str, list[Row]] = {}
    for kind in dict.fromkeys(id.rpartition("_")[0] for id in ids):
        questions = {row["id"]: row for row in _json_rows(read(kind))}
        rows |= questions
        if kind == "irrelevance":  # no tool fits, so there is no file of answers
            answers |= {id: [] for id in questions}
        else:
            answers |= {row["id"]: row["ground_truth"] for row in _json_rows(read(f"{kind}_calls"))}
    return Sample([_tool_case(rows[id], answers[id]) for id in ids])


def _tool_case(row: Row, calls: list[Row]) -> Row:
    # Providers refuse a dot in a tool's name.
    tools = [
        tool | {"name": tool["name"].replace(".", "_"), "parameters": _schema(tool["parameters"])}
        for tool in row["function"]
    ]
    expected = [
        {"name": name.replace(".", "_"), "one_of": arguments}
        for call in calls
        for name, arguments in call.items()
    ]
    return case(row["id"], row["question"][0][0]["content"], expected) | {"tools": tools}


def _schema(given: Row) -> Row:
    """JSON Schema, from a schema that has Python's type names and a keyword `optional`."""
    schema = {key: value for key, value in given.items() if key != "optional"}
    schema["type"] = SCHEMA_TYPES.get(given["type"], given["type"])
    if "items" in given:
        schema["items"] = _schema(given["items"])
    if "properties" in given:
        schema["properties"] = {name: _schema(one) for name, one in given["properties"].items()}
    return schema


def case(id: str, question: str, expected: object) -> Row:
    return {"id": id, "input": question.strip(), "expected": expected}


def numbered(prefix: str, rows: Sequence[Row]) -> dict[str, Row]:
    """Rows that have no id get one from their position, from 0."""
    return {f"{prefix}-{at}": row for at, row in enumerate(rows)}


def csv_rows(text: str) -> list[Row]:
    return list(csv.DictReader(io.StringIO(text), strict=True))


def _json_rows(text: str) -> list[Row]:
    return [json.loads(line) for line in text.split("\n") if line.strip()]
