"""The numbers in a text that is in plain notation, and whether two are the same."""

import re
from decimal import Decimal, DecimalException
from typing import NamedTuple

from .notation import in_plain_notation

TOLERANCE = Decimal("0.001")
SCALES = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9, "bn": 10**9}
PI = Decimal("3.141592653589793")

DIGITS = r"""(?:
    [1-9]\d{0,2}(?:(?:,\d{3})+|(?:,\d\d)+,\d{3}|(?:[ ']\d{3})+)   # 1,234 or 1,23,456 or 1 234
    (?![\d/])(?:\.\d+|(?<!,\d{3}),\d\d?\b)?
  | [1-9]\d{0,2}(?:(?:\.\d{3})+,\d+|(?:\.\d{3}){2,})(?!\d)      # 1.234,5
  | (?<!\d,)\d+,\d+(?![,.]?\d)                                  # 3,5, but not the list 1,2,3
  | \d+(?:\.\d+)? | (?<![.\w])\.\d+
)"""
FACTOR = rf"(?:{DIGITS}?\ ?\u221a{DIGITS}|{DIGITS}?\ ?\u03c0|{DIGITS})"
NUMBER = re.compile(
    rf"""
    (?P<minus>(?<![a-z\d%)\-])-|\bnegative[ ]|(?:^|(?<=\bis[ ])|(?<=:[ ]))minus[ ])?  # not in 3-5
    (?<![a-z\d^])(?<!\^-)(?![ ])                                # not the 2 of CO2 or m^2
    (?:
        (?P<code>\d+(?::\d+)+|\d+(?:/\d+){{2,}}|\d{{4}}-\d\d-\d\d)  # a time, a ratio or a date
      | (?:(?P<whole>\d{{1,30}})[ ](?=\d+/\d))?
        (?:(?P<times>{DIGITS})[ ]?[*x\u00d7\u00b7][ ]?(?=10\^))?
        (?P<top>{FACTOR})
        (?:\^(?P<power>-?\d{{1,3}})(?![.]?\d)|e(?P<tens>[-+]?\d{{1,3}})\b|(?P<scale>k|bn|(?-i:[MB]))\b
          |/(?P<bottom>-?{FACTOR}))?
    )
    """,
    re.VERBOSE | re.IGNORECASE,
)


class Number(NamedTuple):
    value: Decimal | None  # None for what is no single number, such as 18:00
    start: int
    end: int
    written: str
    is_percent: bool


def numbers_in(text: str) -> list[Number]:
    return [
        Number(_value(found), *found.span(), found[0], text[found.end() :][:2].strip()[:1] == "%")
        for found in NUMBER.finditer(text)
    ]


def only_number(expected: str) -> Number | None:
    """None where it is ambiguous, as `1,5` and `3 or 4` are. A worked solution ends on `####`."""
    text = in_plain_notation(expected.rpartition("####")[2])
    if re.search(r"\d", expected) and len(numbers_in(text)) > 1:  # "5 per one-way trip"
        text = in_plain_notation(re.sub(r"(?i)\bone\b", "", expected.rpartition("####")[2]))
    numbers = numbers_in(text)
    if len(numbers) != 1 or numbers[0].value is None or re.search(r"\d", NUMBER.sub("", text)):
        return None
    # An accountant's (5) is negative, 5k may be a race, and 1,5 may be two numbers.
    is_unclear = re.search(r"^\s*\(.*\)\s*$|\d[kKMB]\b|\b0,\d|\d,(?!\d{3}\b)\d", text)
    return None if is_unclear else numbers[0]


def is_same(given: Number, expected: Number) -> bool:
    """25% is both 25 and 0.25."""
    if given.value is None or expected.value is None:
        return False
    if given.is_percent != expected.is_percent:
        shares = (
            one.value / (100 if one.is_percent else 1)
            for one in (given, expected)
            if one.value is not None
        )
        if _is_close(*shares):
            return True
    return _is_close(given.value, expected.value)


def may_be_same(given: Number, expected: Number, text: str) -> str | None:
    """Why a number that differs could be meant as the expected one all the same."""
    if given.value is None or expected.value is None:
        return None
    if re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", given.written) and expected.value in (
        given.value * 1000,
        given.value / 1000,
    ):
        return "its separator may mark thousands or decimals"
    if _is_rounded(given.value, expected.value) or _is_rounded(expected.value, given.value):
        return "the two differ only by rounding"
    around = text[max(0, given.start - 40) : given.end + 20].lower()
    if given.value == -expected.value and re.search(r"los[st]|decrea|below|drop|fell|owe", around):
        return "its sign may be in words"
    if given.value == expected.value * 100 and re.search(r"\bcents\b|\u00a2", around):
        return "it is in cents"
    return None


def _is_close(given: Decimal, expected: Decimal) -> bool:
    """Rounding is forgiven, but never a difference of one in a large number."""
    return abs(given - expected) <= TOLERANCE * min(Decimal(1), abs(expected))


def _is_rounded(short: Decimal, long: Decimal) -> bool:
    step = Decimal(10) ** min(0, int(short.as_tuple().exponent))
    return abs(short - long) <= min(step / 2, abs(long) * (50 if step < 1 else 5) / 1000)


def _value(number: re.Match[str]) -> Decimal | None:
    if number["code"] or len(number[0]) > 200:
        return None
    try:
        value = _factor(number["top"])
        if number["power"]:
            value **= int(number["power"])
        if number["bottom"]:
            value /= _factor(number["bottom"])
    except DecimalException:
        return None
    value *= _factor(number["times"] or "1") * SCALES[(number["scale"] or "").lower()]
    value = value.scaleb(int(number["tens"] or 0)) + int(number["whole"] or 0)
    return -value if number["minus"] else value


def _factor(text: str) -> Decimal:
    times, root, under = text.partition("\u221a")
    if root:
        return _factor(times.strip() or "1") * _factor(under).sqrt()
    if text.lower().endswith("\u03c0"):
        return _factor(text[:-1].strip() or "1") * PI
    if text.count(".") > 1 or re.search(r"^-?0,|\..*,|\d{4},|,(?!\d{3}$)\d+$", text):
        text = text.replace(".", "").replace(",", ".")  # with a decimal comma
    return Decimal(re.sub(r"[, ']", "", text))
