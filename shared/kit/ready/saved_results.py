"""Save a tool's large result, and give the model its start and the means to read the rest."""

import hashlib
import re
import shutil
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from langchain_core.messages import ToolCall, ToolMessage
from langchain_core.tools import BaseTool, ToolException

from ..tools.declared import declaring
from ..tools.results import as_result
from ..tools.toolbox import Tools, as_tool
from ..turn.errors import SetupError
from ..turn.running import RunningNode, current_node
from .reading import reading_tools

RESULTS = ".results"  # the folder in which the model sees them
SAVED = "saved_v1"  # in a result's `artifact`: its path, and its text unless a folder has that
LONGEST_SAVED = 10_000_000  # characters
USUAL_LONGEST, LEAST_LONGEST, MOST_LONGEST = 8_000, 1_000, 19_000
NOTICE = """
[This is only the start, of {size} characters. All of it is in {path}. Use search_{noun}s to \
find something in it, or read_{noun} to read on.]"""


def saving_large_results(
    tools: Tools, folder: Path | str | None = None, longest: int = USUAL_LONGEST
) -> list[BaseTool]:
    """`tools`, whose results of over `longest` characters are saved, and three tools to read those.

    They are saved as files in `folder` or, without one, with the conversation.
    """
    saved = SavedResults(None if folder is None else Path(folder).absolute(), longest)
    return [*saved.saving(tools), *reading_tools(saved, saved.noun, longest)]


@dataclass(frozen=True)
class SavedResults:
    """Each conversation sees only its own, even where several share a folder."""

    folder: Path | None = None
    longest: int = USUAL_LONGEST
    noun: str = "result"  # as `reading_tools` was given it

    def __post_init__(self) -> None:
        if not LEAST_LONGEST <= self.longest <= MOST_LONGEST:
            raise SetupError(
                f"The longest result must be from {LEAST_LONGEST:,} to {MOST_LONGEST:,} "
                f"characters, not {self.longest:,}."
            )

    def saving(self, tools: Tools) -> list[BaseTool]:
        """Copies of `tools`. A result that is itself the answer is not saved."""
        return [
            one if one.return_direct else declaring(one.model_copy(), as_result=self._as_result)
            for one in map(as_tool, tools)
        ]

    def paths(self, under: str) -> list[str]:
        """The oldest first."""
        starts = (under, f"{RESULTS}/{under}")
        return [path for path in _saved_so_far() if path.startswith(starts)]

    def read(self, path: str) -> str:
        name = path.rpartition("/")[2]
        if not (saved := _saved_so_far().get(f"{RESULTS}/{name}")):
            raise ToolException(f"No result was saved under that path. See list_{self.noun}s.")
        if "text" in saved:
            return saved["text"]
        with suppress(OSError):
            data = (self.folder / name).read_bytes() if self.folder else b""
            if name.endswith(_ending(data)):
                return data.decode()
        raise ToolException("The file of that result was changed or deleted.")

    def _as_result(self, call: ToolCall, output: Any) -> ToolMessage:
        result = as_result(call, output, LONGEST_SAVED)
        if len(text := str(result.text)) <= self.longest:
            return result
        # Named by its content, so that the loop guards still know a result that comes again.
        name = re.sub(r"[^\w-]", "_", call["name"]) + _ending(data := text.encode())
        saved = {"path": f"{RESULTS}/{name}"} | ({} if self._write(name, data) else {"text": text})
        start = text[: self.longest // 10]
        shown = start + NOTICE.format(size=len(text), path=saved["path"], noun=self.noun)
        attached = [] if isinstance(result.content, str) else result.content[1:]
        result.content = [{"type": "text", "text": shown}, *attached] if attached else shown
        result.artifact = {SAVED: saved, "artifact": result.artifact}
        return result

    def _write(self, name: str, data: bytes) -> bool:
        """A full disk must not make a call that has had its effect look as if it failed."""
        if self.folder and not self.folder.is_symlink():
            with suppress(OSError):
                self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                write_whole(self.folder / name, data)
                return True
        return False


def write_whole(file: Path, data: bytes, like: Path | None = None) -> None:
    """A crash leaves the old file or the new one. It gets the permissions of the file `like`."""
    draft = file.with_name(f".{uuid.uuid4().hex}")
    try:
        draft.touch()
        if like:
            shutil.copymode(like, draft)
        draft.write_bytes(data)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def in_every_graph(field: str) -> list[Any]:
    """Inside a node or a tool: a field of each graph around this one, and last of this one."""
    values: list[Any] = []
    node: RunningNode | None = current_node()
    while node:
        values.insert(0, node.read(field))
        node = node.outer
    return [value for value in values if value]


def _saved_so_far() -> dict[str, dict[str, str]]:
    messages = (message for some in in_every_graph("messages") for message in some)
    artifacts = (message.artifact for message in messages if message.type == "tool")
    saved = (one[SAVED] for one in artifacts if isinstance(one, dict) and SAVED in one)
    return {one["path"]: one for one in saved}


def _ending(data: bytes) -> str:
    return f"-{hashlib.sha256(data).hexdigest()[:12]}.txt"
