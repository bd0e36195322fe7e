"""Tests of `run.py`."""

from ...kit import ScriptedModel
from ..run import build
from .test_graph import TASK


def test_steps_and_their_checks_come_from_a_file(tmp_path):
    file = tmp_path / "steps.toml"
    file.write_text(
        '[slogan]\nprompt = "Write a slogan."\nmin_words = 2\nmax_words = 3\n'
        'must_contain = ["tide"]\nmust_not_contain = ["best"]'
    )
    model = ScriptedModel(["The Best in the world", "Tide", "Tides turn"])

    assert build(model, steps=file).invoke(TASK)["answer"] == "Tides turn"
    assert 'Include "tide". Leave out "best". It has 5 words.' in model.requests[1].text
    assert "Use at least 2." in model.requests[2].text
