"""What a model's tokens cost."""

import functools
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage

from .private import names_of_model

# Dollars for (input tokens, output tokens, how many of the input tokens a cache read or wrote).
Price = Callable[[int, int, Mapping[str, Any]], float]

PROVIDER_IDS = {"google_genai": "google", "google_vertexai": "google", "amazon_bedrock": "aws"}
# Claude's prices for reading from the cache, writing to it, and writing for an hour.
SHARES_OF_INPUT_PRICE = (0.1, 1.25, 2)


def price_of(model: BaseChatModel) -> Price | None:
    """From `metadata["price"]`, as dollars a million tokens in and out, or else a bundled list."""
    return price_in({**names_of_model(model), **(model.metadata or {})})


def price_in(about: Mapping[str, Any]) -> Price | None:
    """`about` is the metadata that LangChain gives callbacks when a model's call starts."""
    if isinstance(given := about.get("price"), tuple | list):
        return functools.partial(_given_price, given, is_claude(about))
    provider, name = about.get("ls_provider", ""), about.get("ls_model_name")
    return _listed_price(PROVIDER_IDS.get(provider, provider), name) if name else None


def is_claude(about: Mapping[str, Any]) -> bool:
    return bool(
        re.search("anthropic|claude", f"{about.get('ls_provider')} {about.get('ls_model_name')}")
    )


def spending(reply: AIMessage, reading: int, writing: int, price: Price | None) -> dict[str, Any]:
    """What a reply cost. `reading` and `writing` are estimates, in case the server has none."""
    reported: Mapping[str, Any] = reply.usage_metadata or {}
    read = max(reported.get("input_tokens", 0), 0) or reading
    written = max(reported.get("output_tokens", 0), 0) or writing
    cost = price(read, written, reported.get("input_token_details") or {}) if price else None
    cached = cached_in(reported)
    return {"input_tokens": read, "cached_tokens": cached, "output_tokens": written, "cost": cost}


def cached_in(reported: Mapping[str, Any]) -> int:
    """How many tokens a reply's `usage_metadata` says were read from the prompt cache."""
    details = reported.get("input_token_details")
    return _cache_counts(reported.get("input_tokens", 0), details)[0] if details else 0


def _cache_counts(read: int, details: Mapping[str, Any]) -> list[int]:
    """How many of `read` tokens came from a cache, were written to it, and written for an hour."""
    counts: list[int] = []
    # OpenAI's names start with the service tier, as in `flex_cache_read`.
    for names in ("cache_read", ("cache_creation", "5m_input_tokens"), "1h_input_tokens"):
        count = sum(tokens or 0 for name, tokens in details.items() if name.endswith(names))
        counts.append(min(max(count, 0), read - sum(counts)))
    return counts


def listed_window(provider: str, name: str) -> int | None:
    listing = _listing(PROVIDER_IDS.get(provider, provider), name, 1, 1, {})
    return listing.model.context_window if listing else None


def _given_price(
    given: Sequence[float], of_claude: bool, read: int, written: int, cache: Mapping[str, Any]
) -> float:
    """Other models' discounts differ from one to the next, so none is assumed."""
    counts = (
        zip(_cache_counts(read, cache), SHARES_OF_INPUT_PRICE, strict=True) if of_claude else ()
    )
    billed = read + sum(count * (share - 1) for count, share in counts)
    return float(billed * given[0] + written * given[1]) / 1e6


@functools.cache
def _listed_price(provider: str, name: str) -> Price | None:
    if not _listing(provider, name, 1, 1, {}):
        return None
    return lambda *tokens: float(_listing(provider, name, *tokens).total_price)


def _listing(provider: str, name: str, read: int, written: int, cache: Mapping[str, Any]) -> Any:
    import genai_prices  # slow to import, and not needed for a model that brings its price

    from_cache, to_cache, for_an_hour = _cache_counts(read, cache)
    usage = genai_prices.Usage(
        input_tokens=read,
        output_tokens=written,
        cache_read_tokens=from_cache,
        cache_write_tokens=to_cache + for_an_hour,
        cache_write_1h_tokens=for_an_hour,
    )
    try:
        return genai_prices.calc_price(usage, name, provider_id=provider)
    except LookupError:
        return None
