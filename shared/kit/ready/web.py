"""Tools that use the network: Open-Meteo's weather, Wikipedia, and your SearXNG's web search."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx
from langchain_core.tools import BaseTool, ToolException, tool

from ..tools.declared import any_destination, read_only
from ..turn.errors import SetupError

MAX_REPLY_BYTES = 2_000_000
MAX_QUERY_LENGTH = 300
CLIENT = "patternbook/0.2.0"

# The WMO weather codes that Open-Meteo uses.
_SKIES = {
    (0,): "clear",
    (1,): "mainly clear",
    (2,): "partly cloudy",
    (3,): "overcast",
    (45, 48): "fog",
    (51, 53, 55): "drizzle",
    (56, 57): "freezing drizzle",
    (61, 63): "rain",
    (65,): "heavy rain",
    (66, 67): "freezing rain",
    (71, 73, 77): "snow",
    (75,): "heavy snow",
    (80, 81, 82): "rain showers",
    (85, 86): "snow showers",
    (95,): "thunderstorm",
    (96, 99): "thunderstorm with hail",
}
_FORECAST = {
    "current": "temperature_2m,weather_code,wind_speed_10m",
    "daily": "weather_code,temperature_2m_min,temperature_2m_max",
    "forecast_days": 3,
    "timezone": "auto",
}
_ARTICLE_SEARCH = {
    "action": "query",
    "format": "json",
    "formatversion": 2,
    "generator": "search",
    "gsrlimit": 3,
    "prop": "extracts|info",
    "exintro": 1,
    "explaintext": 1,
    "inprop": "url",
}


def weather_tool(
    *,
    geocoding_address: str = "https://geocoding-api.open-meteo.com/v1/search",
    forecast_address: str = "https://api.open-meteo.com/v1/forecast",
    timeout: float = 10,
) -> BaseTool:
    """Make the tool `weather`, which asks Open-Meteo."""
    geocoding = _Service("Open-Meteo", geocoding_address, timeout)
    forecasts = _Service("Open-Meteo", forecast_address, timeout)

    @any_destination
    @read_only
    @tool
    def weather(city: str) -> str:
        """Get a city's weather now and its three-day forecast."""
        label, position = _locate(_query(city), geocoding)
        with forecasts.get(**position, **_FORECAST) as forecast:
            return "\n".join([label, *_describe(forecast), "Source: Open-Meteo.com"])

    return weather


def wikipedia_tool(
    *, address: str = "https://en.wikipedia.org/w/api.php", contact: str = "", timeout: float = 10
) -> BaseTool:
    """Make the tool `wikipedia`, which gives the openings of the three best articles.

    `contact`, by default `WIKIPEDIA_CONTACT`, is the URL or email address that Wikimedia asks for.
    """
    contact = (contact or os.environ.get("WIKIPEDIA_CONTACT", "")).strip()
    if not (contact.isascii() and contact.isprintable()):
        raise SetupError("The contact for Wikipedia (WIKIPEDIA_CONTACT) must be one line of ASCII.")
    service = _Service("Wikipedia", address, timeout, contact=contact)

    @any_destination
    @read_only
    @tool
    def wikipedia(query: str) -> str:
        """Look up any topic in Wikipedia."""
        with service.get(gsrsearch=_query(query), **_ARTICLE_SEARCH) as reply:
            if "error" in reply:
                raise service.failure(f"refused: {_clip(reply['error']['info'], 200)}")
            # Pages come in no useful order; `index` is the search's rank.
            pages = sorted(reply.get("query", {}).get("pages", []), key=lambda page: page["index"])
            hits = [_hit(p["title"], p["fullurl"], p.get("extract"), 700) for p in pages[:3]]
        return "\n\n".join(hits) or "No Wikipedia article matches. Try other words."

    return wikipedia


def web_search_tool(address: str, *, timeout: float = 10) -> BaseTool:
    """Make the tool `web_search`, which gives the five best results of the SearXNG at `address`."""
    endpoint = address.strip().partition("?")[0].rstrip("/").removesuffix("/search") + "/search"
    forbidden = "Its settings.yml must list json under search.formats."
    service = _Service("SearXNG", endpoint, timeout, hints={403: forbidden})

    @any_destination
    @read_only
    @tool
    def web_search(query: str) -> str:
        """Search the web for any topic."""
        with service.get(q=_query(query), format="json") as reply:
            results = [result for result in reply["results"] if result.get("url")]
            if not results and reply.get("unresponsive_engines"):
                raise service.failure("found nothing, and some of its engines did not answer")
            hits = [_hit(r.get("title"), r["url"], r.get("content"), 300) for r in results[:5]]
        return "\n\n".join(hits) or "No web page matches. Try other words."

    return web_search


class _Service:
    """A JSON endpoint. Its errors never show the address, which may hold a password."""

    def __init__(
        self,
        name: str,
        address: str,
        timeout: float,
        hints: dict[int, str] | None = None,
        contact: str = "",
    ) -> None:
        self.name, self.timeout, self.hints = name, timeout, hints or {}
        client = f"{CLIENT} ({contact})" if contact else CLIENT
        self.headers = {"User-Agent": f"{client} httpx/{httpx.__version__}"}
        try:
            self.url = httpx.URL(address)
        except httpx.InvalidURL:
            self.url = httpx.URL()
        if self.url.scheme not in ("http", "https") or not self.url.host:
            raise SetupError(
                f"The address of {name} must look like http://HOST:PORT or https://HOST."
            )

    @contextmanager
    def get(self, **parameters: Any) -> Iterator[Any]:
        """Yield the reply. If the block finds it in another shape, that is the service's fault."""
        try:
            yield json.loads(self._download(parameters))
        except httpx.TimeoutException:
            raise self.failure(f"did not answer in {self.timeout:g} seconds") from None
        except httpx.HTTPError as error:
            raise self.failure(f"could not be reached ({type(error).__name__})") from None
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise self.failure("sent a reply that could not be read") from None

    def failure(self, what: str, hint: str = "") -> ToolException:
        return ToolException(f"{self.name} {what}. {hint or 'Go on without it, and say so.'}")

    def _download(self, parameters: dict[str, Any]) -> bytes:
        deadline, body = time.monotonic() + self.timeout, bytearray()
        url = self.url.copy_merge_params(parameters)
        with httpx.stream(
            "GET", url, headers=self.headers, timeout=self.timeout, follow_redirects=True
        ) as reply:
            if not reply.is_success:
                status = reply.status_code
                raise self.failure(f"answered HTTP {status}", self.hints.get(status, ""))
            for chunk in reply.iter_bytes():
                body += chunk
                if len(body) > MAX_REPLY_BYTES:
                    raise self.failure("sent a reply that is too large")
                if time.monotonic() > deadline:  # httpx times each read, and not the whole.
                    raise httpx.ReadTimeout("too slow")
        return bytes(body)


def _query(text: str) -> str:
    if not 0 < len(text.strip()) <= MAX_QUERY_LENGTH:
        raise ToolException(f"Give a few words to look for: 1 to {MAX_QUERY_LENGTH} characters.")
    return text.strip()


def _clip(text: object, length: int) -> str:
    line = " ".join(str(text or "").split())
    return line if len(line) <= length else line[: length - 3] + "..."


def _hit(title: object, url: str, text: object, length: int) -> str:
    lines = _clip(title, 150), _clip(text, length), f"Source: {_clip(url, 500)}"
    return "\n".join(filter(None, lines))


def _locate(city: str, geocoding: _Service) -> tuple[str, dict[str, float]]:
    """The service matches one state or country, also as "CA". Other regions are matched here."""
    name, *parts = (part.strip() for part in city.split(","))
    regions = [part for part in parts if part]
    searches = [(f"{name}, {regions[0]}", regions[1:])] if regions else []
    for words, unmatched in [*searches, (name, regions)]:
        with geocoding.get(name=words, count=20) as found:
            places = found.get("results", [])
            for place in places:
                if _lies_in(place, unmatched):
                    return _label(place), {key: place[key] for key in ("latitude", "longitude")}
            choices = "; ".join(map(_label, places[:5]))
    if not choices:
        raise ToolException(f"No place is called {name!r}. Write 'City' or 'City, Country'.")
    raise ToolException(f"No {name!r} was found in that region. Ask for one of: {choices}.")


def _lies_in(place: Any, regions: list[str]) -> bool:
    aliases = {"uk": "gb", "usa": "us"}
    wanted = {aliases.get(region, region) for region in map(str.casefold, regions)}
    fields = ("admin1", "admin2", "country", "country_code")
    return wanted <= {place.get(field, "").casefold() for field in fields}


def _label(place: Any) -> str:
    parts = place["name"], place.get("admin1"), place.get("country")
    return _clip(", ".join(dict.fromkeys(filter(None, parts))), 150)


def _describe(forecast: Any) -> Iterator[str]:
    now, daily = forecast["current"], forecast["daily"]
    temperature, wind = _figure(now["temperature_2m"]), _figure(now["wind_speed_10m"])
    yield f"Now: {_sky(now['weather_code'])}, {temperature} °C, wind {wind} km/h"
    columns = ("time", "weather_code", "temperature_2m_min", "temperature_2m_max")
    for day, code, low, high in zip(*(daily[column][:3] for column in columns), strict=True):
        yield f"{_clip(day, 10)}: {_sky(code)}, {_figure(low)} to {_figure(high)} °C"


def _figure(value: float | None) -> str:
    return "unknown" if value is None else f"{value:g}"


def _sky(code: int | None) -> str:
    return next((sky for codes, sky in _SKIES.items() if code in codes), "sky unknown")
