"""Tests of `run.py`."""

from ...kit import ScriptedModel
from ..run import build
from .test_graph import TASK, plan, team


def test_workers_come_from_a_file(tmp_path):
    file = tmp_path / "workers.toml"
    file.write_text('[poet]\ndescription = "Rhymes."\nprompt = "Reply in verse."')
    model = ScriptedModel([plan("tea", worker="poet"), team])

    build(model, workers=file).invoke(TASK)

    assert "- poet: Rhymes." in model.requests[0].text
    assert "Reply in verse." in model.requests[1].text
