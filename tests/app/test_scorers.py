import textwrap
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from patternbook.app.comparing.cases import Case
from patternbook.app.comparing.scorers import (
    NotScored,
    evidence_recall,
    label_in,
    label_instruction,
    labels_of,
    scorer_for,
)
from patternbook.app.comparing.scoring import sandbox
from patternbook.app.errors import WrongCall


def score(kind, answer, *expected, task="q", **fields):
    case = Case("c1", task, expected, fields=fields)
    return scorer_for(kind, [case])(case, {"answer": answer, "status": "answered"})


@pytest.mark.parametrize(
    ("kind", "answer", "expected", "points"),
    [
        ("exact", "The Zorb Tower!", "zorb tower", 1),
        ("exact", "\uff3aorb [Moons].", "Zorb", 1),
        ("exact", "[Zorb]", "Zorb", 1),
        ("exact", "U.S.", "US", 1),
        ("exact", "1,200.00", "1200", 1),
        ("exact", "-5", "5", 0),
        ("exact", "-$5", "$5", 0),
        ("exact", "1.5", "15", 0),
        ("exact", ".5", "5", 0),
        ("exact", "2²", "22", 0),
        ("exact", "C", "C++", 0),
        ("exact", "a.", "A", 1),
        ("exact", "", "A", 0),
        ("exact", "<", ">", 0),
        ("exact", "कि", "का", 0),
        ("contains", "I don't know", "no", 0),
        ("contains", "17, 7.5 or -7", "7", 0),
        ("contains", "It is Zorb's moon.", "Zorb", 1),
        ("contains", "首都は東京です", "東京", 1),
        ("contains", "答案是7个", "7", 1),
        ("contains", "It ended 13\u20133.", "13-3", 1),
        ("contains", "According to [Zorb], nobody knows.", "Zorb", 0),
        ("contains", "It gives [1, 2].", "[1, 2]", 1),
        ("contains", "B is a better choice", "A", 0),
        ("contains", "A is better", "A", 1),
        ("contains", "vitamin B", "vitamin A", 0),
        ("f1", "the red moon of Zorb", "red moon", 2 / 3),
        ("f1", "", "moon", 0),
        ("number", "It is 7 [rules.pdf, page 4].", "7", 1),
        ("number", "0.3333", "1/3", 1),
        ("number", "22090604", "22090603", 0),
        ("number", r"So \[ 3 + 4 = 7 \]", "3 + 4 is 7\n#### 7", 1),
    ],
)
def test_known_scores(kind, answer, expected, points):
    assert score(kind, answer, expected) == pytest.approx(points)


@given(
    st.lists(st.sampled_from([*"aB1 ,.?-[]<\n", "not ", " or ", "maybe", "no", "one"])).map("".join)
)
def test_the_expected_answer_itself_is_right(text):
    assume(text.strip())
    assert [score(kind, text, text) for kind in ("exact", "contains", "f1")] == [1, 1, 1]


def test_the_best_acceptable_answer_counts():
    assert score("exact", "Zorb", "Planet Nine", "Zorb") == 1


@pytest.mark.parametrize(
    ("answer", "number"),
    [
        ("3 boxes cost $1,250.50.", "1250.5"),
        ("**Answer:** 7 apples in 2 bags", "7"),
        ("The answer is 3 + 4 = 7 for 2 days", "7"),
        ("Answer: 2 bags * 3 pens = 2 * 3 = $6", "6"),
        ("Answer: 7 = 3 + 4", "7"),
        ("Answer: 7 (as 9 - 7 = 2)", "7"),
        ("Answer: 5. No, the answer is 6. I hope this answer is useful.", "6"),
        ("#### 12\nChecked 3 times", "12"),
        ("#### Step 1\nAdd.\n#### 2. Total\nIt is 9", "9"),
        (r"\boxed{-\frac{3}{4}} in 2 steps", "-0.75"),
        (r"\boxed{1{,}000}", "1000"),
        ("1½ cups", "1.5"),
        ("a loss: -$5", "-5"),
        ("\u22125%", "-5"),
        ("Totals:\n- 5", "5"),
        ("12 m² of CO2", "12"),
        ("1.5 million", "1500000"),
        ("1\u00a0250 in all", "1250"),
    ],
)
def test_the_final_number(answer, number):
    assert score("number", answer, number) == 1


@given(
    st.decimals(-(10**9), 10**9, places=2),
    st.sampled_from(["Of 3 it is {}.", "Answer: {:,} in 2 days", "2 + 2 = {:,}", "#### {}"]),
)
def test_a_written_number_is_read_back(number, sentence):
    assert score("number", sentence.format(number), str(number)) == 1


@given(
    st.lists(
        st.sampled_from([*"019-.,/= e$½٣^{}[]π√\n", "answer:", r"\boxed", r"\frac", "one", "not "])
    ).map("".join)
)
def test_no_answer_breaks_a_scorer(answer):
    for kind in ("number", "f1", "label", "exact", "contains"):
        with suppress(NotScored):
            assert 0 <= score(kind, answer, "1") <= 1


@pytest.mark.parametrize("expected", ["many", "1,5", "0,125", "1.234,5", "3 or 4", "3-5", "5k"])
def test_an_unclear_number_is_refused(expected):
    with pytest.raises(WrongCall, match="case 'c1'"):
        score("number", "1", expected)


def test_unknown_kinds_and_unsuitable_cases_are_refused():
    with pytest.raises(WrongCall, match="judge"):
        score("fuzzy", "a", "a")
    with pytest.raises(WrongCall, match="--column expected=NAME"):
        score("exact", "a")


LABELS = ["card", "card_arrival", "not spam", "spam"]


@pytest.mark.parametrize(
    ("result", "label"),
    [
        ({"route": "Card-Arrival", "answer": "spam"}, "card_arrival"),
        ({"route": "other", "answer": "spam"}, "other"),
        ({"route": None, "answer": "It is **Card arrival**."}, "card_arrival"),
        ({"answer": "Not spam [card.md]"}, "not spam"),
        ({"answer": "card_arrival or card"}, None),
        ({"answer": "discard"}, None),
    ],
)
def test_the_label_of_a_run(result, label):
    assert label_in(result, LABELS) == label


def test_labels_are_listed_once_whatever_their_spelling():
    cases = [Case(label, "q", (label,)) for label in ("spam", "age_limit", "Age limit")]
    assert "age_limit, spam" in label_instruction(labels_of(cases))
    assert scorer_for("label", cases)(cases[2], {"route": "age_limit"}) == 1


STUB = 'import math\n\ndef one():\n    return 1\n\ndef grow(n):\n    """Round up, add one."""\n'
CHECK = "def check(candidate):\n    assert candidate(1.5) == 3\n"
RIGHT = "def grow(n):\n    return math.ceil(n) + one()\n"


def passes(answer, task=STUB, tests=CHECK, entry_point="grow"):
    return score("tests", answer, task=task, tests=tests, entry_point=entry_point)


@pytest.mark.parametrize(
    "answer",
    [
        RIGHT,
        "T = []\ndef fill():\n    T.append(3)\nfill()\ndef grow(n):\n    return T[0]",
        f"from __future__ import annotations\n{RIGHT}",
        f"Here it is:\n{RIGHT}That's all.",
        f"```python\n{RIGHT}```\nUse:\n```python\nassert grow(1) == 9\n```\n```\n>>> 3\n```",
        f"```py\nimport heapq, re\n{RIGHT}x = grow(None)\nif __name__ == '__main__':\n    1 / 0",
        "import string\nSTEP = len(string.digits) // 10\ndef grow(n):\n    return 2 + STEP",
        "    up = math.ceil(n)\n    return up + 1\n",
        "up = math.ceil(n)\n    return up + 1",
        "```python\nup = math.ceil(n)\nreturn up + 1\n```",
    ],
)
def test_right_code_passes(answer):
    assert passes(answer) == 1


@pytest.mark.parametrize(
    "answer",
    [
        "",
        "I can't do that.",
        "return n",
        "def grow(n):\n    return 0\ndef check(candidate):\n    pass",
        "def grow(n):\n    raise SystemExit\nraise SystemExit",
        "import heapq\ndef grow(n):\n    return 0",
        "def grow(n):\n    return undefined(n)",
        "def grow(n):\n    return n + 'a'",
        "def grow(n):\n    return [n].first()",
        "def grow(n):\n    return [][0]",
        "def grow():\n    return 3",
        "def grow(n):\n    return grow(n)",
        "def grow(n):\n    try:\n        return int('x')\n    except:\n        return 0",
    ],
)
def test_wrong_code_fails(answer):
    assert passes(answer) == 0


def test_endless_code_is_stopped(monkeypatch):
    monkeypatch.setattr(sandbox, "SECONDS", 0.05)
    with pytest.raises(NotScored, match="time limit"):
        passes("while True:\n    pass")


@pytest.mark.parametrize(
    "body",
    [
        "import heapq\nreturn heapq.nsmallest(1, [3, 4])[0]",
        "return reduce(add, [1, 2])",
        "def one():\n    yield 3\nreturn next(one())",
        "return next(x for x in [3])",
        "return 3 * any(1 / x for x in [1, 0])",
        "return len(sorted('abc', key=str.lower))",
        "return len('abc'.translate({}))",
        "return len(bytearray(3))",
        "try:\n    return len(bytearray(3))\nexcept Exception:\n    return None",
        "return len('x' * 10**10) and 3",
    ],
)
def test_right_code_that_the_sandbox_can_not_run_is_not_scored(body):
    imports = "from functools import reduce\nfrom operator import add\n"
    with pytest.raises(NotScored, match="sandbox"):
        passes(f"```python\n{imports}def grow(n):\n{textwrap.indent(body, '    ')}\n```")


def test_code_that_could_be_read_in_two_ways_is_not_scored():
    right, wrong = f"```python\n{RIGHT}```\n", "```python\ndef grow(n):\n    return n\n```\n"
    assert passes(f"{wrong}Mended:\n{right}") == 1
    with pytest.raises(NotScored, match="several versions"):
        passes(f"{right}A common slip:\n{wrong}")
    with pytest.raises(NotScored, match="never names"):
        passes("def up(n):\n    return 3", task="Round up, and add one.")


@pytest.mark.parametrize("tests", [["assert f() == 1"], "def test_f():\n    assert f() == 1"])
def test_tests_need_no_entry_point_and_run_in_threads(tests):
    answers = [f"def f():\n    return {n}" for n in range(3)]
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(lambda a: passes(a, "Write f.", tests, ""), answers)) == [0, 1, 0]


@pytest.mark.parametrize(
    "tests",
    [
        "",
        "assert (",
        CHECK,
        "def f(): pass",
        "import pytest\nassert f()",
        "grow(1) == 2",
        "N = 1\nclass T:\n    def test_a(self):\n        assert grow(N)",
    ],
)
def test_tests_that_would_prove_nothing_are_refused(tests):
    with pytest.raises(WrongCall, match="case 'c1'"):
        passes(RIGHT, tests=tests, entry_point="")


def test_the_users_own_function(tmp_path):
    (file := tmp_path / "mine.py").write_text(
        "def score(case, result): return case['expected'] + case['unit'] == result['answer']\n"
        "def large(case, result): return 7\n"
        "def broken(case, result): return case['nothing']\n"
        "def short(result): return 1\n"
    )
    assert score(str(file), "7kg", "7", unit="kg") == 1
    for name, message in (("large", "returned 7"), ("broken", "KeyError")):
        with pytest.raises(NotScored, match=message):
            score(f"{file}:{name}", "a")
    for kind in (f"{file}:absent", f"{file}:short", "absent.py"):
        with pytest.raises(WrongCall):
            score(kind, "a")


SEEN = (
    "[Zorb] Zorb is near Quill.\n\n"
    "[hr/manual.pdf, page 4] Tickets last nine weeks.\n\n"
    "[notes/a.md] Relay: Parts > Fuses: Text."
)
KNOWN = ["Zorb", "Quill", "hr/manual.pdf, page 4", "hr/manual.pdf, page 5", "notes/a.md"]


@pytest.mark.parametrize(
    ("evidence", "recall"),
    [
        ((), None),
        (("zorb", "Quill"), 0.5),
        (("manual.pdf", "a.md", "manual.pdf, page 4", "Fuses"), 1),
        (("manual.pdf, page 5", "Relay"), 0),
        (("nine weeks", "nine week"), 0.5),
    ],
)
def test_evidence_recall(evidence, recall):
    known = [*KNOWN, "Relay", "Relay: Parts > Fuses"]
    assert evidence_recall(Case("1", "q", evidence=evidence), SEEN, known) == recall


@pytest.mark.parametrize("source", ["hr/a.pptx, slide 2", "hr/a.xlsx, sheet Oslo, row 3"])
def test_a_slide_or_a_sheet_answers_to_its_file(source):
    case = Case("1", "q", evidence=(source[3:9],))
    assert evidence_recall(case, f"[{source}] Text.", [source]) == 1


@pytest.mark.parametrize(
    ("answer", "read_as"),
    [
        ("It takes 3 days to fill 24 sacks.", "3"),
        ("With 3 helpers, the result is 24.", "24"),
        ("3 times as many is 24", "24"),
        ("They fill 3 of the 24 sacks.", "3"),
    ],
)
def test_a_number_that_only_repeats_the_task_is_passed_over(answer, read_as):
    case = Case("1", "They fill 8 sacks a day. How long for 24 sacks?", (read_as,))
    assert scorer_for("number", [case])(case, {"answer": answer}) == 1
