"""Limits on one turn, and the meter that holds a run to them."""

import math
import threading
import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from .endings import Stop
from .errors import SetupError
from .state import Usage

# What a pattern with a wrap-up keeps back for it: a share of each limit, up to a ceiling.
WRAP_UP_SHARE = 0.2
WRAP_UP_TOKENS = 2_000
WRAP_UP_SECONDS = 60

# One lock for all meters, since a nested run spends from several at once.
STEPS_TO_END = 20  # after the time limit, a pattern still puts its answer together
_lock = threading.RLock()


@dataclass(frozen=True, kw_only=True)
class Budget:
    """What one turn may spend. `cost` is in dollars, and `None` lifts a limit."""

    model_calls: int | None = 25
    tool_calls: int | None = 200
    tokens: int | None = None
    cost: float | None = None
    seconds: float | None = 900

    def __post_init__(self) -> None:
        for name, limit in asdict(self).items():
            may_be_zero = name in ("tool_calls", "cost")
            if limit is not None and not (limit > 0 or (may_be_zero and limit == 0)):
                raise SetupError(f"The limit on {name.replace('_', ' ')} can't be {limit}.")

    def within(self, limits: Mapping[str, float | None]) -> "Budget":
        """This budget, with each limit lowered to the one in `limits`."""
        lower = ((name, limit) for name, limit in limits.items() if limit is not None)
        own = {name: math.inf if one is None else one for name, one in vars(self).items()}
        changes: dict[str, Any] = {name: min(limit, own[name]) for name, limit in lower}
        return replace(self, **changes)


class Meter:
    """Counts what one turn spends. A nested run's meter also charges the `outer` one."""

    def __init__(self, budget: Budget, outer: "Meter | None", has_wrap_up: bool) -> None:
        self.budget, self.outer, self.has_wrap_up = budget, outer, has_wrap_up
        self.spent: dict[str, float] = defaultdict(float)
        self.ahead: dict[str, float] = defaultdict(float)  # see `raise_to`
        self.started = time.monotonic()
        self._restored: list[Usage] = []
        self.has_ended = False  # whether a stop has ended this graph's turn
        self._first_late_step: int | None = None
        self._outers: tuple[Meter, ...] = (outer, *outer._outers) if outer else ()

    def restore(self, usage: Usage) -> None:
        """Take up a turn that was paused or cut short. The time in between does not count."""
        self.started -= usage["seconds"]
        self._restored.append(usage)
        with _lock:
            for meter in (self, *self._outers):
                for name, amount in _amounts(usage).items():
                    counted = min(amount, meter.ahead[name])
                    meter.ahead[name] -= counted
                    meter.spent[name] += amount - counted

    def forget_restored(self) -> None:
        while self._restored:
            usage = self._restored.pop()
            self.started += usage["seconds"]
            self.charge(**{name: -amount for name, amount in _amounts(usage).items()})

    def is_overdue_at(self, step: int) -> bool:
        """Whether the graph has gone on long after its time was up, as a loop with no model can."""
        if self._first_late_step is None:
            self._first_late_step = None if self.left("seconds") > 0 else step
            return False
        return step > self._first_late_step + STEPS_TO_END

    def raise_to(self, total: Usage) -> None:
        """Count now what paused branches have spent, so that the first to go on can't spend it."""
        with _lock:
            for name, amount in _amounts(total).items():
                missing = max(amount - self.spent[name], 0)
                self.spent[name] += missing
                self.ahead[name] += missing

    def charge(self, **amounts: float) -> None:
        with _lock:
            for meter in (self, *self._outers):
                for name, amount in amounts.items():
                    meter.spent[name] += amount

    def pay(self, spent: Mapping[str, Any], held: Mapping[str, float] = {}) -> None:
        """Charge what a reply cost, in place of the tokens and dollars that were `held` for it."""
        self.charge(
            input_tokens=spent["input_tokens"],
            cached_tokens=spent["cached_tokens"],
            output_tokens=spent["output_tokens"],
            tokens=spent["input_tokens"] + spent["output_tokens"] - held.get("tokens", 0),
            cost=(spent["cost"] or 0) - held.get("cost", 0),
            unpriced=spent["cost"] is None,
        )

    def reserve(self, *, wrapping_up: bool = False, **amounts: float) -> Stop | None:
        """Charge `amounts` if every limit has room for them, or say which one has not."""
        with _lock:
            if self.left("seconds", wrapping_up) <= 0:
                return Stop("time_limit")
            for name, amount in amounts.items():
                if amount > 0 and amount > self.left(name, wrapping_up):
                    return Stop(f"{name.removesuffix('s')}_limit")
            self.charge(**amounts)
            return None

    def left(self, name: str, wrapping_up: bool = False) -> float:
        """What the tightest limit of this name still allows."""
        least, keep_back = math.inf, False
        for meter in (self, *self._outers):
            keep_back |= meter.has_wrap_up and not (wrapping_up and meter is self)
            if (limit := getattr(meter.budget, name)) is not None:
                spent = time.monotonic() - meter.started if name == "seconds" else meter.spent[name]
                least = min(least, limit - spent - (_kept_back(name, limit) if keep_back else 0))
        return least

    def usage(self) -> Usage:
        with _lock:
            return Usage(
                model_calls=int(self.spent["model_calls"]),
                tool_calls=int(self.spent["tool_calls"]),
                input_tokens=int(self.spent["input_tokens"]),
                cached_tokens=int(self.spent["cached_tokens"]),
                output_tokens=int(self.spent["output_tokens"]),
                cost=None if self.spent["unpriced"] else abs(round(float(self.spent["cost"]), 9)),
                seconds=round(time.monotonic() - self.started, 3),
            )

    def outermost(self) -> "Meter":
        return self.outer.outermost() if self.outer else self


def _amounts(usage: Usage) -> dict[str, float]:
    return {
        "model_calls": usage["model_calls"],
        "tool_calls": usage["tool_calls"],
        "input_tokens": usage["input_tokens"],
        "cached_tokens": usage.get("cached_tokens", 0),  # older threads have no such count
        "output_tokens": usage["output_tokens"],
        "tokens": usage["input_tokens"] + usage["output_tokens"],
        "cost": usage["cost"] or 0,
        "unpriced": usage["cost"] is None,
    }


def _kept_back(name: str, limit: float) -> float:
    if name == "model_calls":
        return 1 if limit > 1 else 0  # with a limit of one, that call does the work
    ceiling = {"tokens": WRAP_UP_TOKENS, "seconds": WRAP_UP_SECONDS, "cost": math.inf}
    return min(limit * WRAP_UP_SHARE, ceiling.get(name, 0))
