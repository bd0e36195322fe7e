"""What `--tools` means: a Python file, or a ready-made tool by name."""

import difflib
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from langchain_core.tools import BaseTool

from ...kit.ready.asking import ask_user
from ...kit.ready.calculator import calculator
from ...kit.ready.files import load_tools
from ...kit.ready.web import weather_tool, web_search_tool, wikipedia_tool
from ...kit.turn.errors import SetupError


def _web_search() -> BaseTool:
    address = os.environ.get("SEARXNG_URL", "").strip()
    if not address:
        raise SetupError("web-search needs SEARXNG_URL: set it to the address of your SearXNG.")
    try:
        return web_search_tool(address)
    except SetupError as error:
        raise SetupError(f"SEARXNG_URL is wrong. {error}") from error


READY_MADE: dict[str, Callable[[], BaseTool]] = {
    "calculator": lambda: calculator,
    "ask-user": lambda: ask_user,
    "weather": weather_tool,
    "wikipedia": wikipedia_tool,
    "web-search": _web_search,
}


def choose_tools(names: Sequence[str]) -> list[BaseTool]:
    """Return the tools of every `--tools` value, in order, and each of them once."""
    chosen: dict[str, tuple[BaseTool, str]] = {}
    for source, value in {_source(value): value for value in names}.items():
        for tool in [READY_MADE[source]()] if source in READY_MADE else load_tools(value):
            first, origin = chosen.setdefault(tool.name, (tool, value))
            if first is not tool:
                raise SetupError(
                    f"Two tools are called {tool.name!r}, from {origin} and from {value}. "
                    "Rename one, or leave one out."
                )
    return [tool for tool, _ in chosen.values()]


def ready_made_name(value: str) -> str | None:
    return source if (source := _source(value)) in READY_MADE else None


def _source(value: str) -> str:
    """Return a ready-made tool's name, or a file's absolute path."""
    name = value.strip().lower().replace("_", "-")
    if name in READY_MADE:
        return name
    # os.path answers for any text, where pathlib raises on some.
    if Path(value).suffix or Path(value).name != value or os.path.exists(value):  # noqa: PTH110
        return os.path.realpath(os.path.expanduser(value))  # noqa: PTH111
    choices = [*READY_MADE, *(file.name for file in Path().glob("*.py"))]
    nearest = difflib.get_close_matches(name, choices, n=1)
    hint = f" Did you mean {nearest[0]}?" if nearest else ""
    raise SetupError(
        f"Unknown tool {value!r}.{hint} --tools takes a Python file, or {', '.join(READY_MADE)}."
    )
