"""Whether the embedded model reads only what is new in each round, by llama.cpp's own counts."""

from patternbook.kit import Budget, calculator, load_model
from patternbook.kit.models.choosing import embedded_file
from patternbook.react_agent.graph import build_graph

from .table import Row, Skipped

TASK = {"messages": [("user", "What is 1234 * 5678?")]}


def timings_of_a_run(model):
    timings = []

    def note(response):
        response.read()
        timings.append(response.json()["timings"])

    model.http_client.event_hooks["response"].append(note)
    build_graph(model, tools=[calculator], budget=Budget(model_calls=5)).invoke(TASK)
    return timings


def measure():
    if not embedded_file().exists():
        raise Skipped("the embedded model is not here. Fetch it with: patternbook model pull")
    timings = timings_of_a_run(load_model("embedded"))
    assert len(timings) > 1, "The model called no tool, so there was no second round."
    lengths = [one["cache_n"] + one["prompt_n"] for one in timings]
    new = lengths[-1] - lengths[0]
    processed = sum(one["prompt_n"] for one in timings[1:])
    yield Row(
        "The embedded model from the second round on: tokens processed, over new tokens",
        processed / max(new, 1),
        f"{processed} processed and {new} new, in prompts of {sum(lengths[1:]):,}",
        at_most=1.0,
    )
