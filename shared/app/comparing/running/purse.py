"""The limit on what a whole comparison may cost."""

import math
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from langchain_core.language_models import BaseChatModel

from ....kit import Budget, Caller, SetupError
from ...errors import WrongCall


class Spent(Exception):
    """The money is gone. A run that this cuts short is not recorded."""


def has_price(model: BaseChatModel) -> bool:
    try:
        Caller(model, Budget(cost=1))
    except SetupError:  # a limit on cost is refused without one
        return False
    return True


class Purse:
    def __init__(self, limit: float | None) -> None:
        self.limit = math.inf if limit is None else limit
        self.spent = 0.0
        self.overhead = 0.0  # the part of it that went on no run, such as a judge's exam
        self.is_known = True  # or else `spent` is only the part that is
        self._runs = self._running = 0
        self._changed = threading.Condition()

    def check_price(self, model: BaseChatModel, name: str) -> None:
        if math.isfinite(self.limit) and not has_price(model):
            raise WrongCall(f"--max-total-cost needs the model's price. Add --price {name}=IN,OUT.")

    def count_earlier(
        self, costs: Sequence[float | None], account: Mapping[str, float | None]
    ) -> None:
        """`costs` are those of the recorded runs. An earlier `account` has all the rest too."""
        self.is_known = None not in (*costs, *account.values())
        self.spent = max(sum(filter(None, costs)), account.get("spent") or 0)
        self.overhead = (account.get("overhead") or 0) if costs else self.spent
        self._runs += len(costs)

    def account(self) -> dict[str, float | None]:
        amounts = {"spent": self.spent, "overhead": self.overhead}
        return {name: amount if self.is_known else None for name, amount in amounts.items()}

    def charge(self, cost: float | None) -> None:
        with self._changed:
            self.is_known &= cost is not None
            self.spent += cost or 0
            if self.spent > self.limit:
                raise Spent

    @contextmanager
    def apart_from_runs(self) -> Iterator[None]:
        """What is charged in here counts towards the limit, but not towards the mean of a run."""
        before = self.spent
        if before > self.limit or (not self.is_known and math.isfinite(self.limit)):
            raise Spent
        try:
            yield
        finally:
            self.overhead += self.spent - before

    @contextmanager
    def one_run(self) -> Iterator[None]:
        """Start only if this run and those under way fit, at the mean cost of a run so far."""
        with self._changed:
            self._changed.wait_for(lambda: self._has_room() or not self._running)
            if not self._has_room():
                raise Spent
            self._running += 1
        try:
            yield
        finally:
            with self._changed:
                self._running, self._runs = self._running - 1, self._runs + 1
                self._changed.notify_all()

    def _has_room(self) -> bool:
        if not self.is_known:
            return math.isinf(self.limit)
        if not self._runs:  # the first run goes alone, to learn what one costs
            return math.isinf(self.limit) or (not self._running and self.spent <= self.limit)
        mean = (self.spent - self.overhead) / self._runs
        return self.spent + (self._running + 1) * mean <= self.limit + 1e-9
