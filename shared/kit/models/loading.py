"""Turn `PROVIDER:NAME` into a chat model."""

import difflib
import math
import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, get_args
from urllib.parse import urlsplit

from langchain_core.language_models import BaseChatModel
from pydantic import ValidationError

from ..turn.errors import SetupError
from ..turn.prices import listed_window
from ..turn.private import known_providers
from ..turn.schemas import validation_faults
from ..turn.text import one_line
from .choosing import (
    ALIASES,
    EMBEDDED,
    KEYS,
    address_in_environment,
    choose_model,
    embedded_file,
    embedded_template,
    has_key,
    is_local,
    provider_of,
)
from .text_tools import TextToolModel

ToolCalling = Literal["auto", "native", "text"]

REQUEST_SECONDS = 300
NO_KEY = "none"  # a server of one's own often wants no key, but clients do
# The kit retries by itself. A client's own retries would multiply with it.
STRICT = {"max_retries": 0, "timeout": REQUEST_SECONDS, "require_finish_signal": True}
DEFAULTS: dict[str, dict[str, Any]] = {
    "openai": STRICT | {"stream_usage": True},
    "azure_openai": STRICT,
    "anthropic": STRICT,
    "google_genai": STRICT | {"max_retries": 1},  # it counts attempts, not retries
    "ollama": {"client_kwargs": {"timeout": REQUEST_SECONDS}},
}


def load_model(
    name: str | None = None,
    *,
    base_url: str | None = None,
    tool_calling: ToolCalling = "auto",
    price: tuple[float, float] | None = None,
    prompt_caching: bool = True,
    **options: Any,
) -> BaseChatModel:
    """Load `openai:NAME`, `anthropic:NAME`, `google:NAME`, `ollama:NAME`, `local:FILE.gguf`,
    `embedded`, or any other provider that LangChain's `init_chat_model` knows.

    With no name it takes `PATTERNBOOK_MODEL`, then a provider whose key is set, then the embedded
    model. `price` is dollars a million tokens, in and out. `options` go to the provider's client.
    Without `prompt_caching`, an agent does not ask Claude to cache its history.
    """
    name = choose_model(name).name
    _check(base_url, tool_calling, price)
    provider, _, model_name = name.partition(":")
    metadata = {
        "price": price or ((0, 0) if is_local(name) else None),
        "tool_calling": tool_calling,
    }
    if not isinstance(options.get("metadata", {}), dict):
        raise SetupError("The option `metadata` must be a JSON object.")
    options["metadata"] = {k: v for k, v in metadata.items() if v} | options.get("metadata", {})
    if not isinstance(prompt_caching, bool):
        raise SetupError("The option `prompt_caching` must be true or false.")
    if not prompt_caching:
        options["metadata"]["prompt_caching"] = False
    if is_local(name) and base_url:
        raise SetupError("A base URL needs the model's name on that server, as in openai:NAME.")
    if name.lower() != EMBEDDED and not model_name:
        raise SetupError(f"Unknown model '{name}'. Write PROVIDER:NAME, as in ollama:qwen3.")
    try:
        if is_local(name):
            return _local(model_name, tool_calling, options)
        model = _hosted(provider, model_name, base_url, options)
    except SetupError:
        raise
    except Exception as error:
        cause = validation_faults(error) if isinstance(error, ValidationError) else one_line(error)
        raise SetupError(f"{name} can't be set up: {' '.join(cause.split())}") from error
    has_no_tools = (model.profile or {}).get("tool_calling") is False
    use_text = tool_calling == "text" or (tool_calling == "auto" and has_no_tools)
    return TextToolModel(model=model) if use_text else model


def _check(base_url: str | None, tool_calling: str, price: tuple[float, float] | None) -> None:
    if tool_calling not in get_args(ToolCalling):
        raise SetupError(f"Tool calling must be auto, native or text, not {tool_calling!r}.")
    if price and (len(price) != 2 or not all(0 <= part < math.inf for part in price)):
        raise SetupError("A price is two numbers: dollars per million input and output tokens.")
    if base_url is not None and not base_url.lower().startswith(("http://", "https://")):
        raise SetupError("The base URL must start with http:// or https://.")


def _local(file: str, tool_calling: ToolCalling, options: dict[str, Any]) -> BaseChatModel:
    from .local import start_local

    if not file and not embedded_file().exists():
        raise SetupError(
            "No model is chosen. Set PATTERNBOOK_MODEL (as in openai:NAME), or fetch the embedded "
            "model with: patternbook model pull"
        )
    path = Path(os.path.expanduser(file)) if file else embedded_file()  # noqa: PTH111
    is_renewed = not file and embedded_template().exists()
    template = embedded_template().read_text("utf-8") if is_renewed else ""
    options = {"max_retries": 0, "stream_usage": True} | options
    model, has_tools = start_local(path, template, options)
    if tool_calling == "native" and not has_tools:
        raise SetupError(f"The chat template of {path.name} has no native tool calling.")
    if has_tools and tool_calling != "text":
        return model
    return TextToolModel(model=model, grammar=True, profile=model.profile)


def _hosted(
    provider: str, name: str, base_url: str | None, options: dict[str, Any]
) -> BaseChatModel:
    provider, usual = provider_of(provider), address_in_environment(provider)
    # A key that is set beside one server's address is for that server alone.
    may_send_key = not (base_url and usual) or _server(base_url) == _server(usual)
    if provider == "openai":
        base_url = base_url or usual
    else:
        _check_installed(provider)
    options = DEFAULTS.get(provider, {}) | ({"base_url": base_url} if base_url else {}) | options
    variables = KEYS.get(provider, [])
    brings_key = any(name == "api_key" or name.startswith("azure_ad") for name in options)
    if variables and not brings_key and not (may_send_key and has_key(provider)):
        if not base_url:
            raise SetupError(f"{provider}:{name} needs an API key: set {variables[0]}.")
        options["api_key"] = NO_KEY
    if key := options.get("api_key") or next(
        filter(None, map(os.environ.get, variables[:1])), None
    ):
        options["api_key"] = _clean_key(key)
    if provider == "openai":
        return _openai(name, base_url, options)
    from langchain.chat_models import init_chat_model

    model: BaseChatModel = init_chat_model(name, model_provider=provider, **options)
    return model


def _server(address: str) -> str:
    return urlsplit(address).netloc.rpartition("@")[2].lower()


def _clean_key(key: Any) -> Any:
    if isinstance(key, str) and not (key.strip().isascii() and key.strip().isprintable()):
        raise SetupError("The API key has an invalid character. Check it for curly quotes.")
    return key.strip() if isinstance(key, str) else key


def _openai(name: str, base_url: str | None, options: dict[str, Any]) -> BaseChatModel:
    from .openai_compatible import OpenAICompatible  # slow to import, and not every run needs it

    if base_url:
        urlsplit(base_url).port  # noqa: B018  (raises for an address that can't work)
        options.setdefault("use_responses_api", False)
    elif name.startswith("gpt-5.6"):  # on chat completions, it refuses tools
        options.setdefault("use_responses_api", True)
    fields = OpenAICompatible.model_fields
    known = {*fields, *(field.alias for field in fields.values())}
    # What the client has no field for, such as vLLM's `top_k`, goes into the request as it is.
    if unknown := {key: options.pop(key) for key in options.keys() - known}:
        options["extra_body"] = unknown | options.get("extra_body", {})
    model = OpenAICompatible(model=name, **options)
    if not model.profile and (window := listed_window("openai", name)):
        model.profile = {"max_input_tokens": window}
    return model


def _check_installed(provider: str) -> None:
    if provider not in (providers := known_providers()):
        nearest = difflib.get_close_matches(provider, [*providers, *ALIASES, "local"], n=1)
        hint = (
            f"Did you mean {nearest[0]}?" if nearest else "Try openai, anthropic, google or ollama."
        )
        raise SetupError(f"Unknown model provider '{provider}'. {hint}")
    package = providers[provider][0].partition(".")[0]
    if not find_spec(package):
        raise SetupError(f"That provider needs a package: pip install {package.replace('_', '-')}")
