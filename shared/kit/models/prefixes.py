"""Keep on disk what a local model has read of the start of a prompt, for the next process.

Only the part before the system prompt is kept, so that no memory, document or message is in it.
"""

import hashlib
import json
import secrets
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx

MOST_KEPT = 8  # of about 50 MB each, on the embedded model
MARK = "\N{OBJECT REPLACEMENT CHARACTER}"


class Prefixes:
    """`server` is llama.cpp's, with one slot, which it saves to `folder`."""

    def __init__(self, server: httpx.Client, folder: Path, model: str) -> None:
        self._server, self._folder, self._model = server, folder, _digest(model)
        self._tools: Any = None  # those of the prompt that the slot holds
        self._lock = threading.Lock()

    def before(self, request: httpx.Request) -> None:
        tools = json.loads(request.content or b"{}").get("tools")
        # Without it the request only takes longer.
        with self._lock, suppress(OSError, httpx.HTTPError):
            is_new, self._tools = tools != self._tools, tools
            if tools and is_new:
                self._load(tools)

    def _load(self, tools: Any) -> None:
        messages = [{"role": role, "content": MARK} for role in ("system", "user")]
        prompt = self._post("/apply-template", messages=messages, tools=tools)["prompt"]
        prefix = prompt.partition(MARK)[0]
        if tools[0]["function"]["name"] not in prefix:  # this template has the system prompt first
            return
        file = self._folder / f"{self._model}-{_digest(prefix)}"
        if file.exists() and self._restore(file):
            file.touch()
            return
        for other in self._newest_first(f"{self._model}-*")[:1]:  # it begins with the same words
            self._restore(other)
        self._save(file, self._post("/completion", prompt=prefix, n_predict=0)["tokens_evaluated"])
        for old in self._newest_first("*")[MOST_KEPT:]:
            old.unlink(missing_ok=True)

    def _restore(self, file: Path) -> bool:
        return self._server.post("/slots/0?action=restore", json={"filename": file.name}).is_success

    def _save(self, file: Path, tokens: int) -> None:
        draft = file.with_name(f"unfinished-{secrets.token_hex(8)}")
        try:
            # Another thread's request may have taken the slot in between.
            if self._post("/slots/0?action=save", filename=draft.name)["n_saved"] == tokens:
                draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)

    def _newest_first(self, pattern: str) -> list[Path]:
        return sorted(self._folder.glob(pattern), key=lambda file: -file.stat().st_mtime)

    def _post(self, path: str, **body: Any) -> Any:
        return self._server.post(path, json=body).raise_for_status().json()


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
