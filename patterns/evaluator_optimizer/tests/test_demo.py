"""Tests of `run.py`."""

from ...kit import ScriptedModel
from ..run import build
from .test_graph import TASK


def test_rules_come_from_a_file(tmp_path):
    file = tmp_path / "criteria.toml"
    file.write_text('max_words = 3\nmust_include = ["tea"]\nmust_avoid = ["the best"]')
    model = ScriptedModel(["The best steam in town.", "Time for tea."])

    assert build(model, criteria=file).invoke(TASK)["answer"] == "Time for tea."
    assert "Write at most 3 words." in model.requests[0].text
    for fault in ("It has 5 words.", "It must say: tea.", "It must not say: the best."):
        assert fault in model.requests[1].text
