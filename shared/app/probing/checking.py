"""Run the probes in turn. A flag is advised only after the probe has passed with it."""

import json
import shlex
from collections.abc import Iterator
from dataclasses import replace

from langchain_core.language_models import BaseChatModel

from ...kit import Budget, SetupError
from ...kit.calls.faults import NO_TOOLS
from ...kit.calls.wrappers import chat_models_in, is_text_driven
from ...kit.models.choosing import provider_of
from ..running import wiring
from ..running.options import Options
from .probes import PROBES, Finding, Probe, second_round, structured_output, tool_call, try_out

# These faults say nothing of the ability that was tried.
ADVICE = {
    "key_refused": (
        "Set the provider's API key in the environment, or pass --model-option api_key=KEY."
    ),
    "no_quota": "Check the quota and credit of your account with the provider.",
    "rate_limited": "Try again later.",
    "model_not_found": "Check the name in --model. Check --base-url too: it often ends in /v1.",
    "time_limit": "If the model is only slow, raise --timeout.",
    "cut_off": "Allow longer replies, as with --model-option max_tokens=4096.",
    "context_overflow": "Give the model a larger context window on its server.",
}
NO_REPLY = "Check that the server is running, and check --base-url and each --model-option."
NO_FLAG = "No flag was found that helps. For patterns that need this, choose another model."


def findings(model: BaseChatModel, options: Options, budget: Budget) -> Iterator[Finding]:
    broken: set[str] = set()
    is_streaming_off = chat_models_in(model)[0].disable_streaming is True
    for probe in PROBES:
        if lacking := [name for name in probe.needs if name in broken]:
            found = Finding(probe.name, "skip", detail=f"It needs '{lacking[0]}'.")
        elif probe.streams and is_streaming_off:
            found = Finding(probe.name, "skip", detail="Streaming is turned off.")
        else:
            found = _advised(try_out(probe, model, budget), probe, model, options, budget)
        if found.status in ("fail", "skip"):
            broken.add(probe.name)
        yield found


def _advised(
    found: Finding, probe: Probe, model: BaseChatModel, options: Options, budget: Budget
) -> Finding:
    has_failed = found.status == "fail"
    if not has_failed and (probe.name != "tool call" or not NO_TOOLS.search(found.detail or "")):
        return found
    is_a_stalled_stream = probe.streams and found.reason == "time_limit"
    if found.reason in ADVICE and not is_a_stalled_stream:
        return replace(found, advice=ADVICE[found.reason])
    if flags := _remedy(probe, model, options):
        # Calls in text are worth advising only if their results get back to the model too.
        proof = replace(probe, send=second_round) if probe.send is tool_call else probe
        if _passes(proof, _with(flags, options), budget):
            return replace(found, flags=flags, advice=f"It works with {shlex.join(flags)}")
    otherwise = ADVICE.get(found.reason or "", NO_FLAG if probe.needs else NO_REPLY)
    return replace(found, advice=otherwise if has_failed else None)


def _remedy(probe: Probe, model: BaseChatModel, options: Options) -> list[str]:
    """The flag that is worth a try, with its value."""
    if probe.streams:
        return ["--model-option", "disable_streaming=true"]
    if probe.send in (tool_call, second_round):
        return ["--tool-calling", "native" if is_text_driven(model) else "text"]
    if (
        probe.send is structured_output
        and provider_of(wiring.chosen_model(options).name) == "openai"
    ):
        profile = dict(chat_models_in(model)[0].profile or {})
        profile["structured_output"] = not profile.get("structured_output")
        return ["--model-option", f"profile={json.dumps(profile)}"]
    return []


def _with(flags: list[str], options: Options) -> Options:
    flag, value = flags
    if flag == "--tool-calling":
        return replace(options, tool_calling=value)
    return replace(options, model_option=[*options.model_option, value])


def _passes(probe: Probe, options: Options, budget: Budget) -> bool:
    try:
        return try_out(probe, wiring.model_for(options), budget).status != "fail"
    except SetupError:  # this model can't take that flag
        return False
