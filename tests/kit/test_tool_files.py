import asyncio
import sys

import pytest

from patternbook.kit.ready.files import load_tools
from patternbook.kit.turn.errors import SetupError

DOUBLE = 'def double(n: int):\n    """Double it."""\n    return 2 * n\n'


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))

    def write(text, name="tools.py"):
        file = tmp_path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
        return file

    before = set(sys.modules)
    yield write
    for name in set(sys.modules) - before:
        if str(tmp_path) in repr(sys.modules[name]):
            del sys.modules[name]


def test_it_takes_only_the_public_functions_that_the_file_defines(write):
    others = "from os.path import join\nalias = double\nclass Thing: ...\ndef _private(): ...\n"
    [double] = load_tools(write(DOUBLE + others + "if __name__ == '__main__': 1 / 0"))
    assert (double.name, double.description) == ("double", "Double it.")
    assert double.invoke({"n": "4"}) == 8


def test_all_says_what_is_public(write):
    assert len(load_tools(write(DOUBLE + "def main(): ...\n__all__ = ['double']"))) == 1


def test_langchain_tools_win_also_from_a_list(write):
    text = f"""from langchain_core.tools import tool
def helper(): ...
@tool
{DOUBLE}
TOOLS = [double, tool("listed", description="Listed.")(helper)]
"""
    assert [tool.name for tool in load_tools(write(text))] == ["double", "listed"]


def test_it_warns_when_an_imported_tool_hides_the_functions(write):
    file = write("from patternbook.kit.ready.calculator import calculator\n" + DOUBLE)
    with pytest.warns(UserWarning, match="left out: double"):
        assert [tool.name for tool in load_tools(file)] == ["calculator"]


def test_a_bare_function_warns_and_works(write):
    with pytest.warns(UserWarning, match="add_up in .* has no docstring"):
        [add] = load_tools(write("def add_up(a, b=1): return a + b"))
    assert (add.description, add.invoke({"a": 2})) == ("add up", 3)


def test_async_and_decorated_functions(write):
    text = f"import functools\n@functools.cache\n{DOUBLE}async {DOUBLE.replace('double', 'later')}"
    cached, later = load_tools(write(text))
    assert (cached.invoke({"n": 2}), asyncio.run(later.ainvoke({"n": 3}))) == (4, 6)


@pytest.mark.parametrize("name", ["args", "kwargs", "config", "callbacks"])
def test_an_argument_that_langchain_would_lose_is_refused(write, name):
    with pytest.raises(SetupError, match=f"reserves the argument name '{name}'"):
        load_tools(write(f"def echo({name}: str): ..."))


def test_a_function_may_take_the_config_and_spare_keywords(write):
    text = DOUBLE.replace("n: int", "n: int, config: RunnableConfig, **kwargs")
    [double] = load_tools(write("from langchain_core.runnables import RunnableConfig\n" + text))
    assert double.invoke({"n": 2}) == 4


def test_args_become_descriptions_where_they_parse(write):
    documented = DOUBLE.replace("it.", "it.\n\n    Args:\n        n: The number.\n    ")
    [parsed] = load_tools(write(documented))
    assert (parsed.description, parsed.args["n"]["description"]) == ("Double it.", "The number.")
    [stale] = load_tools(write(documented.replace("n: The", "m: The")))
    assert "m: The number." in stale.description


def test_dataclasses_with_postponed_annotations(write):
    text = """from __future__ import annotations
from dataclasses import dataclass
@dataclass
class Point:
    x: int
def read(point: Point) -> int:
    "Read x."
    return point.x
"""
    assert load_tools(write(text))[0].invoke({"point": {"x": 3}}) == 3


@pytest.mark.parametrize("name", ["json.py", "colorsys.py", "my-tools.py", "é v1.2.PY", "tools"])
def test_any_file_name_works_and_hides_no_module(write, name):
    text = "import json, colorsys\njson.dumps(colorsys.ONE_THIRD)\n" + DOUBLE
    assert load_tools(write(text, name))[0].invoke({"n": 1}) == 2


def test_a_file_saved_on_windows(write):
    assert load_tools(write("\ufeff" + DOUBLE.replace("\n", "\r\n")))[0].description == "Double it."


@pytest.mark.parametrize(
    "sibling", ["shared.py", "patterns/__init__.py", "patterns/mine.py", "tests/mine.py"]
)
def test_each_file_gets_its_own_siblings(write, sibling):
    module = sibling.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    text = f'from {module} import VALUE\ndef value():\n    "Get it."\n    return VALUE'
    ours = sys.modules["tests"]
    for folder in ("one", "two"):
        write(f"VALUE = {folder!r}", f"{folder}/{sibling}")
        assert load_tools(write(text, f"{folder}/tools.py"))[0].invoke({}) == folder
    assert sys.modules["tests"] is ours


def test_a_function_may_import_a_sibling_when_it_is_called(write):
    write("VALUE = 7", "late_sibling.py")
    text = 'def value():\n    "Get it."\n    import late_sibling\n    return late_sibling.VALUE'
    assert load_tools(write(text))[0].invoke({}) == 7


TWINS = "from langchain_core.tools import Tool\nTOOLS = [Tool('a', str, 'A'), Tool('a', str, 'B')]"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x = 1\ndef broken(:", "line 2: SyntaxError"),
        ("\nimport not_installed", "line 2: ModuleNotFoundError.*not_installed"),
        ("raise ValueError('one\\ntwo')", "line 1: ValueError: one two"),
        ("import sys\nsys.exit(3)", "line 2: it exits on import"),
        ("x = 1".encode("utf-16"), "UTF-8"),
        ("x = 'é'".encode("cp1252"), "UTF-8"),
        ("", "has no tools"),
        ("def f(x: 'Missing'): ...", "line 1: f can't be a tool.*Missing"),
        ("import io\ndef f(x: io.BytesIO): ...", "line 2: f can't be a tool"),
        ("def f(*numbers): ...", "numbers by name"),
        (TWINS, "two tools called 'a'"),
    ],
)
def test_a_bad_file_gets_one_line(write, text, cause):
    with pytest.raises(SetupError, match=f"tools.py.*{cause}") as caught:
        load_tools(write(text))
    assert "\n" not in str(caught.value)


def test_a_missing_file_and_a_folder(tmp_path):
    with pytest.raises(SetupError, match="does not exist"):
        load_tools(tmp_path / "none.py")
    with pytest.raises(SetupError, match="is a folder"):
        load_tools(tmp_path)
