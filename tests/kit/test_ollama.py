"""Ollama's real client, against a mock that keeps windows as the real server does."""

from typing import Literal

import pytest
from pydantic import BaseModel

from patternbook.kit import Budget, Context, load_model
from tests.benchmarks.caching import page
from tests.kit.test_providers import model_of, ollama
from tests.server import Response, call, error, reply


def serve(server, setting, in_modelfile=None, loaded=None, trained=131_072):
    """`setting` is the server's window. Returns the windows that it loads the model with."""
    loads = [loaded] if loaded else []

    def load(_):
        loads.append(min(in_modelfile or setting, trained))
        return Response({"done": True, "response": ""})

    def running(_):
        return Response(
            {"models": [{"model": "m:latest", "context_length": n} for n in loads[-1:]]}
        )

    about = {"model_info": {"llama.context_length": trained}}
    about["parameters"] = f"top_k      20\nnum_ctx    {in_modelfile}" if in_modelfile else ""
    server.routes |= {"/api/show": Response(about), "/api/generate": load, "/api/ps": running}
    return loads


@pytest.mark.parametrize(
    ("setup", "given", "told"),
    [
        ({"setting": 4_096}, None, 8_192),
        ({"setting": 4_096}, 20_000, 20_000),
        ({"setting": 32_768}, None, 32_768),
        ({"setting": 32_768}, 2_000, 32_768),
        ({"setting": 32_768, "loaded": 2_048}, None, 32_768),
        ({"setting": 4_096, "in_modelfile": 65_536}, None, 65_536),
        ({"setting": 4_096, "trained": 2_048}, None, 2_048),
    ],
)
def test_the_window_is_never_below_the_servers_or_the_models(agent, server, setup, given, told):
    serve(server, **setup)
    model = model_of("ollama", server, ollama(arguments={"text": "a"}), ollama("Hi."))
    agent(model, context=Context(tokens=given))
    assert [request["options"]["num_ctx"] for request in server.requests] == [told, told]


def test_a_long_task_is_sent_if_the_server_has_room_for_it(agent, server):
    serve(server, 32_768)
    model = model_of("ollama", server, ollama("Hi."))
    assert agent(model, "word " * 15_000)["answer"] == "Hi."
    assert agent(model, "word " * 30_000)["reason"] == "context_overflow"


def test_a_model_that_an_earlier_run_loaded_is_not_loaded_again(agent, server):
    loads = serve(server, 4_096, loaded=8_192)
    agent(model_of("ollama", server, ollama("Hi.")))
    assert (loads, server.requests[0]["options"]["num_ctx"]) == ([8_192], 8_192)


def test_the_users_own_window_stands(agent, server):
    loads = serve(server, 32_768)
    agent(load_model("ollama:m", base_url=server.play(ollama("Hi.")).address, num_ctx=2_048))
    assert (loads, server.requests[0]["options"]["num_ctx"]) == ([], 2_048)


def test_a_server_that_does_not_tell_gets_the_window_that_ollama_advises(agent, server):
    agent(model_of("ollama", server, ollama("Hi.")))
    assert server.requests[0]["options"]["num_ctx"] == 64_000


def test_a_server_that_was_busy_is_asked_again(agent, server):
    serve(server, 32_768)
    answers = iter([error(503), server.routes["/api/show"]])
    server.routes["/api/show"] = lambda _: next(answers)
    agent(model_of("ollama", server, ollama(arguments={"text": "a"}), ollama("Hi.")))
    assert [request["options"].get("num_ctx") for request in server.requests] == [None, 32_768]


def test_asking_for_the_window_keeps_to_the_time_limit(agent, server):
    server.routes["/api/show"] = Response(hangs=True)
    result = agent(model_of("ollama", server, Response(hangs=True)), budget=Budget(seconds=0.3))
    assert result["reason"] == "time_limit"


class Address(BaseModel):
    street: str
    floor: int


def ship(to: Address, count: int | None = None, speed: Literal["fast"] | None = None) -> str:
    """Ship it."""


def test_the_model_learns_every_type_and_field(agent, server):
    agent(model_of("ollama", server, ollama("Hi.")), tools=[ship])
    told = server.requests[0]["tools"][1]["function"]["parameters"]["properties"]
    assert told["count"] == {"type": ["integer", "null"]}
    assert told["to"]["type"] == "object" and "fast" in told["speed"]["description"]
    assert '"floor": {"type": "integer"}' in told["to"]["description"]


def on_v1(server, *script):
    def signed(line):
        return lambda request: Response(line(request).body | {"system_fingerprint": "fp_ollama"})

    return load_model("openai:m", base_url=f"{server.play(*map(signed, script)).address}/v1")


def test_a_history_is_kept_within_the_window_on_v1(agent, server):
    serve(server, 4_096, loaded=4_096)
    pages = [reply(None, call("page", {"number": n}, f"c{n}")) for n in range(10)]
    assert agent(on_v1(server, *pages, reply("Done.")), tools=[page])["answer"] == "Done."
    assert max(len(str(request["messages"])) for request in server.requests) < 4_096 * 4


def test_a_task_that_v1_has_cut_is_not_answered(agent, server):
    serve(server, 4_096, loaded=4_096)
    assert agent(on_v1(server, reply("Hi.")), "word " * 6_000)["reason"] == "context_overflow"


def test_v1_works_behind_a_proxy_that_hides_the_rest(agent, server):
    assert agent(on_v1(server, reply("Hi.")))["answer"] == "Hi."
