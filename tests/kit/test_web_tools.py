import contextlib
import json
import threading
import time
import tomllib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest
from langchain_core.tools import ToolException

from patternbook.kit.ready.web import weather_tool, web_search_tool, wikipedia_tool
from patternbook.kit.turn.errors import SetupError
from tests.command import ROOT

# Fictional sample data, in the shapes that the services document.
IN_TEXAS = {"admin1": "Texas", "admin2": "Lamar", "country_code": "US"}
PLACES = [
    {"name": "Paris", "latitude": 48.9, "longitude": 2.3, "country": "France"},
    {"name": "Paris", "latitude": 33.7, "longitude": -95.6, **IN_TEXAS},
]
REGIONS = {"france": PLACES[:1], "texas": PLACES[1:], "tx": PLACES[1:]}
FORECAST = {
    "current": {"temperature_2m": 0.0, "weather_code": 3, "wind_speed_10m": 7.5},
    "daily": {
        "time": ["2026-01-02", "2026-01-03"],
        "weather_code": [61, None],
        "temperature_2m_min": [-1.5, None],
        "temperature_2m_max": [4, 6],
    },
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        self.server.asked[url.path] = dict(parse_qsl(url.query))
        self.server.user_agent = self.headers["User-Agent"]
        reply = self.server.replies[url.path]
        with contextlib.suppress(ConnectionError):
            if callable(reply):
                reply(self)
                return
            self.begin()
            self.wfile.write(reply if isinstance(reply, bytes) else json.dumps(reply).encode())

    def begin(self, status=200):
        self.send_response(status)
        self.end_headers()

    def geocode(self):
        """Open-Meteo reads one state or country after a comma, and no county."""
        _, *regions = self.server.asked["/geo"]["name"].lower().split(",")
        places = REGIONS.get(regions[0].strip()) if regions else PLACES
        self.begin()
        self.wfile.write(json.dumps({"results": places} if places else {}).encode())

    def trickle(self):
        self.begin()
        for _ in range(100):
            self.wfile.write(b" ")
            time.sleep(0.05)

    def log_message(self, *_):
        pass


@pytest.fixture
def mock(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.replies, server.asked = {"/geo": Handler.geocode, "/forecast": FORECAST}, {}
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def weather(mock):
    return weather_tool(
        geocoding_address=f"{mock.url}/geo", forecast_address=f"{mock.url}/forecast"
    )


def test_weather_names_the_place_and_its_source(weather):
    assert weather.invoke({"city": "Paris"}).splitlines() == [
        "Paris, France",
        "Now: overcast, 0 °C, wind 7.5 km/h",
        "2026-01-02: rain, -1.5 to 4 °C",
        "2026-01-03: sky unknown, unknown to 6 °C",
        "Source: Open-Meteo.com",
    ]


@pytest.mark.parametrize("region", ["texas", "TX", "TX, USA", "Lamar", "Lamar, Texas", " ,TX,"])
def test_a_region_chooses_among_places_of_one_name(mock, weather, region):
    assert weather.invoke({"city": f"Paris, {region}"}).startswith("Paris, Texas\n")
    assert mock.asked["/forecast"]["latitude"] == "33.7"


def test_an_unknown_place_is_never_replaced_by_another(mock, weather):
    for city in ("Paris, Ohio", "Paris, TX, France"):
        with pytest.raises(ToolException, match="one of: Paris, France; Paris, Texas"):
            weather.invoke({"city": city})
    mock.replies["/geo"] = {"generationtime_ms": 0.1}
    with pytest.raises(ToolException, match="No place is called 'Nowhere'"):
        weather.invoke({"city": "Nowhere"})
    assert "/forecast" not in mock.asked


def test_wikipedia_gives_short_openings_by_rank(mock):
    pages = [
        {"index": 2, "title": "B", "fullurl": "https://wiki.example/B", "extract": "b " * 9000},
        {"index": 1, "title": "A", "fullurl": "https://wiki.example/A", "extract": "About A."},
    ]
    mock.replies["/api"] = {"query": {"pages": pages}}
    result = wikipedia_tool(address=f"{mock.url}/api").invoke({"query": "a&action=edit é"})
    assert result.startswith("A\nAbout A.\nSource: https://wiki.example/A\n\nB\n")
    assert len(result) < 1000
    assert mock.asked["/api"]["gsrsearch"] == "a&action=edit é"
    assert mock.asked["/api"]["action"] == "query"


def test_wikipedia_is_told_the_version_and_the_users_contact(mock, monkeypatch):
    def user_agent(**options):
        wikipedia_tool(address=f"{mock.url}/api", **options).invoke({"query": "a"})
        return mock.user_agent.partition(" httpx/")[0]

    mock.replies["/api"] = {}
    monkeypatch.delenv("WIKIPEDIA_CONTACT", raising=False)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    name = f"patternbook/{project['version']}"
    assert user_agent() == name
    monkeypatch.setenv("WIKIPEDIA_CONTACT", "ops@example.com\r\n")
    assert user_agent() == f"{name} (ops@example.com)"
    assert user_agent(contact="https://example.com") == f"{name} (https://example.com)"
    for contact in ("a\nb", "é@example.com"):
        with pytest.raises(SetupError, match="WIKIPEDIA_CONTACT"):
            user_agent(contact=contact)


def test_only_wikipedia_gets_the_contact(mock, monkeypatch):
    monkeypatch.setenv("WIKIPEDIA_CONTACT", "ops@example.com")
    mock.replies["/search"] = {"results": []}
    web_search_tool(mock.url).invoke({"query": "a"})
    assert mock.user_agent.startswith("patternbook/") and "ops@" not in mock.user_agent


def test_the_general_searches_say_that_they_cover_any_topic():
    for search in (wikipedia_tool(), web_search_tool("http://127.0.0.1")):
        assert "any topic" in search.description


def test_wikipedia_tells_no_match_from_an_error(mock):
    wikipedia = wikipedia_tool(address=f"{mock.url}/api")
    mock.replies["/api"] = {"batchcomplete": True}
    assert "No Wikipedia article matches" in wikipedia.invoke({"query": "a"})
    mock.replies["/api"] = {"error": {"code": "busy", "info": "Search is busy"}}
    with pytest.raises(ToolException, match="Search is busy"):
        wikipedia.invoke({"query": "a"})


@pytest.mark.parametrize("ending", ["", "/", "/search", "/search?q=<query>"])
def test_web_search_gives_five_short_results(mock, ending):
    results = [
        {"title": "T", "url": f"https://{n}.example", "content": "x" * 999} for n in range(9)
    ]
    mock.replies["/search"] = {"results": results}
    result = web_search_tool(mock.url + ending).invoke({"query": "agents"})
    assert result.count("Source: https://") == 5
    assert len(result) < 2000
    assert mock.asked["/search"] == {"q": "agents", "format": "json"}


def test_web_search_says_when_nothing_matches(mock):
    mock.replies["/search"] = {"results": []}
    assert "No web page matches" in web_search_tool(mock.url).invoke({"query": "a"})


@pytest.mark.parametrize(
    ("cause", "reply"),
    {
        "search.formats": lambda handler: handler.begin(403),
        "HTTP 500": lambda handler: handler.begin(500),
        "could not be reached": lambda handler: None,
        "did not answer in": lambda handler: time.sleep(1),
        "0.5 seconds": Handler.trickle,
        "could not be read": b"<html>",
        "not be read": {"results": [1]},
        "too large": b" " * 2_100_000,
        "engines": {"results": [], "unresponsive_engines": [["one", "timeout"]]},
    }.items(),
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_failing_service_is_named_without_its_password(mock, cause, reply):
    mock.replies["/search"] = reply
    search = web_search_tool(mock.url.replace("//", "//me:secret@"), timeout=0.5)
    with pytest.raises(ToolException, match=f"SearXNG.*{cause}") as caught:
        search.invoke({"query": "a"})
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("query", [" ", "a" * 301], ids=["empty", "long"])
def test_a_bad_query_is_not_sent(mock, query):
    with pytest.raises(ToolException, match="a few words"):
        web_search_tool(mock.url).invoke({"query": query})
    assert not mock.asked


@pytest.mark.parametrize("address", ["", "localhost:8080", "ftp://host", "http://host:port"])
def test_a_bad_address_is_refused_at_once(address):
    with pytest.raises(SetupError, match="must look like"):
        web_search_tool(address)
