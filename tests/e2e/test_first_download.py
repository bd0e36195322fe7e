"""The first run's download, from a loopback hub that serves a tiny made-up model."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import gguf
import numpy as np
import pytest
import safetensors.numpy

from patternbook.app.embedded.cache import TEMPLATE
from patternbook.kit.models.choosing import embedded_file, embedded_template
from tests.command import finish

pytestmark = pytest.mark.slow

SHAPE = ["num_hidden_layers", "num_attention_heads", "num_key_value_heads", "bos_token_id"]
SIZES = ["max_position_embeddings", "hidden_size", "intermediate_size"]
CONFIG = dict.fromkeys([*SHAPE, "eos_token_id"], 1) | dict.fromkeys(SIZES, 32)
FILES = {
    "config.json": CONFIG | {"rms_norm_eps": 1e-5, "rope_theta": 1e4},
    "tokenizer.json": {
        "model": {"vocab": {"a": 0, "b": 1}, "merges": [["a", "b"]]},
        "added_tokens": [{"id": 2, "content": "<|end|>", "special": True}],
    },
}
WEIGHTS = safetensors.numpy.save({"model.embed_tokens.weight": np.ones((2, 32), np.float32)})


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        name = self.path.partition("?")[0].rpartition("/")[2]
        self.body = json.dumps(FILES[name]).encode() if name in FILES else self.server.weights
        self.send_response(200)
        for header in [
            ("Content-Length", len(self.body)),
            ("ETag", hashlib.sha256(self.body).hexdigest()),
            ("X-Repo-Commit", "a" * 40),
        ]:
            self.send_header(*header)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        if self.path.endswith(".safetensors"):
            self.server.downloads.append(self.path)
            self.server.has_begun.set()
            self.server.may_finish.wait(30)
        self.wfile.write(self.body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.weights, server.downloads = WEIGHTS, []
        server.has_begun, server.may_finish = threading.Event(), threading.Event()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.delenv("HF_HUB_OFFLINE")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def kept(cli):
    return [Path(entry["path"]) for entry in cli("model", "list", "--json").json]


def test_a_killed_download_and_then_two_at_once(cli, hub):
    killed = cli.start("model", "pull")
    assert hub.has_begun.wait(30)
    killed.kill()
    assert "6.2 GB" in finish(killed).stderr
    assert [path.name for path in kept(cli)] == ["unfinished-download"]

    hub.may_finish.set()
    both = [cli.start("model", "pull") for _ in range(2)]
    assert [finish(process).returncode for process in both] == [0, 0]
    (model,) = kept(cli)
    assert len(hub.downloads) == 3 and len(gguf.GGUFReader(model).tensors) == 1
    assert "can't load" in cli.refuses("run", "react-agent", "Go")  # it is too small to be a model

    cli("model", "remove")
    assert kept(cli) == []


def test_a_model_that_an_earlier_release_fetched_gets_todays_template(cli, hub):
    template = embedded_template()
    template.parent.mkdir(parents=True)
    embedded_file().write_bytes(b"GGUF")
    for _ in ("missing", "outdated"):
        cli("model", "pull")
        assert template.read_bytes() == TEMPLATE.read_bytes() and not hub.downloads
        template.write_text("{{ earlier }}")
    cli("model", "remove")
    assert not template.exists()


def test_a_damaged_download_is_thrown_away(cli, hub):
    hub.weights = b"not weights"
    hub.may_finish.set()
    assert "damaged" in cli("model", "pull").stderr
    assert kept(cli) == []


def test_who_has_the_earlier_model_is_told_how_to_remove_it(cli, hub):
    earlier = embedded_file().with_name("SmolLM2-1.7B-Instruct-Q8_0.gguf")
    earlier.parent.mkdir(parents=True)
    earlier.write_bytes(b"GGUF")
    hub.may_finish.set()

    told = cli("model", "pull").stderr
    assert "6.2 GB" in told and "patternbook model remove --unused" in told
    assert kept(cli) == [embedded_file(), earlier]
    cli("model", "remove", "--unused")
    assert kept(cli) == [embedded_file()]
