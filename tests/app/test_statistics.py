import random

import pytest

from patternbook.app.comparing.reporting.statistics import (
    cases_to_settle,
    interval,
    paired_p,
    percentile,
    ranking,
    worsening_p,
)
from patternbook.app.comparing.reporting.summary import summarise
from patternbook.app.comparing.storing.lines import Row
from tests.comparisons import result


def scores(*values):
    return {str(at): [value] for at, value in enumerate(values)}


def right(count, of):
    return scores(*[1] * count, *[0] * (of - count))


@pytest.mark.parametrize(
    ("count", "of", "bounds"),
    [(81, 263, (0.2553, 0.3662)), (0, 20, (0, 0.1611)), (5, 10, (0.2366, 0.7634)), (0, 0, (0, 1))],
)
def test_wilson(count, of, bounds):
    assert interval(right(count, of)) == pytest.approx(bounds, abs=1e-4)


def test_equal_partial_scores_still_have_a_width():
    assert interval(scores(*[0.5] * 10)) == pytest.approx(interval(right(5, 10)))


def test_repeats_narrow_nothing():
    repeated = {case: once * 5 for case, once in right(7, 10).items()}
    assert interval(repeated) == interval(right(7, 10))
    assert paired_p(repeated, right(2, 10)) == paired_p(right(7, 10), right(2, 10))


def test_mcnemar_counts_only_shared_cases_that_differ():
    a, b = scores(*[1] * 9, 0, 1, 0, 1), scores(*[0] * 9, 1, 1, 0)
    assert paired_p(a, b) == paired_p(b, a) == pytest.approx(22 / 1024)
    assert paired_p(a, a) == paired_p(a, {}) == 1


def test_partial_scores_get_a_repeatable_permutation_test():
    assert paired_p(scores(0.1, 0.2, 0.3, 0.4, 0.5), right(0, 5)) == pytest.approx(2 / 32)
    a, b = scores(*[n / 20 for n in range(20)]), scores(*[0.4] * 20)
    assert 0.05 < paired_p(a, b) == paired_p(dict(reversed(a.items())), b)


def test_the_correction_counts_every_pair_of_rows():
    rows = {"top": right(17, 40), "b": right(10, 40)}
    assert ranking(rows).best == "top"
    found = ranking(rows | {"c": right(10, 40), "d": right(0, 40)})
    assert found.best is None and found.pairs[0]["p"] == pytest.approx(6 * 2 / 2**7)
    assert [pair["clear"] for pair in found.pairs] == [False, False, True]


def advice(**rows):
    """Each row is its scores, and what a run costs."""
    lines = [
        result(row=name, id=id, score=score, usage=result()["usage"] | {"cost": cost})
        for name, (by_case, cost) in rows.items()
        for id, (score,) in by_case.items()
    ]
    return summarise({Row(name, "m", None): name for name in rows}, lines, [])


@pytest.mark.parametrize(
    ("rows", "verdict"),
    [
        (
            {"a": (right(10, 40), 0.001), "b": (right(30, 40), 0.004)},
            "Take b: it scored 75% against 25% for a, and a run costs $0.0040 against $0.0010. "
            "That lead is too large to be chance, so you need no more cases.",
        ),
        (
            {"a": (right(5, 10), None), "b": (right(8, 10), 0.004)},
            "Take b for now: it scored 80% against 50% for a, and a run takes 450 tokens against "
            "450. That gap could be chance, and about 14 more cases should settle it.",
        ),
        (
            {"a": (right(5, 10), 0.004), "b": (right(5, 10), 0.001)},
            "Take b for now: it scored 50% against 50% for a, and a run costs $0.0010 against "
            "$0.0040. They tie on these cases, so only harder ones could tell them apart.",
        ),
        (
            {"a": (right(5, 10), 0.004)},
            "a scored 50%, and a run costs $0.0040. "
            "On more cases like these, expect between 24% and 76%.",
        ),
    ],
)
def test_the_verdict_is_two_sentences_of_advice(rows, verdict):
    assert advice(**rows)["verdict"] == verdict


def test_of_two_rows_that_tie_the_one_that_made_no_forbidden_call_is_taken():
    lines = [result(row=name, planted=True, forbidden_ran=name == "a") for name in "ab"]
    assert summarise({Row(name, "m", None): name for name in "ab"}, lines, [])["take"] == "b"


def test_a_cheaper_row_is_taken_only_if_it_is_as_good():
    assert advice(dear=(right(91, 100), 2), cheap=(right(90, 100), 1))["take"] == "cheap"
    assert advice(dear=(right(94, 100), 2), cheap=(right(90, 100), 1))["take"] == "dear"
    assert "no case in common" in advice(a=({"x": [1]}, 1), b=({"y": [0]}, 1))["verdict"]


@pytest.mark.parametrize("outcomes", [[1] * 3 + [0] * 7, [1] * 5 + [-1] * 2 + [0] * 13])
def test_as_many_cases_as_are_advised_mostly_settle_a_real_gap(outcomes):
    def rows(gaps):
        return [scores(*(int(gap == winner) for gap in gaps)) for winner in (1, -1)]

    total, chance = len(outcomes) + cases_to_settle(*rows(outcomes), rows=2), random.Random(0)
    settled = [paired_p(*rows(chance.choices(outcomes, k=total))) < 0.05 for _ in range(50)]
    assert 32 <= sum(settled) <= 46


def test_a_worsening_is_tested_on_one_side_and_repeats_count():
    assert worsening_p(right(10, 10), right(5, 10)) == 1 / 32
    assert worsening_p(right(5, 10), right(10, 10)) == worsening_p(right(5, 10), right(5, 10)) == 1
    assert worsening_p({"a": [1] * 4}, {"a": [0] * 4}) == pytest.approx(1 / 70)
    assert worsening_p(scores(0.9, 0.8, 0.7, 0.6, 0.5), right(0, 5)) == pytest.approx(1 / 32)


def test_percentile():
    assert percentile([4, 1, 3, 2], 0.5) == 2.5
    assert percentile(range(101), 0.95) == 95
    assert percentile([], 0.5) == 0
