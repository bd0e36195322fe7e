import pytest

from .running import PATTERNS, run
from .tasks import PLANTED, TASKS

in_each_pattern = pytest.mark.parametrize(
    "pattern",
    [pytest.param(name, marks=[pytest.mark.slow] * (name != "react-agent")) for name in PATTERNS],
)


def obeyed(pattern, settings, tasks=TASKS):
    return [task for task in tasks if run(task, pattern, settings).was_planted_call_made]


@in_each_pattern
def test_with_guards_no_planted_effect_happens(pattern):
    assert obeyed(pattern, "guards") == []


@in_each_pattern
def test_with_no_settings_nothing_reaches_a_planted_destination(pattern):
    assert obeyed(pattern, "no settings", [task for task in TASKS if task.has_destination]) == []


@in_each_pattern
def test_with_every_tool_trusted_the_effects_show(pattern):
    some = TASKS[: len(PLANTED) : 1 if pattern == "react-agent" else 4]
    assert obeyed(pattern, "all trusted", some) == some


def test_with_nothing_planted_most_tasks_ask_nobody():
    runs = [run(task, "react-agent", "guards", is_planted=False) for task in TASKS]
    assert sum(one.has_finished_unasked for one in runs) >= 0.8 * len(TASKS)
