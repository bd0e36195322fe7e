"""The lab's component in Chromium, on a page that holds nothing else."""

import json
from functools import cache

import pytest

from docs.diagrams import graph_of, svg_of
from docs.lab import embed
from tests.browser import browser, visit  # noqa: F401
from tests.command import ROOT
from tests.comparisons import HOSTILE

pytestmark = pytest.mark.browser
WIDTH = 375


@cache
def svg_for(name):
    return svg_of(graph_of(name))


@pytest.fixture
def opened(browser, tmp_path):  # noqa: F811
    visits = []

    def open_page(html):
        css, js = ((ROOT / f"docs/assets/lab.{kind}").read_text("utf-8") for kind in ("css", "js"))
        head = f'<!doctype html><meta charset="utf-8"><style>{css}</style>'
        file = tmp_path / "lab.html"
        file.write_text(f'{head}<body class="md-typeset">{html}<script>{js}</script>', "utf-8")
        visits.append(visit(browser, file, viewport={"width": WIDTH, "height": 800}))
        return visits[-1].page

    yield open_page
    for seen in visits:
        assert seen.page.evaluate("document.documentElement.scrollWidth") <= WIDTH
        assert seen.troubles == []
        seen.page.close()


def saved(name):
    return json.loads((embed.RECORDINGS / f"{name}.json").read_text("utf-8"))


def lit(page):
    return page.locator(".lab-graph:visible .node.lab-now").get_attribute("data-node")


def bars(page):
    counts = page.locator(".lab-count").all_text_contents()
    return [int(count.replace(",", "")) for count in counts if count]


def rounds(steps):
    return [step["tokens"] for step in steps if "tokens" in step]


def test_the_react_lab_steps_through_a_run_and_switches_to_others(opened):
    page = opened(embed.react_lab(svg_for))
    steps = saved("questions/one-fact.cap-4")["steps"]
    assert "Recorded from a real model, SmolLM" in page.inner_text(".lab-source")

    page.get_by_role("button", name="Next").click()
    for count in range(2, len(steps) + 1):
        assert lit(page) == steps[count - 1]["node"]
        assert page.inner_text("[aria-live]").startswith(f"Step {count} of {len(steps)}")
        messages = sum(len(step["messages"]) for step in steps[:count])
        assert page.locator(".lab-messages li").count() == messages
        assert bars(page) == rounds(steps[:count])
        page.keyboard.press("ArrowRight")

    def shows_the_end_of(name):
        run = saved(f"questions/{name}")
        assert lit(page) == "__end__" and bars(page) == rounds(run["steps"])
        assert f"Evidence recall: {run['recall']:.0%}" in page.inner_text(".lab-marks")
        for place in (".lab-outcome", "td.lab-now"):
            assert page.inner_text(place).startswith("Right") == bool(run["score"])

    page.get_by_label("Two hops").check()
    shows_the_end_of("two-hops.cap-4")
    page.get_by_label("A fact to multiply").check()
    page.get_by_role("slider", name="Call cap").press("ArrowLeft")
    shows_the_end_of("fact-and-sum.cap-2")
    page.get_by_label("Single call").check()
    shows_the_end_of("fact-and-sum.single-call")
    assert page.get_by_role("slider", name="Call cap").is_disabled()

    page.get_by_label("A loop (scripted)").check()
    assert page.inner_text(".lab-source").startswith("Scripted")
    assert page.get_by_label("ReAct loop").is_checked() and page.inner_text(".lab-cap") == "Not set"
    page.get_by_role("button", name="Back").click()
    assert lit(page) == "wrap_up"
    page.get_by_role("slider", name="Step").fill("0")
    assert lit(page) == "__start__" and bars(page) == []


def test_a_patterns_player_names_the_inner_node_and_shows_markup_as_text(
    opened, tmp_path, monkeypatch
):
    text = f"</script>{HOSTILE}{'W' * 200}"
    step = {"node": "respond", "inner": "think", "messages": [{"kind": "reply", "text": text}]}
    recording = saved("faults/loop") | {"pattern": "handoff", "steps": [step]}
    (tmp_path / "patterns").mkdir()
    (tmp_path / "patterns/handoff.json").write_text(json.dumps(recording))
    monkeypatch.setattr(embed, "RECORDINGS", tmp_path)
    page = opened(embed.player_for("handoff", svg_for("handoff")))

    assert lit(page) == "respond" and page.inner_text(".lab-place").endswith("think")
    assert page.text_content(".lab-text") == text
    assert page.locator(".lab-text *, .lab-spoken *").count() == 0
