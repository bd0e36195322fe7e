"""A key goes only to the server that was set beside it."""

import json
import os
from unittest import mock

import pytest

from patternbook.app.running.remembering import for_resuming
from patternbook.app.running.user_files import OF_THE_STORE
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


def test_the_files_key_does_not_outlast_a_server_that_the_shell_has_blanked():
    text = "OPENAI_BASE_URL=http://127.0.0.1:1\nOPENAI_API_KEY=of-the-file"
    assert after(text, OPENAI_BASE_URL="")[0] == {"OPENAI_BASE_URL": ""}


@pytest.mark.parametrize(
    ("line", "shell"),
    [
        ("PATTERNBOOK_DB=postgresql://127.0.0.1:1/threads", {"PGHOST": "127.0.0.1"}),
        ("OPENAI_BASE_URL=http://127.0.0.1:1", {"OPENAI_PROXY": "http://127.0.0.1:2"}),
        ("OPENAI_BASE_URL=https://api.openai.com/v1", {"OPENAI_API_KEY": SHELLS}),
        ("LANGSMITH_ENDPOINT=https://api.smith.langchain.com", {"LANGSMITH_API_KEY": SHELLS}),
        ("OPENAI_API_KEY=${OPENAI_API_KEY}", {"OPENAI_API_KEY": SHELLS}),
    ],
)
def test_a_line_that_redirects_no_key_is_simply_read(line, shell):
    assert after(line, **shell) == (dict([line.split("=")]) | shell, [])


@pytest.mark.parametrize("server", ["http://127.0.0.1:1", "https://api.openai.com.invalid"])
def test_naming_the_shells_key_does_not_send_it_to_the_files_server(server):
    text = f"OPENAI_BASE_URL={server}\nOPENAI_API_KEY=${{OPENAI_API_KEY}}"
    assert after(text, OPENAI_API_KEY=SHELLS)[0] == {"OPENAI_BASE_URL": server}


def test_the_store_is_opened_with_the_files_password_and_none_of_its_other_keys():
    text = "PATTERNBOOK_DB=postgresql://127.0.0.1:1/t\nPGPASSWORD=of-the-file\nOPENAI_API_KEY=k"
    with mock.patch.dict(os.environ, clear=True):
        add_to_environment(text, OF_THE_STORE)
        assert set(os.environ) == {"PATTERNBOOK_DB", "PGPASSWORD"}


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
