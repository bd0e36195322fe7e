"""A comparison's runs: those that the command asks for, and those of the folder's other rows."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ...errors import WrongCall
from ..cases import Case
from ..running.contenders import Contender
from . import fingerprints
from .fingerprints import OF_ALL_ROWS, Settings, differences
from .journal import Journal
from .lines import Line, Row, row_of


class Run(NamedTuple):
    key: str
    row: Row
    case: Case
    repeat: int
    contender: Contender | None  # None for a row that only the folder has


class Plan(NamedTuple):
    runs: list[Run]
    settings: list[Settings]  # of each row


def plan_for(
    contenders: Sequence[Contender],
    cases: Sequence[Case],
    repeats: int,
    of_all_rows: Mapping[str, Any],
    stored: Sequence[Settings],
) -> Plan:
    settings = [
        fingerprints.as_stored(fingerprints.settings_of(one) | dict(of_all_rows), one, stored)
        for one in contenders
    ]
    # Case by case, so that an unfinished comparison still has pairs.
    runs = [
        Run(fingerprints.key_of(own, case, repeat), one.row, case, repeat, one)
        for case in cases
        for repeat in range(1, repeats + 1)
        for one, own in zip(contenders, settings, strict=True)
    ]
    return Plan(runs, settings)


def with_stored_rows(plan: Plan, journal: Journal, all_cases: Sequence[Case]) -> Plan:
    """Another row may stay, but a row of this command must not hold results of other settings."""
    keys, rows = {run.key for run in plan.runs}, {run.row for run in plan.runs}
    others = [line for key, line in journal.lines.items() if key not in keys]
    stored: list[Settings] = journal.about.get("settings", [])
    if clash := next((line for line in others if row_of(line) in rows), None):
        raise _refusal(journal, _what_differs(clash, stored, plan.settings))
    kept = [one for one in stored if all(differences(one, now) for now in plan.settings)]
    kept = [one for one in kept if others and not _is_among(one, plan.settings)]
    for earlier, now in ((earlier, now) for earlier in kept for now in plan.settings[:1]):
        if names := [name for name in differences(earlier, now) if name in OF_ALL_ROWS]:
            raise _refusal(journal, f"what differs: {', '.join(names)}")
    by_id, runs = {case.id: case for case in all_cases}, []
    for line in others:
        case = by_id.get(line["id"])
        if not case or case.input != line["input"]:
            raise _refusal(journal, f"its case {line['id']!r} is not in the task file")
        runs.append(Run(line["key"], row_of(line), case, line["repeat"], None))
    return Plan([*runs, *plan.runs], [*kept, *plan.settings])


def _is_among(stored: Settings, settings: Sequence[Settings]) -> bool:
    return any(one.get(fingerprints.KEYED_AS) == stored for one in settings)


def _what_differs(line: Line, stored: Sequence[Settings], settings: Sequence[Settings]) -> str:
    def of_its_row(some: Sequence[Settings]) -> list[Settings]:
        return [one for one in some if (one["pattern"], one["model"]) == row_of(line)[:2]]

    for earlier in of_its_row(stored):
        if fewest := min((differences(earlier, one) for one in of_its_row(settings)), key=len):
            return f"what differs: {', '.join(fewest).replace('_', '-')}"
    return "other cases, or more of them"


def _refusal(journal: Journal, why: str) -> WrongCall:
    return WrongCall(
        f"{journal.folder} holds results that were made with other settings ({why}). Give another "
        "--out, or delete that folder."
    )
