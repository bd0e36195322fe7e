import contextlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest
from langchain_core.tools import ToolException

from patternbook.kit.ready.web import weather_tool, web_search_tool, wikipedia_tool
from patternbook.kit.turn.errors import SetupError

# Fictional sample data, in the shapes that the services document.
PLACES = [
    {"name": "Paris", "latitude": 48.9, "longitude": 2.3, "country": "France"},
    {"name": "Paris", "latitude": 33.7, "longitude": -95.6, "admin1": "Texas"},
]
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
        server.replies, server.asked = {"/geo": {"results": PLACES}, "/forecast": FORECAST}, {}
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


def test_a_region_chooses_among_places_of_one_name(mock, weather):
    assert weather.invoke({"city": "Paris, texas"}).startswith("Paris, Texas\n")
    assert mock.asked["/geo"]["name"] == "Paris"
    assert mock.asked["/forecast"]["latitude"] == "33.7"


def test_an_unknown_place_is_never_replaced_by_another(mock, weather):
    with pytest.raises(ToolException, match="one of: Paris, France; Paris, Texas"):
        weather.invoke({"city": "Paris, TX"})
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
