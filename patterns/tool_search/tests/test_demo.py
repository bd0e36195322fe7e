"""Tests of `run.py`."""

from ...kit import ScriptedModel, calling
from ..graph import build_graph
from ..run import build
from .test_graph import OWN, ask


def test_a_few_tools_are_all_offered_and_so_are_those_in_always(tools):
    model = ScriptedModel(["Done."])
    build_graph(model, tools=tools[:3]).invoke(ask())
    build(model, tools=tools, always="inbox, pay").invoke(ask())
    few, pinned = model.requests
    assert few.tools == ["pay", "getForecast", "inbox"]
    assert pinned.tools == ["pay", "getForecast", "inbox", *OWN]


def test_the_demo_reads_a_record():
    model = ScriptedModel([calling(("get_parcel_carrier", {"id": "P52"})), "Done."])
    result = build(model).invoke(ask("Which carrier has parcel P52?"))
    assert result["offered"][0] == "get_parcel_carrier"
    assert result["messages"][2].text == "The carrier of parcel P52: Swiftpost."
