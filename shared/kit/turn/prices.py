"""What a model's tokens cost."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage

from .private import names_of_model

# Dollars for (input tokens, output tokens, how many of the input tokens a cache read or wrote).
Price = Callable[[int, int, Mapping[str, Any]], float]

PROVIDER_IDS = {"google_genai": "google", "google_vertexai": "google", "amazon_bedrock": "aws"}


def price_of(model: BaseChatModel) -> Price | None:
    """From `metadata["price"]`, as dollars a million tokens in and out, or else a bundled list."""
    return price_in({**names_of_model(model), **(model.metadata or {})})


def price_in(about: Mapping[str, Any]) -> Price | None:
    """`about` is the metadata that LangChain gives callbacks when a model's call starts."""
    if isinstance(given := about.get("price"), tuple | list):
        return lambda read, written, _: float(read * given[0] + written * given[1]) / 1e6
    provider, name = about.get("ls_provider", ""), about.get("ls_model_name")
    return _listed_price(PROVIDER_IDS.get(provider, provider), name) if name else None


def spending(reply: AIMessage, reading: int, writing: int, price: Price | None) -> dict[str, Any]:
    """What a reply cost. `reading` and `writing` are estimates, in case the server has none."""
    reported: Mapping[str, Any] = reply.usage_metadata or {}
    read = max(reported.get("input_tokens", 0), 0) or reading
    written = max(reported.get("output_tokens", 0), 0) or writing
    cost = price(read, written, reported.get("input_token_details") or {}) if price else None
    return {"input_tokens": read, "output_tokens": written, "cost": cost}


def listed_window(provider: str, name: str) -> int | None:
    listing = _listing(PROVIDER_IDS.get(provider, provider), name, 1, 1, {})
    return listing.model.context_window if listing else None


@functools.cache
def _listed_price(provider: str, name: str) -> Price | None:
    if not _listing(provider, name, 1, 1, {}):
        return None
    return lambda *tokens: float(_listing(provider, name, *tokens).total_price)


def _listing(provider: str, name: str, read: int, written: int, cache: Mapping[str, Any]) -> Any:
    import genai_prices  # slow to import, and not needed for a model that brings its price

    from_cache = min(max(cache.get("cache_read") or 0, 0), read)
    usage = genai_prices.Usage(
        input_tokens=read,
        output_tokens=written,
        cache_read_tokens=from_cache,
        cache_write_tokens=min(max(cache.get("cache_creation") or 0, 0), read - from_cache),
    )
    try:
        return genai_prices.calc_price(usage, name, provider_id=provider)
    except LookupError:
        return None
