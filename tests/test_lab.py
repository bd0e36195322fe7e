"""The lab's recordings still fit today's graphs, and their text stays text."""

import json
import re
from html.parser import HTMLParser

import pytest
from click.testing import CliRunner
from langgraph.checkpoint.memory import InMemorySaver

from docs.lab import embed, record
from docs.lab.runs import Run, runs_named
from patternbook.app import catalogue
from patternbook.app.running import wiring
from patternbook.kit import ScriptedModel, calling
from tests.comparisons import HOSTILE

RUNS = {
    run.name: run
    for name in ["faults", "questions", *catalogue.names()]
    for run in runs_named(name)
}
RECORDED = sorted(f"{file.parent.name}/{file.stem}" for file in embed.RECORDINGS.glob("*/*.json"))


def saved(name, folder=embed.RECORDINGS):
    return json.loads((folder / f"{name}.json").read_text("utf-8"))


def places(recording):
    return [(step["node"], step.get("inner")) for step in recording["steps"]]


def texts(recording, kind):
    messages = [message for step in recording["steps"] for message in step["messages"]]
    return [message["text"] for message in messages if message["kind"] == kind]


@pytest.mark.parametrize("name", RECORDED)
def test_a_recording_fits_todays_graph_and_task(name):
    run, recording = RUNS[name], saved(name)
    options = run.options.checked(run.pattern)
    graph = wiring.build(run.pattern, ScriptedModel([]), {}, InMemorySaver())

    assert recording["format"] == embed.FORMAT
    assert {node for node, _ in places(recording)} <= set(graph.get_graph().nodes)
    is_checked_first = getattr(graph.builder, "holds_input", False)  # it is recorded as stored
    tasks = [wiring.prepared_input(run.pattern, options, t) for t in (run.task, *run.later_tasks)]
    assert is_checked_first or texts(recording, "input") == tasks
    assert (recording["model"] is None) == bool(run.script)
    assert not re.search(r"/(tmp|home|root|Users|work|var)/", json.dumps(recording))


def test_the_react_lab_has_every_run():
    assert {name for name in RUNS if not name.startswith("patterns/")} <= set(RECORDED)


def test_the_planted_faults_come_out_as_saved(tmp_path):
    done = CliRunner().invoke(record.main, ["faults", "--out", str(tmp_path)])

    assert done.exit_code == 0, done.output
    for name in ("faults/loop", "faults/quoted-argument"):
        new, old = saved(name, tmp_path), saved(name)
        assert [step["messages"] for step in new["steps"]] == [s["messages"] for s in old["steps"]]
        assert places(new) == places(old)
    assert saved("faults/loop")["reason"] == "repeated_call"


def test_an_unknown_name_is_one_line():
    done = CliRunner().invoke(record.main, ["no-such-pattern"])
    assert done.exit_code == 2 and "no-such-pattern" in done.output


def take(run, script, folder):
    return record.Take(run, folder).record(ScriptedModel(script), None)


def test_a_pause_is_approved_and_shown(tmp_path):
    [run] = runs_named("human-in-the-loop")
    script = [calling(("refund", {"order": "A2", "amount": 250})), f"Noted in {tmp_path}/a."]
    recording = take(run, script, tmp_path)

    assert recording["status"] == "answered"
    assert texts(recording, "approval")[0].endswith("The recorder approved: refund.")
    assert texts(recording, "answer") == ["Noted in ./a."]


def test_a_nested_step_names_both_nodes(tmp_path):
    recording = take(Run("", catalogue.find("handoff"), "Hello"), ["Hello."], tmp_path)
    assert ("respond", "think") in places(recording)


@pytest.mark.parametrize(("answer", "score"), [("Until 18:00.", 1), ("All day.", 0)])
def test_evidence_grows_with_each_search(tmp_path, answer, score):
    searches = [calling(("search", {"query": query})) for query in ("stolen", "extension")]
    recording = take(RUNS["questions/two-hops.cap-4"], [*searches, answer], tmp_path)

    assert [len(s["evidence"]) for s in recording["steps"] if s["node"] == "act"] == [1, 2]
    assert (recording["score"], recording["recall"]) == (score, 1)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture
def recordings(tmp_path, monkeypatch):
    monkeypatch.setattr(embed, "RECORDINGS", tmp_path)
    (tmp_path / "patterns").mkdir()
    return tmp_path / "patterns"


def test_text_stays_text(recordings):
    recording = {"format": embed.FORMAT, "text": f"</script><!--\n\n{HOSTILE}"}
    (recordings / "mine.json").write_text(json.dumps(recording))
    page = Page(embed.player_for("mine", "<svg></svg>"))

    assert page.tags == ["div", "script", "div", "svg", "noscript"]
    assert json.loads(page.texts[0]) == {"runs": [recording]}


def test_a_pattern_with_no_recording_has_no_player(recordings):
    assert embed.player_for("mine", "<svg></svg>") == ""


def test_another_format_is_refused(recordings):
    (recordings / "mine.json").write_text('{"format": 0}')
    with pytest.raises(ValueError, match="not in format"):
        embed.player_for("mine", "<svg></svg>")
