"""Find the files under a folder."""

from collections import deque
from pathlib import Path

from ...kit.turn.errors import SetupError

MAX_FILES = 100_000
TOOL_FOLDERS = {"node_modules", "__pycache__", "site-packages", "__MACOSX"}
ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")


def find_files(root: Path) -> tuple[dict[str, Path], dict[str, str]]:
    """The files by the name to show, and the cause for each entry that could not be opened."""
    if not root.is_dir():
        return {printable(root.name): root}, {}
    files: dict[str, Path] = {}
    problems: dict[str, str] = {}
    seen = set(root.parents)  # A link to a folder above would bring in all its neighbours.
    waiting = deque([root])
    while waiting:
        path = waiting.pop()
        name = printable(path.relative_to(root).as_posix())
        try:
            real = path.resolve(strict=True)
            if real in seen:
                continue
            seen.add(real)
            if not real.is_dir():
                files[name] = path
            elif path == root or not _belongs_to_a_tool(path):
                _queue_entries(path, waiting)
        except (FileNotFoundError, RuntimeError):  # Python before 3.13 raises this for a loop.
            problems[name] = "a link that leads nowhere"
        except OSError as error:
            problems[name] = error.strerror or "can't be opened"
        if len(files) > MAX_FILES:
            raise SetupError(f"{root} holds over {MAX_FILES:,} files. Choose a smaller folder.")
    return files, problems


def printable(text: str) -> str:
    """Text that is safe in one line of a terminal, and in SQLite."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _belongs_to_a_tool(folder: Path) -> bool:
    return folder.name in TOOL_FOLDERS or any((folder / m).exists() for m in ENVIRONMENT_MARKS)


def _queue_entries(folder: Path, waiting: deque[Path]) -> None:
    for entry in sorted(folder.iterdir(), reverse=True):
        if entry.name.startswith((".", "~$")):  # Word keeps "~$name" beside an open document.
            continue
        if entry.is_symlink():
            waiting.appendleft(entry)  # Links come last, so a file is known by its own name.
        else:
            waiting.append(entry)
