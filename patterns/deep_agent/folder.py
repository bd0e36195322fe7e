"""A folder on disk that no path can leave."""

import codecs
import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from langchain_core.tools import ToolException

from ..kit import write_whole

BACKUPS = ".backups"
LARGEST_BYTES = 10 * 10**6
MOST_FILES = 20_000
MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# Hidden files are where keys (.env) and code that runs by itself (.git/hooks) are kept.
OFF_LIMITS = "That path is off limits. Use a relative one, in which no name starts with a dot."


def tidied(path: str) -> str:
    """One spelling for each path. The folder itself is the empty one."""
    path = path.strip().replace("\\", "/")
    names = [name for name in path.split("/") if name not in ("", ".")]
    if ".." in names or (names and path.startswith("/")) or re.search(r"[\x00-\x1f]|^\w:", path):
        raise ToolException(OFF_LIMITS)
    return "/".join(names)


def is_hidden(path: str) -> bool:
    return path.startswith(".") or "/." in path


class Folder:
    """Its methods take `tidied` paths, and raise `ToolException` with words for the model."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()

    def place(self, path: str) -> Path:
        """Where `path` really leads, once every link in it has been followed."""
        place = Path(os.path.realpath(self.root / path))
        if not place.is_relative_to(self.root):
            raise ToolException("That path leads out of the folder.")
        if is_hidden(path) or any(name.startswith(".") for name in self._names_to(place)):
            raise ToolException(OFF_LIMITS)
        return place

    def paths(self, under: str) -> Iterator[str]:
        with _in_words():
            if (top := self.place(under)).is_file():
                yield under
        count = 0
        for folder, folders, files in os.walk(top):  # it follows no link to a folder
            folders[:] = sorted(name for name in folders if not is_hidden(name))
            if (count := count + len(files)) > MOST_FILES:
                raise ToolException(f"There are over {MOST_FILES} files. Give a folder's path.")
            for name in sorted(files):
                with suppress(ToolException, UnicodeError):
                    path = "/".join(self._names_to(Path(folder, name))).encode().decode()
                    self.place(path)
                    yield path

    def read(self, path: str) -> str:
        with _in_words():
            text = _decoded(_bytes_of(self.place(path)))
        if text is None:
            raise ToolException("That file is not text in UTF-8 or UTF-16.")
        return text

    def write(self, path: str, text: str, own: str | None) -> str | None:
        """Returns the path of a backup, which is made unless the file holds the agent's `own` text.

        A file keeps its encoding, its kind of line ending and its permissions.
        """
        file, backup = self.place(path), None
        with _in_words():
            if not file.exists():
                file.parent.mkdir(parents=True, exist_ok=True)
                write_whole(file, text.encode())
                return None
            old = _bytes_of(file)
            if not os.access(file, os.W_OK):
                raise ToolException("That file is read-only.")
            if own is None or _decoded(old) != own:
                backup = self._back_up(file, old)
            has_crlf = "\r\n" in old.decode(encoding := _encoding_of(old), "replace")
            write_whole(
                file, text.replace("\n", "\r\n" if has_crlf else "\n").encode(encoding), file
            )
        return backup

    def _back_up(self, file: Path, data: bytes) -> str:
        path = f"{BACKUPS}/{'/'.join(self._names_to(file))}.{hashlib.sha256(data).hexdigest()[:8]}"
        backup = self.root / path
        if Path(os.path.realpath(backup)) != backup:
            raise ToolException(f"It was not changed, since {BACKUPS} has a link in it.")
        backup.parent.mkdir(parents=True, exist_ok=True)
        write_whole(backup, data, file)
        return path

    def _names_to(self, place: Path) -> tuple[str, ...]:
        return place.relative_to(self.root).parts


def _bytes_of(file: Path) -> bytes:
    if not file.is_file():  # nor is a pipe, which would block
        raise ToolException("That is not a file." if file.exists() else "There is no such file.")
    if file.stat().st_size > LARGEST_BYTES:
        raise ToolException(f"That file has over {LARGEST_BYTES // 10**6} MB.")
    return file.read_bytes()


def _encoding_of(data: bytes) -> str:
    return next((name for mark, name in MARKS.items() if data.startswith(mark)), "utf-8")


def _decoded(data: bytes) -> str | None:
    with suppress(UnicodeError):
        if "\x00" not in (text := data.decode(_encoding_of(data))):
            return text.replace("\r\n", "\n")
    return None


@contextmanager
def _in_words() -> Iterator[None]:
    """The system's own message would tell the model where the folder is."""
    try:
        yield
    except OSError as error:
        raise ToolException(f"That path can't be used: {error.strerror}.") from None
