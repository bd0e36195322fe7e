"""The folder of a comparison. Each result is on disk as soon as its run has ended."""

import json
import threading
from collections.abc import Collection, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ...errors import WrongCall
from . import private
from .fingerprints import differences

FORMAT = 2
RESULTS, ABOUT, REPORT, SHEET = "results.jsonl", "comparison.json", "report.html", "results.csv"
EARLIER = "earlier"
Line = dict[str, Any]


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

    def check(self, keys: Collection[str], settings: Sequence[dict[str, Any]]) -> None:
        """All that is here must belong to the comparison that has these keys."""
        if not self.lines.keys() <= set(keys):
            raise WrongCall(
                f"{self.folder} holds results of other settings ({self._differences(settings)}). "
                "Give another --out, or delete that folder."
            )

    def adopt(self, settings: Sequence[dict[str, Any]]) -> None:
        if not self.lines:  # the money is spent all the same
            self.about = {"account": self.about.get("account", {})}
        self.remember(format=FORMAT, settings=settings)

    def set_aside(self) -> Path | None:
        """Move the results to a new folder under `earlier`, and go on with none."""
        if not (self.folder and self.lines):
            return None
        places = (self.folder / EARLIER / str(number) for number in count(1))
        place = next(place for place in places if not place.exists())
        place.parent.mkdir(mode=0o700, exist_ok=True)
        place.mkdir(mode=0o700)
        private.replace(place / ABOUT, json.dumps(self.about, indent=1))
        for name in (REPORT, SHEET, RESULTS):
            if (self.folder / name).exists():
                (self.folder / name).rename(place / name)
        self.lines = {}
        return place

    def remember(self, **fields: Any) -> None:
        with self._writing:
            if (about := self.about | fields) != self.about:
                self.about = about
                self._replace(ABOUT, json.dumps(about, indent=1))

    def add(self, line: Line) -> None:
        with self._writing:
            is_repeated = line["key"] in self.lines
            self.lines[line["key"]] = line = line | {"format": FORMAT}
            if is_repeated:
                self.rewrite()
            elif self.folder:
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
        if (folder / ABOUT).exists():
            self.about = _parsed((folder / ABOUT).read_bytes(), str(folder / ABOUT), "settings")
        if (folder / RESULTS).exists():
            for number, text in enumerate((folder / RESULTS).read_bytes().splitlines(True), 1):
                if text.strip() and not (self.about and _is_cut_off(text)):
                    line = _parsed(text, f"{folder / RESULTS}, line {number},", "key")
                    self.lines[line["key"]] = line
        for file in filter(Path.exists, (folder / n for n in (ABOUT, RESULTS, REPORT, SHEET))):
            if not self.about and file.name != RESULTS:
                raise WrongCall(f"{file} is not from compare. Move it, or give another --out.")
            file.chmod(private.OWNER_ONLY)  # an earlier release left it open to others

    def _differences(self, settings: Sequence[dict[str, Any]]) -> str:
        for earlier in self.about.get("settings", ()):
            if fewest := min((differences(earlier, one) for one in settings), key=len):
                return f"what differs: {', '.join(fewest).replace('_', '-')}"
        return "other cases, or more of them"


def _is_cut_off(text: bytes) -> bool:
    """A kill may leave half a line at the end."""
    if text.endswith(b"\n"):
        return False
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return True
    return False


def _parsed(text: bytes, place: str, needed: str) -> Line:
    try:
        data: Line = json.loads(text)
        is_newer = data["format"] > FORMAT
        if not is_newer and not isinstance(data[needed], str | list):
            raise TypeError
    except (ValueError, KeyError, TypeError, RecursionError):
        raise WrongCall(f"{place} is damaged, or is not from compare. It was left as is.") from None
    if is_newer:
        raise WrongCall(f"{place} is from a newer patternbook. Upgrade to go on with it.")
    return data
