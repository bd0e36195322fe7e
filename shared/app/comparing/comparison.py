"""Plan a comparison, make the runs that are still missing, and sum them up."""

import shutil
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import click

from ...kit.models.choosing import is_local
from ..errors import WrongCall
from ..running import wiring
from ..running.options import Options, without_credentials
from ..terminal import console
from ..terminal.progress import progress_bar
from .cases import Case
from .reporting.summary import is_providers_failure, summarise
from .running import trials
from .running.case_settings import check_settings
from .running.case_tools import tools_of
from .running.contenders import Contender
from .running.purse import Purse, Spent
from .running.servers import JUDGE
from .running.trials import Entrant
from .scorers import NotScored, Scorer, labels_of, scorer_for
from .scoring.judge import Judge
from .scoring.marking import Marker
from .storing import fingerprints
from .storing.journal import Journal, Line

HOSTED_CONCURRENCY = 4
UNRELIABLE = "The judge failed its exam, so don't rely on these scores."


@dataclass(frozen=True)
class Rules:
    score: str | None
    repeats: int
    concurrency: int | None
    max_total_cost: float | None
    retry_failed: bool
    judge: Options | None = None
    is_gated: bool = False  # by --fail-under
    tasks_folder: Path = Path()  # where the paths in a case start


class Run(NamedTuple):
    key: str
    entrant: Entrant
    case: Case
    repeat: int


class Comparison:
    """Everything that can be refused is refused here, before any case runs."""

    def __init__(
        self,
        contenders: Sequence[Contender],
        all_cases: Sequence[Case],
        cases: Sequence[Case],
        rules: Rules,
        out: Path | None,
    ) -> None:
        self._contenders, self._cases, self._rules = contenders, cases, rules
        self._kept = 0
        self._purse = Purse(rules.max_total_cost)
        scorer = _plain_scorer(rules.score, all_cases)
        for case in cases:
            tools_of(case)
            check_settings(case, [one.pattern for one in contenders])
        self._labels = labels_of(all_cases) if rules.score == "label" else []
        self._has_local = any(is_local(str(one.options.model)) for one in contenders)
        self._concurrency = rules.concurrency or (1 if self._has_local else HOSTED_CONCURRENCY)
        scratch = _scratch_folder()
        entrants = [Entrant(one, self._labels, scratch) for one in contenders]
        for entrant in entrants:
            entrant.prepare(cases, rules.tasks_folder)
            entrant.load_model(self._concurrency, self._purse)
        self._judge = self._new_judge(rules.judge) if rules.judge else None
        self._marker = Marker(self._judge or scorer, self._labels, self._sources())
        self._journal = Journal(out)
        settings = [self._settings(one) for one in contenders]
        # Case by case, so that an unfinished comparison still has pairs.
        self._runs = [
            Run(fingerprints.key_of(own, case, repeat), entrant, case, repeat)
            for case in cases
            for repeat in range(1, rules.repeats + 1)
            for entrant, own in zip(entrants, settings, strict=True)
        ]
        self._journal.check([run.key for run in self._runs], settings)
        if rules.is_gated:
            self._start_afresh()
        self._journal.adopt(settings)

    @property
    def lines(self) -> list[Line]:
        stored = self._journal.lines
        return [stored[run.key] | _place(run) for run in self._runs if run.key in stored]

    def run(self) -> None:
        journal = self._journal
        journal.lines = {line["key"]: line for line in self.lines}
        journal.rewrite()
        costs = [line["usage"]["cost"] for line in self.lines]
        self._purse.count_earlier(costs, journal.about.get("account", {}))
        if self._judge and "judge" not in journal.about:
            self._examine(self._judge)
        due = [run for run in self._runs if self._is_due(run)]
        if self._has_local:  # row by row, or the model would read each row's prompt for every case
            due.sort(key=lambda run: self._contenders.index(run.entrant.contender))
        self._kept = len(self._runs) - len(due)
        others = " The others are from an earlier start, as they were then." * bool(self._kept)
        console.note(f"Runs to make: {len(due):,} of {len(self._runs):,}.{others}")
        with progress_bar("Comparing") as progress, ThreadPoolExecutor(self._concurrency) as pool:
            progress(0, len(due))
            try:
                for done, made in enumerate(as_completed(pool.submit(self._make, r) for r in due)):
                    journal.remember(account=self._purse.account())
                    made.result()
                    progress(done + 1, len(due))
            finally:
                pool.shutdown(cancel_futures=True)

    def summary(self, tasks: str) -> dict[str, Any]:
        lines, judge = self.lines, self._journal.about.get("judge")
        figures = summarise(self._contenders, lines, self._labels)
        if judge and not judge["is_reliable"]:
            figures["verdict"] = f"{UNRELIABLE} {figures['verdict']}"
        return figures | {
            "tasks": tasks,
            "score": self._rules.score,
            "cases": len(self._cases),
            "repeats": self._rules.repeats,
            "missing": len(self._runs) - len(lines),
            "not_scored": sum(row["not_scored"] for row in figures["rows"]),
            "from_earlier_starts": self._kept,
            "is_cost_known": self._purse.is_known,
            "judge": judge,
        }

    def _settings(self, contender: Contender) -> fingerprints.Settings:
        settings = fingerprints.settings_of(contender) | self._scoring()
        return fingerprints.as_stored(settings, contender, self._journal.about)

    def _start_afresh(self) -> None:
        """Anything may have changed since an earlier start, so a gate judges only its own runs."""
        is_finished = len(self._journal.lines) == len(self._runs)
        if place := self._journal.set_aside():
            console.note(f"--fail-under makes every run anew. The earlier results are in {place}.")
        if is_finished:  # or else its spending still counts towards --max-total-cost
            self._journal.about.pop("account", None)

    def _is_due(self, run: Run) -> bool:
        if not (line := self._journal.lines.get(run.key)):
            return True
        return self._rules.retry_failed and bool(is_providers_failure(line) or line["score_error"])

    def _make(self, run: Run) -> None:
        with suppress(Spent), self._purse.one_run():
            stored = self._journal.lines.get(run.key)
            if stored and stored["score_error"]:  # the answer is paid for, and stands
                line = self._marker.marked(run.entrant, run.case, stored)
            else:
                trial = run.entrant.run(run.case, self._purse)
                line = self._marker.line(run.entrant, run.case, trial)
            self._journal.add(line | _place(run))

    def _examine(self, judge: Judge) -> None:
        console.note("Trying the judge on answers that are known to be right or wrong.")
        try:
            with self._purse.apart_from_runs():
                self._journal.remember(judge=judge.sit_exam(self._cases))
        except Spent:
            raise click.ClickException("--max-total-cost is too low for the exam.") from None
        except NotScored as error:
            raise click.ClickException(str(error)) from None
        finally:
            self._journal.remember(account=self._purse.account())

    def _new_judge(self, options: Options) -> Judge:
        model = trials.model_for(options, self._concurrency)
        self._purse.check_price(model, JUDGE)
        return Judge(model, str(options.model), self._purse)

    def _scoring(self) -> dict[str, Any]:
        kind = self._rules.score or ""
        files = [Path(kind), Path(kind.rpartition(":")[0])] if ".py" in kind.lower() else []
        judge = self._rules.judge
        address = judge and judge.base_url
        is_apart = address not in (None, *(one.options.base_url for one in self._contenders))
        return ({"judge_base_url": without_credentials(str(address))} if is_apart else {}) | {
            "score": kind,
            "the scoring function": fingerprints.digest_of_files(files),
            "the labels": self._labels,
            "judge_model": judge and judge.model,
        }

    def _sources(self) -> set[str]:
        searching = [one.options for one in self._contenders if one.options.docs]
        needed = searching and any(case.evidence for case in self._cases)
        return wiring.documents(searching[0]).sources() if needed else set()


def _plain_scorer(kind: str | None, cases: Sequence[Case]) -> Scorer | None:
    if kind == "judge" and not cases[0].expected:
        raise WrongCall("--score judge needs an `expected` answer in each case, to mark against.")
    return None if kind in (None, "judge") else scorer_for(str(kind), cases)


def _place(run: Run) -> Line:
    return {"row": run.entrant.contender.name, "repeat": run.repeat, "key": run.key}


def _scratch_folder() -> Path:
    folder = Path(tempfile.mkdtemp(prefix="patternbook-"))
    console.before_leaving(lambda: shutil.rmtree(folder, ignore_errors=True))
    return folder
