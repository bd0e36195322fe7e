"""Read a line of results, whichever version wrote it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ....kit.calls.replies import FORMAT_BREAK
from ..cases import Case, turns_of
from ..reading.rows import TURNS

Line = dict[str, Any]

ENDING = ("answer", "status", "reason", "detail")
# In a line that doesn't list its `outputs`, every other field is the pattern's own.
FIRST_FIELDS = (
    *("pattern", "id", "model", "prompt", "input", "expected", *ENDING, "usage", "score"),
    *("score_error", "evidence_recall", "findings", "trace", "row", "repeat", "key", "format"),
)
LATER_FIELDS = (
    *("is_an_answer", "calls", "ran", "messages", "turns", "offered", "outputs", "planted"),
    *("evidence_round", "case", "score_by_kind", "why_wrong", "forbidden_ran", "scored_by"),
)


class Row(NamedTuple):
    """What makes a row of a comparison the one that it is."""

    pattern: str
    model: str | None  # None for a graph that brings its own
    prompt: str | None  # as it was typed


def row_of(line: Line) -> Row:
    return Row(line["pattern"], line["model"], line["prompt"])


def own_fields(outputs: Mapping[str, Any]) -> Line:
    """A pattern's own results, as fields of a line. One whose name is taken gets a prefix."""
    taken = (*FIRST_FIELDS, *LATER_FIELDS)
    named = {f"own_{name}" if name in taken else name: value for name, value in outputs.items()}
    return named | {"outputs": list(outputs)}


def with_label(line: Line, label: str | None) -> Line:
    is_taken = "label" in line.get("outputs", ()) and "own_label" not in line
    return line | ({"own_label": line["label"]} if is_taken else {}) | {"label": label}


def case_in(line: Line) -> Case:
    """Version 1 kept only a case's id, input and expected answers."""
    answers = line["expected"]
    fields = line.get("case", {"expected": answers if answers[1:] else next(iter(answers), None)})
    turns = turns_of(line["id"], fields.get(TURNS), f"case {line['id']!r}")
    return Case(line["id"], line["input"], tuple(answers), (), fields, turns)


def results_in(line: Line) -> list[Line]:
    """What a scorer sees of the whole run, and then of each of its turns."""
    others = [n for n in line if n not in (*FIRST_FIELDS, *LATER_FIELDS)]
    names = line.get("outputs", [name.removeprefix("own_") for name in others])
    own = {name: line.get(f"own_{name}", line.get(name)) for name in names}
    turns = [_result(turn, turn["outputs"]) for turn in line.get("turns", ())]
    whole = _result(_from_the_trace(line["trace"], line) | line, own)
    messages = line["messages"] if "messages" in line else _messages_in(line)
    return [whole | {"messages": messages, "turns": turns}, *turns]


def _result(run: Line, own: Mapping[str, Any]) -> Line:
    result = {**own, **{name: run[name] for name in (*ENDING, "calls")}}
    return result if run["is_an_answer"] else result | {"answer": ""}


def _from_the_trace(events: Sequence[Line], line: Line) -> Line:
    replies = [event for event in events if event["event"] == "reply"]
    last_words = [event["text"] for event in events[-1:] if event["event"] == "end"]
    is_written = any(reply["text"] in last_words for reply in replies)
    return {
        "calls": [call for reply in replies for call in calls_in(reply["calls"])],
        "is_an_answer": line["status"] == "answered" or is_written,
    }


def calls_in(tool_calls: Sequence[Mapping[str, Any]]) -> list[Line]:
    """LangChain's calls, as a case writes them. A reply that broke the format made none."""
    real = (call for call in tool_calls if call["name"] != FORMAT_BREAK)
    return [{"name": call["name"], "arguments": call["args"]} for call in real]


def _messages_in(line: Line) -> list[Line]:
    """Version 1 has only the trace, whose long texts are shortened."""
    messages = [{"role": "user", "content": line["input"]}]
    for event in line["trace"]:
        if event["event"] == "reply":
            calls = calls_in(event["calls"])
            messages.append({"role": "assistant", "content": event["text"], "calls": calls})
        elif event["event"] == "result":
            messages.append({"role": "tool", "content": event["text"], "name": event["name"]})
    return messages
