"""The settings that a case brings, such as its own database."""

import json
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ...catalogue import Pattern, hyphenated
from ...errors import WrongCall, unknown
from ...running.options import Options
from ..cases import Case


def check_settings(case: Case, patterns: Sequence[Pattern]) -> None:
    for name in _settings_of(case):
        if not any(_key_in(pattern, name) for pattern in patterns):
            known = [key for pattern in patterns for key in pattern.settings]
            error = unknown("setting of these patterns", name, known)
            raise WrongCall(f"'settings' of case {case.id!r}: {error.message}")


def with_settings(options: Options, pattern: Pattern, case: Case, folder: Path) -> Options:
    """They win over `--set`. A path among them starts in `folder`, where the task file is."""
    own = []
    # A setting that names its pattern comes last, so that it wins over a general one.
    for name, value in sorted(_settings_of(case).items(), key=lambda pair: "." in pair[0]):
        if key := _key_in(pattern, name):
            own.append(f"{key}={_located(value, pattern.settings[key]['type'], folder)}")
    if not own:
        return options
    try:
        checked = Options(set=own).checked(pattern).set
    except WrongCall as error:
        raise WrongCall(f"'settings' of case {case.id!r}: {error.message}") from None
    keys = {pair.partition("=")[0] for pair in own}
    return replace(options, set=[*options.set, *(p for p in checked if p.split("=")[0] in keys)])


def _located(value: str, kind: str, folder: Path) -> str:
    """A setting that takes a file or a URL is a string, so there the file must exist."""
    is_a_file = kind == "string" and "." in value and os.path.isfile(folder / value)  # noqa: PTH113
    is_local = kind in ("file", "path") or (kind == "database" and "://" not in value)
    is_a_path = is_local and not value.startswith("~")
    return str(folder / value) if is_a_file or is_a_path else value


def _settings_of(case: Case) -> dict[str, str]:
    """A column `settings` that holds no object is the user's own, and means nothing here."""
    written = case.fields.get("settings")
    if isinstance(written, str) and written.lstrip().startswith("{"):
        try:
            written = json.loads(written)
        except (ValueError, RecursionError):
            raise WrongCall(f"'settings' of case {case.id!r} is not valid JSON.") from None
    if not isinstance(written, dict):
        return {}
    return {
        name: value if isinstance(value, str) else json.dumps(value)
        for name, value in written.items()
        if value is not None
    }


def _key_in(pattern: Pattern, name: str) -> str | None:
    owner, _, key = name.strip().rpartition(".")
    key = key.replace("-", "_")
    return key if hyphenated(owner) in ("", pattern.name) and key in pattern.settings else None
