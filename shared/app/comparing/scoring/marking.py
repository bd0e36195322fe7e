"""Turn a trial into a line of results: its score, its evidence recall and what went wrong."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from ...diagnosing.diagnosis import diagnose
from ..cases import Case
from ..running.case_tools import tools_of
from ..running.trials import Entrant, Trial
from ..scorers import NotScored, Scorer, evidence_recall, label_in

Line = dict[str, Any]
RESULT = ("answer", "status", "reason", "detail")
RIGHT = 0.5  # from this score on, diagnosis takes an answer for right


@dataclass(frozen=True)
class Marker:
    scorer: Scorer | None
    labels: Sequence[str]
    sources: Collection[str]  # every source and title in the documents

    def line(self, entrant: Entrant, case: Case, trial: Trial) -> Line:
        ending, contender = trial.ending, entrant.contender
        recall, complete_at = self._recall(case, trial)
        line = {
            "pattern": contender.pattern.name,
            "id": case.id,
            "model": contender.options.model,
            "prompt": contender.prompt,
            "input": case.input,
            "expected": list(case.expected),
            **{name: getattr(ending, name) for name in RESULT},
            "is_an_answer": _is_an_answer(trial),
            "calls": trial.calls,
            "usage": ending.usage,
            "score": None,
            "score_error": None,
            **({"label": None} if self.labels else {}),
            "evidence_recall": recall,
            "evidence_round": complete_at,
            "findings": [],
            "trace": trial.events,
        }
        for name in contender.pattern.outputs:
            line[f"own_{name}" if name in line else name] = ending.outputs.get(name)
        return self.marked(entrant, case, line)

    def marked(self, entrant: Entrant, case: Case, line: Line) -> Line:
        """The line with its score and findings. It needs nothing of the run but that line."""
        outputs = entrant.contender.pattern.outputs
        result = {name: line.get(f"own_{name}", line.get(name)) for name in outputs}
        result |= {name: line[name] for name in RESULT} | {"calls": line.get("calls", [])}
        if not line.get("is_an_answer", line["status"] == "answered"):
            result["answer"] = ""
        marks = self._marks(case, result)
        findings = diagnose(
            line["trace"],
            tools=[tool.name for tool in tools_of(case)] or entrant.tools,
            is_wrong=None if marks["score"] is None else marks["score"] < RIGHT,
            evidence_recall=line["evidence_recall"],
            evidence_complete_at=line.get("evidence_round"),
        )
        return line | marks | {"findings": list(map(asdict, findings))}

    def _marks(self, case: Case, result: Mapping[str, Any]) -> Line:
        marks: Line = {"score": 0.0 if self.scorer else None, "score_error": None}
        if not self.scorer or result["status"] in ("failed", "paused"):
            return marks
        if self.labels:
            marks["label"] = label_in(result, self.labels)
        try:
            return marks | {"score": self.scorer(case, result)}
        except NotScored as doubt:
            return marks | {"score": None, "score_error": str(doubt)}

    def _recall(self, case: Case, trial: Trial) -> tuple[float | None, int | None]:
        """The share of the evidence that was retrieved, and the round that completed it."""

        def after(round_: int) -> float | None:
            seen = "\n\n".join(text for when, text in trial.seen if when <= round_)
            return evidence_recall(case, seen, self.sources)

        rounds = range(len(trial.replies) + 1)
        if (recall := after(rounds[-1])) != 1:
            return recall, None
        return recall, next(round_ for round_ in rounds if after(round_) == 1)


def _is_an_answer(trial: Trial) -> bool:
    """A stopped run may hand back raw observations. They can hold the answer, but aren't one."""
    answer = trial.ending.answer
    is_written = any(
        answer in reply or answer.startswith(reply) for reply in trial.replies if reply
    )
    return trial.ending.status == "answered" or is_written
