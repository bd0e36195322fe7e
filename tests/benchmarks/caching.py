"""What prompt caching saves in an agent's loop, on a mock that bills as Anthropic's docs say."""

from patternbook.kit import load_model
from patternbook.react_agent.graph import build_graph
from tests.claude import SHORTEST_CACHED, Claude, text, use
from tests.server import Server

from .table import Row

ROUNDS = 20


def page(number: int) -> str:
    """Read a page."""
    return f"Page {number}. ".ljust(2_048, "x")


def reader():
    return Claude(*([use("page", number=number)] for number in range(ROUNDS)), [text("Done.")])


def dollars(name, **options):
    with Server() as server:
        address = server.play(claude := reader()).address
        model = load_model(f"anthropic:{name}", base_url=address, **options)
        result = build_graph(model, tools=[page]).invoke({"messages": [("user", "Read it all.")]})
    assert result["usage"]["tool_calls"] == ROUNDS, result
    return claude.dollars


def row_for(name):
    cached, plain = dollars(name), dollars(name, prompt_caching=False)
    return Row(
        f"Cost of {ROUNDS} rounds of 2 KB with prompt caching, over that without, on a mock of "
        f"`{name}`, which caches from {SHORTEST_CACHED[name]:,} tokens",
        cached / plain,
        f"${cached:.3f} and ${plain:.3f}",
        at_most=0.3,
    )


def measure():
    return map(row_for, sorted(SHORTEST_CACHED, key=SHORTEST_CACHED.get))
