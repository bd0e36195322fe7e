"""A chat model that gives one run's recorded replies, and can reach no server."""

import json
import threading
from collections.abc import Sequence
from itertools import islice
from typing import Any, cast

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseChatModel, LangSmithParams
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.utils.function_calling import convert_to_json_schema, convert_to_openai_tool

from ....kit.models.text_tools import TextToolModel
from .recording import Exchange
from .requests import Data, Request, changes, likeness, request_of

PLAYED = "played_back"  # in the metadata of the model that plays
MOST_CHANGES = 3


class NotRecorded(Exception):
    """Its words are fixed, since the kit reads an error's text to decide whether to try again."""

    def __init__(self) -> None:
        super().__init__("The recording has no reply to this request.")


class RecordedError(Exception):
    def __init__(self, outcome: Data) -> None:
        super().__init__(outcome["error"])
        self.status_code = outcome["status"]


class Player(BaseCallbackHandler):
    """For one run. As the graph's callback, it stops any other model from being called."""

    run_inline = raise_error = True

    def __init__(self, exchanges: Sequence[Exchange]) -> None:
        self.change: str | None = None  # the first way in which the run left its recording
        self.is_strict = any(tool.get("strict") for one in exchanges for tool in one.request.tools)
        self._left, self._played = list(exchanges), 0
        self._turn = threading.Lock()

    def model(self, about: Data) -> BaseChatModel:
        metadata = about["metadata"] | {PLAYED: True}
        model = _Model(
            player=self, names=about["names"], metadata=metadata, profile=about["profile"]
        )
        if about["text_tools"] is None:
            return model
        return TextToolModel(model=model, profile=model.profile, **about["text_tools"])

    def reply_to(self, request: Request) -> AIMessage:
        with self._turn:
            same = [one for one in self._left if one.request == request]
            if not same:
                self.change = self.change or self._change_in(request)
                raise NotRecorded
            # An error that passed when the request was sent again need not come again.
            if not (answered := [one for one in same if "reply" in one.outcome]):
                raise RecordedError(same[-1].outcome)
            self._left.remove(answered[0])
            self._played += 1
        return AIMessage(**answered[0].outcome["reply"]).model_copy(deep=True)

    def on_chat_model_start(self, *_: Any, metadata: Any = None, **__: Any) -> None:
        if {PLAYED, "wraps_a_model"}.isdisjoint(metadata or {}):
            self.change = self.change or "It calls a model of its own, which can't be replayed."
            raise NotRecorded

    def _change_in(self, request: Request) -> str:
        number = self._played + 1
        if not self._left:
            return f"Request {number} is new: the recorded run had ended by then."
        nearest = max((one.request for one in self._left), key=lambda one: likeness(one, request))
        return " ".join([f"Request {number}:", *islice(changes(nearest, request), MOST_CHANGES)])


class _Model(BaseChatModel):
    player: Any
    names: Data

    @property
    def _llm_type(self) -> str:
        return "replay"

    def _get_ls_params(self, stop: list[str] | None = None, **kwargs: Any) -> LangSmithParams:
        """The recorded model's, which decide its price and how it is given tools."""
        return cast(LangSmithParams, dict(self.names))

    def bind_tools(self, tools: Sequence[Any], *, tool_choice: Any = None, **kwargs: Any) -> Any:
        # With a typed answer, `create_agent` makes the tools strict for OpenAI's client alone.
        is_strict = kwargs.pop("strict", None) or (
            "response_format" in kwargs and self.player.is_strict
        )
        specs = [convert_to_openai_tool(tool, strict=is_strict or None) for tool in tools]
        typed = kwargs.get("ls_structured_output_format")
        schema = convert_to_json_schema(typed["schema"]) if typed else None
        return self.bind(
            tools=specs, typed=typed and (specs[0]["function"]["name"], schema), **kwargs
        )

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        name, schema = kwargs.get("typed") or (None, None)
        reply = self.player.reply_to(request_of(messages, kwargs.get("tools", ()), schema))
        if name and not reply.tool_calls:  # the provider had answered in JSON
            reply.tool_calls = [{"name": name, "args": json.loads(reply.text), "id": "typed"}]
        return ChatResult(generations=[ChatGeneration(message=reply)])
