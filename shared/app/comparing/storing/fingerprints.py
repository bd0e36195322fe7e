"""A row's settings, so that results of other settings are never mixed in.

No digest can cover all that a result depends on, so a gate trusts none of this.
"""

import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ...catalogue import ROOTS
from ...documents.files import find_files
from ...running.options import Options, without_credentials
from ..cases import Case
from ..running.contenders import Contender
from ..running.own_graphs import OwnGraph
from ..running.servers import address_of

Settings = dict[str, Any]
CODE, SERVER, LABELS = "the pattern's code", "the server's address", "the labels"
KEYED_AS = "keyed as"  # the settings that a row's keys were made from, where they are older
# Version 1 kept these among a row's settings. They change a score, and not a run.
SCORING = ("score", "the scoring function", "judge_model", "judge_base_url")
OF_ALL_ROWS = (LABELS, "plant", "replay")
# The columns of a case that change its run.
ASKED = ("tools", "settings", "approve", "reject", "answers", "forbidden")


def settings_of(contender: Contender) -> Settings:
    """Its options, with a digest of each file that they name. No key is among them."""
    pattern, options = contender.pattern, contender.options
    files = [
        v for k, v in options.settings(pattern).items() if pattern.settings[k]["type"] == "file"
    ]
    files += [Path(name) for name in (*options.tools, options.mcp) if name and os.path.isfile(name)]  # noqa: PTH113
    own = [pattern.file] if isinstance(pattern, OwnGraph) else _files_in(pattern.folder)
    address = os.environ.get("OPENAI_BASE_URL") if str(options.model).startswith("openai:") else ""
    return options.to_store() | {
        "pattern": pattern.name,
        "base_url": without_credentials(options.base_url or address or ""),
        SERVER: without_credentials(address_of(options)) if options.model else "",
        CODE: digest_of_files([file for file in own if file.suffix in (".py", ".toml")]),
        "the files that its options name": digest_of_files(files),
        "the documents": options.docs and digest_of_files(_files_in(Path(options.docs))),
    }


def as_stored(settings: Settings, contender: Contender, stored: Sequence[Settings]) -> Settings:
    """Keep the keys of a row that the folder has, though an upgrade has added or changed fields."""
    is_ours = contender.pattern.folder.parent in ROOTS
    for earlier in stored:
        of_version_1 = [] if SERVER in earlier else [SERVER, *([CODE] if is_ours else [])]
        if set(differences(earlier, settings)) <= set(of_version_1):
            first = earlier.get(KEYED_AS, earlier)
            return settings if first == _plain(settings) else settings | {KEYED_AS: first}
    return settings


def differences(a: Settings, b: Settings) -> list[str]:
    """The fields that differ. One that is absent has its default."""
    a, b = (_plain(Options().to_store() | one) for one in (a, b))
    return [n for n in a | b if n not in (KEYED_AS, *SCORING) and a.get(n) != b.get(n)]


def first_scoring(about: Mapping[str, Any]) -> Settings | None:
    """How the lines that don't say so themselves were scored."""
    for settings in (one.get(KEYED_AS, one) for one in about.get("settings", ())):
        if "score" in settings:
            scoring = {name: settings.get(name) for name in SCORING}
            return scoring | {"score": [kind] if (kind := settings["score"]) else []}
    return None


def _plain(settings: Settings) -> Settings:
    return dict(json.loads(json.dumps(settings)))


def key_of(settings: Settings, case: Case, repeat: int) -> str:
    settings = settings.get(KEYED_AS, settings)
    asked: dict[str, Any] = {"id": case.id, "input": case.input, "evidence": case.evidence}
    if "score" in settings:  # as version 1 made its keys
        asked |= {"expected": case.expected, "fields": case.fields}
    else:
        asked["parts"] = [[part.input, *map(part.fields.get, ASKED)] for part in case.parts]
    return digest_of([settings, asked, repeat])


def digest_of(data: Any) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True, default=str).encode()).hexdigest()[:24]


def digest_of_files(files: list[Path]) -> str:
    digest = hashlib.sha256()
    for file in filter(lambda file: file.is_file() and os.access(file, os.R_OK), files):
        with file.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()[:24]


def _files_in(path: Path) -> list[Path]:
    found, _ = find_files(path.resolve())
    return [found[name] for name in sorted(found)]
