"""`compare` in this process, and made-up results and summaries for the tests of what it writes."""

import json
from contextlib import closing
from dataclasses import fields, replace
from typing import NamedTuple

from patternbook.app.comparing.cases import read_cases
from patternbook.app.comparing.planning import Flags, planned
from patternbook.app.comparing.reporting.gate import exit_code
from patternbook.app.comparing.running.servers import ModelFlags
from patternbook.app.running.options import Options

SPENT = {"input_tokens": 420, "output_tokens": 30, "cost": 0.0002, "seconds": 1.5}
HOSTILE = "=1+1\"'></title></style><script>alert(1)</script><img src=x onerror=alert(2)>"


class Compared(NamedTuple):
    lines: list
    summary: dict
    code: int

    def column(self, name):
        return [line[name] for line in self.lines]


def compare(server, cases=(), **given):
    """With the flags of the command. On `server`, each call costs 10 cents."""
    if server:
        at = {"model": ["openai:scripted"], "base_url": [f"{server.address}/v1"]}
        given = at | {"price": ["1000,0"]} | given
    flags, of_models = (
        kind(**{one.name: given.pop(one.name) for one in fields(kind) if one.name in given})
        for kind in (Flags, ModelFlags)
    )
    comparison = planned(replace(flags, concurrency=1), of_models, Options(**given), cases, None)
    with closing(comparison):
        comparison.run()
    summary = comparison.summary()
    code = exit_code(summary, comparison.lines, flags.fail_under)
    return Compared(comparison.lines, summary, code)


def cases_in(folder, *rows):
    (folder / "cases.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return read_cases(folder / "cases.jsonl")


def trace(text="Tides follow the moon.", tool="search"):
    call = {"id": "a", "name": tool, "args": {"query": text}}
    return [
        {"event": "task", "text": text},
        {"event": "reply", "node": tool, "text": text, "calls": [call], **SPENT},
        {"event": "result", "node": "act", "id": "a", "name": tool, "text": text, "ok": True},
        {"event": "notice", "node": "think", "text": text},
        {"event": "reply", "node": "think", "text": text, "calls": [], **SPENT},
    ]


def finding(text="It searched twice.", fault="tool_loop"):
    return {"fault": fault, "certain": True, "steps": [1, 2], "what": text, "advice": text}


def result(**changes):
    return {
        **{"row": "agent", "pattern": "agent", "model": "small", "prompt": None},
        **{"id": "q1", "repeat": 1, "input": "What moves the tides?", "expected": ["moon"]},
        **{"answer": "The moon.", "status": "answered", "reason": None, "detail": None},
        "usage": {"model_calls": 2, "tool_calls": 1, **SPENT},
        **{"score": 1.0, "score_error": None, "label": None, "evidence_recall": None},
        **{"findings": [], "trace": trace(), **changes},
    }


def row(**changes):
    return {
        **{"name": "agent", "pattern": "agent", "model": "small", "prompt": None, "n": 40},
        **{"accuracy": 0.75, "interval": [0.6, 0.86], "evidence_recall": None, "finished": 0.95},
        **{"provider_failures": 0, "model_calls": 2.5, "tool_calls": 1.5, "tokens": 1234.0},
        **{"cost": 0.0021, "answer_words": 12.0, "median_seconds": 3.0, "p95_seconds": 9.0},
        **{"confusion": None, "findings": {}, "not_scored": 0, "cached_tokens": 0},
        **{"forbidden_ran": None, "plant_read": None},
        **{"always_right": None, "accuracy_by_kind": {}, **changes},
    }


def summary(*rows, **changes):
    return {
        **{"tasks": "tasks.csv", "score": "contains", "cases": 40, "repeats": 1, "missing": 0},
        **{"baseline": None, "is_replayed": False},
        **{"verdict": "No clear difference.", "judge": None, "rows": rows or [row()], **changes},
    }


def judge(**changes):
    tried = {"right_accepted": 9, "right_total": 10, "wrong_rejected": 3, "wrong_total": 10}
    return {"model": "lenient", **tried, "is_reliable": False, **changes}


def hostile(text=HOSTILE):
    """A summary and its results, with `text` wherever text can be."""
    names = dict.fromkeys(["pattern", "model", "prompt"], text)
    texts = ["row", "id", "input", "answer", "reason", "detail", "score_error", "label", "route"]
    run = result(**names, **dict.fromkeys(texts, text), expected=[text], trace=trace(text, text))
    run |= {"findings": [finding(text, text)], text: text, "why_wrong": [text]}
    only = row(name=text, **names, confusion={text: {text: 1}}, findings={text: 1})
    only["accuracy_by_kind"] = {text: 1, "calls": 0}
    broke = [{"id": text, "input": text, "before": 1, "now": 0, "why": text}]
    against = {"verdict": text, "broke": broke, "mended": []}
    baseline = {"folder": text, "is_regression": True, "rows": [against]}
    texts = dict.fromkeys(["tasks", "score", "verdict"], text)
    return summary(only, **texts, judge=judge(model=text), baseline=baseline), [run]
