"""`--score rows`: whether a query's result is the table that its case expects."""

import json
import math
from bisect import bisect
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from ...errors import WrongCall
from ..cases import Case
from .doubt import NotScored

Table = list[list[Any]]
Column = list[Hashable]

KINDS = ("rows", "rows:ordered")
TOLERANCE = 0.001  # both as a difference and as a share, like `--score number`
NOISE = 1e-9  # the share by which a sum of floats may depend on their order
MOST_PAIRINGS = 10_000


def rows_score(kind: str, case: Case, result: Mapping[str, Any]) -> float:
    given = _as_table(result.get("rows"))
    if given is None:
        return 0.0
    is_ordered, tolerance = kind == "rows:ordered", tolerance_of(case)
    return float(any(_holds(given, one, is_ordered, tolerance) for one in wanted_tables(case)))


def wanted_tables(case: Case) -> list[Table]:
    """`expected` is one table, or a list of acceptable ones. A mistake in it is refused."""
    written = case.fields.get("expected")
    try:
        value = json.loads(written) if isinstance(written, str) else written  # a cell is text
    except (ValueError, RecursionError):
        value = None
    for candidates in (value, [value]):
        if isinstance(candidates, list) and candidates and all(map(_is_plain, candidates)):
            return candidates
    raise WrongCall(
        f"--score rows: 'expected' of case {case.id!r} must be a JSON list of rows that are "
        'equally long, as in [["Oslo", 3], ["Bergen", 1]].'
    )


def tolerance_of(case: Case) -> float | None:
    if (written := case.fields.get("tolerance")) in (None, ""):
        return None
    try:
        if 0 <= (tolerance := float(str(written).replace(",", "."))) < math.inf:
            return tolerance
    except ValueError:
        pass
    raise WrongCall(f"--score rows: 'tolerance' of case {case.id!r} must be a number, as in 0.01.")


def _as_table(rows: Any) -> Table | None:
    if not isinstance(rows, list) or not all(isinstance(row, list) for row in rows):
        return None
    return rows if len(set(map(len, rows))) <= 1 else None


def _is_plain(table: Any) -> bool:
    return _as_table(table) is not None and all(
        row and not any(isinstance(cell, list | dict) for cell in row) for row in table
    )


def _holds(given: Table, wanted: Table, is_ordered: bool, tolerance: float | None) -> bool:
    """Whether some of the given columns, in some order, have exactly the wanted rows."""
    if len(given) != len(wanted) or not wanted:
        return len(given) == len(wanted)
    targets = [list(map(_steady, column)) for column in zip(*wanted, strict=True)]
    choices = [
        [_snapped(column, target, tolerance) for column in zip(*given, strict=True)]
        for target in targets
    ]
    pairings = 0

    def rows_of(columns: Sequence[Column]) -> object:
        return columns if is_ordered else Counter(zip(*columns, strict=True))

    # Depth first. A pairing is dropped as soon as its columns so far don't give the wanted rows.
    open_pairings: list[list[int]] = [[]]
    while open_pairings:
        taken = open_pairings.pop()
        if len(taken) == len(targets):
            return True
        so_far = rows_of(targets[: len(taken) + 1])
        free = {tuple(one): at for at, one in enumerate(choices[len(taken)]) if at not in taken}
        for longer in ([*taken, at] for at in free.values()):
            if (pairings := pairings + 1) > MOST_PAIRINGS:
                raise NotScored("The result has too many similar columns to pair them up.")
            if rows_of([choices[place][at] for place, at in enumerate(longer)]) == so_far:
                open_pairings.append(longer)
    return False


def _snapped(column: Sequence[Any], target: Column, tolerance: float | None) -> Column:
    """Each number becomes the nearest wanted one, if that is near enough."""
    numbers = sorted({cell for cell in target if isinstance(cell, int | float)})

    def snap(cell: Any) -> Hashable:
        if not isinstance(cell, int | float) or not numbers:
            return _steady(cell)
        at = bisect(numbers, cell)
        try:
            nearest = min(numbers[max(at - 1, 0) : at + 1], key=lambda one: abs(one - cell))
            return nearest if _is_near(cell, nearest, tolerance) else cell
        except OverflowError:  # a whole number that no float can hold
            return cell

    return list(map(snap, column))


def _is_near(given: float, wanted: float, tolerance: float | None) -> bool:
    if tolerance is None:
        tolerance = TOLERANCE * min(abs(wanted) or NOISE, 1)
    is_exact = isinstance(given, int) and isinstance(wanted, int)
    return abs(given - wanted) <= tolerance + (0 if is_exact else NOISE * abs(wanted))


def _steady(cell: Any) -> Hashable:
    """4.15 and 4.1499999999999995 are one value."""
    if isinstance(cell, float):
        return cell if cell.is_integer() else float(f"{cell:.13g}")
    return cell if isinstance(cell, Hashable) else (json.dumps(cell),)
