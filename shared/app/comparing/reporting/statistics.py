"""Intervals and tests. The unit is the case: its repeats are averaged first."""

from collections.abc import Mapping, Sequence
from math import ceil, comb, fsum, log2
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

Scores = Mapping[str, Sequence[float]]  # case id -> the scores of its repeats

ALPHA = 0.05
RESAMPLES = 19_999  # The smallest p is then 0.0001, enough for 30 rows.
SEED = 0
POWER = 0.8  # the chance that as many cases as are advised settle a gap that is real


class Ranking(NamedTuple):
    top: str
    best: str | None  # only when it is clearly above every other row
    pairs: list[dict[str, Any]]  # better, worse, difference, p (corrected), cases and clear


def interval(scores: Scores) -> tuple[float, float]:
    """Wilson's 95% interval for the mean score.

    It holds for partial scores too, if a little widely: of all scores from 0 to 1 with a given
    mean, those that are only 0 or 1 vary the most.
    """
    means = list(means_of(scores).values())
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


def worsening_p(before: Scores, now: Scores) -> float:
    """The one-sided p that chance alone made the shared cases do so much worse.

    The cases are the same on both days, and only the model's luck varies, so here repeats count.
    """
    pairs = [(before[id], now[id]) for id in sorted(before.keys() & now.keys())]
    if any(score not in (0, 1) for old, new in pairs for score in (*old, *new)):
        p = paired_p(before, now) / 2
        return p if fsum(_differences(before, now)) > 0 else 1 - p
    # Cochran-Mantel-Haenszel's exact test. With one run of each case, it is McNemar's.
    chances, right_now = np.ones(1), 0
    for old, new in (pair for pair in pairs if len({*pair[0], *pair[1]}) > 1):
        runs, right = len(old) + len(new), int(sum(old) + sum(new))
        ways = [comb(right, k) * comb(runs - right, len(new) - k) for k in range(len(new) + 1)]
        chances = np.convolve(chances, [count / comb(runs, len(new)) for count in ways])
        right_now += int(sum(new))
    return min(1.0, round(float(chances[: right_now + 1].sum()), 12))


def cases_to_settle(a: Scores, b: Scores, rows: int) -> int | None:
    """How many more cases would likely make the gap clear, if it is as it seems. None for a tie."""
    gaps, alpha = _differences(a, b), ALPHA / comb(rows, 2)
    if not gaps or abs(gap := _mean(gaps)) < 1e-9:
        return None
    # Connor's formula for paired samples, and no fewer than the exact test needs to pass at all.
    spread = _mean([one**2 for one in gaps])
    sure, likely = stats.norm.ppf([1 - alpha / 2, POWER])
    needed = (sure * spread**0.5 + likely * max(spread - gap**2, 0) ** 0.5) ** 2 / gap**2
    fewest = ceil(log2(2 / alpha)) * len(gaps) / sum(map(bool, gaps))
    return max(ceil(max(needed, fewest)) - len(gaps), 1)


def ranking(rows: Mapping[str, Scores], at_best: Mapping[str, Scores] = {}) -> Ranking | None:
    """`at_best` has the rows as they would be, if each run that was not scored were right."""
    if not (scored := {name: scores for name, scores in rows.items() if means_of(scores)}):
        return None
    top = max(scored, key=lambda name: _mean(list(means_of(scored[name]).values())))
    # The top row was picked after the fact, so every pair of rows had its chance (Bonferroni).
    chances = comb(len(scored), 2)
    pairs = [_pair(scored, top, other, chances) for other in scored if other != top]
    for pair in pairs:
        if pair["clear"] and (other := pair["worse"]) in at_best:
            pair["clear"] = _pair({**scored, other: at_best[other]}, top, other, chances)["clear"]
    best = top if pairs and all(pair["clear"] for pair in pairs) else None
    return Ranking(top, best, pairs)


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


def _differences(a: Scores, b: Scores) -> list[float]:
    """Sorted by id, so that the order in which runs finished can't change a p."""
    first, second = means_of(a), means_of(b)
    return [round(first[id] - second[id], 12) for id in sorted(first.keys() & second.keys())]


def means_of(scores: Scores) -> dict[str, float]:
    return {id: _mean(repeats) for id, repeats in scores.items() if repeats}


def _mean(values: Sequence[float]) -> float:
    return fsum(values) / len(values)
