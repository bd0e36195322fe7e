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
[its demo](run.py), [its settings](pattern.toml),
[a guide](../../docs/adding.md#the-contract), ![a picture](../routing/graph.svg)
"""
PHONE = {"width": 375, "height": 700}
LAPTOP = {"width": 1265, "height": 800}  # 1280, less the scroll bar that a headless browser hides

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
BROKEN_NAMES = r"""() => [...document.querySelectorAll("table code")].flatMap((code) => {
  const texts = document.createTreeWalker(code, NodeFilter.SHOW_TEXT), broken = [];
  while (texts.nextNode()) for (const name of texts.currentNode.data.matchAll(/[\w-]+/g)) {
    const range = new Range();
    range.setStart(texts.currentNode, name.index);
    range.setEnd(texts.currentNode, name.index + name[0].length);
    if (range.getClientRects().length > 1) broken.push(name[0]);
  }
  return broken;
})"""
# How many lines a block of code takes up when it holds two, of which the second is `columns` long.
LINES_TAKEN = """(code, columns) => {
  const heightOf = (text) => ((code.textContent = text), code.clientHeight);
  const [one, two] = [heightOf("x"), heightOf("x\\nx")];
  return 1 + Math.round((heightOf("x\\n" + "x".repeat(columns)) - one) / (two - one));
}"""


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


def skip_indexing(page, site):
    """Indexing the whole site again on each page would take most of a test's time."""
    index = json.loads((site / "search/search_index.json").read_bytes()) | {"docs": []}
    page.route("**/search_index.json", lambda route: route.fulfill(json=index))


def test_every_page_opens_cleanly_on_a_phone_with_its_diagrams_drawn(browser, site, served):  # noqa: F811
    pages = sorted(file.relative_to(site).as_posix() for file in site.rglob("*.html"))
    pages.remove("404.html")  # its addresses are absolute, so it depends on where it is served
    assert {f"patterns/{name}.html" for name in PATTERNS} < set(pages)

    with reading(browser, served, viewport=PHONE) as page:
        skip_indexing(page, site)
        for address in pages:
            page.goto(address)
            assert page.evaluate(UNDRAWN) == [], address
            assert page.evaluate(OVERFLOW) == 0, address
            assert page.evaluate(BROKEN_NAMES) == [], address
            assert page.locator("h1").count() == 1, address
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
        expect(page.locator("#graphpy[open]")).to_contain_text("def build_graph(")
        guide = page.get_by_role("link", name="a guide")
        expect(guide).to_have_attribute("href", "../adding.html#the-contract")
        expect(page.get_by_alt_text("a picture")).not_to_have_js_property("naturalWidth", 0)
        page.get_by_role("link", name="its demo").click()
        expect(page.locator("#runpy[open]")).to_contain_text("main(build)")
        page.get_by_role("link", name="its settings").click()
        expect(page.locator("article code").last).to_contain_text("summary = ")


def test_a_patterns_page_has_its_run_and_all_its_source_unclipped(browser, site, served):  # noqa: F811
    with reading(browser, served, viewport=LAPTOP) as page:
        skip_indexing(page, site)
        page.goto("patterns/supervisor.html")
        headings = page.eval_on_selector_all("h2", "all => all.map(one => one.id)")
        assert headings[headings.index("the-graph") + 1] == "step-through-a-run"
        expect(page.locator('.lab + p a[href="../lab.html"]')).to_be_visible()
        expect(page.locator('#source-code + p a[href="react-agent.html#graphpy"]')).to_be_visible()

        shown = page.locator(".source pre > code")
        files = [ROOT / f"patterns/supervisor/{name}.py" for name in ("graph", "team", "run")]
        assert shown.all_text_contents() == [file.read_text("utf-8") for file in files]
        assert [code.is_visible() for code in shown.all()] == [True, False, False]
        assert [shown.first.evaluate(LINES_TAKEN, columns) for columns in (100, 130)] == [2, 3]

    index = json.loads((site / "search/search_index.json").read_bytes())["docs"]
    sources = [entry["text"] for entry in index if entry["location"].endswith("#source-code")]
    assert len(sources) > len(PATTERNS) and not any("def build" in text for text in sources)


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

        def search(query):
            page.get_by_role("textbox", name="Search").fill(query)
            page.keyboard.press("End")  # the theme searches when a key comes up

        results = page.locator(".md-search-result__item")
        search("sandbox.py")
        expect(results.locator('a[href*="code-act"]').first).to_be_visible()
        for query, marked in [("429", "429"), ("rate limit", "Rate")]:
            search(query)
            expect(results.first.locator("mark").first).to_have_text(re.compile(marked, re.I))
            expect(results.first.locator("a").first).to_have_attribute("href", re.compile("faults"))
        for flag in ("--max-cost", "--with"):  # alone, "with" is too common to be indexed
            search(flag)
            expect(results.first.locator("mark").first).to_contain_text(flag)
            expect(results.first.locator("a").first).to_have_attribute("href", re.compile("/cli"))


def test_the_labs_controls_fit_its_run_after_the_back_button(browser, site, served):  # noqa: F811
    with reading(browser, served) as page:
        skip_indexing(page, site)
        page.goto("lab.html")
        page.get_by_label("Single call").check()
        page.get_by_role("button", name="Next").click()
        page.goto("primer.html")
        page.go_back()
        page.wait_for_timeout(200)  # the browser restores a form's values just after the load

        is_single = (
            page.locator(".lab-graph:visible").get_attribute("data-pattern") == "single-call"
        )
        assert page.get_by_label("Single call").is_checked() == is_single
        step = int(page.get_by_role("slider", name="Step").input_value()) + 1
        assert page.inner_text(".lab-status").startswith(f"Step {step} of")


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
