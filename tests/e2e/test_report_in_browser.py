import pytest

from patternbook.app.comparing.reporting.report import write_report
from tests.browser import browser, visit  # noqa: F401
from tests.comparisons import HOSTILE, hostile, judge, result, row, summary


@pytest.mark.browser
@pytest.mark.parametrize("width", [1280, 375])
def test_the_report_opens_a_trace_and_runs_nothing(browser, tmp_path, width):  # noqa: F811
    about, runs = hostile()
    write_report(tmp_path / "report.html", about, [*runs, result(row=HOSTILE)])
    seen = visit(browser, tmp_path / "report.html", viewport={"width": width, "height": 800})
    page = seen.page

    observation = page.locator("dt.observation + dd").first
    assert not observation.is_visible()
    page.locator(".run summary").first.click()
    assert observation.is_visible() and observation.inner_text() == HOSTILE

    assert page.locator(".cases tbody tr:visible").count() == 2
    page.get_by_label("With a fault").check()
    assert page.locator(".cases tbody tr:visible").count() == 1

    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert seen.troubles == []


@pytest.mark.browser
@pytest.mark.parametrize("width", [1280, 375])
def test_every_section_shows_and_two_rows_can_be_picked(browser, tmp_path, width):  # noqa: F811
    scores = {"a": [1, 1, 0], "b": [0, 0, 0], "c": [1, 0, 1]}
    runs = [
        result(row=name, id=f"q{at}", score=score, repeat=repeat)
        for name in scores
        for at, score in enumerate(scores[name])
        for repeat in (1, 2)
    ]
    rows = [row(name=name, always_right=0.5, confusion={"x": {"y": 1}}) for name in scores]
    broke = [{"id": "q2", "input": "Why?", "before": 1, "now": 0, "why": "It did not call it."}]
    against = {"verdict": "It got worse.", "broke": broke, "mended": []}
    baseline = {"folder": "old", "is_regression": True, "rows": [against]}
    about = summary(*rows, repeats=2, judge=judge(), baseline=baseline)
    write_report(tmp_path / "report.html", about, runs)
    seen = visit(browser, tmp_path / "report.html", viewport={"width": width, "height": 800})
    page = seen.page

    def shown(selector):
        return [
            " ".join(text.split())
            for text in page.locator(f"{selector}:visible").all_text_contents()
        ]

    assert len(shown("section")) == 7 and shown(".run .badge")[:4:2] == ["run 1", "run 2"]
    for label in ("Cost", "Right every time"):
        box = page.locator(f'[data-label="{label}"]').first.bounding_box()
        assert 0 < box["x"] < box["x"] + box["width"] <= width

    page.get_by_label("First row").select_option("3")
    page.get_by_label("Second row").select_option("1")
    assert shown(".pair")[0].startswith("Of 3 cases, 1 a did better in 1, and 3 c in 1.")
    assert shown(".cases th small:first-child") == ["q1", "q2"]
    assert shown(".whose") == ["1 a", "3 c"] * 2
    page.get_by_label("Broke").check()
    assert shown(".cases th small:first-child") == ["q2"]
    assert page.evaluate("document.documentElement.scrollWidth") <= width and seen.troubles == []
