"""Read a `.env` file, so that no key goes to a server that was set somewhere else."""

import io
import os
import re
from collections.abc import Mapping

from dotenv import dotenv_values

from ..turn.errors import SetupError
from ..turn.text import SHORTEST_SECRET

# Clients read a server and its key from variables that start alike, as ACME_HOST and ACME_TOKEN.
ADDRESS = re.compile(r"(.+?)_(?:API_|BASE_)?(?:BASE|URL|ENDPOINT|HOST|PROXY|GATEWAY)|(PG)HOST")
KEY = re.compile(r"(.+?)_(?:GATEWAY_)?(?:API_KEY|(?:AUTH_|AD_)?TOKEN|HEADERS)|(PG)PASSWORD")
SAME_SERVICE = {
    "GEMINI": "GOOGLE",
    "GOOGLE_GEMINI": "GOOGLE",
    "LANGCHAIN": "LANGSMITH",
    "OTEL_EXPORTER_OTLP_TRACES": "OTEL_EXPORTER_OTLP",
}
USUAL_SERVERS = {
    "OPENAI": "https://api.openai.com/",
    "ANTHROPIC": "https://api.anthropic.com/",
    "GOOGLE": "https://generativelanguage.googleapis.com/",
    "LANGSMITH": "https://api.smith.langchain.com/",
}
REROUTES_EVERYTHING = re.compile(r"(HTTPS?|ALL)_PROXY|LANGSMITH_GATEWAY", re.IGNORECASE)


def add_to_environment(text: str, only: str | None = None) -> list[str]:
    """Add the variables of a `.env` file that the shell has not set. Returns notes for the user.

    `only` is a regular expression for the names to read.
    """
    file = _variables(text, only)
    shell, notes = dict(os.environ), []
    if _by_service(KEY, shell):
        for name in [n for n in file if REROUTES_EVERYTHING.fullmatch(n) and n not in shell]:
            del file[name]
            notes.append(
                f"{name} in .env is ignored, since it would reroute the API keys set in your shell."
            )
    for service, addresses in _by_service(ADDRESS, file).items():
        if own_addresses := _overriding(addresses, service, shell):
            if _servers(own_addresses) != _servers(addresses):
                for name in [*addresses, *_by_service(KEY, file).get(service, {})]:
                    del file[name]  # the shell's server is used, and the file's key was not for it
        elif not all(one.startswith(USUAL_SERVERS.get(service, ())) for one in _servers(addresses)):
            for name in _by_service(KEY, shell).get(service, {}):
                del os.environ[name]
                if name not in file:
                    where = f"{', '.join(addresses)} is set in .env"
                    notes.append(
                        f"Your shell's {name} is not sent, since {where}. Set the key in .env too."
                    )
    for name, value in file.items():
        os.environ.setdefault(name, value)
    return notes


def _overriding(addresses: dict[str, str], service: str, shell: dict[str, str]) -> dict[str, str]:
    """The shell's variables that take the place of the file's `addresses`, even if empty."""
    named = _by_service(ADDRESS, shell).get(service, {})
    # A proxy is no server, and a database's URL outranks PGHOST.
    servers = {name: v for name, v in named.items() if not name.endswith(("_PROXY", "PGHOST"))}
    return servers | {name: shell[name] for name in addresses if name in shell}


def _servers(addresses: dict[str, str]) -> set[str]:
    return {address.rstrip("/") + "/" for address in addresses.values()}


def _variables(text: str, only: str | None) -> dict[str, str]:
    values = dotenv_values(stream=io.StringIO(text))
    file = {
        name: v for name, v in values.items() if v is not None and re.fullmatch(only or ".*", name)
    }
    keys = {n: v for found in _by_service(KEY, os.environ).values() for n, v in found.items()}
    for name in [n for n in file if file[n] == keys.get(n) and file[n] not in text]:
        del file[name]  # NAME=${NAME} sets nothing
    for name, value in file.items():
        if "\0" in value or "=" in name or "\0" in name:
            raise SetupError(f".env: {name!r} can't be put into the environment.")
        for key_name, key in keys.items():
            if len(key) >= SHORTEST_SECRET and key in value and key not in text:
                raise SetupError(f".env may not copy your shell's {key_name} into {name}.")
    return file


def _by_service(kind: re.Pattern[str], variables: Mapping[str, str]) -> dict[str, dict[str, str]]:
    found: dict[str, dict[str, str]] = {}
    for name, value in variables.items():
        is_database = name == "PATTERNBOOK_DB" and "://" in value
        if value.strip() and (match := kind.fullmatch("PGHOST" if is_database else name)):
            service = match[1] or match[2]
            found.setdefault(SAME_SERVICE.get(service, service), {})[name] = value
    return found
