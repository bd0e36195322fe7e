"""The providers' real clients, against mocks written from their documented wire formats."""

import json
import re
from types import SimpleNamespace

import pytest

from patternbook.app.embedded.cache import TEMPLATE
from patternbook.kit import ScriptedModel, SetupError, load_model
from patternbook.kit.models.choosing import embedded_file, embedded_template
from patternbook.kit.tools.guards import SAME_AGAIN
from patternbook.react_agent.graph import build_graph
from tests.server import Response, call, error, events, reply


def openai(text=None, arguments=None):
    return reply(text, *([call("note", arguments)] if arguments else []))


def anthropic(text=None, arguments=None):
    if arguments:
        block = {"type": "tool_use", "id": "toolu_1", "name": "note", "input": arguments}
        start = block | {"input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
    else:
        block, start = {"type": "text", "text": text}, {"type": "text", "text": ""}
        delta = {"type": "text_delta", "text": text}
    stop = {"stop_reason": "tool_use" if arguments else "end_turn", "stop_sequence": None}
    usage = {"input_tokens": 100, "output_tokens": 10}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "usage": usage}
    stream = events(
        {"type": "message_start", "message": message | {"content": []}},
        {"type": "content_block_start", "index": 0, "content_block": start},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
        named=True,
    )
    whole = Response(message | stop | {"content": [block]})
    return lambda request: stream if request.get("stream") else whole


def google(text=None, arguments=None, name="note", finish="STOP"):
    calling = {"functionCall": {"name": name, "args": arguments}, "thoughtSignature": "c2ln"}
    content = {"role": "model", "parts": [calling if arguments else {"text": text}]}
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}
    body = {"candidates": [{"content": content, "finishReason": finish}], "usageMetadata": usage}
    return lambda request: events(body) if "stream" in request["path"] else Response(body)


def ollama(text="", arguments=None):
    calls = [{"function": {"name": "note", "arguments": arguments}}] if arguments else []
    message = {"role": "assistant", "content": text, "tool_calls": calls}
    counts = {"prompt_eval_count": 100, "eval_count": 10}
    body = {"model": "m", "message": message, "done": True, "done_reason": "stop", **counts}
    return Response(json.dumps(body) + "\n", kind="application/x-ndjson")


PROVIDERS = {"openai": openai, "anthropic": anthropic, "google": google, "ollama": ollama}


def model_of(provider, server, *script):
    def with_path(line):
        return lambda request: (
            line(request | {"path": server.paths[-1]}) if callable(line) else line
        )

    server.play(*map(with_path, script))
    return load_model(f"{provider}:m", base_url=server.address)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_round_trip_with_a_tool(any_way, server, provider):
    says = PROVIDERS[provider]
    result = any_way(model_of(provider, server, says(arguments={"text": "a"}), says("Done.")))
    assert (result["answer"], any_way.notes) == ("Done.", ["a"])
    assert (result["usage"]["input_tokens"], result["usage"]["output_tokens"]) == (200, 20)
    assert "noted a" in server.last_text
    assert provider != "google" or "c2ln" in server.last_text


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize(
    ("status", "reason", "attempts"), [(503, "server_error", 4), (401, "key_refused", 1)]
)
def test_there_is_one_retry_policy(agent, server, provider, status, reason, attempts):
    result = agent(model_of(provider, server, error(status, code=status)))
    assert (result["reason"], len(server.requests)) == (reason, attempts)


class ClientError(Exception):
    """As botocore raises it. An error inside a stream has no status."""

    def __init__(self, code, status):
        super().__init__(f"An error occurred ({code}) when calling the Converse operation: No.")
        self.response = {"Error": {"Code": code, "Message": "No."}}
        if status:
            self.response["ResponseMetadata"] = {"HTTPStatusCode": status}


@pytest.mark.parametrize(
    ("code", "status", "reason", "attempts"),
    [
        ("AccessDeniedException", 403, "key_refused", 1),
        ("ResourceNotFoundException", 404, "model_not_found", 1),
        ("ThrottlingException", 429, "rate_limited", 4),
        ("InternalServerException", 500, "server_error", 4),
        ("ValidationException", 400, "model_error", 1),
        ("throttlingException", None, "rate_limited", 4),
        ("modelStreamErrorException", None, "server_error", 4),
    ],
)
def test_bedrocks_errors_are_told_apart(agent, code, status, reason, attempts):
    model = ScriptedModel([ClientError(code, status)] * 4)
    assert (agent(model)["reason"], len(model.requests)) == (reason, attempts)


def test_options_reach_the_server(server):
    load_model(
        "openai:m", base_url=server.play(reply("Hi.")).address, temperature=0.3, top_k=5
    ).invoke("Go")
    assert (server.requests[0]["temperature"], server.requests[0]["top_k"]) == (0.3, 5)


def test_the_order_of_choosing(monkeypatch):
    with pytest.raises(SetupError, match="model pull"):
        load_model()
    monkeypatch.setenv("ANTHROPIC_API_KEY", "key")
    assert load_model().model.startswith("claude")
    monkeypatch.setenv("PATTERNBOOK_MODEL", "ollama:qwen3:4b")
    assert load_model().model == "qwen3:4b"
    assert load_model("anthropic:other").model == "other"


def test_other_providers_pass_through():
    options = {"azure_endpoint": "http://127.0.0.1", "api_version": "1", "api_key": "key"}
    assert type(load_model("azure:m", **options)).__name__ == "AzureChatOpenAI"


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("gpt", "PROVIDER:NAME"),
        ("opnai:m", "Did you mean openai"),
        ("openai:m", "OPENAI_API_KEY"),
        ("bedrock:m", "pip install langchain-aws"),
        ("local:missing.gguf", "can't be read"),
        (f"local:{__file__}", "not a GGUF"),
    ],
)
def test_a_model_that_cannot_be_loaded(name, cause):
    with pytest.raises(SetupError, match=cause):
        load_model(name)


DATA = "AAAAYXR0YWNoZWQA"
ATTACHMENTS = [
    {"type": "image", "base64": DATA, "mime_type": "image/png"},
    {"type": "file", "base64": DATA, "mime_type": "application/pdf", "filename": "a.pdf"},
    {"type": "audio", "base64": DATA, "mime_type": "audio/wav"},
    {"type": "video", "base64": DATA, "mime_type": "video/mp4"},
    {"type": "text-plain", "text": DATA, "mime_type": "text/plain", "title": "a.txt"},
]


def asked_about(block, model):
    return build_graph(model).invoke({"messages": [("user", ["Read it.", block])]})


@pytest.mark.parametrize("provider", PROVIDERS)
def test_an_attachment_is_sent_or_refused(server, provider):
    for block in ATTACHMENTS:
        result = asked_about(block, model_of(provider, server, PROVIDERS[provider]("Done.")))
        if result["status"] == "answered":
            assert DATA in server.last_text
        else:
            assert block["type"] not in ("image", "text-plain")
            assert (result["reason"], server.requests) == ("unreadable_attachment", [])


def test_only_the_embedded_model_takes_the_template_from_the_cache(monkeypatch, tmp_path):
    def serve(file, template, *_):
        raise SetupError(f"template: {template!r}")

    monkeypatch.setenv("PATTERNBOOK_CACHE", str(tmp_path))
    monkeypatch.setattr("patternbook.kit.models.local._serve", serve)
    embedded_file().parent.mkdir()
    embedded_file().write_bytes(b"GGUF")
    with pytest.raises(SetupError, match="template: ''"):
        load_model("embedded")
    embedded_template().write_text("newest")
    with pytest.raises(SetupError, match="template: 'newest'"):
        load_model("embedded")
    with pytest.raises(SetupError, match="template: ''"):
        load_model(f"local:{embedded_file()}")


@pytest.mark.parametrize("has_tools", [True, False])
def test_a_local_model_reads_only_text(server, monkeypatch, tmp_path, has_tools):
    about = {
        "default_generation_settings": {"n_ctx": 4096},
        "chat_template_caps": {"supports_tools": has_tools},
    }
    llama_cpp = SimpleNamespace(listening_address=server.play(reply("Done.")).address)
    running = llama_cpp, "key", about, None
    monkeypatch.setattr("patternbook.kit.models.local._serve", lambda *_: running)
    (tmp_path / "m.gguf").write_bytes(b"GGUF")
    model = load_model(f"local:{tmp_path / 'm.gguf'}")
    reasons = [asked_about(block, model)["reason"] for block in ATTACHMENTS]
    assert reasons == [*["unreadable_attachment"] * 4, None]
    assert len(server.requests) == 1 and DATA in server.last_text


def test_the_embedded_models_template_knows_the_loop_guards_warning():
    (words,) = re.findall(r'elif "(.+?)" in \(last\.content', TEMPLATE.read_text("utf-8"))
    assert SAME_AGAIN.startswith(words)
