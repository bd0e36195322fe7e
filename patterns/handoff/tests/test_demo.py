"""Tests of `run.py`."""

import pytest

from ...kit import ScriptedModel, SetupError, calling
from ..run import build
from .test_graph import TASK, TO_BILLING, look_up


def test_in_a_file_a_tool_that_nobody_names_goes_to_all(tmp_path):
    file = tmp_path / "team.toml"
    file.write_text('[desk]\ndescription = "This."\n[billing]\ndescription = "That."\n')
    model = ScriptedModel([calling(TO_BILLING), "Done."])
    build(model, agents=file, tools=[look_up]).invoke(TASK)
    assert [request.tools[-1] for request in model.requests] == ["look_up", "look_up"]

    file.write_text('[desk]\ndescription = "This."\ntools = ["lookup"]\n')
    with pytest.raises(SetupError, match="no tool 'lookup'"):
        build(model, agents=file, tools=[look_up])
