import pytest

from patternbook.kit import passes_examples

TASK = "Write double(n), so that `assert double(2) == 4`.\r\nassert double(3) == 6\r\n"


@pytest.mark.parametrize(
    ("answer", "score", "feedback"),
    [
        ("Here:\n```python\ndef double(n):\n    return 2 * n\n```\nEnjoy.", 1, ""),
        ("def double(n): return n * n", 0.5, "double(3) == 6"),
        ("I would rather not.", 0, "must be Python code"),
        ("while True: pass", 0, "TimeoutError"),
        ("x = '\ud83d'", 0, "must be Python code"),
    ],
)
def test_the_score_is_the_share_of_asserts_that_hold(answer, score, feedback, monkeypatch):
    monkeypatch.setattr("patternbook.kit.ready.code_examples.SECONDS", 0.3)
    grade = passes_examples(TASK, answer)

    assert grade[0] == score and feedback in grade[1]


def test_a_task_without_asserts_is_left_to_the_model():
    assert passes_examples("How do I\nassert my rights as a tenant?", "Write a letter.") is None


@pytest.mark.parametrize("example", [">>> side(9)\n    3", "side(9) ==> 3", "side(9) # returns 3"])
def test_a_stub_brings_its_examples_and_its_imports(example):
    stub = f'import math\ndef side(area):\n    """Of a square.\n    {example}\n    """\n'

    assert passes_examples(stub, "def side(area): return math.sqrt(area)") == (1, "")
    score, feedback = passes_examples(stub, "def side(area): return area * 2")
    assert score == 0 and "it returned 18" in feedback


def test_only_the_tasks_examples_count_and_floats_need_not_be_exact():
    task = "In Python:\nadd(0.1, 0.2) -> 0.3"
    assert passes_examples(task, "def add(a, b): return a + b\nassert add(1, 1) == 3") == (1, "")


def test_mathematics_is_no_example():
    assert passes_examples("Find a line with\nf(2) = 4", "f(x) = 2x") is None
