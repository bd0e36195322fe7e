"""Read a CSV column as numbers or dates. As text, they would add up and sort wrongly in silence."""

import re
import unicodedata
import warnings
from contextlib import suppress
from datetime import datetime
from typing import Any

from ..kit import SetupError

MISSING = re.compile(r"|-|n/?a|nan|null|none|\\N|#N/A|#[A-Z/0]+[!?]", re.IGNORECASE)
CURRENCY = re.compile(" ?([$€£¥₹]) ?")
NEGATIVE = re.compile(r"\((.+)\)|(.+)-|\u2212(.+)")
# By the decimal mark. Digits with a leading zero, or too many for an integer, are a code.
NUMBERS = {
    mark: re.compile(
        rf"[-+]?(0|[1-9]\d{{0,17}}|[1-9]\d{{0,2}}([{groups} ']\d{{3}}){{1,5}})"
        rf"([{mark}]\d+)?([eE][-+]\d\d?)?",
        re.ASCII,
    )
    for mark, groups in {".": ",", ",": "."}.items()
}
DATES = ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%b %d, %Y")


def typed(cells: list[str], separator: str, place: str) -> list[Any]:
    """Numbers or ISO dates if every cell that has a value is one, and otherwise text."""
    present = [cell for cell in dict.fromkeys(cells) if not MISSING.fullmatch(cell)]
    if values := _numbers(present, separator, place) or _dates(present, place):
        return [values.get(cell) for cell in cells]
    return [cell or None for cell in cells]


def sql_type(values: list[Any]) -> str:
    kinds = set(map(type, values))
    return "real" if float in kinds else "integer" if int in kinds else "text"


def _numbers(cells: list[str], separator: str, place: str) -> dict[str, Any]:
    has_one_currency = len(set(CURRENCY.findall("".join(cells)))) == 1
    bare = {cell: _bare(CURRENCY.sub("", cell) if has_one_currency else cell) for cell in cells}
    misfits = {
        mark: [cell for cell in cells if not number.fullmatch(bare[cell])]
        for mark, number in NUMBERS.items()
    }
    mark = min(misfits, key=lambda one: len(misfits[one]))
    if odd := misfits[mark]:
        if len(odd) * 2 < len(cells) and not odd[0].isdigit():
            warnings.warn(f"{place} is read as text, since it has {odd[0][:40]!r}.", stacklevel=1)
        return {}
    if not any(misfits.values()):
        # With commas between cells, the decimal mark is a point. With semicolons it may be either.
        doubtful = {",": "", ";": ".,"}.get(separator, ",")
        for cell in (one for one in cells if set(one) & set(doubtful)):
            raise SetupError(
                f"{place}: {cell} may have decimals or thousands, so its value is ambiguous. Save "
                "the file with commas between cells, and a point before decimals."
            )
    return {cell: _number(bare[cell], mark) for cell in cells}


def _bare(cell: str) -> str:
    """With plain digits and spaces, and `-5` for an accountant's `(5)` or `5-`."""
    cell = unicodedata.normalize("NFKC", cell)
    negative = NEGATIVE.fullmatch(cell)
    return f"-{negative[negative.lastindex or 0]}" if negative else cell


def _number(cell: str, mark: str) -> int | float:
    plain = re.sub(rf"[^-+\deE{mark}]", "", cell).replace(",", ".")
    return int(plain) if plain.lstrip("+-").isdigit() else float(plain)


def _dates(cells: list[str], place: str) -> dict[str, Any]:
    readings = []
    for form in DATES:
        with suppress(ValueError):
            readings.append({one: datetime.strptime(one, form).date().isoformat() for one in cells})
    if readings and readings[0] != readings[-1]:
        doubt = f"{cells[0]} may start with the day or the month. Write dates as 2025-01-31"
        warnings.warn(f"{place} is read as text, since {doubt}.", stacklevel=1)
        return {}
    return readings[0] if readings else {}
