"""The agent's files: in a folder or in the state, with saved results and skills beside them."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any

from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool, InjectedToolCallId, StructuredTool, ToolException
from langgraph.types import Command

from ..kit import SavedResults, SetupError, Tools, as_tool, calls_of, in_every_graph, reading_tools
from .folder import OFF_LIMITS, Folder, is_hidden, tidied
from .skills import SKILLS, Skills

RESULTS = ".results"
LONGEST_WRITTEN = 1_000_000  # characters
USUAL_NAMES = {"list_files", "search_files", "read_file", "write_file", "edit_file"}
CallId = Annotated[str, InjectedToolCallId]


class Workspace:
    """The state's `files` has all that the agent wrote. With a `root`, that is on disk too."""

    def __init__(
        self, root: Path | None, skills: Skills, longest_result: int, tools: Tools
    ) -> None:
        if root and root.exists() and not root.is_dir():
            raise SetupError(f"The workspace must be a folder, and {root} is a file.")
        self._folder, self._skills = Folder(root) if root else None, skills
        self._given = list(map(as_tool, tools))
        is_taken = any(tool.name in USUAL_NAMES for tool in self._given)
        self._noun = "workspace_file" if is_taken else "file"
        results = self._folder.root / RESULTS if self._folder else None
        self._results = SavedResults(results, longest_result, self._noun)

    def tools(self) -> list[BaseTool]:
        """The user's tools, whose large results are now saved, and the tools for files."""

        def write(path: str, text: str, call_id: CallId) -> Command[Any]:
            return self._write(tidied(path), text, call_id)

        def edit(path: str, old: str, new: str, call_id: CallId) -> Command[Any]:
            text, old = self.read(path), old.replace("\r\n", "\n")
            if not old or text.count(old) != 1:
                raise ToolException(f"`old` must be in the file once, not {text.count(old)} times.")
            return self._write(tidied(path), text.replace(old, new), call_id)

        inside = {"stays_inside": True}  # a note may quote any address, since it is sent nowhere
        return [
            *self._results.saving(self._given),
            *reading_tools(self, self._noun, self._results.longest),
            StructuredTool.from_function(
                write,
                name=f"write_{self._noun}",
                description="Create a file in your workspace, or replace all its text.",
                metadata=inside | {"idempotent": True},
            ),
            StructuredTool.from_function(
                edit,
                name=f"edit_{self._noun}",
                description="In a file of your workspace, replace the exact text `old` with `new`.",
                metadata=inside,
            ),
        ]

    def paths(self, under: str) -> Iterator[str]:
        top = (under := tidied(under)).partition("/")[0]
        if top == SKILLS:
            yield from self._skills.paths(under)
        elif top != RESULTS and self._folder:
            yield from self._folder.paths(under)
        else:
            start = f"{under}/".lstrip("/")
            yield from (path for path in sorted(_written()) if f"{path}/".startswith(start))
        if top in ("", RESULTS):
            yield from self._results.paths(under)

    def read(self, path: str) -> str:
        top = (path := tidied(path)).partition("/")[0]
        if top in (RESULTS, SKILLS):
            return (self._results if top == RESULTS else self._skills).read(path)
        if self._folder:
            return self._folder.read(path)
        if path not in (files := _written()):
            raise ToolException("There is no such file.")
        return files[path]

    def _write(self, path: str, text: str, call_id: str) -> Command[Any]:
        if not path or is_hidden(path):
            raise ToolException(OFF_LIMITS)
        if len(text := text.replace("\r\n", "\n")) > LONGEST_WRITTEN:
            raise ToolException(f"You can't write a file of over {LONGEST_WRITTEN} characters.")
        if path.casefold() in self._changed_before(call_id):
            raise ToolException("Not done: this reply already changes that file. Send it again.")
        backup = None
        if self._folder:
            if self._skills.hold(self._folder.place(path)):  # a later run would trust the new text
                raise ToolException("The skills can't be changed.")
            backup = self._folder.write(path, text, own=_written().get(path))
        words = f"Saved {len(text)} characters in {path}."
        words += f" The earlier version is kept as {backup}." if backup else ""
        result = ToolMessage(words, tool_call_id=call_id)
        return Command(update={"files": {path: text}, "messages": [result]})

    def _changed_before(self, call_id: str) -> Sequence[str]:
        """A reply's calls run at once, so a second change to a file would undo the first."""
        calls = calls_of(in_every_graph("messages")[-1][-1])
        earlier = takewhile(lambda call: call["id"] != call_id, calls)
        changes = (f"write_{self._noun}", f"edit_{self._noun}")
        paths = (str(call["args"].get("path")) for call in earlier if call["name"] in changes)
        return [Path(path.strip().replace("\\", "/")).as_posix().casefold() for path in paths]


def _written() -> dict[str, str]:
    """A helper sees the files of the agent that asked it, and its own on top of those."""
    layers = (files for files in in_every_graph("files") if isinstance(files, dict))
    return {path: text for files in layers for path, text in files.items()}
