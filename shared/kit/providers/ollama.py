"""Ollama cuts a long prompt with no error, and its client drops most of a tool's schema."""

import re
from typing import Any

from langchain_core.exceptions import ContextOverflowError

from ..calls.arguments import types_of
from ..calls.endpoint import LEAST_OLLAMA_WINDOW, Endpoint
from ..calls.faults import PASSING, kind_of
from ..calls.wrappers import chat_models_in, rebuilt
from ..turn.history import to_json
from ..turn.private import client_of
from ..turn.waiting import OutOfTime, on_thread, within

ADVISED_WINDOW = 64_000  # by Ollama's docs, for agents
KEPT = ("type", "items", "description", "enum")


def declared(tools: list[Any]) -> list[Any]:
    """What the client would drop of an argument goes into its list of types or its description."""

    def told(spec: dict[str, Any]) -> dict[str, Any]:
        parameters = spec.get("parameters", {})
        properties = {name: _told(one) for name, one in parameters.get("properties", {}).items()}
        return spec | {"parameters": parameters | {"properties": properties}}

    return [tool | {"function": told(tool["function"])} for tool in tools]


def _told(schema: Any) -> dict[str, Any]:
    if not isinstance(schema, dict):
        return {}
    told = {key: schema[key] for key in KEPT if key in schema}
    lost = {key: one for key, one in schema.items() if key not in (*KEPT, "title")}
    if "type" not in told and (types := types_of(schema)):
        told["type"] = sorted(types, key=lambda name: (name == "null", name))
        if all(option.keys() == {"type"} for option in lost["anyOf"]):
            del lost["anyOf"]
    if lost := {key: one for key, one in lost.items() if one is not None}:
        told["description"] = f"{told.get('description', '')} Schema: {to_json(lost)}".strip()
    return told


async def set_window(endpoint: Endpoint, seconds: float) -> None:
    """Name a window in each request: the one that the server is set to, unless that is small."""
    core, wanted = chat_models_in(endpoint.model)[0], endpoint.given_window
    own = wanted or ADVISED_WINDOW  # for a fallback, or a server that does not tell
    if getattr(core, "num_ctx", 0) is None:
        try:
            asking = on_thread(_window_of, core, wanted or LEAST_OLLAMA_WINDOW)
            own = await within(seconds, asking) or own
        except Exception as error:
            if isinstance(error, OutOfTime) or kind_of(error) in PASSING:
                return  # the request itself will meet this fault, and the next one asks again
        endpoint.state_window(own)

    def told(model: Any) -> Any:
        is_untold = getattr(model, "num_ctx", 0) is None
        return model.model_copy(update={"num_ctx": own}) if is_untold else model

    endpoint.use(rebuilt(endpoint.model, told, through_text=True))
    endpoint.must_set_window = False


def _window_of(model: Any, least: int) -> int:
    client = client_of(model)
    about = client.show(model.model)
    if in_modelfile := re.search(r"^num_ctx\s+(\d+)", about.parameters or "", re.MULTILINE):
        window = int(in_modelfile[1])
    elif (window := _loaded_window(client.ps(), model.model)) < least:
        # Only a loaded model shows the server's setting, and another client may have changed it.
        client.generate(model.model)
        window = _loaded_window(client.ps(), model.model)
    trained = [n for key, n in (about.modelinfo or {}).items() if key.endswith(".context_length")]
    return min([max(window, least), *trained[:1]]) if window else 0


async def check_window(endpoint: Endpoint, size: int, seconds: float) -> None:
    """After a reply on `/v1`, where a request can't name a window: was the request read whole?"""
    core: Any = chat_models_in(endpoint.model)[0]
    if endpoint.served_window is None:
        try:
            address = f"{str(core.root_client.base_url).rstrip('/').removesuffix('/v1')}/api/ps"
            asking = on_thread(lambda: core.root_client.get(address, cast_to=object))
            endpoint.served_window = _loaded_window(await within(seconds, asking), core.model_name)
        except Exception:  # a proxy may pass on nothing but `/v1`
            endpoint.served_window = 0
    if window := endpoint.served_window:
        endpoint.state_window(window)
        if size > window:
            raise ContextOverflowError(f"Ollama's context length is {window} tokens.")


def _loaded_window(running: Any, name: str) -> int:
    names = (name.lower(), f"{name.lower()}:latest")
    loaded = (one for one in running["models"] if one["model"].lower() in names)
    return next((one.get("context_length") or 0 for one in loaded), 0)
