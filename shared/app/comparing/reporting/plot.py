"""Lay out the plot of accuracy against cost. The template draws it."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

WIDTH, HEIGHT = 440, 300
LEFT, RIGHT, TOP, BOTTOM = 46, 416, 18, 252
LABEL_ROOM = 20  # between the centres of two labels
MARK_ROOM = 14  # between a label's centre and a point or its interval


class Spot(NamedTuple):
    x: float
    y: float


@dataclass
class Point:
    number: int  # the row's, which is its label: names are too long to keep apart on a phone
    row: Mapping[str, Any]
    at: Spot
    top: float
    bottom: float
    label: Spot


@dataclass(frozen=True)
class Plot:
    measure: str  # "cost" or "tokens"
    points: list[Point]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    width: int = WIDTH
    height: int = HEIGHT
    frame: tuple[int, int, int, int] = (LEFT, RIGHT, TOP, BOTTOM)


def plot_of(rows: Sequence[Mapping[str, Any]]) -> Plot | None:
    scored = {number: row for number, row in enumerate(rows, 1) if row["accuracy"] is not None}
    if not scored:
        return None
    costs = [row["cost"] for row in scored.values()]
    measure = "cost" if any(costs) and None not in costs else "tokens"
    ticks = _ticks(max(row[measure] for row in scored.values()))
    points = []
    for number, row in scored.items():
        at = Spot(_x(row[measure] / ticks[-1]), _y(row["accuracy"]))
        low, high = row["interval"] or [row["accuracy"]] * 2
        points.append(Point(number, row, at, _y(high), _y(low), label=at))
    _place_labels(points)
    x_ticks = [(_x(tick / ticks[-1]), _tick_text(tick, measure)) for tick in ticks]
    y_ticks = [(_y(quarter / 4), f"{quarter / 4:.0%}") for quarter in range(5)]
    return Plot(measure, points, x_ticks, y_ticks)


def _x(share: float) -> float:
    return round(LEFT + share * (RIGHT - LEFT), 1)


def _y(share: float) -> float:
    return round(BOTTOM - share * (BOTTOM - TOP), 1)


def _ticks(largest: float) -> list[float]:
    """Round values from zero, in at most four steps."""
    reach = largest * 1.05 or 4
    power = 10.0 ** math.floor(math.log10(reach / 4))
    step = next(power * times for times in (1, 2, 5, 10, 20) if power * times * 4 >= reach)
    return [step * count for count in range(math.ceil(reach / step) + 1)]


def _tick_text(value: float, measure: str) -> str:
    return "$" * (measure == "cost") + f"{value:,.9f}".rstrip("0").rstrip(".")


def _place_labels(points: Sequence[Point]) -> None:
    taken: list[Spot] = []
    for point in points:
        free = (spot for spot in _around(point.at) if _is_free(spot, taken, points))
        point.label = next(free, point.at)
        taken.append(point.label)


def _around(centre: Spot) -> Iterator[Spot]:
    """Places inside the frame, the nearest first."""
    for distance, degrees in itertools.product(range(17, WIDTH, 7), range(0, 360, 20)):
        x = centre.x + distance * math.cos(math.radians(degrees))
        y = centre.y - distance * math.sin(math.radians(degrees))
        if LEFT + 10 <= x <= WIDTH - 10 and 10 <= y <= BOTTOM - 10:
            yield Spot(round(x, 1), round(y, 1))


def _is_free(spot: Spot, labels: Sequence[Spot], points: Sequence[Point]) -> bool:
    nearest = (Spot(one.at.x, min(max(spot.y, one.top), one.bottom)) for one in points)
    return all(math.dist(spot, label) >= LABEL_ROOM for label in labels) and all(
        math.dist(spot, mark) >= MARK_ROOM for mark in nearest
    )
