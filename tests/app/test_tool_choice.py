import sys
from pathlib import Path

import pytest

from patternbook.app.running.tool_choice import choose_tools
from patternbook.kit.turn.errors import SetupError

SAMPLE = Path(__file__).parents[2] / "patterns" / "react_agent" / "sample_tools.py"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.delenv("SEARXNG_URL", raising=False)
    Path("mine.py").write_text('def weather(city: str):\n    "Mine."\n')


def names(*values):
    return [tool.name for tool in choose_tools(values)]


def test_ready_made_tools_come_by_name(monkeypatch):
    monkeypatch.setenv("SEARXNG_URL", "http://127.0.0.1:8888")
    chosen = names("calculator", "weather", "Wikipedia", "web-search", "web_search")
    assert chosen == ["calculator", "weather", "wikipedia", "web_search"]


def test_the_same_tool_twice_is_harmless(tmp_path):
    Path("again.py").write_text("from patternbook.kit.ready.calculator import calculator")
    chosen = names("mine.py", "calculator", str(tmp_path / "mine.py"), "calculator", "again.py")
    assert chosen == ["weather", "calculator"]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (["calculater"], "Did you mean calculator"),
        (["mine"], "Did you mean mine.py"),
        ([""], "takes a Python file"),
        (["weather.py"], "weather.py does not exist"),
        (["web-search"], "needs SEARXNG_URL"),
        (["weather", "mine.py"], "'weather', from weather and from mine.py"),
    ],
)
def test_a_wrong_value_is_named(values, cause):
    with pytest.raises(SetupError, match=cause):
        choose_tools(values)


def test_a_wrong_address_names_its_variable(monkeypatch):
    monkeypatch.setenv("SEARXNG_URL", "localhost:8888")
    with pytest.raises(SetupError, match="SEARXNG_URL is wrong"):
        choose_tools(["web-search"])


def test_the_sample_file_says_that_its_data_is_fictional():
    weather, population = choose_tools([str(SAMPLE)])
    assert weather.invoke({"city": "tokyo, Japan"}).endswith("18 °C (fictional sample data).")
    assert population.invoke({"city": "Paris"}).endswith("2,000,000 (fictional sample data).")
    assert "has no 'Atlantis'" in weather.invoke({"city": "Atlantis"})
