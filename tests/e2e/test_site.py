"""The built site in Chromium: served below a path, as on GitHub Pages, and opened from a folder."""

import inspect
import json
import re
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module
from urllib.parse import urldefrag
from urllib.request import url2pathname

import click
import pytest
from playwright.sync_api import expect

from patternbook import kit
from patternbook.app.cli import cli as program
from tests.browser import browser  # noqa: F401
from tests.command import ROOT

pytestmark = pytest.mark.browser
expect.set_options(timeout=60_000)

SOURCES = ["docs", "patterns", "shared", "examples", "deploy", "tests", ".ci"]
PATTERNS = [file.parent.name.replace("_", "-") for file in ROOT.glob("patterns/*/pattern.toml")]
NEW = "made-by-new"
NEW_LINKS = """
[its demo](run.py), [a guide](../../docs/adding.md#the-contract), ![a picture](../routing/graph.svg)
"""
PHONE = {"width": 375, "height": 700}

# Every diagram on show has edges, and each label fits its box.
UNDRAWN = """() => [...document.querySelectorAll("svg.graph")]
  .filter((svg) => svg.checkVisibility())
  .filter((svg) => !svg.querySelector(".edge path") || [...svg.querySelectorAll(".node")].some((node) => {
    const [box, label] = [...node.children].map((part) => part.getBoundingClientRect().width);
    return !(0 < label && label < box);
  }))
  .map((svg) => svg.ariaLabel)"""  # noqa: E501
LINKS = """() => [...document.querySelectorAll("article a[href]")].map((link) => link.href)"""
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Built strictly, in a copy of the checkout to which `new` has added a pattern."""
    checkout = tmp_path_factory.mktemp("checkout")
    for name in SOURCES:
        shutil.copytree(ROOT / name, checkout / name)
    for file in filter(lambda path: path.is_file() and path.name[0] != ".", ROOT.iterdir()):
        shutil.copy(file, checkout)

    def python(*words):
        done = subprocess.run(
            [sys.executable, *words], cwd=checkout, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr

    python("main.py", "new", NEW)
    folder = checkout / "patterns" / NEW.replace("-", "_")
    assert (folder / "graph.svg").is_file()
    with (folder / "README.md").open("a") as readme:
        readme.write(NEW_LINKS)
    python("-m", "mkdocs", "build", "--strict", "--site-dir", "served/patternbook")
    return checkout / "served" / "patternbook"


@pytest.fixture(scope="module")
def served(site):
    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=site.parent)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{site.name}/"
        server.shutdown()


@contextmanager
def reading(chromium, base, **options):
    """A tab in which any console error, or any request outside `base`, fails the test."""
    with chromium.new_context(base_url=base, **options) as context:
        page, troubles = context.new_page(), []
        page.set_default_timeout(60_000)

        def report(trouble):
            troubles.append(f"{page.url}: {trouble}")

        context.on("console", lambda message: message.type == "error" and report(message.text))
        context.on("weberror", lambda error: report(error.error))
        context.on("request", lambda asked: asked.url.startswith(base) or report(asked.url))
        context.route(re.compile(r"^https?://(?!127\.0\.0\.1:)"), lambda route: route.abort())
        yield page
    assert troubles == []


def test_every_page_opens_cleanly_on_a_phone_with_its_diagrams_drawn(browser, site, served):  # noqa: F811
    pages = sorted(file.relative_to(site).as_posix() for file in site.rglob("*.html"))
    pages.remove("404.html")  # its addresses are absolute, so it depends on where it is served
    assert {f"patterns/{name}.html" for name in PATTERNS} < set(pages)

    with reading(browser, served, viewport=PHONE) as page:
        # Indexing the whole site again on each page would take most of the time.
        index = json.loads((site / "search/search_index.json").read_bytes()) | {"docs": []}
        page.route("**/search_index.json", lambda route: route.fulfill(json=index))
        for address in pages:
            page.goto(address)
            assert page.evaluate(UNDRAWN) == [], address
            assert page.evaluate(OVERFLOW) == 0, address
            if address.startswith("patterns/"):
                assert page.locator(".diagram svg.graph").is_visible(), address
            # MkDocs checks the links of Markdown, but not those in HTML.
            for link in filter(lambda link: link.startswith(served), page.evaluate(LINKS)):
                assert (site / url2pathname(urldefrag(link).url.removeprefix(served))).is_file()


def test_a_new_folder_gets_its_card_and_page(browser, served):  # noqa: F811
    with reading(browser, served) as page:
        page.goto("index.html")
        expect(page.locator(".pattern-card svg.graph")).to_have_count(len(PATTERNS) + 1)
        page.locator(".pattern-card", has_text=NEW).click()
        expect(page.locator('.diagram [data-node="polish"]')).to_be_visible()
        expect(page.locator("#graphpy + .highlight")).to_contain_text("def build_graph(")
        guide = page.get_by_role("link", name="a guide")
        expect(guide).to_have_attribute("href", "../adding.html#the-contract")
        expect(page.get_by_alt_text("a picture")).not_to_have_js_property("naturalWidth", 0)
        page.get_by_role("link", name="its demo").click()
        expect(page.locator("article code").last).to_contain_text("main(build)")


def test_the_reference_has_every_flag_and_public_name(browser, served):  # noqa: F811
    def flags(command):
        own = [flag for one in command.params if isinstance(one, click.Option) for flag in one.opts]
        return own + [flag for c in getattr(command, "commands", {}).values() for flag in flags(c)]

    with reading(browser, served) as page:
        page.goto("reference/cli.html")
        listed = " ".join(page.locator("td:first-child").all_text_contents()).replace(",", " ")
        assert set(flags(program)) <= set(listed.split())
        assert set(program.commands) <= set(
            page.eval_on_selector_all("h2", "h => h.map(x => x.id)")
        )
        page.goto("reference/kit.html")
        assert sorted(page.locator("h3 code").all_text_contents()) == sorted(kit.__all__)


def test_the_table_of_options_has_what_each_pattern_takes(browser, served):  # noqa: F811
    with reading(browser, served) as page:
        page.goto("reference/options.html")
        (headings, *shared), (_, *own) = page.eval_on_selector_all(
            "table", "all => all.map(t => [...t.rows].map(r => [...r.cells].map(c => c.innerText)))"
        )
    shown = {
        row[0]: {option for option, cell in zip(headings, row, strict=True) if cell == "Yes"}
        | set(re.findall(r"(?:^|, )([a-z_]+)", arguments))
        for row, (_, arguments) in zip(shared, own, strict=True)
    }
    assert shown.pop(NEW) == {"prompt"}
    for name in PATTERNS:
        build = import_module(f"patternbook.{name.replace('-', '_')}.graph").build_graph
        taken = set(inspect.signature(build).parameters)
        assert shown[name] == taken - {"model", "budget", "checkpointer"}, name


@pytest.mark.parametrize("from_a_folder", [False, True])
def test_search_dark_mode_and_copying(browser, site, served, from_a_folder):  # noqa: F811
    with reading(browser, f"{site.as_uri()}/" if from_a_folder else served) as page:
        page.goto("index.html")
        label = page.locator(".pattern-card .node text").first
        in_light = label.evaluate("text => getComputedStyle(text).fill")
        page.get_by_title("Switch to dark mode").click()
        expect(label).not_to_have_css("fill", in_light)

        page.get_by_title("Copy to clipboard").first.click()
        expect(page.locator(".md-dialog")).to_contain_text("Copied")

        page.get_by_role("textbox", name="Search").press_sequentially("scratchpad")
        expect(page.locator('.md-search-result a[href*="react-agent"]').first).to_be_visible()


@pytest.mark.parametrize("address", ["lab.html", "patterns/react-agent.html"])
def test_stepping_through_a_lab(browser, served, address):  # noqa: F811
    with reading(browser, served) as page:
        page.goto(address)
        lab = page.locator(".lab")
        lit, messages = lab.locator(".node.lab-now:visible"), lab.locator(".lab-messages > li")
        expect(lit).to_have_attribute("data-node", "__start__")
        unlit = lab.locator('[data-node="think"]:visible rect')
        plain = unlit.evaluate("box => getComputedStyle(box).fill")

        path, counts = [], [messages.count()]
        forward = lab.get_by_role("button", name="Next")
        for _ in range(int(lab.get_by_role("slider", name="Step").get_attribute("max"))):
            forward.click()
            path.append(lit.get_attribute("data-node"))
            counts.append(messages.count())
            expect(lit.locator("rect")).not_to_have_css("fill", plain)

        assert {"think", "act"} <= set(path) and path[-1] == "__end__"
        assert counts == sorted(counts) and counts[0] < counts[-1]
        expect(lab.locator(".lab-bars .lab-count").first).to_contain_text(re.compile(r"\d"))
        page.keyboard.press("Home")
        expect(lit).to_have_attribute("data-node", "__start__")
