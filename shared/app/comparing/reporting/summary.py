"""The figures of a comparison, from its lines of results."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

from ..running.contenders import Contender
from ..scorers import label_in
from . import statistics

Line = dict[str, Any]
NOT_THE_PROVIDERS = ("context_overflow", "pattern_error")


def is_providers_failure(line: Line) -> bool:
    return line["status"] == "failed" and line["reason"] not in NOT_THE_PROVIDERS


def summarise(
    contenders: Sequence[Contender], lines: Sequence[Line], labels: Sequence[str]
) -> dict[str, Any]:
    own = {one.name: [line for line in lines if line["row"] == one.name] for one in contenders}
    rows = [_row(one, own[one.name], labels) for one in contenders]
    scores = {name: by_case for name in own if (by_case := _scores(own[name]))}
    if not scores:
        return {"rows": rows, "verdict": "Nothing was scored.", "best": None, "pairs": []}
    verdict = statistics.verdict(scores, {name: _scores(own[name], 1) for name in scores})
    text = verdict.text
    if count := sum(row["not_scored"] for row in rows):
        text += f" Not scored, and so not counted as right: {count:,} of {len(lines):,} runs."
    return {"rows": rows, "verdict": text, "best": verdict.best, "pairs": verdict.pairs}


def _row(contender: Contender, lines: Sequence[Line], labels: Sequence[str]) -> dict[str, Any]:
    scores, usages = _scores(lines), [line["usage"] for line in lines]
    costs, seconds = [u["cost"] for u in usages], [u["seconds"] for u in usages]
    return {
        "name": contender.name,
        "pattern": contender.pattern.name,
        "model": contender.options.model,
        "prompt": contender.prompt,
        "n": len(lines),
        "accuracy": _mean(map(fmean, scores.values())),
        "interval": list(statistics.interval(scores)) if scores else None,
        "evidence_recall": _mean(line["evidence_recall"] for line in lines),
        "finished": _mean(line["status"] == "answered" for line in lines),
        "provider_failures": sum(map(is_providers_failure, lines)),
        "not_scored": sum(bool(line["score_error"]) for line in lines),
        "model_calls": _mean(usage["model_calls"] for usage in usages),
        "tool_calls": _mean(usage["tool_calls"] for usage in usages),
        "tokens": _mean(usage["input_tokens"] + usage["output_tokens"] for usage in usages),
        "cached_tokens": _mean(usage.get("cached_tokens", 0) for usage in usages),
        "cost": None if None in costs else _mean(costs),
        "answer_words": _mean(len(line["answer"].split()) for line in lines),
        "median_seconds": statistics.percentile(seconds, 0.5) if lines else None,
        "p95_seconds": statistics.percentile(seconds, 0.95) if lines else None,
        "confusion": _confusion(lines, labels) if labels else None,
        "findings": Counter(f for line in lines for f in {f["fault"] for f in line["findings"]}),
    }


def _scores(lines: Sequence[Line], if_not_scored: float = 0) -> dict[str, list[float]]:
    by_case = defaultdict(list)
    for line in lines:
        if line["score_error"]:
            by_case[line["id"]].append(if_not_scored)
        elif line["score"] is not None:
            by_case[line["id"]].append(line["score"])
    return by_case


def _confusion(lines: Sequence[Line], labels: Sequence[str]) -> dict[str, Counter[str]]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for line in lines:
        expected = label_in({"answer": "", "route": line["expected"][0]}, labels)
        counts[str(expected)][line["label"] or "(none)"] += 1
    return counts


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None
