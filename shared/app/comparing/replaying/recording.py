"""Write down each request that one run sends to its model, with the reply."""

import json
from typing import Any, NamedTuple
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseChatModel
from langchain_core.outputs import LLMResult

from ....kit.calls.endpoint import Endpoint
from ....kit.calls.wrappers import chat_models_in, is_text_driven, rebuilt
from ....kit.turn.private import names_of_model
from ....kit.turn.text import one_line
from ..running.conversation import plain
from .requests import Data, Request, request_of

OF_A_REPLY = {
    *("content", "tool_calls", "invalid_tool_calls"),
    *("additional_kwargs", "response_metadata", "usage_metadata"),
}
# Headers may hold cookies, and a fingerprint would make the kit ask Ollama for its window.
LEFT_OUT = ("headers", "system_fingerprint")


class Exchange(NamedTuple):
    request: Request
    outcome: Data  # a `reply`, or an `error` with its `status`


def describe_model(model: BaseChatModel) -> Data:
    """All that decides what a pattern sends to it. No key or address is among it."""
    core = chat_models_in(model)[0]
    names, metadata, endpoint = names_of_model(core), core.metadata or {}, Endpoint(model, (), None)
    return {
        "names": {name: names.get(name) for name in ("ls_provider", "ls_model_name")},
        "metadata": {
            name: metadata[name] for name in ("price", "tool_calling") if name in metadata
        },
        "profile": plain(endpoint.profile) | {"max_input_tokens": endpoint.window},
        "text_tools": {"grammar": getattr(model, "grammar", False)}
        if is_text_driven(model)
        else None,
    }


class Recorder(BaseCallbackHandler):
    run_inline = True

    def __init__(self) -> None:
        self._exchanges: list[Exchange] = []
        self._open: dict[UUID, Request] = {}
        self._secrets: list[str] = []

    def listening_to(self, model: BaseChatModel) -> Any:
        """A copy of `model`. It stays what it is, since the kit adapts to its provider."""
        self._secrets = Endpoint(model, (), None).secrets
        own = {"callbacks": [self]}
        return rebuilt(model, lambda one: one.model_copy(update=own), through_text=True)

    def tape(self) -> Data:
        """Each request repeats the one before it, so a message or a tool is kept only once."""
        places: dict[str, int] = {}

        def numbers(parts: list[Data]) -> list[int]:
            return [places.setdefault(json.dumps(part), len(places)) for part in parts]

        exchanges = [
            {"messages": numbers(request.messages), "tools": numbers(request.tools), **outcome}
            for request, outcome in self._exchanges
        ]
        return {"parts": list(map(json.loads, places)), "exchanges": exchanges}

    def on_chat_model_start(
        self, serialized: Any, messages: Any, *, run_id: UUID, **about: Any
    ) -> None:
        tools = (about.get("invocation_params") or {}).get("tools") or ()
        typed = (about.get("options") or {}).get("ls_structured_output_format") or {}
        self._open[run_id] = request_of(messages[0], tools, typed.get("schema"))

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **_: Any) -> None:
        message: Any = getattr(response.generations[0][0], "message", None)
        reply = plain({name: getattr(message, name) for name in sorted(OF_A_REPLY)})
        for name in LEFT_OUT:
            reply["response_metadata"].pop(name, None)
        self._exchanges.append(Exchange(self._open.pop(run_id), {"reply": reply}))

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        """A pattern may go on in another way after an error, and must do so again."""
        outcome = {"error": one_line(error, self._secrets)}
        status = {"status": plain(getattr(error, "status_code", None))}
        self._exchanges.append(Exchange(self._open.pop(run_id), outcome | status))


def exchanges_on(tape: Data) -> list[Exchange]:
    def parts(numbers: list[int]) -> list[Data]:
        return [tape["parts"][number] for number in numbers]

    return [
        Exchange(Request(parts(one["messages"]), parts(one["tools"])), one)
        for one in tape["exchanges"]
    ]
