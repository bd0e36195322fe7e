"""Intervals and the verdict. The unit is the case: its repeats are averaged first."""

from collections.abc import Mapping, Sequence
from math import comb, fsum
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

Scores = Mapping[str, Sequence[float]]  # case id -> the scores of its repeats

ALPHA = 0.05
RESAMPLES = 19_999  # The smallest p is then 0.0001, enough for 30 rows.
SEED = 0
MOST_NAMED = 3  # rows in one sentence of the verdict


class Verdict(NamedTuple):
    text: str
    best: str | None  # only when it is clearly above every other row
    pairs: list[dict[str, Any]]  # better, worse, difference, p (corrected), cases and clear


def interval(scores: Scores) -> tuple[float, float]:
    """Wilson's 95% interval for the mean score.

    It holds for partial scores too, if a little widely: of all scores from 0 to 1 with a given
    mean, those that are only 0 or 1 vary the most.
    """
    means = list(_means(scores).values())
    if not means:
        return 0.0, 1.0
    n, mean, z = len(means), fsum(means) / len(means), float(stats.norm.ppf(1 - ALPHA / 2))
    if set(means) <= {0, 1}:
        low, high = stats.binomtest(int(sum(means)), n).proportion_ci(1 - ALPHA, "wilson")
        return float(low), float(high)
    # scipy's own Wilson interval takes only whole numbers of successes.
    centre = (mean + z**2 / (2 * n)) / (1 + z**2 / n)
    half = z * (mean * (1 - mean) / n + z**2 / (4 * n**2)) ** 0.5 / (1 + z**2 / n)
    return max(0.0, centre - half), min(1.0, centre + half)


def paired_p(a: Scores, b: Scores) -> float:
    """The two-sided p that both do equally well, on the cases that they share."""
    gaps = [gap for gap in _differences(a, b) if gap]
    if not gaps:
        return 1.0
    if len(set(map(abs, gaps))) == 1:  # Only the signs differ: McNemar's exact test.
        return float(stats.binomtest(sum(gap > 0 for gap in gaps), len(gaps)).pvalue)
    test = stats.permutation_test(
        (np.array(gaps),),
        np.mean,
        permutation_type="samples",
        n_resamples=RESAMPLES,
        batch=max(1, 10**6 // len(gaps)),
        random_state=SEED,
    )
    return float(test.pvalue)


def verdict(rows: Mapping[str, Scores], at_best: Mapping[str, Scores] = {}) -> Verdict:
    """`at_best` has the rows as they would be, if each run that was not scored were right."""
    scored = {name: scores for name, scores in rows.items() if _means(scores)}
    if len(scored) < 2:
        text = f"Only {next(iter(scored))} was scored" if scored else "No run was scored"
        return Verdict(f"{text}, so there is nothing to compare.", None, [])
    top = max(scored, key=lambda name: _mean(list(_means(scored[name]).values())))
    # The top row was picked after the fact, so every pair of rows had its chance (Bonferroni).
    chances = comb(len(scored), 2)
    pairs = [_pair(scored, top, other, chances) for other in scored if other != top]
    for pair in pairs:
        if pair["clear"] and (other := pair["worse"]) in at_best:
            pair["clear"] = _pair({**scored, other: at_best[other]}, top, other, chances)["clear"]
    best = top if all(pair["clear"] for pair in pairs) else None
    return Verdict(_in_words(top, pairs), best, pairs)


def percentile(values: Sequence[float], share: float) -> float:
    """`share` is from 0 to 1. With no values, 0."""
    return float(np.quantile(values, share)) if values else 0.0


def _pair(rows: Mapping[str, Scores], top: str, other: str, chances: int) -> dict[str, Any]:
    gaps = _differences(rows[top], rows[other])
    difference = _mean(gaps) if gaps else 0.0
    # On the cases that they share, the top row can be the worse one.
    better, worse = (top, other) if difference >= 0 else (other, top)
    p = min(1.0, chances * paired_p(rows[top], rows[other]))
    return {
        "better": better,
        "worse": worse,
        "difference": abs(difference),
        "p": p,
        "cases": len(gaps),
        "clear": p < ALPHA and better == top,
    }


def _in_words(top: str, pairs: list[dict[str, Any]]) -> str:
    def others(chosen: list[dict[str, Any]]) -> str:
        nearest_first = sorted(chosen, key=lambda pair: (not pair["cases"], pair["difference"]))
        named = ", ".join(_described(pair, top) for pair in nearest_first[:MOST_NAMED])
        more = len(chosen) - MOST_NAMED
        return f"{named} and {more} more" if more > 0 else named

    clear = [pair for pair in pairs if pair["clear"]]
    unclear = [pair for pair in pairs if not pair["clear"]]
    if not unclear:
        return f"{top} is best: it is clearly above {others(clear)}."
    text = f"No clear difference between {top} and {others(unclear)}."
    return f"{text} {top} is clearly above {others(clear)}." if clear else text


def _described(pair: dict[str, Any], top: str) -> str:
    other, sign = (pair["worse"], 1) if pair["better"] == top else (pair["better"], -1)
    if not pair["cases"]:
        return f"{other} (no shared cases)"
    p = "p < 0.001" if pair["p"] < 0.001 else f"p = {pair['p']:.3f}"
    cases = "1 case" if pair["cases"] == 1 else f"{pair['cases']:,} cases"
    if pair["p"] < ALPHA and sign > 0 and not pair["clear"]:
        p += ", but its runs that were not scored could close the gap"
    return f"{other} ({100 * sign * pair['difference']:+.1f} points on {cases}, {p})"


def _differences(a: Scores, b: Scores) -> list[float]:
    """Sorted by id, so that the order in which runs finished can't change a p."""
    first, second = _means(a), _means(b)
    return [round(first[id] - second[id], 12) for id in sorted(first.keys() & second.keys())]


def _means(scores: Scores) -> dict[str, float]:
    return {id: _mean(repeats) for id, repeats in scores.items() if repeats}


def _mean(values: Sequence[float]) -> float:
    return fsum(values) / len(values)
