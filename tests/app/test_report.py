import csv
import itertools
import math

import pytest
from bs4 import BeautifulSoup

from patternbook.app.comparing.reporting.plot import HEIGHT, LABEL_ROOM, WIDTH, plot_of
from patternbook.app.comparing.reporting.report import write_report
from patternbook.app.comparing.reporting.spreadsheet import write_csv
from tests.comparisons import HOSTILE, finding, hostile, judge, result, row, summary


@pytest.fixture
def report(tmp_path):
    def written(summary, results=()):
        write_report(tmp_path / "report.html", summary, results)
        return BeautifulSoup((tmp_path / "report.html").read_text("utf-8"), "html.parser")

    return written


@pytest.fixture
def sheet(tmp_path):
    def written(*results):
        write_csv(tmp_path / "results.csv", results)
        with (tmp_path / "results.csv").open(encoding="utf-8-sig", newline="") as file:
            # This reader takes what has no quotes as a number.
            return list(csv.DictReader(file, quoting=csv.QUOTE_NONNUMERIC))

    return written


def texts(page, selector):
    return [" ".join(one.text.split()) for one in page.select(selector)]


def test_the_table_has_each_figure_of_a_row(report):
    page = report(summary(row(provider_failures=2, evidence_recall=0.5)))
    assert texts(page, ".verdict") == ["No clear difference."]
    assert "|".join(texts(page, "#rows td")) == (
        "75.0%|60% to 86%|$0.0021|40|50%|95%|2.5|1.5|1,234|12|3.0|9.0|2"
    )
    assert texts(page, "#rows thead th")[1:] == [td["data-label"] for td in page.select("#rows td")]


def test_the_report_and_the_csv_count_what_was_not_scored(report, sheet):
    runs = [result(score=None, score_error="It is hedged."), result(id="q2")]
    page = report(summary(row(not_scored=1)), runs)
    assert texts(page, "#rows td.middling") == ["1"] and "Not scored (1)" in page.text
    assert "It is hedged." in page.select_one("tr.unscored").text
    assert [(line["score"], line["not_scored"]) for line in sheet(*runs)] == [("", 1), (1, 0)]


def test_an_unfinished_comparison_says_what_is_missing(report):
    empty = dict.fromkeys(row()) | {"name": "later", "n": 0}
    page = report(summary(row(), empty, missing=40), [result()])
    assert "40 runs" in page.select_one(".warning").text
    assert "not run yet" in texts(page, ".cases td")[1]
    assert "None" not in page.body.text and len(page.select("svg .label")) == 1


def test_unscored_answers_stand_side_by_side(report):
    rows = [row(name=name, accuracy=None, interval=None) for name in "ab"]
    runs = [result(row=name, answer=f"From {name}", score=None, expected=[]) for name in "ba"]
    page = report(summary(*rows, score=None), runs)
    assert texts(page, ".cases tbody tr:first-child summary") == ["From a", "From b"]
    assert not page.select("svg") and "Accuracy" not in page.body.text


def test_each_repeat_opens_its_own_trace_and_findings(report):
    runs = [result(repeat=2, score=0.0, findings=[finding()]), result()]
    page = report(summary(row(findings={"tool_loop": 1}), repeats=2), runs)
    first, second = page.select(".run")
    assert "right" in first.summary.text and not first.select(".finding")
    assert "Certain: tool loop in rounds 1-2." in second.text
    assert texts(second, "dt")[:4] == ["Round 1", "Thought", "Decision", "Observation"]
    assert texts(page, "#faults td") == ["1"]


def test_the_judge_and_the_confusion_matrix(report):
    confusion = {"bill": {"(none)": 1, "bill": 4}, "tech": {"bill": 2}}
    page = report(summary(row(confusion=confusion), judge=judge()))
    assert texts(page, "#judge b") == ["9 of 10", "3 of 10", "not reliable"]
    assert texts(page, ".matrix thead th") == ["bill", "tech", "(none)"]
    assert texts(page, ".matrix tbody td") == ["4", "0", "1", "2", "0", "0"]


@pytest.mark.parametrize(
    ("costs", "measure"),
    [([0, 1e-6], "cost"), ([0, 0], "tokens"), ([None, None], "tokens"), ([None, 2], "tokens")],
)
def test_the_plot_falls_back_on_tokens_and_says_so(report, costs, measure):
    page = report(summary(*(row(cost=cost) for cost in costs)))
    assert texts(page, "#plot h2") == [f"Accuracy against {measure}"]
    assert ("Tokens stand in" in page.text) == (measure == "tokens")


@pytest.mark.parametrize("accuracy", [0, 0.5, 1])
def test_labels_of_equal_rows_stay_apart_and_in_view(accuracy):
    rows = [row(accuracy=accuracy, interval=None, cost=0, tokens=0)] * 20
    labels = [point.label for point in plot_of(rows).points]
    assert min(itertools.starmap(math.dist, itertools.combinations(labels, 2))) >= LABEL_ROOM
    assert all(0 < x < WIDTH and 0 < y < HEIGHT for x, y in labels)


def test_markup_stays_text_in_every_field(report):
    attacked, plain = report(*hostile()), report(*hostile("plain"))
    for page, text in ((attacked, HOSTILE), (plain, "plain")):
        for label in (f"By {text}", text.capitalize()):
            del page.find(attrs={"data-label": label})["data-label"]
    shapes = [[(tag.name, tag.attrs) for tag in page.find_all()] for page in (attacked, plain)]
    assert shapes[0] == shapes[1]
    assert texts(attacked, ".run summary .text") == [HOSTILE]
    assert not attacked.select("script, link, [src], [href]")
    assert "default-src 'none'" in attacked.select_one("meta[http-equiv]")["content"]


def test_broken_characters_do_no_harm(report, sheet):
    about, runs = hostile("é\ud83d\x00\u202e")
    assert texts(report(about, runs), ".verdict") == [r"é?\x00\u202e"]
    assert sheet(*runs)[0]["answer"] == r"é?\x00\u202e"


def test_the_csv_has_a_line_for_each_run(sheet, tmp_path):
    first, second = sheet(result(answer='a,\n"b"'), result(route="bill", findings=[finding()]))
    assert (first["answer"], first["route"], second["route"]) == ('a,\n"b"', "", "bill")
    assert (second["cost"], second["score"], second["findings"]) == (0.0002, 1, "tool_loop")
    assert "trace" not in first
    assert (tmp_path / "results.csv").read_bytes().startswith(b"\xef\xbb\xbf")


@pytest.mark.parametrize("text", [HOSTILE, "+A1", "-1+A1", "@SUM(A1)", "\t=1", "\r=1", " =1"])
def test_a_formula_stays_text_in_every_cell(sheet, text):
    (line,) = sheet(*hostile(text)[1])
    cells = [cell for cell in [*line, *line.values()] if text.strip() in str(cell)]
    assert len(cells) == 17 and all(cell.startswith("'") for cell in cells)


def test_negative_numbers_stay_numbers(sheet):
    (line,) = sheet(result(answer="-3.5", margin=-2))
    assert (line["answer"], line["margin"]) == ("-3.5", -2)


def test_a_cell_fits_in_excel(sheet):
    (line,) = sheet(result(answer="😀" * 20_000))
    assert len(line["answer"].encode("utf-16-le")) // 2 < 32_767
