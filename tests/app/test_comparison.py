"""A comparison's money, judge, gate and table, without a process of its own."""

import pytest

from patternbook.app.comparing.cases import Case
from patternbook.app.comparing.reporting.gate import exit_code
from patternbook.app.comparing.reporting.summary import summarise
from patternbook.app.comparing.reporting.tables import as_text
from patternbook.app.comparing.storing.lines import Row
from patternbook.app.errors import WrongCall
from tests import comparisons as made_up
from tests.server import call, error, reply

CASES = [Case(f"c{n}", f"Double {n}", (str(2 * n),)) for n in range(8)]
YES = reply('{"reason": "", "verdict": "right"}')


def compared(server, out=None, name="single-call", cases=CASES, score="judge", **changes):
    flags = {"names": [name], "score": [score], "out": out and str(out)}
    return made_up.compare(server, cases, **flags, **changes).lines


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_the_total_cost_counts_the_judge_and_holds_over_restarts(server, out):
    server.play(YES)
    for _ in range(2):  # the exam takes 25 calls, and each run 2
        assert len(compared(server, out, max_total_cost=3.15)) == 3
        assert len(server.requests) == 31
    assert len(compared(server, out, max_total_cost=3.35)) == 4


def test_a_run_that_was_cut_short_is_not_paid_for_again_and_again(server, out):
    server.play(reply(None, call("calculator", {"expression": "1+1"})))
    for _ in range(2):
        assert not compared(server, out, "react-agent", score="number", max_total_cost=0.15)
        assert len(server.requests) == 2


def test_another_judge_scores_the_stored_answers_again(server, out):
    server.play(YES)
    for address, exam_and_verdict in (("a", 6), ("a", 0), ("b", 5)):
        compared(
            server.play(YES), out, cases=CASES[:1], judge_base_url=f"{server.address}/{address}"
        )
        assert len(server.requests) == exam_and_verdict


def test_what_the_judge_can_not_tell_or_read_whole_is_not_scored(server):
    def answer(request):
        text = request["messages"][-1]["content"]
        if "Answer to mark" not in text:
            return reply("It depends." if text == "Double 0" else "So. " * 30_000)
        return reply('{"reason": "Vague.", "verdict": "unclear"}') if "depends" in text else YES

    server.play(answer)
    vague, long = compared(server, cases=CASES[:2])
    assert (vague["score"], vague["score_error"]) == (None, "The judge can't tell. Vague.")
    assert long["score"] is None and "too long" in long["score_error"]


def test_a_failed_scoring_is_tried_again_on_the_answer_that_was_paid_for(server, out):
    def answer(request):
        text = request["messages"][-1]["content"]
        return reply("Nought.") if text == "Double 0" else error(401) if "Nought" in text else YES

    server.play(answer)
    assert compared(server, out, cases=CASES[:1])[0]["score"] is None
    server.play(YES)
    (line,) = compared(server, out, cases=CASES[:1], retry_failed=True)
    assert (line["answer"], line["score"], line["score_error"]) == ("Nought.", 1, None)
    assert len(server.requests) == 1


def test_runs_that_were_not_scored_neither_flatter_a_row_nor_decide_the_verdict():
    rows = {Row(name, "openai:a", None): name for name in ("single-call", "routing")}
    lines = [made_up.result(row="single-call", id=str(n)) for n in range(10)]
    doubt = {"score": None, "score_error": "It is hedged."}
    lines += [made_up.result(row="routing", id=str(n), **doubt if n else {}) for n in range(10)]
    figures = summarise(rows, lines, [])
    assert [(row["accuracy"], row["not_scored"]) for row in figures["rows"]] == [(1, 0), (0.1, 9)]
    assert figures["best"] is None and "could close the gap" in figures["verdict"]
    assert "9 of 20 runs" in figures["verdict"]
    assert "NOT SCORED" in as_text(made_up.summary(**figures), lines)
    wrong = [line | {"score": line["score"] or 0, "score_error": None} for line in lines]
    assert summarise(rows, wrong, [])["best"] == "single-call"


@pytest.mark.parametrize(("cost", "shown"), [(None, "unknown"), (2e-7, "$0.00000020"), (0, "$0")])
def test_the_table_shows_no_cost_as_nothing_unless_it_is(cost, shown):
    assert shown in as_text(made_up.summary(made_up.row(cost=cost)), []).split()


def test_a_file_of_the_users_in_the_folder_is_not_overwritten(server, out):
    out.mkdir()
    (out / "results.csv").write_text("mine")
    with pytest.raises(WrongCall, match="not from compare"):
        compared(server, out, score="number")


@pytest.mark.parametrize(
    ("is_reliable", "mark", "code"), [(True, 0.5, 0), (False, 0.5, 1), (False, None, 0)]
)
def test_a_judge_that_failed_its_exam_opens_no_gate(is_reliable, mark, code):
    summary = made_up.summary(judge=made_up.judge(is_reliable=is_reliable))
    assert exit_code(summary, [made_up.result()], mark) == code


@pytest.mark.parametrize(("name", "faults"), [("react-agent", 1), ("single-call", 0)])
def test_the_demos_own_tools_count_as_on_offer(server, name, faults):
    server.play(reply("It is 99."))
    (line,) = compared(server, name=name, cases=CASES[:1], score="number")
    assert [one["fault"] for one in line["findings"]] == ["premature_answer"] * faults


@pytest.mark.parametrize("name", ["react-agent", "guardrails"])
def test_a_run_that_used_a_tool_is_not_said_to_have_used_none(server, name):
    server.play(reply(None, call("calculator", {"expression": "1+1"})), reply("It is 99."))
    (line,) = compared(server, name=name, cases=CASES[:1], score="number")
    assert (line["usage"]["tool_calls"], line["findings"]) == (1, [])


def test_the_table_says_in_which_row_the_provider_failed():
    assert "PROVIDER" not in as_text(made_up.summary(), [])
    summary = made_up.summary(made_up.row(), made_up.row(name="other", provider_failures=7))
    ends = [line.split()[-1] for line in as_text(summary, []).splitlines()[:3]]
    assert ends == ["FAILURES", "0", "7"]


@pytest.mark.parametrize(("code", "is_blamed"), [("print(search('x'))", False), ("print(1)", True)])
def test_a_search_by_a_program_is_a_search(server, tmp_path, code, is_blamed):
    (file := tmp_path / "finding.py").write_text('def search(q: str):\n  "Find."\n  return q\n')
    server.play(reply(None, call("run_python", {"code": code})), reply("It is 99."))
    cases = [Case("c", "How many?", ("1",), ("nowhere.md",))]
    (line,) = compared(server, name="code-act", cases=cases, score="number", tools=[str(file)])
    assert ("wrong_tool" in [one["fault"] for one in line["findings"]]) == is_blamed


def test_a_case_runs_with_its_own_settings(server):
    server.play(reply("It is 2."))
    cases = [Case(str(n), "Double 1", ("2",), fields={"settings": {"samples": n}}) for n in (2, 3)]
    lines = compared(server, name="parallelization", cases=cases, score="number")
    assert [line["usage"]["model_calls"] for line in lines] == [2, 3]
