"""`--replay`: find each run's recording in an earlier comparison."""

from collections.abc import Sequence

from ....kit.models.choosing import choose_model
from ...errors import WrongCall, unknown
from ...running.options import Options
from ..cases import Case
from ..storing.earlier import Earlier
from ..storing.journal import REPLIES, parsed
from ..storing.lines import Line, Row
from .player import Player
from .recording import exchanges_on
from .requests import Data

CHANGED = "request_changed"


class Replay(Earlier):
    def __init__(self, folder: str) -> None:
        super().__init__(folder, "--replay")
        self.models: dict[str, Data] = self.about.get("models", {})
        if not (self.models and (self.folder / REPLIES).is_dir()):
            raise WrongCall(
                f"--replay: {folder} holds no recorded replies. To record them, run the "
                "comparison again with a new --out."
            )

    def models_for(self, typed: Sequence[str]) -> list[Options]:
        """Those that --model names, or else all that were recorded."""
        names = [name if name in self.models else choose_model(name).name for name in typed]
        for name in set(names) - self.models.keys():
            raise unknown(f"model in {self.name}", name, self.models)
        return [Options(model=name) for name in dict.fromkeys(names or self.models)]

    def row_for(self, row: Row) -> Row:
        recorded = self.counterpart(row)
        if recorded is None or recorded.model != row.model:
            known = ", ".join(dict.fromkeys(f"{one.pattern} on {one.model}" for one in self.rows))
            raise WrongCall(
                f"--replay: no single row of {self.name} matches {row.pattern} on {row.model} "
                f"with this prompt. Its rows are: {known}."
            )
        return recorded

    def line_for(self, row: Row, case: Case, repeat: int) -> Line | None:
        """A case whose input has changed is found by its id, so that the change can be shown."""
        recorded = self.row_for(row)
        runs = self.runs_of(recorded, case) or self.runs_with_id(recorded, case)
        return next((line for line in runs if line["repeat"] == repeat), None)

    def player_for(self, line: Line | None) -> Player:
        file = self.folder / REPLIES / f"{line['key']}.json" if line else None
        if not (file and file.parent == self.folder / REPLIES and file.is_file()):
            player = Player([])
            player.change = "This run was not recorded."
            return player
        tape = parsed(file.read_bytes(), str(file), "exchanges", "parts")
        try:
            return Player(exchanges_on(tape))
        except (LookupError, TypeError, AttributeError):
            raise WrongCall(f"{file} is damaged. Record the comparison again.") from None
