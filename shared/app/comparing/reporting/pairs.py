"""Where each two rows differ, for the reader who picks them in the report."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from math import comb
from typing import Any, NamedTuple

from .statistics import ALPHA, means_of, paired_p
from .summary import scores_of


class Pair(NamedTuple):
    numbers: tuple[int, int]  # of the two rows, from 1
    wins: tuple[list[str], list[str]]  # the cases in which each scored more
    shared: int
    p: float  # corrected for the number of pairs, as in the verdict

    @property
    def is_clear(self) -> bool:
        return self.p < ALPHA


def pairs_of(rows: Sequence[Mapping[str, Any]], results: Sequence[Any]) -> list[Pair]:
    scores = {
        number: own
        for number, row in enumerate(rows, 1)
        if (own := scores_of([line for line in results if line["row"] == row["name"]]))
    }
    means, pairs = {number: means_of(own) for number, own in scores.items()}, []
    for a, b in combinations(scores, 2):
        gaps = {id: round(means[a][id] - means[b][id], 9) for id in means[a] if id in means[b]}
        wins = [id for id in gaps if gaps[id] > 0], [id for id in gaps if gaps[id] < 0]
        p = min(1.0, comb(len(scores), 2) * paired_p(scores[a], scores[b]))
        pairs.append(Pair((a, b), wins, len(gaps), p))
    return pairs
