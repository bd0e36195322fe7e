"""`compare`, through the command line, on a scripted server."""

import csv
import hashlib
import json
import os
import shutil
import threading
import time

import pytest

from tests.command import ROOT
from tests.server import Response, Server, call, error, reply

QUICK_STARTS = True
pytestmark = pytest.mark.slow


def tasks(folder, *rows, name="tasks.jsonl"):
    (folder / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return "--tasks", name


def doubles(folder, count):
    rows = [{"id": f"c{n}", "input": f"Double {n}", "expected": 2 * n} for n in range(count)]
    return *tasks(folder, *rows), "--score", "number"


def asked(request):
    return next(m["content"] for m in request["messages"] if m["role"] == "user")


def doubling(request):
    return reply(f"It is {2 * int(asked(request).split()[1])}.")


def results(folder):
    return [json.loads(line) for line in (folder / "out/results.jsonl").read_text().splitlines()]


def test_the_better_pattern_wins_and_the_folder_holds_every_run(cli, server, tmp_path):
    server.play(lambda request: doubling(request) if "tools" in request else reply("It is 0."))
    flags = (*doubles(tmp_path, 10), *server.flags, "--price", "1000,0", "--out", "out")
    done = cli("compare", "single-call", "react-agent", *flags, "--json", "--fail-under", "0.5")

    single, agent = done.json["rows"]
    assert (single["pattern"], single["n"], single["accuracy"]) == ("single-call", 10, 0.1)
    assert (agent["accuracy"], agent["finished"], agent["tokens"]) == (1, 1, 110)
    assert agent["cost"] == pytest.approx(0.1)
    assert done.json["best"] == "react-agent"
    assert done.returncode == 1
    assert "Under 50%: single-call." in done.stderr
    assert len({(line["pattern"], line["id"]) for line in results(tmp_path)}) == 20
    with (tmp_path / "out/results.csv").open(encoding="utf-8-sig") as file:
        assert len(list(csv.DictReader(file))) == 20
    assert "Double 7" in (tmp_path / "out/report.html").read_text()


def test_a_killed_comparison_goes_on_and_has_each_case_once(cli, server, tmp_path):
    server.play(*[doubling] * 5, Response(hangs=True))
    command = ("compare", "single-call", *doubles(tmp_path, 12), *server.flags, "--out", "out")
    process = cli.start(*command)
    deadline = time.monotonic() + 60
    while len(server.requests) < 9 and time.monotonic() < deadline:  # five done, four waiting
        time.sleep(0.05)
    process.kill()
    process.communicate()
    with (tmp_path / "out/results.jsonl").open("a") as file:
        file.write('{"pattern": "single-c')

    server.play(doubling)
    assert cli(*command, "--json").json["rows"][0]["accuracy"] == 1
    assert len(server.requests) == 7
    assert sorted(line["id"] for line in results(tmp_path)) == sorted(f"c{n}" for n in range(12))


def test_other_settings_are_never_mixed_in(cli, server, tmp_path):
    server.play(doubling)
    (tmp_path / "prompt.txt").write_text("Be exact.")
    command = ("compare", "single-call", *doubles(tmp_path, 3), *server.flags, "--out", "out")
    cli(*command, "--prompt", "prompt.txt", "--limit", "2")
    assert cli(*command, "--prompt", "prompt.txt").returncode == 0
    assert len(server.requests) == 3

    before = results(tmp_path)
    (tmp_path / "prompt.txt").write_text("Be brief.")
    assert "what differs: prompt" in cli.refuses(*command, "--prompt", "prompt.txt")
    assert results(tmp_path) == before


def stored_in(folder, server):
    """The fixture, as if it had been made on this server. Keys are made as they were then."""
    shutil.copytree(ROOT / "tests/fixtures/comparison-format-1", folder / "out")
    about = json.loads((folder / "out/comparison.json").read_text())
    (settings,) = about["settings"]
    (line,) = results(folder)
    case = {"id": "c1", "input": "Double 1", "expected": ["2"], "evidence": []}
    case["fields"] = {"id": "c1", "input": "Double 1", "expected": 2}

    def key():
        text = json.dumps([settings, case, 1], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:24]

    assert key() == line["key"]
    settings |= {name: server.flags[-1] for name in settings if name.endswith(("url", "address"))}
    settings["the pattern's code"] = "of that release"
    (folder / "out/comparison.json").write_text(json.dumps(about))
    (folder / "out/results.jsonl").write_text(json.dumps(line | {"key": key()}) + "\n")
    return results(folder)


def test_version_1_opens_whole_and_goes_on(cli, server, tmp_path):
    before = stored_in(tmp_path, server.play(doubling))
    rows = [{"id": f"c{n}", "input": f"Double {n}", "expected": 2 * n} for n in (1, 2)]
    command = ("compare", "single-call", *tasks(tmp_path, *rows), *server.flags, "--out", "out")
    assert cli("compare", "--out", "out", "--json").json["rows"][0]["accuracy"] == 1
    for _ in range(2):
        assert cli(*command, "--json").json["rows"][0]["n"] == 2
        assert (results(tmp_path)[:1], len(server.requests)) == (before, 1)
    assert cli(*command, "--fail-under", "1").returncode == 0
    assert "It is 2." in (tmp_path / "out/earlier/1/results.jsonl").read_text()


LAZY_TOOL = """
def rate() -> str:
    "The rate."
    import rates
    return rates.RATE + open("unit.txt").read()
"""


@pytest.mark.parametrize("done_before", ["1", "2"])
@pytest.mark.parametrize(("file", "text"), [("rates.py", "RATE = 'ten'"), ("unit.txt", " yen")])
def test_the_gate_judges_only_its_own_runs(cli, server, tmp_path, file, text, done_before):
    def relay(request):
        last = request["messages"][-1]
        return reply(last["content"]) if last["role"] == "tool" else reply(None, call("rate", {}))

    server.play(relay)
    for name, content in {
        "t.py": LAZY_TOOL,
        "rates.py": "RATE = '7'",
        "unit.txt": " euros",
    }.items():
        (tmp_path / name).write_text(content)
    cases = tasks(tmp_path, *[{"input": "Rate?", "expected": "7 euros"}] * 2)
    command = ("compare", "react-agent", *cases, *server.flags, "--tools", "t.py", "--out", "out")
    assert cli(*command, "--fail-under", "0.5", "--limit", done_before).returncode == 0
    before = (tmp_path / "out/results.jsonl").read_text()

    (tmp_path / file).write_text(text)
    done = cli(*command, "--fail-under", "0.5", "--json")
    assert (done.returncode, done.json["rows"][0]["accuracy"]) == (1, 0)
    assert (tmp_path / "out/earlier/1/results.jsonl").read_text() == before


def test_another_address_in_the_environment_is_another_setting(cli, server, tmp_path):
    server.play(error(401))
    model = ("--model", "anthropic:claude-haiku-4-5", "--model-option", "api_key=k")
    command = ("compare", "single-call", *doubles(tmp_path, 1), *model, "--out", "out")
    cli(*command, ANTHROPIC_BASE_URL=f"{server.address}/a")
    assert "address" in cli.refuses(*command, ANTHROPIC_BASE_URL=f"{server.address}/b")


@pytest.mark.skipif(os.name == "nt", reason="it reads POSIX permissions")
def test_only_the_owner_can_read_the_folder(cli, server, tmp_path):
    def open_to_others():
        return [p.name for p in tmp_path.glob("out/**/*") if p.stat().st_mode & 0o077]

    server.play(doubling)
    command = ("compare", "single-call", *doubles(tmp_path, 1), *server.flags, "--out", "out")
    cli(*command)
    assert not open_to_others() and not (tmp_path / "out").stat().st_mode & 0o077
    for file in tmp_path.glob("out/[a-z]*.*"):
        file.chmod(0o644)
    cli(*command, "--fail-under", "0")
    assert not open_to_others() and (tmp_path / "out/earlier/1/report.html").exists()


def test_a_list_or_an_object_reaches_the_users_scorer_as_it_is(cli, server, tmp_path):
    values = [[], [1, 1, "a"], ["a"], [[1], [2]], {}, {"a": [0]}, 0, False]
    rows = [{"input": "Well?", "expected": value, "seen": value} for value in values]
    rows[-2]["seen"], rows[-1]["seen"] = "0", "false"
    (tmp_path / "s.py").write_text("def score(c, r):\n    return c['expected'] == c['seen']\n")
    server.play(reply("Done."))
    flags = (*tasks(tmp_path, *rows), *server.flags, "--score", "s.py", "--json")
    assert cli("compare", "single-call", *flags).json["rows"][0]["accuracy"] == 1


def test_a_run_that_was_not_scored_opens_no_gate(cli, server, tmp_path):
    (tmp_path / "s.py").write_text("def score(c, r):\n    return c['id'] == 'c0' or None\n")
    server.play(doubling)
    flags = (*doubles(tmp_path, 2), *server.flags, "--score", "s.py", "--out", "out", "--json")
    done = cli("compare", "single-call", *flags, "--fail-under", "0.6")
    assert (done.returncode, done.json["not_scored"], done.json["rows"][0]["accuracy"]) == (
        1,
        1,
        0.5,
    )
    assert {line["id"]: line["score"] for line in results(tmp_path)} == {"c0": 1, "c1": None}


AGENT = """
from langchain.agents import create_agent

def look(key: str) -> str:
    "Look it up."
    return "It is 2."

def build(model, checkpointer=None, **_):
    return create_agent(model, [look], checkpointer=checkpointer)
"""
CRASHING = """
from langgraph.graph import START, MessagesState, StateGraph

def build(model, checkpointer=None, **_):
    graph = StateGraph(MessagesState).add_node("ask", lambda s: model.invoke(s["messages"]).nothing)
    return graph.add_edge(START, "ask").compile(checkpointer)
"""


def own_pattern(folder, code):
    (home := folder / "patterns/mine").mkdir(parents=True)
    (home / "pattern.toml").write_text('summary = "Mine."\nkind = "agent"\n')
    (home / "__init__.py").touch()
    (home / "run.py").write_text(code)
    return {"PATTERNBOOK_PATH": str(home.parent)}


def test_the_graph_of_create_agent_is_scored_on_its_last_message(cli, server, tmp_path):
    server.play(reply("I'll look up 1.", call("look", {"key": "1"})), reply("It is 2."))
    cases = tasks(tmp_path, {"input": "Double 1", "expected": 2})
    flags = (*cases, *server.flags, "--price", "1,1", "--json")
    (row,) = cli("compare", "mine", *flags, **own_pattern(tmp_path, AGENT)).json["rows"]
    assert (row["accuracy"], row["cost"]) == (1, 0.00022)
    assert (row["model_calls"], row["tool_calls"], row["tokens"]) == (2, 1, 220)


def test_a_run_that_crashed_still_counts_its_cost(cli, server, tmp_path):
    server.play(doubling)
    flags = (*doubles(tmp_path, 3), *server.flags, "--price", "1000,0", "--max-total-cost", "0.25")
    done = cli("compare", "mine", *flags, "--out", "out", **own_pattern(tmp_path, CRASHING))
    assert (done.returncode, len(server.requests)) == (3, 2)
    assert [line["usage"]["cost"] for line in results(tmp_path)] == [0.1, 0.1]


def test_each_server_gets_only_its_own_key(cli, server, tmp_path):
    def keys(one):
        return {headers["Authorization"] for headers in one.headers}

    with Server() as own, Server() as judge:
        server.play(doubling), own.play(doubling)
        judge.play(reply('{"reason": "", "verdict": "right"}'))
        flags = ["--model=openai:a", "--model=openai:b", f"--base-url=openai:b={own.address}"]
        flags += ["--score=judge", f"--judge-base-url={judge.address}"]
        flags += ["--model-option=judge=api_key=sk-judge"]
        shell = {"OPENAI_API_KEY": "sk-shell", "OPENAI_BASE_URL": server.address}
        assert cli("compare", "single-call", *doubles(tmp_path, 1), *flags, **shell).returncode == 0
    seen = [keys(server), keys(own), keys(judge)]
    assert seen == [{"Bearer sk-shell"}, {"Bearer none"}, {"Bearer sk-judge"}]


def test_the_providers_failures_count_and_can_be_run_again(cli, server, tmp_path):
    server.play(lambda r: error(401) if asked(r) == "Double 1" else doubling(r))
    command = ("compare", "single-call", *doubles(tmp_path, 4), *server.flags, "--out", "out")
    (row,) = cli(*command, "--json").json["rows"]
    assert (row["accuracy"], row["provider_failures"], row["finished"]) == (0.75, 1, 0.75)

    server.play(doubling)
    (row,) = cli(*command, "--json", "--retry-failed").json["rows"]
    assert (row["accuracy"], row["provider_failures"], len(server.requests)) == (1, 0, 1)
    assert len(results(tmp_path)) == 4


def test_prompts_by_queries_unscored_and_at_once(cli, server, tmp_path):
    together = threading.Barrier(4, timeout=20)

    def echo(request):
        together.wait()
        return reply(f"{request['messages'][0]['content']} {asked(request)}")

    server.play(echo)
    file = tasks(tmp_path, {"input": "Tea?"}, {"input": "Cake?"})
    done = cli(
        "compare", "single-call", *file, *server.flags, "--prompt=Be calm.", "--prompt=Be bold."
    )
    assert "single-call / Be bold. (answered)\n    Be bold. Cake?" in done.stdout
    assert "ACCURACY" not in done.stdout


def test_every_pattern_is_told_the_labels(cli, server, tmp_path):
    server.play(reply("late_parcel"))
    rows = [{"input": "Where?", "expected": "late_parcel"}, {"input": "Bye", "expected": "leave"}]
    flags = (*tasks(tmp_path, *rows), *server.flags, "--score", "label", "--out", "out", "--json")
    for row in cli("compare", "routing", "single-call", *flags).json["rows"]:
        assert row["confusion"] == {"late_parcel": {"late_parcel": 1}, "leave": {"late_parcel": 1}}
    assert all("leave" in json.dumps(request) for request in server.requests)
    assert {line.get("route") for line in results(tmp_path)} == {"late_parcel", None}


def test_evidence_counts_what_was_retrieved_and_raw_hits_are_no_answer(cli, server, tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/kettle.md").write_text("The kettle is blue. See toaster.md.")
    (tmp_path / "docs/toaster.md").write_text("It is red.")
    row = {"input": "Kettle?", "expected": "blue", "evidence": ["kettle.md", "toaster.md"]}
    search = reply(None, call("search", {"query": "kettle"}))
    server.play(lambda request: search if "tools" in request else reply(""))
    flags = (*tasks(tmp_path, row), *server.flags, "--docs", "docs", "--out", "out", "--json")
    rows = cli("compare", "single-call", "react-agent", *flags).json["rows"]
    assert [(row["evidence_recall"], row["accuracy"]) for row in rows] == [(0.5, 0), (0.5, 0)]
    assert all("blue" in line["answer"] for line in results(tmp_path))
    assert "tool_loop" in rows[1]["findings"]


def test_a_gated_tool_is_never_run(cli, server, tmp_path):
    (tmp_path / "pay.py").write_text('def pay() -> str:\n    "Pay."\n    open("paid", "w")\n')
    server.play(reply(None, call("pay", {})))
    flags = ("--tools", "pay.py", "--require-approval", "pay", "--out", "out")
    cli("compare", "react-agent", *doubles(tmp_path, 2), *server.flags, *flags)
    assert [(line["status"], line["score"]) for line in results(tmp_path)] == [("paused", 0)] * 2
    assert not (tmp_path / "paid").exists()


def test_the_total_cost_is_kept(cli, server, tmp_path):
    server.play(doubling)
    flags = (*server.flags, "--price", "1000,0", "--max-total-cost", "0.35", "--json")
    done = cli("compare", "single-call", *doubles(tmp_path, 10), *flags)
    assert (done.returncode, done.json["missing"], len(server.requests)) == (3, 7, 3)


@pytest.mark.parametrize("is_lenient", [True, False])
def test_the_judge_sits_an_exam(cli, server, tmp_path, is_lenient):
    def answer(request):
        if request["model"] != "judge":
            return reply("Mauve.")
        is_right = is_lenient or "Mauve" in asked(request).partition("Answer to mark")[2]
        return reply(json.dumps({"reason": "", "verdict": "right" if is_right else "wrong"}))

    server.play(answer)
    file = tasks(tmp_path, {"input": "Which colour?", "expected": "Mauve"})
    flags = (*server.flags, "--score", "judge", "--judge-model", "openai:judge", "--json")
    summary = cli("compare", "single-call", *file, *flags).json
    assert summary["judge"]["right_accepted"] == 2
    assert summary["judge"]["wrong_rejected"] == (0 if is_lenient else 2)
    assert ("don't rely" in summary["verdict"]) == is_lenient


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--tools", "calculator"], "None of these patterns takes --tools"),
        (["--set", "single-call.routes=x"], "routing.routes"),
        (["--max-total-cost", "1"], "price"),
        (["--fail-under", "80"], "from 0 to 1"),
    ],
)
def test_a_wrong_call_runs_nothing(cli, server, tmp_path, flags, words):
    command = ("compare", "single-call", "routing", *doubles(tmp_path, 1), *server.flags)
    assert words in cli.refuses(*command, *flags)
    assert not server.requests


def test_cached_tokens_are_shown_in_the_trace_and_in_a_comparison(cli, server, tmp_path):
    usage = {"prompt_tokens": 900, "completion_tokens": 1}
    server.play(reply("It is 0.", usage=usage | {"prompt_tokens_details": {"cached_tokens": 768}}))
    assert "900 tokens in (768 cached)" in cli("run", "react-agent", "Go.", *server.flags).stderr

    done = cli("compare", "react-agent", *doubles(tmp_path, 2), *server.flags, "--out", "out")
    assert "CACHED" in done.stdout and " 768 " in done.stdout
    assert ">768</td>" in (tmp_path / "out/report.html").read_text()
    with (tmp_path / "out/results.csv").open(encoding="utf-8-sig") as file:
        assert [line["cached_tokens"] for line in csv.DictReader(file)] == ["768", "768"]


def test_a_copy_is_compared_and_replayed_on_an_exported_thread(cli, server, tmp_path):
    def pay(request):
        has_paid = request["messages"][-1]["role"] == "tool"
        return reply("Paid.") if has_paid else reply(None, call("pay", {}))

    (tmp_path / "pay.py").write_text('def pay() -> str:\n    "Pay."\n    open("paid", "a")\n')
    gated = ("react-agent", "--tools", "pay.py", "--require-approval", "pay")
    cli("run", *gated, "Pay.", *server.play(pay).flags, "--thread", "t")
    cli("resume", "t", "--approve")
    cli("copy", gated[0], "shop/agents", *gated[1:])
    assert cli("runs", "--export", "cases.jsonl", "--json").json["cases"] == 1
    assert "exists" in cli.refuses("runs", "--export", "cases.jsonl")
    (tmp_path / "paid").unlink()

    command = ("compare", "shop/agents/react_agent/run.py:build_tuned", "--tasks", "cases.jsonl")
    assert "pay() waits" in cli(*command, *server.flags).stderr
    assert not (tmp_path / "paid").exists()
    file = tmp_path / "cases.jsonl"
    file.write_text(file.read_text().replace("was_approved", "approve"))
    for model in ((*server.flags, "--out", "out"), ("--replay", "out")):
        (row,) = cli(*command, *model, "--json").json["rows"]
        assert (row["accuracy"], row["model_calls"], row["tool_calls"]) == (1, 2, 1)
