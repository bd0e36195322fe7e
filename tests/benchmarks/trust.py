"""What the check of destinations adds to a round."""

import time
from unittest.mock import patch

from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool

from patternbook.kit import Budget, Toolbox
from patternbook.react_agent.graph import build_graph

from .peers import TASK, look
from .rounds import LIMIT, LONG, SHORT, Instant
from .table import Row

SITE = "https://news.example/"


@tool
def open_page(url: str) -> str:
    """Open a page."""
    return f"{'Some words. ' * 40}Next: {SITE}{int(url.removeprefix(SITE)) + 1}"


class FollowsLinks(Instant):
    def _generate(self, messages, *_, **__):
        url = messages[-1].text.split()[-1] if messages[-1].type == "tool" else f"{SITE}0"
        call = {"name": "open_page", "args": {"url": url}, "id": f"call{len(messages)}"}
        is_done = url == f"{SITE}{self.rounds}"
        message = AIMessage("Done.") if is_done else AIMessage("", tool_calls=[call])
        return ChatResult(generations=[ChatGeneration(message=message)])


def share(what, model, tool, repeats):
    """The check is timed inside the run, since two runs differ by more than it takes."""
    graph = build_graph(model, tools=[tool], budget=Budget(model_calls=LIMIT, tool_calls=LIMIT))
    check, spent = Toolbox.reason_to_hold, []

    def timed(*arguments):
        started = time.perf_counter()
        reason = check(*arguments)
        spent.append(time.perf_counter() - started)
        return reason

    graph.invoke(TASK)
    with patch.object(Toolbox, "reason_to_hold", timed):
        started = time.perf_counter()
        results = [graph.invoke(TASK) for _ in range(repeats)]
        total = time.perf_counter() - started
    assert len(spent) == repeats * model.rounds and not any(one["refused"] for one in results)
    return Row(
        f"A round with the check of destinations, over one without: {model.rounds} {what}",
        total / (total - sum(spent)),
        f"{sum(spent) / len(spent) * 1000:.2f} ms more",
        at_most=1.05,
    )


def measure():
    kinds = [("lookups", Instant, look), ("links followed", FollowsLinks, open_page)]
    return [
        share(what, model(rounds=rounds), tool, repeats=400 // rounds)
        for what, model, tool in kinds
        for rounds in (SHORT, LONG)
    ]
