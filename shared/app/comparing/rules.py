"""The flags of `compare` that hold for all its rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..running.options import Options
from .replaying.replay import Replay


@dataclass(frozen=True, kw_only=True)
class Rules:
    scores: Sequence[str] | None  # None keeps the stored scores
    repeats: int = 1
    concurrency: int | None = None
    max_total_cost: float | None = None
    retry_failed: bool = False
    judge: Options | None = None
    replay: Replay | None = None
    plant: str | None = None
    starts_afresh: bool = False  # as a gate and a replay do
    tasks: Path | None = None

    @property
    def tasks_folder(self) -> Path:
        """Where the paths in a case start."""
        return self.tasks.parent if self.tasks else Path()
