"""Tests of `run.py`."""

import pytest

from ...kit import ScriptedModel, SetupError, calling
from ..run import build
from .test_graph import FIND, PAY, TASK, look_up


def test_in_a_file_a_tool_that_nobody_names_goes_to_all(tmp_path):
    file = tmp_path / "team.toml"
    file.write_text('[clerk]\ndescription = "Finds."\n[payer]\ndescription = "Pays."\n')
    model = ScriptedModel([calling(FIND, PAY), "Done."])
    build(model, specialists=file, tools=[look_up]).invoke(TASK)
    assert model.requests[1].tools == model.requests[2].tools == ["look_up"]

    file.write_text('[clerk]\ndescription = "Finds."\ntools = ["lookup"]\n')
    with pytest.raises(SetupError, match="no tool 'lookup'"):
        build(model, specialists=file, tools=[look_up])
