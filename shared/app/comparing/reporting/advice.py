"""Two sentences: which row to take and what it costs, and how sure that is."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ...terminal.console import dollars
from .statistics import ALPHA, Ranking, Scores, cases_to_settle

Row = Mapping[str, Any]
AS_GOOD = 0.02  # a row that is this near to the top one is taken, if it is safer or cheaper


class Advice(NamedTuple):
    verdict: str
    take: str
    cases_to_settle: int | None  # 0 if it is settled, and None if no number can be given


def advice_on(ranking: Ranking, rows: Mapping[str, Row], scores: Mapping[str, Scores]) -> Advice:
    top = rows[ranking.top]
    if not ranking.pairs:
        low, high = top["interval"]
        result = f"{top['name']} scored {top['accuracy']:.0%}, and {_price(top)}."
        reach = f"On more cases like these, expect between {low:.0%} and {high:.0%}."
        return Advice(f"{result} {reach}", top["name"], None)
    pairs = {p["worse"] if p["better"] == top["name"] else p["better"]: p for p in ranking.pairs}
    rivals = [rows[name] for name, pair in pairs.items() if not pair["clear"]]
    if not rivals:
        second = max((rows[name] for name in pairs), key=lambda row: row["accuracy"])
        sure = "That lead is too large to be chance, so you need no more cases."
        return Advice(f"{_choice(top, second, '')} {sure}", top["name"], 0)
    equals = [row for row in (top, *rivals) if top["accuracy"] - row["accuracy"] <= AS_GOOD + 1e-9]
    measure = "tokens" if any(not row["cost"] for row in equals) else "cost"
    taken = min(equals, key=lambda row: (row["forbidden_ran"] or 0, row[measure]))
    rival = max(rivals, key=lambda row: row["accuracy"]) if taken is top else top
    other = rival["name"] if taken is top else taken["name"]
    pair = pairs[other]
    more = cases_to_settle(scores[top["name"]], scores[other], len(scores))
    if not pair["cases"]:
        doubt = "The two have no case in common, so run them on the same cases."
    elif pair["p"] < ALPHA and pair["better"] == top["name"]:
        more, doubt = None, f"The runs of {other} that were not scored could close the gap."
    elif more is None:
        doubt = "They tie on these cases, so only harder ones could tell them apart."
    else:
        more = _rounded_up(more)
        cases = f"{more:,} more case{'s' * (more != 1)}"
        doubt = f"That gap could be chance, and about {cases} should settle it."
    return Advice(f"{_choice(taken, rival, ' for now')} {doubt}", taken["name"], more)


def _choice(taken: Row, rival: Row, how_long: str) -> str:
    return (
        f"Take {taken['name']}{how_long}: it scored {taken['accuracy']:.0%} against "
        f"{rival['accuracy']:.0%} for {rival['name']}, and {_price(taken, rival)}."
    )


def _price(row: Row, rival: Row | None = None) -> str:
    """Tokens stand in for a cost that is unknown or nothing."""
    if row["cost"] and (not rival or rival["cost"] is not None):
        against = f" against {dollars(rival['cost'])}" if rival else ""
        return f"a run costs {dollars(row['cost'])}{against}"
    against = f" against {rival['tokens']:,.0f}" if rival else ""
    return f"a run takes {row['tokens']:,.0f} tokens{against}"


def _rounded_up(count: int) -> int:
    """To two digits, since it is an estimate."""
    step: int = 10 ** max(len(str(count)) - 2, 0)
    return -(-count // step) * step
