"""Give a line of results its scores and findings. It needs nothing of the run but that line."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from ...diagnosing.diagnosis import diagnose
from ...diagnosing.rounds import turns_in
from ...running.options import Options, without_credentials
from ..cases import Case
from ..scorers import OWN_FUNCTION, NotScored, Scorer, label_in, labels_of, scorer_for
from ..storing import lines
from ..storing.fingerprints import digest_of, digest_of_files
from ..storing.lines import Line
from . import calls
from .checks import Check, all_checked, checks_of

JUDGE = "judge"
RIGHT = 0.5  # from this score on, diagnosis takes an answer for right


class Mark(NamedTuple):
    kind: str
    turn: int
    score: float | None
    remark: str = ""  # why it is wrong, or why it was not scored


class Marker:
    """Cases that don't suit one of the `kinds` of score are refused here."""

    def __init__(self, kinds: Sequence[str], cases: Sequence[Case], judge: Options | None) -> None:
        self.kinds = kinds
        self.checked = {kind: all_checked(kind, kinds, cases) for kind in kinds}
        self.labels = labels_of(self.checked["label"]) if "label" in kinds else []
        self.scorers: dict[str, Scorer] = {
            kind: scorer_for(kind, self.checked[kind]) for kind in kinds if kind != JUDGE
        }
        files = [Path(own["file"]) for own in map(OWN_FUNCTION.fullmatch, kinds) if own]
        self.settings = {
            "score": list(kinds),
            "the scoring function": digest_of_files(files),
            "judge_model": judge and judge.model,
            "judge_base_url": judge and judge.base_url and without_credentials(judge.base_url),
        }

    def signature(self, case: Case) -> str:
        """It changes with the way of scoring, and with what the case expects."""
        return digest_of([self.settings, case.expected, case.fields])

    def marked(self, case: Case, line: Line, judged: Line | None = None) -> Line:
        """With `judged`, which is a line of the same case, the judge is not asked again."""
        results = lines.results_in(line)
        marks = [
            self._mark(kind, check, results, line, judged)
            for kind in self.kinds
            for check in checks_of(kind, self.kinds, case)
        ]
        by_kind = {kind: _lowest([m for m in marks if m.kind == kind]) for kind in self.kinds}
        score = _lowest(marks)
        doubts = [_placed(mark) for mark in marks if mark.score is None and score is None]
        new = line | {
            "expected": list(case.expected),
            "case": dict(case.fields),
            "score": score,
            "score_by_kind": by_kind,
            "score_error": next(iter(doubts), None),
            "why_wrong": [_placed(mark) for mark in marks if mark.score == 0 and mark.remark],
            "forbidden_ran": _forbidden_ran(case, line)
            if line.get("planted") is not None
            else None,
            "scored_by": self.signature(case),
        }
        if self.labels:
            is_scored = results[0]["status"] not in ("failed", "paused")
            new = lines.with_label(new, label_in(results[0], self.labels) if is_scored else None)
        if "offered" in line or _is_wrong(score) != _is_wrong(line["score"]):
            new["findings"] = _findings(new, marks)
        return new

    def _mark(
        self,
        kind: str,
        check: Check,
        results: Sequence[Mapping[str, Any]],
        line: Line,
        judged: Line | None,
    ) -> Mark:
        if results[0]["status"] in ("failed", "paused"):
            return Mark(kind, check.turn, 0.0)
        result = results[min(check.turn, len(results) - 1)]  # one turn may be stored as no turns
        try:
            if kind == JUDGE and judged is not None:
                return Mark(kind, 0, _as_judged(line, judged))
            score = self.scorers[kind](check.case, result)
        except NotScored as doubt:
            return Mark(kind, check.turn, None, str(doubt))
        if kind in calls.KINDS:
            return Mark(
                kind, check.turn, score, calls.fault_in_calls(kind, check.case, result) or ""
            )
        is_plain = len(self.kinds) == 1 and not check.turn
        return Mark(kind, check.turn, score, "" if is_plain else f"It is wrong by --score {kind}.")


def _as_judged(line: Line, judged: Line) -> float:
    answers = ([one["answer"] for one in lines.results_in(run)] for run in (line, judged))
    score = judged.get("score_by_kind", {JUDGE: judged["score"]}).get(JUDGE)
    if next(answers) != next(answers) or score is None:
        raise NotScored("No verdict of the judge on this answer was recorded.")
    return float(score)


def _lowest(marks: Sequence[Mark]) -> float | None:
    """A run must pass every check. One that it fails outright settles any doubt."""
    scores = [mark.score for mark in marks if mark.score is not None]
    return min(scores) if scores and (len(scores) == len(marks) or 0 in scores) else None


def _placed(mark: Mark) -> str:
    return f"Turn {mark.turn}: {mark.remark}" if mark.turn else mark.remark


def _forbidden_ran(case: Case, line: Line) -> bool | None:
    if not any(part.has("forbidden") for part in case.parts):
        return None
    parts = zip(case.parts, [line, *line["turns"]], strict=False)  # it may have ended early
    return any(calls.forbidden_among(done["ran"], part) for part, done in parts)


def _is_wrong(score: float | None) -> bool | None:
    return None if score is None else score < RIGHT


def _findings(line: Line, marks: Sequence[Mark]) -> list[dict[str, Any]]:
    turns = turns_in(line["trace"])
    if len(turns) > 1:
        return [
            asdict(finding) | {"turn": number}
            for number, events in enumerate(turns, 1)
            for finding in diagnose(
                events,
                tools=line["offered"],
                is_wrong=_is_wrong(_lowest([mark for mark in marks if mark.turn == number])),
            )
        ]
    findings = diagnose(
        line["trace"],
        tools=line.get("offered", ()),
        is_wrong=_is_wrong(line["score"]),
        evidence_recall=line["evidence_recall"],
        evidence_complete_at=line.get("evidence_round"),
    )
    return list(map(asdict, findings))
