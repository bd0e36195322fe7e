"""The folder of a comparison. Each result is on disk as soon as its run has ended."""

import json
import shutil
import threading
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ...errors import WrongCall
from . import private
from .lines import FIRST_FIELDS, Line

FORMAT = 2
RESULTS, ABOUT, REPORT, SHEET = "results.jsonl", "comparison.json", "report.html", "results.csv"
EARLIER, REPLIES = "earlier", "replies"


class Journal:
    """With no folder, it keeps the results in memory."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        self.lines: dict[str, Line] = {}  # by key; a later run of the same case replaces the first
        self.about: dict[str, Any] = {}
        self._writing = threading.Lock()
        if folder:
            try:
                self._open(folder)
            except Timeout:
                raise WrongCall(f"Another comparison is writing to {folder}.") from None
            except OSError as error:
                raise WrongCall(f"--out: {folder} can't be used: {error.strerror}.") from None

    def close(self) -> None:
        if self.folder:
            self._lock.release()

    def set_aside(self) -> Path | None:
        """Move the results to a new folder under `earlier`, and go on with none."""
        place = self.keep_a_copy()
        if self.folder and place:
            if (self.folder / REPLIES).exists():
                (self.folder / REPLIES).rename(place / REPLIES)
            for name in (REPORT, SHEET, RESULTS):
                (self.folder / name).unlink(missing_ok=True)
        self.lines = {}
        return place

    def keep_a_copy(self) -> Path | None:
        if not (self.folder and self.lines):
            return None
        places = (self.folder / EARLIER / str(number) for number in count(1))
        place = next(place for place in places if not place.exists())
        place.parent.mkdir(mode=0o700, exist_ok=True)
        place.mkdir(mode=0o700)
        for name in (ABOUT, REPORT, SHEET, RESULTS):
            if (self.folder / name).exists():
                shutil.copy(self.folder / name, place / name)
        return place

    def keep_replies(self, key: str, tape: dict[str, Any]) -> None:
        if self.folder:
            (self.folder / REPLIES).mkdir(mode=0o700, exist_ok=True)
            text = json.dumps({"format": FORMAT} | tape, indent=1)
            private.replace(self.folder / REPLIES / f"{key}.json", text)

    def remember(self, **fields: Any) -> None:
        with self._writing:
            if (about := self.about | fields) != self.about:
                self.about = about
                self._replace(ABOUT, json.dumps(about, indent=1))

    def add(self, line: Line) -> None:
        """A line that replaces another goes to the end of the file, until that is rewritten."""
        with self._writing:
            self.lines[line["key"]] = line = line | {"format": FORMAT}
            if self.folder:
                private.append(self.folder / RESULTS, json.dumps(line) + "\n")

    def rewrite(self) -> None:
        self._replace(RESULTS, "".join(json.dumps(line) + "\n" for line in self.lines.values()))

    def _replace(self, name: str, text: str) -> None:
        if self.folder:
            private.replace(self.folder / name, text)

    def _open(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lock = FileLock(folder / ".lock", mode=private.OWNER_ONLY)
        self._lock.acquire(timeout=0)
        self.about, self.lines = read_folder(folder)
        for file in filter(Path.exists, (folder / n for n in (ABOUT, RESULTS, REPORT, SHEET))):
            if not self.about and file.name != RESULTS:
                raise WrongCall(f"{file} is not from compare. Move it, or give another --out.")
            file.chmod(private.OWNER_ONLY)  # an earlier release left it open to others


def read_folder(folder: Path) -> tuple[dict[str, Any], dict[str, Line]]:
    """Its settings, and its lines by key. Nothing in it is changed."""
    about, lines = {}, {}
    if (folder / ABOUT).exists():
        about = parsed((folder / ABOUT).read_bytes(), str(folder / ABOUT), "settings")
    if (folder / RESULTS).exists():
        for number, text in enumerate((folder / RESULTS).read_bytes().splitlines(True), 1):
            if text.strip() and not (about and _is_cut_off(text)):
                line = parsed(text, f"{folder / RESULTS}, line {number},", "key", *FIRST_FIELDS)
                lines[line["key"]] = line
    return about, lines


def _is_cut_off(text: bytes) -> bool:
    """A kill may leave half a line at the end."""
    if text.endswith(b"\n"):
        return False
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return True
    return False


def parsed(text: bytes, place: str, *needed: str) -> Line:
    try:
        data: Line = json.loads(text)
        is_newer = data["format"] > FORMAT
        is_whole = data.keys() >= {*needed} and isinstance(data[needed[0]], str | list)
        if not (is_newer or is_whole):
            raise TypeError
    except (ValueError, KeyError, TypeError, RecursionError):
        raise WrongCall(f"{place} is damaged, or is not from compare. It was left as is.") from None
    if is_newer:
        raise WrongCall(f"{place} is from a newer patternbook. Upgrade patternbook to use it.")
    return data
