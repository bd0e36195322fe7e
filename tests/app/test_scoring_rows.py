"""`--score rows`, and the settings that a case brings."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from patternbook.app import catalogue
from patternbook.app.comparing.cases import Case
from patternbook.app.comparing.running.case_settings import check_settings, with_settings
from patternbook.app.comparing.scorers import scorer_for
from patternbook.app.errors import WrongCall
from patternbook.app.running.options import Options

SHOPS = [["Oslo", 3], ["Bergen", 1]]


def score(expected, rows, kind="rows", **fields):
    case = Case("1", "Count.", ("given",), fields={"expected": expected, **fields})
    return scorer_for(kind, [case])(case, {"rows": rows})


@pytest.mark.parametrize(
    ("rows", "points"),
    [
        ([[1, "x", "Bergen"], [3.0, "y", "Oslo"]], 1),
        ([["Oslo", 1], ["Bergen", 3]], 0),
        ([["Oslo", "3"], ["Bergen", "1"]], 0),
        ([["oslo", 3], ["bergen", 1]], 0),
        ([["Oslo"], ["Bergen"]], 0),
        ([*SHOPS, SHOPS[0]], 0),
        ([["Oslo", 3], ["Bergen"]], 0),
        ([["Oslo", 10**400], ["Bergen", [1]]], 0),
        ([], 0),
        (None, 0),
    ],
)
def test_the_rows_must_be_the_expected_ones(rows, points):
    for expected in (SHOPS, json.dumps(SHOPS), [[["other"]], SHOPS]):
        assert score(expected, rows) == points


@pytest.mark.parametrize(
    ("wanted", "found", "tolerance", "points"),
    [
        (1 / 3, 0.3333, None, 1),
        (1 / 3, 0.33, None, 0),
        (1 / 3, 0.33, "0.01", 1),
        (0.0001, 0.0002, None, 0),
        (10**12, 10**12 + 1, None, 0),
        (0, 1e-17, None, 1),
        (0, None, None, 0),
    ],
)
def test_a_number_has_a_tolerance(wanted, found, tolerance, points):
    assert score([[wanted]], [[found]], tolerance=tolerance) == points


def test_order_counts_only_if_asked_and_no_rows_is_a_result():
    assert [score(SHOPS, rows, "rows:ordered") for rows in (SHOPS, SHOPS[::-1])] == [1, 0]
    assert [score([], rows) for rows in ([], SHOPS, None)] == [1, 0, 0]
    assert score([[4.15, "a"], [4.1499999999999995, "b"]], [[4.15, "b"], [4.15, "a"]]) == 1
    assert score([[1, 1]], [[1]]) == 0


CELLS = st.none() | st.integers(0, 2) | st.floats(-1e9, 1e9) | st.sampled_from("ab")


@settings(max_examples=30)
@given(st.lists(st.tuples(CELLS, CELLS, CELLS), min_size=1, max_size=5), st.randoms())
def test_any_order_of_rows_and_columns_is_right(table, random):
    order = random.sample(range(3), 3)
    mixed = [[row[at] for at in order] for row in random.sample(table, len(table))]
    assert score([list(row[:2]) for row in table], mixed) == 1


@pytest.mark.parametrize("expected", ["Oslo", 3, ["Oslo", 3], [[1], [1, 2]], [[{"a": 1}]]])
def test_what_is_no_table_is_refused(expected):
    with pytest.raises(WrongCall, match="list of rows"):
        score(expected, SHOPS)


def test_a_cases_setting_wins_and_its_path_starts_beside_the_task_file(tmp_path):
    (tmp_path / "r.toml").touch()
    routing, voting = patterns = [catalogue.find(name) for name in ("routing", "parallelization")]
    case = Case("c", "Go.", fields={"settings": '{"routes": "r.toml", "samples": 5}'})
    check_settings(case, patterns)
    found = with_settings(Options(), routing, case, tmp_path).settings(routing)
    assert found == {"routes": tmp_path / "r.toml"}
    found = with_settings(Options(set=["samples=3"]), voting, case, tmp_path).settings(voting)
    assert found == {"samples": 5}
    with pytest.raises(WrongCall, match=r"case 'c'.*samples"):
        check_settings(case, [routing])
    with pytest.raises(WrongCall, match=r"case 'c'.*does not exist"):
        with_settings(Options(), routing, case, tmp_path / "elsewhere")
