"""The rows of a comparison: each pattern, with each model and prompt, and the options it takes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ... import catalogue
from ...catalogue import Pattern, hyphenated
from ...errors import WrongCall, unknown
from ...running.options import GOES_WITH, OPTIONAL, Options
from ..storing.lines import Row
from .own_graphs import OwnGraph, own_graph

OF_A_MODEL = ("model", "base_url", "model_option", "price", "tool_calling")
GATES = ("require_approval", "guard")
NAMED_PROMPT = 30  # characters of a prompt that go into a row's name


@dataclass(frozen=True)
class Contender:
    pattern: Pattern
    options: Options  # checked, and with the model chosen
    prompt: str | None = None  # as it was typed

    @property
    def row(self) -> Row:
        return Row(self.pattern.name, self.options.model, self.prompt)


def patterns_named(names: Sequence[str]) -> list[Pattern]:
    found = (own_graph(name) or catalogue.find(name) for name in dict.fromkeys(names))
    return list({one.name: one for one in found}.values())


def takes_a_model(pattern: Pattern) -> bool:
    return not isinstance(pattern, OwnGraph) or pattern.takes_a_model


def contenders_for(
    patterns: Sequence[Pattern], models: Sequence[Options], prompts: Sequence[str], options: Options
) -> list[Contender]:
    """Each of `models` says how to reach one model, and `options` holds all the other flags."""
    prompts = list(dict.fromkeys(prompts))
    _refuse_what_none_takes(patterns, replace(options, prompt=prompts[0] if prompts else None))
    contenders = []
    for pattern in patterns:
        if isinstance(pattern, OwnGraph):
            _refuse_a_gate_that_would_not_hold(pattern, options)
        for model in models if takes_a_model(pattern) else [Options()]:
            of_the_model = {flag: getattr(model, flag) for flag in OF_A_MODEL}
            own = _own_options(pattern, replace(options, **of_the_model))
            for prompt in _own_prompts(pattern, prompts, patterns):
                checked = replace(own, prompt=prompt).checked(pattern)
                contenders.append(Contender(pattern, checked, prompt))
    return contenders


def names_of(rows: Sequence[Row]) -> dict[Row, str]:
    """A name has the model and the prompt only where they tell rows apart."""
    models = {row.model for row in rows} - {None}
    prompts = list(dict.fromkeys(row.prompt for row in rows if row.prompt))
    twins = Counter((row.pattern, row.model) for row in rows)
    names = {}
    for row in rows:
        parts = [row.pattern, *([row.model] if row.model and len(models) > 1 else [])]
        if row.prompt and (prompts[1:] or twins[row.pattern, row.model] > 1):
            parts.append(_prompt_name(row.prompt, prompts))
        names[row] = " / ".join(parts)
    return names


def _refuse_a_gate_that_would_not_hold(graph: OwnGraph, options: Options) -> None:
    for flag in filter(options.has, GATES):
        raise WrongCall(
            f"--{hyphenated(flag)} can't hold back a call of {graph.name}. Build the approval "
            "step into that graph, and compare it in a separate command without this flag."
        )


def _refuse_what_none_takes(patterns: Sequence[Pattern], options: Options) -> None:
    for flag in (*OPTIONAL, *GOES_WITH, "embeddings"):
        if options.has(flag) and not any(_takes(one, flag, options) for one in patterns):
            raise WrongCall(f"None of these patterns takes --{hyphenated(flag)}.")
    for setting in options.set:
        if any(_own_setting(pattern, setting) for pattern in patterns):
            continue
        if "=" not in setting:
            raise WrongCall("--set takes KEY=VALUE, or PATTERN.KEY=VALUE.")
        known = [f"{one.name}.{key}" for one in patterns for key in one.settings]
        raise unknown("setting of these patterns", setting.partition("=")[0], known)


def _takes(pattern: Pattern, flag: str, options: Options) -> bool:
    if flag == "embeddings" and options.docs and "docs" in pattern.accepts:
        return True
    return hyphenated(GOES_WITH.get(flag, flag)) in pattern.accepts


def _own_options(pattern: Pattern, options: Options) -> Options:
    flags = (*OPTIONAL, *GOES_WITH, "embeddings")
    unset: dict[str, Any] = {
        flag: getattr(Options(), flag) for flag in flags if not _takes(pattern, flag, options)
    }
    # A setting that names its pattern comes last, so that it wins over a general one.
    settings = sorted(options.set, key=lambda setting: "." in setting.partition("=")[0])
    own = [_own_setting(pattern, setting) for setting in settings]
    return replace(options, **unset, set=list(filter(None, own)))


def _own_setting(pattern: Pattern, setting: str) -> str | None:
    """`KEY=VALUE`, if `setting` is for this pattern."""
    name, sign, value = setting.partition("=")
    owner, _, key = name.strip().rpartition(".")
    is_own = hyphenated(owner) in ("", pattern.name) and key.replace("-", "_") in pattern.settings
    return f"{key}={value}" if sign and is_own else None


def _own_prompts(
    pattern: Pattern, prompts: Sequence[str], patterns: Sequence[Pattern]
) -> Sequence[str | None]:
    """The name of another pattern's preset is no prompt for this one."""
    foreign = {name for one in patterns for name in one.prompts} - set(pattern.prompts)
    own = [prompt for prompt in prompts if prompt.lower() not in foreign]
    return own if own and "prompt" in pattern.accepts else [None]


def _prompt_name(prompt: str, prompts: Sequence[str]) -> str:
    if len(prompt) <= NAMED_PROMPT and "\n" not in prompt:
        return prompt
    return f"prompt {prompts.index(prompt) + 1}"
