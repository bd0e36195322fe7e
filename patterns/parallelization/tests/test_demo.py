"""Tests of `run.py`."""

from ...kit import ScriptedModel
from ..run import build
from .test_graph import TASK


def test_sections_come_from_a_file(tmp_path):
    file = tmp_path / "sections.toml"
    file.write_text('[Cost]\nprompt = "Say what it costs."')

    result = build(ScriptedModel(["Little."]), sections=file).invoke(TASK)

    assert result["answer"] == "## Cost\n\nLittle."
