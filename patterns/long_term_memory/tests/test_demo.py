"""Tests of `run.py`."""

import json

from ...kit import ScriptedModel
from ..run import build


def test_a_fact_that_only_looks_like_the_users_words_is_not_saved():
    notes = [
        {"fact": fact, "topic": fact} for fact in ("I am married", "I live in NY", "I am unmarried")
    ]
    model = ScriptedModel(["Noted.", json.dumps({"facts": notes})])
    result = build(model).invoke({"messages": [("user", "I am unmarried, and I live in LA.")]})

    assert list(result["saved"].values()) == ["I am unmarried"]
