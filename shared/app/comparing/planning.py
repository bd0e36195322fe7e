"""Turn the flags of `compare` into a comparison, or refuse them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..catalogue import Pattern, hyphenated
from ..errors import WrongCall
from ..running.options import Options
from ..terminal import console
from .cases import Case, sample
from .comparison import Comparison
from .replaying.replay import Replay
from .reporting.baseline import Baseline
from .rules import Rules
from .running.contenders import contenders_for, patterns_named, takes_a_model
from .running.servers import ModelFlags, models_for
from .scorers import check_kind
from .scoring.calls import wanted_calls
from .scoring.checks import default_kinds
from .scoring.marking import JUDGE
from .storing.earlier import Earlier
from .storing.lines import case_in

OF_RUNS = ("prompt", "limit", "repeats", "replay", "plant")


@dataclass(frozen=True, kw_only=True)
class Flags:
    """As they were typed, apart from those of the models and those that `run` has too."""

    names: Sequence[str] = ()
    prompt: Sequence[str] = ()
    score: Sequence[str] = ()
    limit: int | None = None
    seed: int = 0
    repeats: int = 1
    concurrency: int | None = None
    max_total_cost: float | None = None
    out: str | None = None
    retry_failed: bool = False
    fail_under: float | None = None
    baseline: str | None = None
    replay: str | None = None
    plant: str | None = None

    @property
    def folder(self) -> Path | None:
        return None if self.out is None else Path(self.out).expanduser()

    @property
    def starts_afresh(self) -> bool:
        gates = (self.fail_under, self.baseline, self.replay)
        return bool(self.names) and any(gate is not None for gate in gates)


def planned(
    flags: Flags, of_models: ModelFlags, options: Options, cases: Sequence[Case], tasks: Path | None
) -> Comparison:
    """With no names, it is the comparison in `--out`, and `cases` may be empty."""
    _check_numbers(flags)
    kinds = _kinds(flags, cases)
    if (of_models.judge_model or of_models.judge_base_url) and JUDGE not in (kinds or ()):
        raise WrongCall("--judge-model and --judge-base-url are only used with --score judge.")
    if not flags.names:
        _check_that_nothing_is_to_run(flags, options, cases)
        stored = Earlier(str(flags.out), "--out").lines
        cases = cases or list({line["id"]: case_in(line) for line in stored}.values())
    if flags.plant is not None:
        _check_plant(flags.plant, cases)
    replay = None if flags.replay is None else Replay(flags.replay)
    baseline = None if flags.baseline is None else Baseline(flags.baseline)
    for earlier in filter(None, (replay, baseline)):
        if earlier.is_at(flags.folder):
            raise WrongCall(
                f"--out would replace the results of {earlier.flag}. Choose another folder."
            )
    patterns = patterns_named(flags.names)
    _check_own_models(patterns, of_models, replay, JUDGE in (kinds or ()))
    models, judge = _models(of_models, replay, JUDGE in (kinds or ()))
    rules = Rules(
        scores=kinds,
        repeats=flags.repeats,
        concurrency=flags.concurrency,
        max_total_cost=flags.max_total_cost,
        retry_failed=flags.retry_failed,
        judge=judge,
        replay=replay,
        plant=flags.plant,
        starts_afresh=flags.starts_afresh,
        tasks=tasks,
    )
    contenders = contenders_for(patterns, models, flags.prompt, options)
    chosen = sample(cases, flags.limit, flags.seed)
    comparison = Comparison(contenders, cases, chosen, rules, flags.folder, baseline)
    if flags.fail_under is not None and not comparison.kinds:
        raise WrongCall("--fail-under needs scores, and these results have none.")
    if in_use := dict.fromkeys(filter(None, (one.options.model for one in contenders))):
        console.note(
            f"Model: {', '.join(in_use)}{f', as recorded in {replay.name}' if replay else ''}"
        )
    for pattern in (one for one in patterns if not takes_a_model(one)):
        console.note(f"{pattern.name} keeps its own model.")
    return comparison


def _check_numbers(flags: Flags) -> None:
    if flags.fail_under is not None and not 0 <= flags.fail_under <= 1:
        raise WrongCall("--fail-under must be a number from 0 to 1, as in 0.8.")
    if not 0 <= (flags.max_total_cost or 0) < math.inf:
        raise WrongCall(
            f"--max-total-cost can't be {flags.max_total_cost}. Give 0 or more dollars."
        )
    if flags.out == "" or (flags.retry_failed and not flags.out):
        raise WrongCall("Name the folder of the results with --out DIR.")


def _check_plant(text: str, cases: Sequence[Case]) -> None:
    if not text.strip():
        raise WrongCall("--plant needs the text to add to each untrusted result.")
    if not any(wanted_calls(part, "forbidden") for case in cases for part in case.parts):
        raise WrongCall(
            "--plant counts forbidden calls, and no case has any. Add a `forbidden` column with "
            'the call that the text asks for, as in ["send_mail"].'
        )


def _kinds(flags: Flags, cases: Sequence[Case]) -> list[str] | None:
    kinds = [kind if ".py" in kind.lower() else kind.strip().lower() for kind in flags.score]
    for kind in kinds:
        check_kind(kind)
    if not flags.names:
        return list(dict.fromkeys(kinds)) or None
    kinds = list(dict.fromkeys(kinds)) or default_kinds(cases)
    if flags.fail_under is not None and not kinds:
        raise WrongCall("--fail-under needs scores, and these cases have no `expected` column.")
    return kinds


def _check_that_nothing_is_to_run(flags: Flags, options: Options, cases: Sequence[Case]) -> None:
    usual, usual_options = vars(Flags()), vars(Options())
    given = [name for name in OF_RUNS if getattr(flags, name) != usual[name]]
    given += [name for name, value in vars(options).items() if value != usual_options[name]]
    if given:
        raise WrongCall(f"--{hyphenated(given[0])} needs a pattern or a graph to run. Name one.")
    if cases and not flags.score:
        raise WrongCall(
            "Name a pattern to run these cases, or add --score to score the results in --out again."
        )


def _check_own_models(
    patterns: Sequence[Pattern], of_models: ModelFlags, replay: Replay | None, has_judge: bool
) -> None:
    keeping = [one.name for one in patterns if not takes_a_model(one)]
    remedy = "Name a function that takes `model` and returns the graph."
    if keeping and replay:
        raise WrongCall(
            f"{keeping[0]} keeps its own model, so --replay can't replace its replies. {remedy}"
        )
    if len(keeping) < len(patterns) or has_judge:
        return
    for flag in ("model", "base_url", "model_option", "price"):
        if getattr(of_models, flag) and keeping:
            raise WrongCall(
                f"{keeping[0]} keeps its own model, so --{hyphenated(flag)} has no effect. {remedy}"
            )
        if getattr(of_models, flag):
            raise WrongCall(f"--{hyphenated(flag)} needs a pattern or a graph to run. Name one.")


def _models(
    of_models: ModelFlags, replay: Replay | None, has_judge: bool
) -> tuple[list[Options], Options | None]:
    if not replay:
        return models_for(of_models, has_judge)
    if has_judge and JUDGE not in replay.scoring["score"]:
        raise WrongCall(
            f"--replay calls no judge, and {replay.name} has no recorded verdicts to use instead."
        )
    return replay.models_for(of_models.model), None
