"""Google's real client, against a mock that refuses the schemas that Gemini does."""

from typing import Any, Literal

import pytest
from jsonschema import validate
from langchain_core.tools import StructuredTool

from patternbook.kit import load_model
from tests.kit.test_providers import google, model_of
from tests.server import error


def plot(size: Literal[1, 2, 3], point: tuple[int, str], labels: list[Any] | None = None) -> str:
    """Plot a point."""
    return f"plotted {size!r} at {point!r}"


def by_hand(**properties):
    schema = {"type": "object", "properties": properties}
    return StructuredTool(name="mine", description="Mine.", args_schema=schema, func=dict)


def schemas_in(request):
    functions = (one for tool in request["tools"] for one in tool.get("functionDeclarations", []))
    return {
        one["name"]: next(value for key, value in one.items() if key.startswith("parameters"))
        for one in functions
    }


def parts_of(schema):
    if isinstance(schema, dict):
        yield schema
    if isinstance(schema, dict | list):
        for one in schema.values() if isinstance(schema, dict) else schema:
            yield from parts_of(one)


def strict(line):
    def respond(request):
        for part in parts_of(schemas_in(request)):
            if str(part.get("type")).lower() == "array" and not part.get("items"):
                return error(400, "items: missing field", code=400)
            if "const" in part or any(isinstance(one, bool) for one in part.get("enum", [])):
                return error(400, "Invalid value at 'enum'", code=400)
        return line(request)

    return respond


def test_a_numeric_enum_and_a_tuple_reach_the_model(any_way, server):
    arguments = {"size": 2, "point": [4, "a"], "labels": ["a", 1]}
    script = strict(google(arguments=arguments, name="plot")), strict(google("Done."))
    assert any_way(model_of("google", server, *script), tools=[plot])["answer"] == "Done."
    assert "plotted 2 at (4, 'a')" in server.last_text
    schema = schemas_in(server.requests[0])["plot"]
    validate(arguments, schema)
    assert schema["properties"]["size"]["enum"] == [1, 2, 3]


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"type": "array"}, ["a", 1, True, {}]),
        ({"type": "array", "items": {"type": "array"}}, [[1, "a"]]),
        ({"type": "array", "items": [{"type": "integer"}, {"type": "string"}]}, [1, "a"]),
        (
            {"type": "array", "items": {"anyOf": [{"type": "string"}, {"type": "object"}]}},
            ["a", {}],
        ),
        ({"type": "boolean", "const": True}, True),
        ({"type": "boolean", "enum": [True]}, True),
    ],
)
def test_a_schema_written_by_hand_allows_what_the_tool_takes(agent, server, schema, value):
    model = model_of("google", server, strict(google("Done.")))
    assert agent(model, tools=[by_hand(it=schema)])["answer"] == "Done."
    validate({"it": value}, schemas_in(server.requests[0])["mine"])


def test_googles_own_tools_stay_beside_the_patterns(agent, server):
    agent(model_of("google", server, google("Done.")).bind_tools([{"google_search": {}}]))
    assert "googleSearch" in server.last_text and list(schemas_in(server.requests[0])) == ["note"]


@pytest.mark.parametrize(
    ("finish", "reason", "attempts"),
    [
        ("MALFORMED_FUNCTION_CALL", "invalid_format", 2),
        ("MALFORMED_RESPONSE", "invalid_format", 2),
        ("UNEXPECTED_TOOL_CALL", "invalid_format", 2),
        ("TOO_MANY_TOOL_CALLS", "invalid_format", 2),
        ("OTHER", "invalid_format", 2),
        ("CONTINUATION", "cut_off", 3),  # the last one is the wrap-up
        ("MODEL_ARMOR", "filtered", 1),
        ("ESCALATION", "filtered", 1),
    ],
)
def test_half_a_sentence_is_no_answer(streamed, server, finish, reason, attempts):
    result = streamed(model_of("google", server, google("The total is", finish=finish)))
    assert (result["reason"], len(server.requests)) == (reason, attempts)


def test_a_malformed_reply_gets_another_try(agent, server):
    broken = google(arguments={"text": "a"}, finish="MALFORMED_FUNCTION_CALL")
    result = agent(model_of("google", server, broken, google("Done.")))
    assert (result["answer"], agent.notes) == ("Done.", [])


@pytest.mark.parametrize(
    ("period", "reason", "attempts"), [("Day", "no_quota", 1), ("Minute", "rate_limited", 4)]
)
def test_a_daily_quota_is_not_waited_for(agent, server, period, reason, attempts):
    details = [
        {"violations": [{"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel-FreeTier"}]},
        {"retryDelay": "0.01s"},
    ]
    words = "You exceeded your current quota. Please retry in 0.01s."
    result = agent(model_of("google", server, error(429, words, code=429, details=details)))
    assert (result["reason"], len(server.requests)) == (reason, attempts)


@pytest.mark.parametrize("key", ["GEMINI_API_KEY", "ANTHROPIC_API_KEY", "OPENAI_API_KEY"])
def test_a_key_alone_chooses_a_model_that_is_not_deprecated(monkeypatch, key):
    monkeypatch.setenv(key, "key")
    profile = load_model().profile
    assert profile["tool_calling"] and profile.get("status") != "deprecated"
