"""Decide which model a run uses. Nothing here touches the network."""

import os
from pathlib import Path
from typing import NamedTuple

import platformdirs

EMBEDDED = "embedded"
EMBEDDED_FILE = "SmolLM3-3B-Q4_0.gguf"
MODEL_FOR_KEY = {
    "OPENAI_API_KEY": "openai:gpt-5.4-mini",
    "ANTHROPIC_API_KEY": "anthropic:claude-haiku-4-5",
    "GOOGLE_API_KEY": "google:gemini-3.8-flash",
    "GEMINI_API_KEY": "google:gemini-3.8-flash",
}
ALIASES = {"google": "google_genai", "gemini": "google_genai", "azure": "azure_openai"}
KEYS = {
    "openai": ["OPENAI_API_KEY"],
    "anthropic": ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
    "google_genai": ["GOOGLE_API_KEY", "GEMINI_API_KEY", "GOOGLE_GENAI_USE_VERTEXAI"],
    "azure_openai": ["AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"],
}
ADDRESSES = {
    "openai": ["OPENAI_BASE_URL", "OPENAI_API_BASE"],
    "anthropic": ["ANTHROPIC_API_URL", "ANTHROPIC_BASE_URL"],
    "google_genai": ["GOOGLE_GEMINI_BASE_URL"],
    "azure_openai": ["AZURE_OPENAI_ENDPOINT"],
    "ollama": ["OLLAMA_HOST"],
}


class Choice(NamedTuple):
    name: str
    because: str
    is_last_resort: bool = False


def choose_model(name: str | None = None) -> Choice:
    if name is not None:
        return Choice(name.strip(), "as asked")
    if name := os.environ.get("PATTERNBOOK_MODEL", "").strip():
        return Choice(name, "from PATTERNBOOK_MODEL")
    for variable, name in MODEL_FOR_KEY.items():
        if os.environ.get(variable, "").strip():
            return Choice(name, f"because {variable} is set")
    return Choice(EMBEDDED, "because no model or API key is set", is_last_resort=True)


def provider_of(name: str) -> str:
    provider = name.partition(":")[0].lower().replace("-", "_")
    return ALIASES.get(provider, provider)


def address_in_environment(name: str) -> str | None:
    """The server that the environment names for this model's provider."""
    return next(filter(None, map(os.environ.get, ADDRESSES.get(provider_of(name), []))), None)


def has_key(name: str) -> bool:
    return any(map(os.environ.get, KEYS.get(provider_of(name), [])))


def is_local(name: str) -> bool:
    return name.partition(":")[0].lower() in (EMBEDDED, "local")


def cache_folder() -> Path:
    """For what can be made again, such as the embedded model."""
    chosen = os.environ.get("PATTERNBOOK_CACHE")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("patternbook")


def embedded_file() -> Path:
    return cache_folder() / "models" / EMBEDDED_FILE


def embedded_template() -> Path:
    """The newest chat template. The one inside the model's file dates from its download."""
    return embedded_file().with_suffix(".jinja")


def prefix_folder() -> Path:
    return cache_folder() / "models" / "prompt-prefixes"
