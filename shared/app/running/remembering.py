"""What a thread remembers of its flags, so that a later turn goes where the first one went."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...kit import SetupError, Thread, Threads
from ...kit.models.choosing import KEYS, address_in_environment, has_key, provider_of
from ..catalogue import Pattern
from ..errors import WrongCall
from .options import Options, pairs_of, without_credentials
from .user_files import load_environment

FORMAT = 2


def to_remember(options: Options, model: str) -> dict[str, Any]:
    uses_shared_key = has_key(model) and "api_key" not in options.model_options()
    keeps_file = options.env_file and Path(options.env_file).is_file()
    return replace(options, model=model).to_store() | {
        "format": FORMAT,
        "env_file": options.env_file if keeps_file else str(Path(".env").absolute()),
        "server_in_environment": _server_in_environment(model),
        "withholds_key": options.withholds_key or bool(options.base_url and not uses_shared_key),
    }


def for_resuming(thread: Thread) -> Options:
    """All the options of the thread's last run."""
    if not (stored := _stored(thread)):
        raise WrongCall(f"Thread {thread.thread} was started from Python. Resume it from there.")
    _load_environments(stored)
    _warn_of_secrets(stored)
    return _on_its_server(Options.from_store(stored), stored, thread.thread)


def for_a_later_turn(given: Options, pattern: Pattern, threads: Threads, thread: str) -> Options:
    """The flags that were `given`, with the thread's model and checks where they name none."""
    try:
        found = threads.get(thread)
    except SetupError:
        found = None
    found = found if found and found.pattern == pattern.name else None
    if not (stored := _stored(found) if found else {}):
        if found and not given.model:  # or the conversation would go to whichever is the default
            raise WrongCall(f"Thread {thread} was started from Python. Pass its --model.")
        load_environment(Path(".env"))
        return given.checked(pattern)
    earlier = Options.from_store(stored)
    options = _with_earlier_checks(given, earlier, pattern)
    if given.base_url or provider_of(str(given.model or earlier.model)) != provider_of(
        stored["model"]
    ):
        load_environment(Path(".env"))
        return replace(options, model=given.model or earlier.model)
    _load_environments(stored)
    options = replace(options, env_file=earlier.env_file)
    return _on_its_server(_with_earlier_model(options, earlier, stored), stored, thread)


def _load_environments(stored: Mapping[str, Any]) -> None:
    """The thread's `.env`, then this folder's, whose key is not for a server of the first."""
    model = stored["model"]
    shells_server = address_in_environment(model)
    load_environment(Path(stored["env_file"]))
    unset = set(KEYS.get(provider_of(model), [])) - set(os.environ)
    has_own_server = address_in_environment(model) != shells_server
    load_environment(Path(".env"))
    for name in unset if has_own_server else ():
        os.environ.pop(name, None)


def _with_earlier_model(given: Options, earlier: Options, stored: Mapping[str, Any]) -> Options:
    options = replace(given, base_url=earlier.base_url, withholds_key=earlier.withholds_key)
    if given.model not in (None, earlier.model):  # another model, on the same server
        return options
    if not given.model_option:
        _warn_of_secrets(stored)
    return replace(
        options,
        model=earlier.model,
        model_option=[*earlier.model_option, *given.model_option],
        price=given.price or earlier.price,
        tool_calling=earlier.tool_calling if given.tool_calling == "auto" else given.tool_calling,
    )


def _with_earlier_checks(given: Options, earlier: Options, pattern: Pattern) -> Options:
    """Or a new message without the flags would lift them."""
    about, named = pattern.settings, pairs_of(given.set, "--set")
    kept = [
        f"{key}={value}"
        for key, value in pairs_of(earlier.set, "--set").items()
        if key in about.keys() - named.keys()
        if not about[key].get("context") and not about[key].get("for_one_turn")
    ]
    gates = [*earlier.require_approval, *earlier.earlier_gates]
    denied = [*earlier.deny_tool, *earlier.earlier_denied]
    guards, guarded_anew = [*earlier.guard, *earlier.earlier_guards], [*map(_tool_in, given.guard)]
    allowed = given.allow_tool or earlier.allow_tool or earlier.earlier_allowed
    return replace(
        replace(given, set=[*kept, *given.set]).checked(pattern),
        earlier_gates=[name for name in dict.fromkeys(gates) if name not in given.auto_approve],
        earlier_denied=[name for name in dict.fromkeys(denied) if name not in given.allow_tool],
        earlier_guards=[one for one in dict.fromkeys(guards) if _tool_in(one) not in guarded_anew],
        earlier_allowed=() if given.allow_tool else allowed,
    )


def _tool_in(guard: str) -> str:
    return guard.partition(":")[0].strip()


def _on_its_server(options: Options, stored: Mapping[str, Any], thread: str) -> Options:
    """The environment may name another server by now, and its key is then for that one."""
    now = _server_in_environment(str(options.model))
    then = stored.get("server_in_environment", now)
    if now and now == options.base_url:
        return replace(options, base_url=None, withholds_key=False)
    if now == then:
        return options
    if address := options.base_url or then:
        return replace(options, base_url=address, withholds_key=True)
    raise WrongCall(
        f"Thread {thread} ran on the provider's own server, but the environment now names {now}. "
        "Unset that variable or, to move the thread there, pass --base-url to `run`."
    )


def _stored(thread: Thread) -> dict[str, Any]:
    """In today's format. It is empty for a thread that was started from Python."""
    stored = dict(thread.options)
    if "env_file" not in stored:
        return {}
    if stored["format"] > FORMAT:
        raise WrongCall(f"Thread {thread.thread} is from a newer patternbook. Upgrade patternbook.")
    if stored["format"] == 1 and provider_of(stored["model"]) == "openai":
        stored["server_in_environment"] = stored["openai_base_url"] or None
    return stored


def _server_in_environment(model: str) -> str | None:
    address = address_in_environment(model)
    return address and without_credentials(address)


def _warn_of_secrets(stored: Mapping[str, Any]) -> None:
    if left_out := stored.get("left_out"):
        warnings.warn(
            "These model options may be secret, so they are not remembered with the thread: "
            f"{', '.join(left_out)}.",
            stacklevel=1,
        )
