"""Read an `mcpServers` file, as editors and desktop clients write it."""

import io
import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dotenv import dotenv_values

from ..turn.errors import SetupError

LARGEST_BYTES = 4 * 2**20
EDITORS_FOLDERS = (".vscode", ".cursor")
MOST_SERVERS = 50
STRING = r'("(?:[^"\\\n]|\\.)*+"?)'
COMMENT = re.compile(rf"{STRING}|//[^\n]*|/\*[\s\S]*?(?:\*/|\Z)")
LAST_COMMA = re.compile(rf"{STRING}|,(?=\s*[\]}}])")
VARIABLE = re.compile(r"\$\{(?:env:)?([^{}]*?)(?::-([^{}]*))?\}")
SECRET_NAME = re.compile(r"key|token|secret|pass|auth", re.IGNORECASE)
PLAIN_NAME = re.compile(r"TZ|LANG|LC_\w+|NODE_ENV|\w*LOG_LEVEL|Accept|Content-Type", re.IGNORECASE)


class Unusable(Exception):
    """One server or tool can't be used. The others still can."""


@dataclass(frozen=True)
class Server:
    name: str
    command: list[str] = field(repr=False)  # empty for one that has a `url`
    folder: Path
    url: str = field(repr=False)
    is_sse: bool
    env: dict[str, str] = field(repr=False)
    headers: dict[str, str] = field(repr=False)

    def secrets(self) -> set[str]:
        """A name says little, so each value counts, unless it is short, a path or a locale."""
        values = {
            value.strip()
            for name, value in [*self.env.items(), *self.headers.items()]
            if len(value.strip()) >= (4 if SECRET_NAME.search(name) else 8)
            and value.strip().lower() not in ("true", "false", "none", "production", "development")
            and not PLAIN_NAME.fullmatch(name)
            and not (os.path.isabs(value) and os.path.exists(value))  # noqa: PTH110, PTH117 (they never raise)
        }
        inside = r"(?i)(?:bearer|basic|token) +([^\s\"]{4,})|://[^/:@]*:([^/@]{4,})@"
        parts = {a or b for value in [*values, self.url] for a, b in re.findall(inside, value)}
        return values | parts | {json.dumps(value)[1:-1] for value in values}


def read_servers(path: Path) -> tuple[list[Server], list[str]]:
    """The enabled servers, and a line for each entry that can't be used."""
    servers, faults, folder = [], [], path.absolute().parent
    workspace = folder.parent if folder.name in EDITORS_FOLDERS else folder
    for name, entry in _entries(path).items():
        try:
            if not isinstance(entry, dict):
                raise Unusable("its entry is not a JSON object")
            if entry.get("disabled") is not True and entry.get("enabled") is not False:
                servers.append(_server(name, entry, workspace))
        except (Unusable, SetupError) as error:
            faults.append(f"The MCP server {name!r} was left out: {str(error).rstrip('.')}.")
    return servers, faults


def _read(path: Path) -> str:
    try:
        if not path.is_file() or path.stat().st_size > LARGEST_BYTES:
            raise SetupError(f"{path} must be a file of at most {LARGEST_BYTES // 2**20} MB.")
        data = path.read_bytes()
        return re.sub(r"\r\n?", "\n", data.decode(json.detect_encoding(data)))
    except OSError as error:
        raise SetupError(f"{path} can't be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise SetupError(f"{path} is not Unicode text. Save it as UTF-8.") from None


def _entries(path: Path) -> dict[str, Any]:
    text = _read(path)
    for extra in (COMMENT, LAST_COMMA):  # editors allow both
        text = extra.sub(lambda match: match[1] or "\n" * match[0].count("\n"), text)
    try:
        whole = json.loads(text, object_pairs_hook=_without_twins)
    except json.JSONDecodeError as error:
        raise SetupError(f"{path} is not JSON: {error.msg} (line {error.lineno}).") from None
    except (ValueError, RecursionError):
        raise SetupError(f"{path} is nested too deeply, or has too long a number.") from None
    except Unusable as error:
        raise SetupError(f"{path} has {error}.") from None
    entries = whole.get("mcpServers", whole.get("servers")) if isinstance(whole, dict) else None
    if not isinstance(entries, dict) or not 0 < len(entries) <= MOST_SERVERS:
        raise SetupError(f'{path} needs an "mcpServers" object with 1 to {MOST_SERVERS} servers.')
    return entries


def _without_twins(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise Unusable(f"the key {key!r} twice in one object")
        found[key] = value
    return found


def _server(name: str, entry: dict[str, Any], workspace: Path) -> Server:
    def text(value: Any, key: str) -> str:
        if not isinstance(value, str | int | float):
            raise Unusable(f'"{key}" must hold text')
        written = value if isinstance(value, str) else json.dumps(value)
        return VARIABLE.sub(lambda match: _variable(match, workspace), written)

    def path(key: str) -> str:
        return os.path.expanduser(text(entry.get(key) or "", key))  # noqa: PTH111 (it never raises)

    def table(key: str, start: dict[str, Any]) -> dict[str, str]:
        given = _part(entry, key, dict).items()
        values = start | {name: one if one is None else text(one, key) for name, one in given}
        return {name: value for name, value in values.items() if value is not None}

    url = text(entry.get("url") or entry.get("serverUrl") or entry.get("httpUrl") or "", "url")
    if bool(url) == bool(program := path("command")):
        raise Unusable('it needs either a "command" or a "url"')
    if url and not url.lower().startswith(("http://", "https://")):
        raise Unusable('its "url" must start with http:// or https://')
    command = [program, *(text(word, "args") for word in _part(entry, "args", list))]
    env_file = _read(workspace / path("envFile")) if path("envFile") else ""
    return Server(
        name,
        command if program else [],
        workspace / path("cwd"),
        url[:5].lower() + url[5:],
        is_sse=str(entry.get("type") or entry.get("transport")).lower() == "sse",
        env=table("env", dotenv_values(stream=io.StringIO(env_file), interpolate=False)),
        headers=table("headers", {}),
    )


def _part(entry: dict[str, Any], key: str, kind: type) -> Any:
    if not isinstance(value := entry.get(key) or kind(), kind):
        raise Unusable(f'"{key}" must be {"a list" if kind is list else "an object"}')
    return value


def _variable(match: re.Match[str], workspace: Path) -> str:
    of_the_editor = {
        "${workspaceFolder}": str(workspace),
        "${workspaceFolderBasename}": workspace.name,
        "${userHome}": os.path.expanduser("~"),  # noqa: PTH111
        "${pathSeparator}": os.sep,
        "${/}": os.sep,
    }
    if (value := of_the_editor.get(match[0]) or os.environ.get(match[1]) or match[2]) is None:
        raise Unusable(f"the environment variable {match[1]} is not set")
    return value
