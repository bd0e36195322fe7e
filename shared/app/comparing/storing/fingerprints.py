"""A row's settings, so that results of other settings are never mixed in.

No digest can cover all that a result depends on, so `--fail-under` trusts none of this.
"""

import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ...catalogue import ROOTS
from ...documents.files import find_files
from ...running.options import Options, without_credentials
from ..cases import Case
from ..running.contenders import Contender
from ..running.servers import address_of

Settings = dict[str, Any]
CODE, SERVER = "the pattern's code", "the server's address"
KEYED_AS = "keyed as"  # the settings that a row's keys were made from, where they are older


def settings_of(contender: Contender) -> Settings:
    """Its options, with a digest of each file that they name. No key is among them."""
    pattern, options = contender.pattern, contender.options
    files = [
        v for k, v in options.settings(pattern).items() if pattern.settings[k]["type"] == "file"
    ]
    files += [Path(name) for name in (*options.tools, options.mcp) if name and os.path.isfile(name)]  # noqa: PTH113
    code = [file for file in _files_in(pattern.folder) if file.suffix in (".py", ".toml")]
    address = os.environ.get("OPENAI_BASE_URL") if str(options.model).startswith("openai:") else ""
    return options.to_store() | {
        "pattern": pattern.name,
        "base_url": without_credentials(options.base_url or address or ""),
        SERVER: without_credentials(address_of(options)),
        CODE: digest_of_files(code),
        "the files that its options name": digest_of_files(files),
        "the documents": options.docs and digest_of_files(_files_in(Path(options.docs))),
    }


def as_stored(settings: Settings, contender: Contender, about: Mapping[str, Any]) -> Settings:
    """Keep the keys of a row that the folder has, though an upgrade has added or changed fields."""
    ignored = [KEYED_AS]
    if about.get("format") == 1:
        ignored += [SERVER, *([CODE] if contender.pattern.folder.parent in ROOTS else [])]
    for stored in about.get("settings", ()):
        if not differences(stored, settings, ignored):
            first = stored.get(KEYED_AS, stored)
            return settings if first == _plain(settings) else settings | {KEYED_AS: first}
    return settings


def differences(a: Settings, b: Settings, ignored: Sequence[str] = (KEYED_AS,)) -> list[str]:
    """The fields that differ. One that is absent has its default."""
    defaults = Options().to_store()
    a, b = (_plain(defaults | {"judge_base_url": one.get("base_url")} | one) for one in (a, b))
    names = [name for name in a | b if name not in ignored and a.get(name) != b.get(name)]
    return [name for name in names if name != "judge_base_url" or "base_url" not in names]


def _plain(settings: Settings) -> Settings:
    return dict(json.loads(json.dumps(settings)))


def key_of(settings: Settings, case: Case, repeat: int) -> str:
    text = json.dumps(
        [settings.get(KEYED_AS, settings), asdict(case), repeat], sort_keys=True, default=str
    )
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def digest_of_files(files: list[Path]) -> str:
    digest = hashlib.sha256()
    for file in filter(lambda file: file.is_file() and os.access(file, os.R_OK), files):
        with file.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()[:24]


def _files_in(path: Path) -> list[Path]:
    found, _ = find_files(path.resolve())
    return [found[name] for name in sorted(found)]
