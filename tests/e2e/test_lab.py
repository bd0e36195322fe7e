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


@cache
def purposes_for(name):
    return embed.purposes_in(graph_of(name))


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


@pytest.fixture
def played(opened, tmp_path, monkeypatch):
    """The player of a made-up recording."""

    def play(pattern, steps, **fields):
        recording = saved("faults/quoted-argument") | {"pattern": pattern, "steps": steps} | fields
        (tmp_path / "patterns").mkdir()
        (tmp_path / f"patterns/{pattern}.json").write_text(json.dumps(recording))
        monkeypatch.setattr(embed, "RECORDINGS", tmp_path)
        return opened(embed.player_for(pattern, svg_for(pattern), purposes_for(pattern)))

    return play


def step(node, **texts):
    return {"node": node, "messages": [{"kind": kind, "text": texts[kind]} for kind in texts]}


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
    page = opened(embed.react_lab(svg_for, purposes_for))
    steps = saved("questions/one-fact.cap-4")["steps"]
    assert "Recorded from a real model, SmolLM" in page.inner_text(".lab-source")

    page.get_by_role("button", name="Next").click()
    for count in range(2, len(steps) + 1):
        assert lit(page) == steps[count - 1]["node"]
        assert page.inner_text("[aria-live]").startswith(f"Step {count} of {len(steps)}")
        messages = sum(len(step["messages"]) or 1 for step in steps[:count])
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


def test_a_patterns_player_names_the_inner_node_and_shows_markup_as_text(played):
    text = f"</script>{HOSTILE}{'W' * 200}"
    page = played("handoff", [step("respond", reply=text) | {"inner": "think"}], caption=HOSTILE)

    assert lit(page) == "respond" and page.inner_text(".lab-place").endswith("think")
    assert page.text_content(".lab-text") == text
    assert page.text_content(".lab-caption:visible") == HOSTILE
    assert page.locator(".lab-text *, .lab-spoken *, .lab-caption *").count() == 0


def test_the_arrow_keys_need_no_click_but_only_move_a_player_in_view(opened):
    lab = embed.react_lab(svg_for, purposes_for)
    page = opened(f'<input id="other">{lab}<div style="height: 2000px"></div>')
    page.keyboard.press("ArrowRight")
    assert lit(page) == "begin"

    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    page.keyboard.press("ArrowRight")
    page.press("#other", "ArrowRight")
    assert lit(page) == "begin"


@pytest.mark.parametrize(
    ("wrap_up", "said"),
    [
        (step("wrap_up"), ["allows no more model calls", "lists the work done"]),
        (step("wrap_up", reply="Ten.") | {"tokens": 9}, ["kept for wrap_up", "Ten."]),
    ],
)
def test_the_steps_at_a_cap_say_what_happened(played, wrap_up, said):
    page = played("react-agent", [step("think"), wrap_up], reason="model_call_limit")
    page.keyboard.press("ArrowRight")
    for words, text in zip(said, page.locator(".lab-text").all_inner_texts(), strict=True):
        assert words in text


def test_several_turns_each_show_their_task_their_silent_steps_and_their_answer(played):
    first = [step("__start__", input="Hi"), step("think", reply="Hello."), step("finish")]
    first.append(step("__end__", answer="Hello."))
    second = [step("__start__", input="Bye"), step("__end__", answer="Goodbye.")]
    page = played("react-agent", first + second, status="stopped")
    page.get_by_role("slider", name="Step").fill("5")

    def shown(kind, part):
        return page.locator(f"[data-kind={kind}] .lab-{part}").all_inner_texts()

    assert shown("input", "where") == ["turn 1 of 2", "turn 2 of 2"]
    assert shown("answer", "text") == ["Hello.", "Goodbye."]
    assert shown("answer", "where") == ["END", "stopped"]
    assert purposes_for("react-agent")["finish"] in shown("silent", "text")[0]
    assert page.locator(".node.lab-seen").count() == 2  # only those of the second turn
    assert page.locator(".lab-caption").is_hidden()
