"""A comparison that is only read, as a baseline or a recording, and which of it matches today's."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from ...errors import WrongCall
from ...running.user_files import existing
from ..cases import Case
from .fingerprints import first_scoring
from .journal import read_folder
from .lines import Line, Row, row_of


class Earlier:
    def __init__(self, folder: str, flag: str) -> None:
        self.folder, self.name, self.flag = existing(folder, flag), folder, flag
        try:
            self.about, lines = read_folder(self.folder)
        except OSError as error:
            raise WrongCall(f"{flag}: {folder} can't be read: {error.strerror}.") from None
        if not (self.about and lines):
            raise WrongCall(
                f"{flag}: {folder} holds no results. First run `compare` with --out {folder}."
            )
        self.lines = list(lines.values())
        self.rows = list(dict.fromkeys(map(row_of, self.lines)))
        self.scoring = self.about.get("scoring") or first_scoring(self.about) or {"score": []}
        self._by_input: dict[tuple[Row, str], list[Line]] = defaultdict(list)
        self._by_id: dict[tuple[Row, str], list[Line]] = defaultdict(list)
        for line in self.lines:
            self._by_input[row_of(line), line["input"]].append(line)
            self._by_id[row_of(line), line["id"]].append(line)

    def is_at(self, folder: Path | None) -> bool:
        return bool(folder and folder.exists() and folder.samefile(self.folder))

    def counterpart(self, row: Row) -> Row | None:
        """The same row, or else the only one that differs in its prompt, model or pattern."""
        for shared in (3, 2, 1, 0):
            if fitting := [one for one in self.rows if one[:shared] == row[:shared]]:
                return fitting[0] if len(fitting) == 1 else None
        return None

    def runs_of(self, row: Row, case: Case) -> Sequence[Line]:
        """By its input, since a case with no id of its own gets another when the file grows."""
        runs = self._by_input.get((row, case.input), [])
        if len({line["id"] for line in runs}) > 1:
            return [line for line in runs if line["id"] == case.id]
        return runs

    def runs_with_id(self, row: Row, case: Case) -> Sequence[Line]:
        return self._by_id.get((row, case.id), [])
