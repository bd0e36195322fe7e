"""Which tools `tool-search` offers, and how large its first request is.

    python -m tests.benchmarks.finding_tools CASES.jsonl [CASES.jsonl ...]

A case has `input`, its `tools`, and the calls that are `expected`, as in the `tool-calls` files of
`patternbook tasks`. The tools of all the files go into one pool. No real model is asked.
"""

import argparse
import json
import warnings
from pathlib import Path

from langchain.agents.middleware import BM25ToolRetriever

from patternbook.app.comparing.running.case_tools import CannedTool
from patternbook.kit import load_model
from patternbook.react_agent.graph import build_graph as react_agent
from patternbook.tool_search.graph import build_graph as tool_search
from tests.server import Server, reply


def cases_in(file):
    return [json.loads(line) for line in file.read_text("utf-8-sig").split("\n") if line.strip()]


def first_request(graph, server, case):
    """Its size in bytes as the server got it, and the names of its tools."""
    server.play(reply("Done."))
    graph.invoke({"messages": [("user", case["input"])]})
    names = {tool["function"]["name"] for tool in server.requests[0]["tools"]}
    return int(server.headers[0]["Content-Length"]), names


def report(name, cases, pool, server):
    model = load_model("openai:scripted", base_url=f"{server.address}/v1")
    searching, listing = tool_search(model, tools=pool), react_agent(model, tools=pool)
    peer, shares, found, found_by_peer, missed = BM25ToolRetriever(k=5), [], 0, 0, []
    for case in cases:
        size, offered = first_request(searching, server, case)
        whole, _ = first_request(listing, server, case)
        shares.append(size / whole)
        if needed := {call["name"] for call in case["expected"]}:
            hits = peer.retrieve(case["input"], pool, None)
            found_by_peer += needed <= {hit.tool.name for hit in hits}
            found += needed <= offered
            missed += [] if needed <= offered else [case.get("id", case["input"])]
    print(
        f"{name}: {len(cases)} cases, of which {found + len(missed)} need a tool\n"
        f"  every needed tool was offered in {found} (BM25ToolRetriever: {found_by_peer})\n"
        f"  missed: {', '.join(missed) or 'none'}\n"
        f"  the request, as a share of react-agent's {whole:,} bytes: "
        f"{sum(shares) / len(shares):.1%} on average, {max(shares):.1%} at most"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    files = {file.name: cases_in(file) for file in parser.parse_args().files}
    specs = {}  # of two tools with one name, the first stays
    for spec in (spec for cases in files.values() for case in cases for spec in case["tools"]):
        specs.setdefault(spec["name"], spec)
    pool = [CannedTool(**spec).as_tool() for spec in specs.values()]
    print(f"{len(pool)} tools in the pool")
    warnings.filterwarnings("ignore", ".*is in beta")
    with Server() as server:
        for name, cases in files.items():
            report(name, cases, pool, server)


if __name__ == "__main__":
    main()
