"""A key goes only to the server that was set beside it."""

import json
import os
from unittest import mock

import pytest

from patternbook.app.remembering import for_resuming
from patternbook.kit import SetupError, Thread, load_model
from patternbook.kit.models.environment import add_to_environment
from tests.command import ROOT
from tests.server import reply

SHELLS = "key-of-the-shell"


def after(text, **shell):
    with mock.patch.dict(os.environ, shell, clear=True):
        notes = add_to_environment(text)
        return dict(os.environ), notes


@pytest.mark.parametrize(
    ("address", "key"),
    [
        ("OPENAI_BASE_URL", "OPENAI_API_KEY"),
        ("OPENAI_API_BASE", "OPENAI_API_KEY"),
        ("OPENAI_PROXY", "OPENAI_API_KEY"),
        ("ANTHROPIC_API_URL", "ANTHROPIC_AUTH_TOKEN"),
        ("GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY"),
        ("AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY"),
        ("LANGCHAIN_ENDPOINT", "LANGSMITH_API_KEY"),
        ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_HEADERS"),
        ("HF_ENDPOINT", "HF_TOKEN"),
        ("PATTERNBOOK_DB", "PGPASSWORD"),
    ],
)
def test_a_server_from_the_file_gets_the_files_key_or_none(address, key):
    line = f"{address}=scheme://127.0.0.1:1\n"
    variables, (note,) = after(line, **{key: SHELLS})
    assert key not in variables and key in note and SHELLS not in note
    assert after(f"{line}{key}=of-the-file", **{key: SHELLS})[0][key] == "of-the-file"


def test_the_files_key_does_not_go_to_the_shells_server():
    text = "OPENAI_BASE_URL=http://127.0.0.1:1\nOPENAI_API_KEY=of-the-file"
    shell = {"OPENAI_API_BASE": "http://127.0.0.1:2"}
    assert after(text, **shell)[0] == shell


def test_other_variables_and_keys_are_left_as_they_are():
    shell = {"OPENAI_API_KEY": SHELLS, "DB_PASSWORD": SHELLS}
    text = "OPENAI_API_KEY=other\nDB_HOST=db\nSEARXNG_URL=http://${DB_HOST}"
    assert after(text, **shell) == (shell | {"DB_HOST": "db", "SEARXNG_URL": "http://db"}, [])


def test_the_file_can_neither_copy_the_shells_key_nor_send_it_through_a_proxy():
    with pytest.raises(SetupError, match="OPENAI_API_KEY into GROQ_API_KEY"):
        after("GROQ_API_KEY=${OPENAI_API_KEY}", OPENAI_API_KEY=SHELLS)
    assert "https_proxy" not in after("https_proxy=http://127.0.0.1:1", OPENAI_API_KEY=SHELLS)[0]


@pytest.mark.parametrize(("beside_it", "is_sent"), [("", True), ("http://127.0.0.1:1/v1", False)])
def test_a_base_url_gets_no_key_that_has_another_server(server, monkeypatch, beside_it, is_sent):
    monkeypatch.setenv("OPENAI_API_KEY", SHELLS)
    monkeypatch.setenv("OPENAI_BASE_URL", beside_it)
    load_model("openai:scripted", base_url=server.play(reply("Hi.")).address).invoke("Hello.")
    assert (SHELLS in str(server.headers[0])) == is_sent


def test_flags_in_format_2_give_the_threads_server_and_gates(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", SHELLS)
    stored = json.loads((ROOT / "tests/fixtures/flags-format-2.json").read_bytes())
    options = for_resuming(Thread("t", "react-agent", "paused", "Pay.", 0, stored))
    assert (options.base_url, options.require_approval) == ("http://127.0.0.1:8000/v1", ["pay"])
    assert options.withholds_key  # the first turn sent none
