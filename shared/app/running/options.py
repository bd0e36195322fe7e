"""A run's flags: checked against the pattern, and remembered with its thread."""

import difflib
import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

from ...kit.storage.addresses import URL, is_postgres, without_password
from ..catalogue import Pattern
from ..errors import WrongCall, unknown
from .user_files import existing, read_text

# A pattern names those of them that it honours. All patterns honour the other flags.
OPTIONAL = ("docs", "tools", "prompt", "context", "require_approval")
GOES_WITH = {
    "allow_tool": "tools",
    "deny_tool": "tools",
    "trusted": "tools",
    "any_destination": "tools",
    "guard": "tools",
    "mcp": "tools",
    "tool_timeout": "tools",
    "auto_approve": "require_approval",
}
SECRET = re.compile(r"key|secret|password|credential|auth|header|token\b", re.IGNORECASE)
LOOKS_LIKE_A_FILE = re.compile(
    r"\S*[/\\]\S*|\S+\.\w{1,8}|([.~]?/|\w:\\).*\.\w{1,8}|\S+ \S+\.(txt|md)"
)
TRUTH = {"true": True, "yes": True, "false": False, "no": False}


@dataclass(frozen=True)
class Options:
    model: str | None = None
    base_url: str | None = None
    model_option: Sequence[str] = ()
    price: str | None = None
    tool_calling: str = "auto"
    docs: str | None = None
    embeddings: bool | None = None
    mcp: str | None = None
    tools: Sequence[str] = ()
    allow_tool: Sequence[str] = ()
    deny_tool: Sequence[str] = ()
    trusted: Sequence[str] = ()
    any_destination: Sequence[str] = ()
    guard: Sequence[str] = ()
    prompt: str | None = None
    set: Sequence[str] = ()
    require_approval: Sequence[str] = ()
    auto_approve: Sequence[str] = ()
    max_model_calls: int | str | None = None
    max_tool_calls: int | str | None = None
    max_tokens: int | str | None = None
    max_cost: float | str | None = None
    timeout: float | str | None = None
    tool_timeout: float | str | None = None
    context: str | None = None
    context_tokens: int | None = None
    # These have no flag. They come from the thread's earlier turns.
    earlier_gates: Sequence[str] = ()
    earlier_allowed: Sequence[str] = ()
    earlier_denied: Sequence[str] = ()
    earlier_guards: Sequence[str] = ()
    env_file: str | None = None
    withholds_key: bool = False  # the environment's key is not for this thread's server

    def has(self, name: str) -> bool:
        return getattr(self, name) not in (None, (), [])

    def checked(self, pattern: Pattern) -> "Options":
        """The same options, made to mean the same from any folder."""
        for name in (*OPTIONAL, *GOES_WITH):
            if (
                self.has(name)
                and GOES_WITH.get(name, name).replace("_", "-") not in pattern.accepts
            ):
                raise WrongCall(f"{pattern.name} does not take --{name.replace('_', '-')}.")
        if self.embeddings is not None and not (self.docs or "embeddings" in pattern.accepts):
            raise WrongCall("--embeddings needs --docs.")
        paths = {
            k: about["default"]
            for k, about in pattern.settings.items()
            if about["type"] == "path" and "default" in about
        }
        settings = paths | pairs_of(self.set, "--set")
        return replace(
            self,
            docs=None if self.docs is None else str(existing(self.docs, "--docs")),
            mcp=None if self.mcp is None else str(existing(self.mcp, "--mcp")),
            tools=[_absolute(tool) if os.path.isfile(tool) else tool for tool in self.tools],  # noqa: PTH113
            prompt=None if self.prompt is None else _prompt(self.prompt, pattern),
            set=[_checked_setting(pattern, key, text) for key, text in settings.items()],
        )

    def settings(self, pattern: Pattern, of_context: bool = False) -> dict[str, Any]:
        """Those for the pattern's `build` or, with `of_context`, for its runtime context."""
        return {
            key: _typed(pattern, key, text)
            for key, text in pairs_of(self.set, "--set").items()
            if pattern.settings[key].get("context", False) == of_context
        }

    def model_options(self) -> dict[str, Any]:
        pairs = pairs_of(self.model_option, "--model-option")
        return {key: _json_or_text(value) for key, value in pairs.items()}

    def prices(self) -> tuple[float, float] | None:
        if self.price is None:
            return None
        try:
            read, written = (float(part.strip().lstrip("$")) for part in self.price.split(","))
        except ValueError:
            raise WrongCall(
                "--price takes IN,OUT in dollars per million input and output tokens, as in 0.5,2."
            ) from None
        return read, written

    def to_store(self) -> dict[str, Any]:
        """Never a key: a resumed run takes that from the environment."""
        kept = [pair for pair in self.model_option if not _holds_a_secret(pair)]
        address = self.base_url and without_credentials(self.base_url)
        left_out = [pair.partition("=")[0] for pair in self.model_option if pair not in kept]
        settings = [f"{k}={storable(value)}" for k, value in pairs_of(self.set, "--set").items()]
        stored = replace(self, model_option=kept, base_url=address, set=settings or self.set)
        return asdict(stored) | {"left_out": left_out}

    @classmethod
    def from_store(cls, stored: Mapping[str, Any]) -> "Options":
        return cls(**{f.name: stored[f.name] for f in fields(cls) if f.name in stored})


def without_credentials(address: str) -> str:
    return re.sub(r"(?<=://)[^/]*@|\?.*", "", address)


def storable(setting: str) -> str:
    """A Postgres URL loses its password, which then has to come from `PGPASSWORD`."""
    return without_password(setting) if URL.fullmatch(setting) else setting


def _holds_a_secret(pair: str) -> bool:
    key, _, value = pair.partition("=")
    is_nested = value.lstrip().startswith("{")
    return bool(SECRET.search(pair if is_nested else key) or re.search(r"://([^/]*@|.*\?)", value))


def _absolute(path: str) -> str:
    return str(Path(path).absolute())


def _prompt(value: str, pattern: Pattern) -> str:
    """A preset's name, or the text itself."""
    if value.lower() in pattern.prompts:
        return value.lower()
    if os.path.exists(value) or LOOKS_LIKE_A_FILE.fullmatch(value):  # noqa: PTH110 (text may be too long for pathlib)
        value = read_text(existing(value, "--prompt"))
    elif " " not in value and difflib.get_close_matches(value, pattern.prompts, cutoff=0.75):
        raise unknown("preset", value, pattern.prompts)
    if not value.strip():
        raise WrongCall("The prompt is empty.")
    return value.strip()


def pairs_of(pairs: Sequence[str], flag: str) -> dict[str, str]:
    split = [pair.partition("=") for pair in pairs]
    if not all(key.strip() and sign for key, sign, _ in split):
        raise WrongCall(f"{flag} takes KEY=VALUE.")
    return {key.strip().replace("-", "_"): value for key, _, value in split}


def _checked_setting(pattern: Pattern, key: str, text: str) -> str:
    if key not in pattern.settings:
        raise unknown(f"setting of {pattern.name}", key, pattern.settings)
    value = _typed(pattern, key, text)
    return f"{key}={value if isinstance(value, Path) else text}"


def _typed(pattern: Pattern, key: str, text: str) -> Any:
    about = pattern.settings[key]
    if about["type"] == "database":
        file = text.removeprefix("sqlite:///")
        return text if is_postgres(file) else existing(file, f"--set {key}")
    if text not in (choices := list(map(str, about.get("choices", [text])))):
        raise unknown(key, text, choices)
    try:
        match about["type"]:
            case "integer":
                return int(text)
            case "number":
                return float(text)
            case "boolean":
                return TRUTH[text.lower()]
            case "file":
                return existing(text, f"--set {key}")
            case "path":
                return Path(text).expanduser().absolute()
    except (ValueError, KeyError):
        raise WrongCall(
            f"--set {key} takes a value of type {about['type']}, not '{text}'."
        ) from None
    return text


def _json_or_text(text: str) -> Any:
    try:
        return json.loads(text.lower() if text in ("True", "False") else text)
    except (ValueError, RecursionError):
        return text
