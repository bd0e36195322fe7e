"""Plan a comparison, make the runs and the scores that are still missing, and sum them up."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from ..terminal import console
from ..terminal.progress import progress_bar
from .cases import Case
from .reporting.baseline import Baseline
from .reporting.summary import is_providers_failure, summarise
from .rules import Rules
from .running.bench import Bench
from .running.contenders import Contender, names_of
from .running.entrants import model_for
from .running.purse import Purse, Spent
from .scorers import NotScored, labels_of
from .scoring.checks import all_checked
from .scoring.judge import Judge
from .scoring.marking import JUDGE, Marker
from .storing.fingerprints import LABELS, first_scoring
from .storing.journal import FORMAT, Journal
from .storing.lines import Line
from .storing.plan import Run, plan_for, with_stored_rows

UNRELIABLE = "The judge failed its exam, so don't rely on these scores."


class Comparison:
    """Everything that can be refused is refused here, before any case runs.

    With no contenders, it holds only what `out` has.
    """

    def __init__(
        self,
        contenders: Sequence[Contender],
        all_cases: Sequence[Case],
        cases: Sequence[Case],
        rules: Rules,
        out: Path | None,
        baseline: Baseline | None = None,
    ) -> None:
        self._contenders, self._cases, self._rules = contenders, cases, rules
        self._baseline, self._kept = baseline, 0
        self._purse = Purse(rules.max_total_cost)
        self._marker = (
            None if rules.scores is None else Marker(rules.scores, all_cases, rules.judge)
        )
        labels = self._marker.labels if self._marker else []
        self._bench = Bench(contenders, cases, labels, rules, self._purse)
        self._judge = self._new_judge()
        self._journal = journal = Journal(out)
        self._first_scoring = first_scoring(journal.about)
        of_all_rows: dict[str, Any] = {LABELS: labels} | ({"replay": True} if rules.replay else {})
        of_all_rows |= {"plant": rules.plant} if rules.plant else {}
        stored = [] if rules.starts_afresh else journal.about.get("settings", [])
        plan = plan_for(contenders, cases, rules.repeats, of_all_rows, stored)
        if not rules.starts_afresh:
            plan = with_stored_rows(plan, journal, all_cases)
        self._runs = plan.runs
        self._names = names_of(list(dict.fromkeys(run.row for run in plan.runs)))
        scoring = journal.about.get("scoring") or self._first_scoring or {"score": []}
        self.kinds: Sequence[str] = scoring["score"] if rules.scores is None else rules.scores
        if baseline:
            baseline.check(self._names, cases, self.kinds, self._marker)
        if rules.starts_afresh:
            self._start_afresh()
        self._adopt(plan.settings, scoring)

    @property
    def lines(self) -> list[Line]:
        """Those that have their scores."""
        stored = self._journal.lines
        return [
            stored[run.key] | self._place(run)
            for run in self._runs
            if run.key in stored and not self._has_other_scores(run)
        ]

    def run(self) -> None:
        journal = self._journal
        costs = [line["usage"]["cost"] for line in journal.lines.values()]
        self._purse.count_earlier(costs, journal.about.get("account", {}))
        if self._judge and not journal.about.get("judge"):
            self._examine(self._judge)
        due = [run for run in self._runs if self._needs_a_run(run) or self._needs_scores(run)]
        if self._bench.has_local:  # row by row, or it would read each row's prompt for every case
            due.sort(key=lambda run: list(self._names).index(run.row))
        self._announce(due)
        self._tidy()
        workers = self._bench.concurrency
        with progress_bar("Comparing") as progress, ThreadPoolExecutor(workers) as pool:
            progress(0, len(due))
            try:
                for done, made in enumerate(as_completed(pool.submit(self._make, r) for r in due)):
                    journal.remember(account=self._purse.account())
                    made.result()
                    progress(done + 1, len(due))
            finally:
                pool.shutdown(cancel_futures=True)
        self._tidy()

    def summary(self) -> dict[str, Any]:
        lines, about = self.lines, self._journal.about
        judge = about.get("judge") if JUDGE in self.kinds else None
        figures = summarise(self._names, lines, self._labels())
        if judge and not judge["is_reliable"]:
            figures["verdict"] = f"{UNRELIABLE} {figures['verdict']}"
        return figures | {
            "tasks": about.get("tasks", "stored cases"),
            "score": " and ".join(self.kinds) or None,
            "cases": len({run.case.id for run in self._runs}),
            "repeats": max(run.repeat for run in self._runs),
            "missing": max(about.get("runs", 0), len(self._runs)) - len(lines),
            "not_scored": sum(row["not_scored"] for row in figures["rows"]),
            "from_earlier_starts": self._kept,
            "is_cost_known": self._purse.is_known,
            "is_replayed": any(one.get("replay") for one in about["settings"]),
            "judge": judge,
            "baseline": self._baseline and self._baseline.against(lines, self._rules.replay),
        }

    def close(self) -> None:
        self._journal.close()

    # The folder

    def _start_afresh(self) -> None:
        """Anything may have changed since an earlier start, so a gate judges only its own runs."""
        about = self._journal.about
        is_finished = len(self._journal.lines) >= about.get("runs", len(self._runs))
        if place := self._journal.set_aside():
            console.note(
                "Every run is repeated, because --fail-under, --baseline and --replay judge only "
                f"new runs. The earlier results are in {place}."
            )
        if is_finished:  # or else its spending still counts towards --max-total-cost
            about.pop("account", None)

    def _adopt(self, settings: Sequence[dict[str, Any]], scoring: dict[str, Any]) -> None:
        journal, replay = self._journal, self._rules.replay
        if any(map(self._needs_new_scores, self._runs)):
            console.note(f"The earlier scores are kept in {journal.keep_a_copy()}.")
        if not journal.lines:  # the money is spent all the same
            journal.about = {"account": journal.about.get("account", {})}
        fields: dict[str, Any] = {"format": FORMAT, "settings": settings}
        if self._marker:
            fields["scoring"] = now = self._marker.settings
            if any(scoring.get(name) != now[name] for name in ("judge_model", "judge_base_url")):
                fields["judge"] = None
        if self._rules.tasks:
            fields["tasks"] = self._rules.tasks.name
        if self._contenders:
            models = journal.about.get("models", {}) | self._bench.described_models()
            fields |= {"models": models, "runs": len(self._runs)}
        journal.remember(**fields | ({"judge": replay.about.get("judge")} if replay else {}))

    def _tidy(self) -> None:
        stored = self._journal.lines
        self._journal.lines = {
            run.key: stored[run.key] | self._place(run) for run in self._runs if run.key in stored
        }
        self._journal.rewrite()

    def _place(self, run: Run) -> Line:
        place = {"row": self._names[run.row], "repeat": run.repeat, "key": run.key}
        return place | {"prompt": run.row.prompt}

    # What is still to do

    def _needs_a_run(self, run: Run) -> bool:
        line = self._journal.lines.get(run.key)
        is_retried = bool(line and self._rules.retry_failed and is_providers_failure(line))
        return bool(run.contender) and (not line or is_retried)

    def _needs_scores(self, run: Run) -> bool:
        has_failed = self._rules.retry_failed and self._journal.lines[run.key]["score_error"]
        return self._needs_new_scores(run) or bool(self._marker and has_failed)

    def _needs_new_scores(self, run: Run) -> bool:
        """A command that only scores does all of it again, unless that would cost money."""
        if not (self._marker and run.key in self._journal.lines):
            return False
        return self._has_other_scores(run) or not (self._contenders or self._judge)

    def _has_other_scores(self, run: Run) -> bool:
        if not self._marker:
            return False
        if signature := self._journal.lines[run.key].get("scored_by"):
            return bool(signature != self._marker.signature(run.case))
        first, now = self._first_scoring or {}, self._marker.settings
        is_same = all(first.get(name) == now[name] for name in now if name != "judge_base_url")
        return not (self._contenders and is_same)

    def _announce(self, due: Sequence[Run]) -> None:
        new = sum(map(self._needs_a_run, due))
        self._kept = len(self._runs) - new
        if self._contenders:
            others = " The others are reused, unchanged, from an earlier start." * bool(self._kept)
            console.note(f"Runs to make: {new:,} of {len(self._runs):,}.{others}")
        if len(due) > new:
            console.note(f"Stored runs to score again: {len(due) - new:,}.")

    # Doing it

    def _make(self, run: Run) -> None:
        with suppress(Spent):
            if run.contender and self._needs_a_run(run):
                with self._purse.one_run():
                    line, tape, recorded = self._bench.run(run.contender, run.case, run.repeat)
                    self._journal.keep_replies(run.key, tape)
                    self._score(run, line, recorded)
            elif self._judge:  # the answer is paid for, and stands
                with self._purse.one_run():
                    self._score(run, self._journal.lines[run.key])
            else:
                self._score(run, self._journal.lines[run.key])

    def _score(self, run: Run, line: Line, recorded: Line | None = None) -> None:
        line = self._marker.marked(run.case, line, recorded) if self._marker else line
        self._journal.add(line | self._place(run))

    def _new_judge(self) -> Judge | None:
        if not (self._marker and (options := self._rules.judge)):
            return None
        model = model_for(options, self._bench.concurrency)
        self._purse.check_price(model, JUDGE)
        judge = self._marker.scorers[JUDGE] = Judge(model, str(options.model), self._purse)
        return judge

    def _examine(self, judge: Judge) -> None:
        console.note("Testing the judge on answers that are known to be right or wrong.")
        try:
            with self._purse.apart_from_runs():
                exam = judge.sit_exam(all_checked(JUDGE, self.kinds, self._cases))
                self._journal.remember(judge=exam)
        except Spent:
            raise click.ClickException(
                "--max-total-cost is too low for the exam, which tests the judge on known answers."
            ) from None
        except NotScored as error:
            raise click.ClickException(str(error)) from None
        finally:
            self._journal.remember(account=self._purse.account())

    def _labels(self) -> Sequence[str]:
        if self._marker or "label" not in self.kinds:
            return self._marker.labels if self._marker else []
        return labels_of([part for case in self._cases for part in case.parts])
