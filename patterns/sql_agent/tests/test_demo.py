"""Tests of `run.py`."""

from ...kit import ScriptedModel
from ..run import build
from .test_graph import TASK


def test_the_tables_are_named_with_commas_between():
    model = ScriptedModel(["Done."])
    build(model, tables="Orders, products").invoke(TASK)
    prompt = model.requests[0].messages[0].text

    assert "products" in prompt and "customers" not in prompt
