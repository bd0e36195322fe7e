"""A limit on what one owner spends in a day, which holds across turns and processes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from ..storage.database import Database
from ..turn.endings import Stop
from ..turn.prices import Price
from ..turn.waiting import OutOfTime

UNIT = 10**9  # amounts are stored in billionths of a dollar, so that sums are exact
SHORT_REPLY, LONG_REPLY = 500, 16_000  # tokens
SHARE = 0.25  # of what is left that one call takes at most, since others may be running
READING_MARGIN = 1.25  # the size of a request is an estimate until the provider has counted it
OPEN = "INSERT INTO spending (owner, day, amount) VALUES (?, ?, 0) ON CONFLICT DO NOTHING"
ADD = "UPDATE spending SET amount = amount + ? WHERE owner = ? AND day = ?"


@dataclass(frozen=True)
class Hold:
    """The most that a model call may cost. It stays counted if the process dies meanwhile."""

    purse: "Purse"
    day: str
    amount: int
    reply_tokens: float

    def settle(self, dollars: float | None) -> None:
        cost = self.amount if dollars is None else round(dollars * UNIT)
        self.purse.database.change(ADD, cost - self.amount, self.purse.owner, self.day)

    def settle_after(self, error: BaseException) -> None:
        """A call that we cancelled or gave up on may still be billed, so it stays counted."""
        if isinstance(error, Exception) and not isinstance(error, OutOfTime):
            self.settle(0)


@dataclass(frozen=True)
class Purse:
    database: Database
    owner: str
    limit: float = math.inf  # dollars a day

    def spent(self, day: str | None = None) -> float:
        query = "SELECT amount FROM spending WHERE owner = ? AND day = ?"
        rows = self.database.rows(query, self.owner, day or _today())
        return float(sum(row["amount"] for row in rows) / UNIT)

    def hold(self, prices: Sequence[Price | None], reading: int) -> Hold | Stop:
        """Set aside the price of `reading` tokens and of a reply, whose length it then limits.

        Any of the models with these `prices` may be the one that answers, so the dearest counts.
        """
        if not all(prices):
            return Stop("daily_limit", "A model has no known price, so it can't be called.")
        reading, day = int(reading * READING_MARGIN), _today()
        least, most = (
            max(price(reading, tokens, {}) for price in prices if price)
            for tokens in (SHORT_REPLY, LONG_REPLY)
        )
        self.database.change(OPEN, self.owner, day)
        while (left := self.limit - self.spent(day)) >= least:
            dollars = min(most, max(least, left * SHARE))
            amount, limit = int(dollars * UNIT), round(self.limit * UNIT)
            # It changes nothing if another turn has taken the money meanwhile.
            if self.database.change(
                f"{ADD} AND amount <= ?", amount, self.owner, day, limit - amount
            ):
                share = (dollars - least) / (most - least) if most > least else math.inf
                return Hold(self, day, amount, SHORT_REPLY + share * (LONG_REPLY - SHORT_REPLY))
        return Stop("daily_limit")


def _today() -> str:
    return datetime.now(UTC).date().isoformat()
