"""Tests of `run.py`."""

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from ...kit import ScriptedModel, calling
from ..run import build
from .test_graph import TASK, THREAD


@pytest.mark.parametrize(("amount", "waits"), [(100, False), (101, True)])
def test_only_a_large_refund_waits(tmp_path, amount, waits):
    file = tmp_path / "refunds.jsonl"
    model = ScriptedModel([calling(("refund", {"order": "A2", "amount": amount})), "Done."])
    result = build(model, file=file, checkpointer=InMemorySaver()).invoke(TASK, THREAD)

    assert ("__interrupt__" in result, file.exists()) == (waits, not waits)
