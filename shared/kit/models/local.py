"""Run a GGUF file on llama.cpp, inside this process."""

import functools
import secrets
from pathlib import Path
from typing import Any

import httpx
import openai
from pydantic import SecretStr

from ..turn.errors import SetupError
from .openai_compatible import OpenAICompatible

# The window's memory is taken at the start. For the embedded model this much is 1.2 GB.
DEFAULT_WINDOW = 6_144
LONGEST_REPLY = 768
TEXT_ONLY = dict.fromkeys(("image_inputs", "pdf_inputs", "audio_inputs", "video_inputs"), False)


class LocalClient(OpenAICompatible):
    def _get_request_payload(self, input_: Any, **kwargs: Any) -> dict[str, Any]:
        payload = super()._get_request_payload(input_, **kwargs)
        for message in payload["messages"]:
            # llama.cpp would read `<|im_end|>` in a document as the end of the turn.
            if isinstance(message["content"], str):
                message["content"] = message["content"].replace("<|", "< |")
        return payload


def start_local(file: Path, options: dict[str, Any]) -> tuple[LocalClient, bool]:
    """A client for the model in `file`, and whether its chat template has tool calling."""
    _check(file)
    window, slots = int(options.pop("n_ctx", DEFAULT_WINDOW)), int(options.pop("n_parallel", 1))
    server, key = _serve(file.resolve(), window, slots)
    # `trust_env=False`, so that a proxy from the environment never sees these requests.
    with httpx.Client(trust_env=False, headers={"Authorization": f"Bearer {key}"}) as client:
        about = client.get(f"{server.listening_address}/props").json()
    defaults: dict[str, Any] = {"temperature": 0, "max_tokens": LONGEST_REPLY, "timeout": None}
    profile: Any = {"max_input_tokens": about["default_generation_settings"]["n_ctx"], **TEXT_ONLY}
    model = LocalClient(
        model=file.stem,
        base_url=f"{server.listening_address}/v1",
        api_key=SecretStr(key),
        http_client=openai.DefaultHttpxClient(trust_env=False),
        http_async_client=openai.DefaultAsyncHttpxClient(trust_env=False),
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
def _serve(file: Path, window: int, slots: int) -> tuple[Any, str]:
    try:
        import xllamacpp
    except ImportError:
        raise SetupError("A local model needs llama.cpp: pip install xllamacpp") from None
    params, key = xllamacpp.CommonParams(), secrets.token_urlsafe()
    params.model.path = str(file)
    params.hostnames, params.port, params.api_keys, params.ui = ["127.0.0.1"], 0, [key], False
    params.n_ctx, params.n_parallel = window * slots, slots
    params.cache_ram_mib = 0  # or memory grows with every new prompt
    params.verbosity = -1
    try:
        return xllamacpp.Server(params), key
    except RuntimeError:
        raise SetupError(f"llama.cpp can't load {file}. It is damaged, or too large.") from None
