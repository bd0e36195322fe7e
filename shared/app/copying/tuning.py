"""Write the flags that the user tuned into the copy's `run.py`."""

import ast
import json
import re
from collections.abc import Set
from dataclasses import asdict
from pathlib import Path
from typing import Any

from langchain_core.tools import BaseTool

from ..catalogue import Pattern
from ..errors import WrongCall
from ..running import wiring
from ..running.options import Options, storable
from ..running.tool_choice import ready_made_name
from ..running.tool_policy import marks_of
from .exports import names_in
from .features import DEMO
from .sources import ABSOLUTE_IMPORT, Sources

FOLDER = "tuned"
READY_MADE = {
    "calculator": "calculator",
    "ask-user": "ask_user",
    "weather": "weather_tool()",
    "wikipedia": "wikipedia_tool()",
    "web-search": 'web_search_tool(os.environ["SEARXNG_URL"])',
}
ENDING = re.compile(r'if __name__ == "__main__":\s+main\(build\)\s*\Z')
TUNED = '''\
def build_tuned(model: BaseChatModel, **options: Any) -> Graph:
    """`build`, with what was given to the `copy` command."""
    tuned: dict[str, Any] = {{
{entries}
    }}
    return build(model, **tuned | options)


if __name__ == "__main__":
    main(build_tuned{price})
'''
MARKED = '''\
def marked(tool: BaseTool) -> BaseTool:
    """With what --trusted, --any-destination and --guard said of it."""
{branches}    return tool


'''
STANDARD_IMPORTS = {
    "os": "import os",
    "Path": "from pathlib import Path",
    "Any": "from typing import Any",
    "BaseChatModel": "from langchain_core.language_models import BaseChatModel",
    "BaseTool": "from langchain_core.tools import BaseTool",
}


def tune(pattern: Pattern, options: Options, sources: Sources) -> bytes | None:
    """If any flag has to be kept, add the demo with it, and return the `run.py` as it was."""
    given_settings = {pair.partition("=")[0].strip().replace("-", "_") for pair in options.set}
    files, options = _OwnFiles(pattern, sources), options.checked(pattern)
    if settings := options.settings(pattern, of_context=True):
        raise WrongCall(
            f"--set {next(iter(settings))} is runtime context, so it can't be copied. Pass it "
            "each time you invoke the graph."
        )
    arguments = wiring.arguments_for(pattern, options)  # also refuses what `run` would
    wiring.try_building(pattern, arguments)
    entries = _entries(pattern, options, arguments, given_settings, files)
    if branches := "".join(_branch(tool, options) for tool in arguments.get("tools", ())):
        entries["tools"] = f"[*map(marked, {entries['tools']})]"
    if not entries and not options.price:
        return None
    sources.add_pattern(pattern, [DEMO])
    untuned = sources.files[place := f"{pattern.folder.name}/run.py"]
    source = untuned.decode().replace("\r\n", "\n")
    if not (ending := ENDING.search(source)):
        raise WrongCall(f"These flags can be copied only if {place} ends with main(build).")
    lines = "\n".join(f'        "{name}": {code},' for name, code in entries.items())
    addition = MARKED.format(branches=branches) if branches else ""
    addition += TUNED.format(
        entries=lines, price=f", price={options.prices()}" if options.price else ""
    )
    start = _with_imports(source[: ending.start()], addition, sources.exports.keys())
    sources.add(place, (start + addition).encode())
    return untuned


def _entries(
    pattern: Pattern,
    options: Options,
    arguments: dict[str, Any],
    given: set[str],
    files: "_OwnFiles",
) -> dict[str, str]:
    entries: dict[str, str] = {}
    for name, value in arguments.items():
        kind = pattern.settings.get(name, {}).get("type")
        if name == "tools" and not (options.tools or options.mcp):
            settings = (f"{key}={code}" for key, code in entries.items() if key in pattern.settings)
            entries[name] = f"demo_tools({', '.join(settings)})"
        elif name == "tools":
            codes = [*map(files.tool_code, dict.fromkeys(options.tools))]
            codes += [_mcp_code(Path(options.mcp), pattern, value)] if options.mcp else []
            entries[name] = f"[{', '.join(codes)}]"
        elif name == "approval":
            rules = repr(value.tools) if options.auto_approve else _code(list(value.tools))
            entries[name] = f"Approval({rules})"
        elif name in ("budget", "context"):
            usual = asdict(type(value)())
            changed = [
                f"{k}={_code(v)}" for k, v in asdict(value).items() if v != usual[k] and v != []
            ]
            entries |= {name: f"{type(value).__name__}({', '.join(changed)})"} if changed else {}
        elif kind == "file":
            entries[name] = files.path_code(value)
        elif kind == "database":  # it stays where it is
            entries[name] = _code(storable(str(value)))
        elif name in given or (kind != "path" and value is not None):
            entries[name] = _code(value)
    return entries


def _branch(tool: BaseTool, options: Options) -> str:
    """The lines of `marked` for one tool, if a flag names it."""
    marks, code = marks_of(tool, options), "tool"
    if marks.is_trusted or marks.takes_any_destination:
        code = "tool.model_copy()"  # these two change the tool that they are given
    code = f"trusted({code})" if marks.is_trusted else code
    code = f"any_destination({code})" if marks.takes_any_destination else code
    code = f"guarded({code})" if marks.is_guarded_whole else code
    if any(marks.allowed.values()):
        code = f"guarded({code}, **{_code(marks.allowed)})"
    elif marks.allowed:
        code = f"guarded({code}, {', '.join(map(_code, marks.allowed))})"
    return f"    if tool.name == {_code(tool.name)}:\n        return {code}\n" * (code != "tool")


def _mcp_code(file: Path, pattern: Pattern, tools: list[BaseTool]) -> str:
    """The file stays where it is: it may hold keys, and its servers run in its folder."""
    from ...kit.mcp.tools import ServerTool

    place = file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file
    taken = [*pattern.own_tools, *(tool.name for tool in tools if not isinstance(tool, ServerTool))]
    return f"*load_mcp_tools({_code(place.as_posix())}{f', taken={_code(taken)}' if taken else ''})"


def _code(value: Any) -> str:
    if isinstance(value, Path):
        return f"Path({_code(str(value))})"
    if isinstance(value, float):
        return f'float("{value}")' if str(value) in ("inf", "-inf", "nan") else repr(value)
    return (
        repr(value)
        if value is None or isinstance(value, bool)
        else json.dumps(value, ensure_ascii=False)
    )


def _with_imports(source: str, addition: str, kit_names: Set[str]) -> str:
    """`source`, with imports for the names that `addition` uses."""
    used = {node.id for node in ast.walk(ast.parse(addition)) if isinstance(node, ast.Name)}
    missing = used - names_in(source.encode()).keys()
    new = [line for name, line in STANDARD_IMPORTS.items() if name in missing]
    if from_kit := sorted(missing & kit_names):
        new.append(f"from ..kit import {', '.join(from_kit)}")
    imports = [n for n in ast.parse(source).body if isinstance(n, ast.Import | ast.ImportFrom)]
    lines, end = source.split("\n"), imports[-1].end_lineno or 0
    return "\n".join([*lines[:end], *new, *lines[end:]])


class _OwnFiles:
    """The user's tools and settings files, which go into a folder of the copy."""

    def __init__(self, pattern: Pattern, sources: Sources) -> None:
        self._folder, self._sources = f"{pattern.folder.name}/{FOLDER}", sources
        self._taken: dict[str, Path] = {}

    def path_code(self, file: Path) -> str:
        self._take(file, file.name)
        return f'Path(__file__).with_name("{FOLDER}") / {_code(file.name)}'

    def tool_code(self, value: str) -> str:
        if name := ready_made_name(value):
            return READY_MADE[name]
        return f"*load_tools({self.path_code(Path(value).expanduser())}, __package__)"

    def _take(self, file: Path, name: str, is_sibling: bool = False) -> None:
        if name in self._taken:
            if self._taken[name] != file:
                raise WrongCall(f"Two of the files to copy are called {name}. Rename one.")
            return
        self._taken[name], place, content = file, f"{self._folder}/{name}", file.read_bytes()
        if file.suffix != ".py":
            self._sources.files[place] = content
            return
        if not is_sibling:  # a tools file is run as if it stood in the pattern's own folder
            content = re.sub(rb"(?m)^(\s*from )patternbook\.kit ", rb"\1..kit ", content)
        if ABSOLUTE_IMPORT.search(content):
            raise WrongCall(
                f"{file} imports patternbook. In a copy, only the tools file itself may do that, "
                "in the form: from patternbook.kit import ..."
            )
        self._sources.files[place] = content
        home = Path(*file.parts[: len(file.parts) - len(Path(name).parts)])
        for sibling in self._sources.add_tools_file(place, content, home):
            self._take(sibling, sibling.relative_to(home).as_posix(), is_sibling=True)
