"""`--baseline`: which cases broke since an earlier comparison, and whether that is chance."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from ...errors import WrongCall
from ..cases import Case
from ..scoring.marking import JUDGE, Marker
from ..storing.earlier import Earlier
from ..storing.lines import Line, Row
from .statistics import ALPHA, means_of, worsening_p
from .summary import scores_of


class Baseline(Earlier):
    def __init__(self, folder: str) -> None:
        super().__init__(folder, "--baseline")
        self._before: dict[str, list[Line]] = {}  # by today's name of each row
        self._was: dict[str, str] = {}

    def check(
        self,
        names: Mapping[Row, str],
        cases: Sequence[Case],
        kinds: Sequence[str],
        marker: Marker | None,
    ) -> None:
        """Its runs get today's scorers and expectations, so that only the agent differs."""
        then = self.scoring["score"]
        if not kinds:
            raise WrongCall("--baseline needs scores, and these cases have no `expected` column.")
        if (JUDGE in kinds and JUDGE not in then) or not (marker or then == list(kinds)):
            flags = " ".join(f"--score {kind}" for kind in kinds)
            raise WrongCall(
                f"--baseline: {self.name} was scored in another way. "
                f"Score it first, with: compare --out {self.name} {flags}"
            )
        for row, name in names.items():
            earlier = self.counterpart(row)
            if earlier and earlier != row and earlier in names:  # it is another row's baseline
                earlier = None
            runs = [(c, line) for c in cases if earlier for line in self.runs_of(earlier, c)]
            self._was[name] = runs[0][1]["row"] if runs else ""
            self._before[name] = [
                (marker.marked(case, line, judged=line) if marker else line) | {"id": case.id}
                for case, line in runs
            ]
        if not any(self._before.values()):
            known = ", ".join(dict.fromkeys(line["row"] for line in self.lines))
            raise WrongCall(
                f"--baseline: {self.name} has none of these rows on these cases. Its rows are: "
                f"{known}."
            )

    def against(self, lines: Sequence[Line], replay: Earlier | None) -> dict[str, Any]:
        is_exact = bool(replay and self.is_at(replay.folder))
        rows = [
            self._row(name, [line for line in lines if line["row"] == name], is_exact)
            for name in self._before
        ]
        is_regression = any(row["is_regression"] for row in rows)
        return {"folder": self.name, "rows": rows, "is_regression": is_regression}

    def _row(self, name: str, lines: Sequence[Line], is_exact: bool) -> dict[str, Any]:
        """A replay of the baseline itself leaves nothing to chance."""
        scores = scores_of(self._before[name]), scores_of(lines)
        before, now = map(means_of, scores)
        worst = {line["id"]: line for line in sorted(lines, key=lambda one: -(one["score"] or 0))}
        shared = [
            {"id": id, "input": worst[id]["input"], "before": before[id], "now": now[id], "why": ""}
            for id in dict.fromkeys(line["id"] for line in lines)
            if id in before and id in now
        ]
        broke = [c | {"why": _why(worst[c["id"]])} for c in shared if c["now"] < c["before"] - 1e-9]
        gated = sum(map(bool, self._before.values()))  # each has its chance of a false alarm
        p = min(1.0, gated * worsening_p(*scores))
        row = {
            "name": name,
            "was": self._was[name] or None,
            "cases": len(shared),
            "before": fmean(case["before"] for case in shared) if shared else None,
            "now": fmean(case["now"] for case in shared) if shared else None,
            "broke": broke,
            "mended": [case for case in shared if case["now"] > case["before"] + 1e-9],
            "p": None if is_exact else p,
            "is_regression": bool(broke) and (is_exact or p <= ALPHA),
        }
        return row | {"verdict": _in_words(row)}


def _why(line: Line) -> str:
    reasons = [*line.get("why_wrong", ()), line["score_error"], line["detail"]]
    return str(next(filter(None, reasons), ""))


def _in_words(row: Mapping[str, Any]) -> str:
    if not row["cases"]:
        return f"{row['name']} has nothing to compare with in the baseline."
    was = "" if row["was"] == row["name"] else f" ({row['was']})"
    change = (
        f"{row['name']} went from {row['before']:.0%} in the baseline{was} to {row['now']:.0%}. "
        f"Of {row['cases']:,} cases, {len(row['broke']):,} broke and {len(row['mended']):,} "
        f"{'was' if len(row['mended']) == 1 else 'were'} mended."
    )
    if row["is_regression"]:
        return f"{change} This is a clear regression."
    if row["now"] < row["before"]:
        advice = "More cases, or more --repeats in both comparisons, would tell."
        return f"{change} That could be chance (p = {row['p']:.2f}). {advice}"
    return change
