import re

import pytest

from patternbook.app.comparing.reporting.statistics import interval, paired_p, percentile, verdict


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


def test_a_clear_winner():
    found = verdict({"weak": right(10, 40), "strong": right(30, 40)})
    assert found.best == "strong" and "+50.0 points" in found.text
    assert [(p["better"], p["worse"], p["difference"]) for p in found.pairs] == [
        ("strong", "weak", 0.5)
    ]


def test_the_correction_counts_every_pair_of_rows():
    rows = {"top": right(17, 40), "b": right(10, 40)}
    assert verdict(rows).best == "top"
    found = verdict(rows | {"c": right(10, 40), "d": right(0, 40)})
    assert found.best is None and found.pairs[0]["p"] == pytest.approx(6 * 2 / 2**7)
    assert found.text.startswith("No clear difference") and "clearly above d" in found.text


def test_among_many_rows_the_verdict_names_the_nearest_and_counts_the_rest():
    found = verdict({f"row{n}": right(n, 40) for n in [*range(8), *range(35, 41)]})
    assert re.sub(r" \(.*?\)", "", found.text) == (
        "No clear difference between row40 and row39, row38, row37 and 2 more. "
        "row40 is clearly above row7, row6, row5 and 5 more."
    )
    assert len(found.pairs) == 13


@pytest.mark.parametrize(
    ("rows", "text"),
    [
        ({}, "nothing to compare"),
        ({"a": right(1, 2), "b": {"1": []}}, "Only a"),
        ({"a": {"x": [1]}, "b": {"y": [0]}}, "no shared cases"),
        ({"a": right(1, 2), "b": right(1, 2)}, "No clear difference"),
    ],
)
def test_no_winner(rows, text):
    found = verdict(rows)
    assert found.best is None and text in found.text


def test_percentile():
    assert percentile([4, 1, 3, 2], 0.5) == 2.5
    assert percentile(range(101), 0.95) == 95
    assert percentile([], 0.5) == 0
