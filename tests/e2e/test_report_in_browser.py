import pytest

from patternbook.app.comparing.reporting.report import write_report
from tests.browser import browser, visit  # noqa: F401
from tests.comparisons import HOSTILE, hostile, result


@pytest.mark.browser
@pytest.mark.parametrize("width", [1280, 375])
def test_the_report_opens_a_trace_and_runs_nothing(browser, tmp_path, width):  # noqa: F811
    summary, runs = hostile()
    write_report(tmp_path / "report.html", summary, [*runs, result(row=HOSTILE)])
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
