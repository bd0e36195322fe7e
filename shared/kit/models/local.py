"""Run a GGUF file on llama.cpp, inside this process."""

import functools
import os
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import openai
from pydantic import SecretStr

from ..turn.errors import SetupError
from ..turn.waiting import on_thread
from .choosing import prefix_folder
from .grammar import json_grammar
from .openai_compatible import OpenAICompatible
from .prefixes import Prefixes

# The window's memory is taken at the start. For the embedded model this much is 0.6 GB.
DEFAULT_WINDOW = 8_192
LONGEST_REPLY = 768
TEXT_ONLY = dict.fromkeys(("image_inputs", "pdf_inputs", "audio_inputs", "video_inputs"), False)
# Threads that spin for long while they wait for each other crawl when a core is taken.
BRIEF_SPINNING = {"OMP_WAIT_POLICY": "PASSIVE", "GOMP_SPINCOUNT": "3000"}


class LocalClient(OpenAICompatible):
    def _get_request_payload(self, input_: Any, **kwargs: Any) -> dict[str, Any]:
        payload = super()._get_request_payload(input_, **kwargs)
        for message in payload["messages"]:
            # llama.cpp would read `<|im_end|>` in a document as the end of the turn.
            if isinstance(message["content"], str):
                message["content"] = message["content"].replace("<|", "< |")
        form = payload.get("response_format")
        if isinstance(form, dict) and "json_schema" in form and "tools" not in payload:
            grammar = json_grammar(payload.pop("response_format")["json_schema"]["schema"])
            payload["extra_body"] = {**(payload.get("extra_body") or {}), "grammar": grammar}
        return payload


class Running(NamedTuple):
    server: Any
    key: str
    about: dict[str, Any]
    prefixes: Prefixes | None


def start_local(file: Path, template: str, options: dict[str, Any]) -> tuple[LocalClient, bool]:
    """A client for the model in `file`, and whether its chat template has tool calling.

    If `template` is empty, the chat template inside the file is used.
    """
    _check(file)
    window, slots = int(options.pop("n_ctx", DEFAULT_WINDOW)), int(options.pop("n_parallel", 1))
    threads = int(options.pop("n_threads", 0))
    server, key, about, prefixes = _serve(file.resolve(), template, window, slots, threads)
    hooks = [prefixes.before] if prefixes else []
    async_hooks: list[Any] = [functools.partial(on_thread, hook) for hook in hooks]
    defaults: dict[str, Any] = {"temperature": 0, "max_tokens": LONGEST_REPLY, "timeout": None}
    window = about["default_generation_settings"]["n_ctx"]
    profile: Any = {"max_input_tokens": window, "structured_output": True, **TEXT_ONLY}
    model = LocalClient(
        model=file.stem,
        base_url=f"{server.listening_address}/v1",
        api_key=SecretStr(key),
        # `trust_env=False`, so that a proxy from the environment never sees these requests.
        http_client=openai.DefaultHttpxClient(trust_env=False, event_hooks={"request": hooks}),
        http_async_client=openai.DefaultAsyncHttpxClient(
            trust_env=False, event_hooks={"request": async_hooks}
        ),
        openai_proxy=None,
        stream_chunk_timeout=None,  # reading a long prompt takes minutes on a small machine
        profile=profile,
        **defaults | options,
    )
    return model, bool(about["chat_template_caps"]["supports_tools"])


def _check(file: Path) -> None:
    try:
        with file.open("rb") as stream:
            is_gguf = stream.read(4) == b"GGUF"
    except OSError as error:
        raise SetupError(f"The model file {file} can't be read: {error.strerror}.") from None
    if not is_gguf:
        raise SetupError(f"{file} is not a GGUF model file.")


@functools.cache  # one server for each file, for as long as the process lives
def _serve(file: Path, template: str, window: int, slots: int, threads: int) -> Running:
    if not BRIEF_SPINNING.keys() & os.environ.keys():
        os.environ.update(BRIEF_SPINNING)  # OpenMP reads these as it is loaded
    try:
        import xllamacpp  # type: ignore[import-not-found,import-untyped,unused-ignore]
    except ImportError as error:
        raise SetupError(
            f"A local model needs llama.cpp ({error}): pip install xllamacpp"
        ) from None
    params, key = xllamacpp.CommonParams(), secrets.token_urlsafe()
    params.model.path, params.chat_template = str(file), template
    params.hostnames, params.port, params.api_keys, params.ui = ["127.0.0.1"], 0, [key], False
    params.n_ctx, params.n_parallel = window * slots, slots
    if threads:
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads
    params.cache_ram_mib = 0  # or memory grows with every new prompt
    # It rearranges the weights for the processor, so a mapped file would be in memory twice.
    params.load_mode = xllamacpp.llama_load_mode.LLAMA_LOAD_MODE_NONE
    params.warmup, params.verbosity = False, -1
    with suppress(OSError):  # a cache that can't be written is done without
        prefix_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        params.slot_save_path = f"{prefix_folder()}{os.sep}"
    try:
        server = xllamacpp.Server(params)
    except RuntimeError:
        raise SetupError(f"llama.cpp can't load {file}. It is damaged, or too large.") from None
    headers = {"Authorization": f"Bearer {key}"}
    client = httpx.Client(
        base_url=server.listening_address, headers=headers, trust_env=False, timeout=None
    )
    version = f"{file} {file.stat().st_mtime_ns} {xllamacpp.__version__}"
    keeps_prefixes = slots == 1 and params.slot_save_path
    prefixes = Prefixes(client, prefix_folder(), version) if keeps_prefixes else None
    return Running(server, key, client.get("/props").json(), prefixes)
