"""A sample of a task set, and the files that hold it."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

Row = dict[str, Any]
TUNING_STEP = 3


@dataclass(frozen=True)
class Sample:
    cases: list[Row]
    beside: dict[str, str] = field(default_factory=dict)  # other files that the cases need

    def digest(self) -> str:
        content = json.dumps([self.cases, self.beside], sort_keys=True)
        return hashlib.sha256(content.encode()).hexdigest()

    def split(self) -> tuple[list[Row], list[Row]]:
        """The cases to tune on, and those to report on."""
        reported = [case for at, case in enumerate(self.cases) if at % TUNING_STEP]
        return self.cases[::TUNING_STEP], reported

    def files(self, name: str) -> dict[str, str]:
        tuning, reported = self.split()
        return {
            f"{name}.jsonl": as_lines(reported),
            f"{name}-tuning.jsonl": as_lines(tuning),
            **self.beside,
        }


def as_lines(rows: Iterable[Row]) -> str:
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
