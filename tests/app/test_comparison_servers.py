"""Which model gets an address, an option, a key and a price. Nothing here makes a request."""

import pytest

from patternbook.app.comparing.running.servers import NO_KEY, ModelFlags, models_for
from patternbook.app.errors import WrongCall

A, B = "http://127.0.0.1:1/v1", "http://127.0.0.1:2/v1?version=3"
LISTED, CLAUDE = "openai:gpt-5.4-mini", "anthropic:claude-haiku-4-5"


@pytest.fixture(autouse=True)
def keys(own_folders, monkeypatch):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "OLLAMA_API_KEY"):
        monkeypatch.setenv(name, "sk-shell")


def each(field, *models, **flags):
    """That field of each row's options, and then of the judge's."""
    has_judge = any(name.startswith("judge") for name in flags)
    rows, judge = models_for(ModelFlags(models, **flags), has_judge)
    return [getattr(one, field) for one in (*rows, judge) if one]


def test_an_address_goes_to_one_provider_or_to_the_model_that_it_names():
    assert each("base_url", "embedded", "openai:a", "openai:b", base_url=[B]) == [None, B, B]
    assert each("base_url", "ollama:q:8b", CLAUDE, base_url=[f"ollama:q:8b={B}"]) == [B, None]
    assert each("base_url", "openai:a", base_url=[A], judge_model="openai:j") == [A, A]
    assert each("base_url", "openai:a", base_url=[A], judge_model=CLAUDE) == [A, None]


def test_an_option_that_holds_no_key_goes_to_every_row():
    options = ["temperature=0", "openai:a=api_key=k"]
    expected = [("temperature=0", "api_key=k"), ("temperature=0",)]
    assert each("model_option", "openai:a", CLAUDE, model_option=options) == expected


def test_a_judge_shares_a_key_only_on_the_same_server():
    flags = {"base_url": [A], "model_option": ["api_key=k"]}
    assert each("model_option", "openai:a", **flags, judge_model="openai:j")[1] == ("api_key=k",)
    assert each("model_option", "openai:a", **flags, judge_model=CLAUDE)[1] == ()
    assert each("model_option", "openai:a", **flags, judge_base_url=B)[1] == ()


def test_the_key_of_the_environment_stays_with_its_usual_server(monkeypatch):
    assert each("model_option", CLAUDE, judge_base_url=B) == [(), (NO_KEY,)]
    monkeypatch.setenv("OPENAI_BASE_URL", B)
    assert each("model_option", "openai:a", base_url=[A], judge_base_url=B) == [(NO_KEY,), ()]


def test_a_price_goes_to_the_model_that_needs_one():
    assert each("price", LISTED, price=["1,2"]) == ["1,2"]
    assert each("price", LISTED, "openai:a", "embedded", price=["1,2"]) == [None, "1,2", None]
    assert each("price", "openai:a", price=["1,2"], judge_model=LISTED) == ["1,2", None]
    assert each("price", "openai:a", price=["1,2"], judge_model=None) == ["1,2", "1,2"]
    prices = ["1,2", "openai:j=3,4"]
    assert each("price", "openai:a", price=prices, judge_model="openai:j") == ["1,2", "3,4"]


@pytest.mark.parametrize(
    ("models", "flags", "words"),
    [
        (["openai:a", CLAUDE], {"base_url": [A]}, "--base-url openai:a=URL"),
        (["openai:a"], {"base_url": [A, B]}, "which model"),
        (["openai:a"], {"base_url": [f"openai:b={A}"]}, "Did you mean openai:a"),
        (["openai:a", CLAUDE], {"model_option": ["api_key=sk-mine"]}, "openai:a=api_key=VALUE"),
        (["openai:a", CLAUDE], {"model_option": ['default_query={"c": "sk-mine"}']}, "which"),
        (["openai:a"], {"base_url": [A], "judge_base_url": B}, "judge=api_key=none"),
        (["ollama:a"], {"judge_base_url": B}, "OLLAMA_API_KEY would go to two servers"),
        (["openai:a", "openai:b"], {"price": ["1,2"]}, "--price openai:a=IN,OUT"),
        ([LISTED, CLAUDE], {"price": ["1,2"]}, "which model"),
    ],
)
def test_what_could_be_meant_for_either_model_is_refused(models, flags, words):
    with pytest.raises(WrongCall, match=words) as refusal:
        each("model", *models, **flags)
    assert "sk-" not in refusal.value.message


def test_an_address_is_not_given_a_provider_by_whichever_key_is_set(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    with pytest.raises(WrongCall, match="needs the model's name"):
        each("model", base_url=[A])
