"""Tests of `run.py`."""

from ...kit import ScriptedModel
from ..run import build
from .test_graph import TASK


def test_routes_come_from_a_file(tmp_path):
    file = tmp_path / "routes.toml"
    file.write_text('[post]\ndescription = "Parcels."\nprompt = "You are a courier."')
    model = ScriptedModel(["post", "Tomorrow."])

    assert build(model, routes=file).invoke(TASK)["route"] == "post"
    assert "You are a courier." in model.requests[1].text
