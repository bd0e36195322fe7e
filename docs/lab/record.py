"""Record the lab's runs: `python -m docs.lab.record [NAME...]`, from the checkout's root."""

import json
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
from langchain_core.language_models import BaseChatModel

from patternbook.app import catalogue
from patternbook.app.comparing.cases import Case
from patternbook.app.comparing.running.trials import is_an_answer, recall_of
from patternbook.app.comparing.scorers import NotScored, evidence_recall, scorer_for
from patternbook.app.embedded.cache import REPOSITORY
from patternbook.app.running import wiring
from patternbook.app.running.options import Options
from patternbook.kit import Decision, ScriptedModel, Thread, Threads
from patternbook.kit.models.choosing import EMBEDDED

from .embed import FORMAT, RECORDINGS
from .runs import Run, runs_named
from .steps import END, START, Steps, Watched, message


class Take:
    """One run, with its tools and documents ready, and `folder` for the files that it writes."""

    def __init__(self, run: Run, folder: Path) -> None:
        settings = [*run.options.set] + [
            f"{key}={folder / Path(about['default']).name}"
            for key, about in run.pattern.settings.items()
            if about["type"] == "path" and "default" in about
        ]
        self.run, self._folder = run, folder
        self._options = replace(run.options, set=settings).checked(run.pattern)
        self._arguments = wiring.arguments_for(run.pattern, self._options)

    def record(self, model: BaseChatModel, model_name: str | None) -> dict[str, Any]:
        """`model_name` is None for a scripted model."""
        steps = Steps(self.run.pattern.outputs)
        *_, ending = endings = [
            self._ending(model, steps, task) for task in (self.run.task, *self.run.later_tasks)
        ]
        recording = {
            "format": FORMAT,
            "pattern": self.run.pattern.name,
            "model": model_name,
            "cap": self._options.max_model_calls,
            "status": ending.status,
            "reason": ending.reason,
            "model_calls": sum(one.usage["model_calls"] for one in endings),
            "input_tokens": sum(one.usage["input_tokens"] for one in endings),
            **({"caption": self.run.caption} if self.run.caption else {}),
            **(self._marks(self.run.case, ending, steps) if self.run.case else {}),
            "steps": steps.all,
        }
        own_folder = json.dumps(str(self._folder))[1:-1]
        return dict(json.loads(json.dumps(recording).replace(own_folder, ".")))

    def _ending(self, model: BaseChatModel, steps: Steps, task: str) -> Thread:
        pattern, context = self.run.pattern, wiring.runtime_context(self.run.pattern, self._options)
        task = wiring.prepared_input(pattern, self._options, task)
        steps.add(START, message("input", task))
        start, thread = steps.all[-1], f"from-step-{len(steps.all)}"
        with Threads(self._folder / "threads.db") as threads:
            store = threads.store if pattern.needs_store else None
            built = wiring.build(pattern, model, self._arguments, threads.checkpointer, store)
            graph: Any = Watched(built, steps)
            ending = threads.run(graph, task, thread=thread, context=context)
            start["messages"] = [message("input", ending.task)]  # as it was stored
            while ending.pending:
                names = ", ".join(call["name"] for call in ending.pending)
                said = f"The run paused for a person. The recorder approved: {names}."
                steps.all[-1]["messages"].append(message("approval", said))
                decision = Decision("approve", by="the recorder")
                ending = threads.resume(graph, thread, decision, context=context)
        steps.add(END, message("answer", ending.answer))
        return ending

    def _marks(self, case: Case, ending: Thread, steps: Steps) -> dict[str, Any]:
        """As `compare --score contains` marks it. Each step also gets the evidence found so far."""
        for step, seen in zip(steps.all, steps.seen_by_step, strict=True):
            step["evidence"] = [
                item
                for item in case.evidence
                if evidence_recall(replace(case, evidence=(item,)), seen)
            ]
        has_answer = is_an_answer(ending.status, ending.answer, steps.replies)
        try:
            score = scorer_for("contains", [case])(case, {"answer": ending.answer * has_answer})
        except NotScored:
            score = None
        return {"question": case.id, "score": score, "recall": recall_of(case, steps.seen)[0]}


def _record(take: Take, model: BaseChatModel | None, out: Path) -> str:
    if take.run.script or model is None:
        recording = take.record(ScriptedModel(take.run.script), None)
    else:
        recording = take.record(model, REPOSITORY.partition("/")[2])
    if recording["status"] == "failed":  # the model could not be used, which teaches nothing
        return f"not saved, because it failed with {recording['reason']}"
    file = out / f"{take.run.name}.json"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(recording, indent=1, ensure_ascii=False) + "\n", "utf-8")
    return str(recording["status"])


@click.command()
@click.argument("names", nargs=-1)
@click.option("--threads", type=click.IntRange(1), default=1, help="How many the model uses.")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), default=RECORDINGS)
def main(names: Sequence[str], threads: int, out: Path) -> None:
    """Record NAMES: patterns, `questions` or `faults`. Without any, record them all."""
    wanted = dict.fromkeys(names or ["faults", "questions", *catalogue.names()])
    runs = [run for name in wanted for run in runs_named(name)]
    embedded = Options(model=EMBEDDED, model_option=[f"n_threads={threads}"])
    model = None if all(run.script for run in runs) else wiring.model_for(embedded)
    for run in runs:
        with tempfile.TemporaryDirectory() as folder:
            click.echo(f"{run.name}: {_record(Take(run, Path(folder)), model, out)}")


if __name__ == "__main__":
    main()
