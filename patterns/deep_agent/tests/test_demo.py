"""Tests of `run.py`."""

from ...kit import (
    ScriptedModel,
)
from ..run import build
from .scripts import TASK, call


def test_the_demo_finds_what_is_at_the_end_of_its_log():
    model = ScriptedModel([call("fetch_log"), call("search_files", text="FATAL"), "Done."])
    _, _, start, _, found, _ = build(model).invoke(TASK)["messages"]
    assert "FATAL" not in start.text and "22:17 FATAL checkout stopped" in found.text
    assert "incident-note" in model.requests[0].text
